"""One config's call of Kernel Tuner, as a bundle stores it."""

from __future__ import annotations

import dataclasses
import json
import tempfile
from typing import Any

import numpy as np

from tvtriage.adapter import Argument, Case, NotRunError
from tvtriage.tensors import is_comparable, seeded_inputs

CUDA_LANGUAGES = ("CUDA", "CUPY", "NVCUDA", "PYCUDA")


@dataclasses.dataclass
class Call:
    options: dict[str, Any]  # call.json, which hooks/describing.py writes
    source: str
    params: dict[str, Any]
    values: dict[str, Any] = dataclasses.field(default_factory=dict)  # by the array's number
    arch: str = ""  # If set, it is only compiled, by nvcc.

    @staticmethod
    def of(case: Case, file: str = "candidate/call.json") -> Call:
        options = json.loads(case.text(file))
        source = options.pop("source", None) or case.text("candidate/kernel.txt")
        call = Call(options, source, options.pop("params"))
        if case.has("candidate/values.json"):
            call.values = json.loads(case.text("candidate/values.json"))["tensor_values"]
        if options["lang"] in CUDA_LANGUAGES and not has_cuda_device(options["lang"]):
            call.arch = case.task["target"].get("arch", "sm_80")
        return call

    def changed(self, params: dict[str, Any]) -> Call:
        if self.options["is_fixed"]:
            raise NotRunError(
                "its parameters cannot be changed, since a function of the script makes its "
                "source, grid or arguments from them"
            )
        return dataclasses.replace(self, params={**self.params, **params})

    def saved(self) -> str:
        with tempfile.NamedTemporaryFile("w", suffix=".json", delete=False) as file:
            json.dump(dataclasses.asdict(self), file)
        return file.name

    def recorded(self, arguments: list[Argument]) -> dict[int, Any]:
        return {
            number: np.array(self.values[str(number)], each["dtype"]).reshape(each["shape"])
            for number, each in enumerate(arguments)
            if str(number) in self.values
        }

    def inputs(self, arguments: list[Argument]) -> list[Any]:
        """An integer array may hold indices, of which 0 is the likeliest to be valid."""
        recorded = self.recorded(arguments)
        arrays = [
            array
            if is_comparable(each) and array.dtype.kind == "f"
            else np.zeros(each["shape"], each["dtype"] if each["dtype"] != "bfloat16" else "uint16")
            for each, array in zip(arguments, seeded_inputs(arguments))
        ]
        return [recorded.get(number, each) for number, each in enumerate(arrays)]


def has_cuda_device(language: str = "CUDA") -> bool:
    """Asked in a fork, since a process that has opened CUDA cannot use it in its own forks."""
    from kernel_tuner import core

    from tvtriage.isolation import result_or_none

    def open_device() -> bool:
        return bool(core.DeviceInterface(core.KernelSource("k", "", language), quiet=True))

    return bool(result_or_none(open_device, 60))
