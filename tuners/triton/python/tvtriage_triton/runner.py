"""Loads and runs a recorded launch: on a GPU, in the interpreter, or as far as it goes without."""

from __future__ import annotations

import importlib.util
import json
from pathlib import Path
from typing import Any

import triton

from tvtriage.adapter import Case, NoMoreStepsError, NotRunError, Program, Runner, StepFailedError

from . import compiler
from .launch import Launch, LoadedLaunch

_MOST_BYTES = 1 << 32
_FILLER = 0x3C  # As a float of any size, this is a small number.


class TritonRunner(Runner):
    def __init__(self, case: Case, program: Program) -> None:
        super().__init__(case, program)
        self._launch = Launch(**json.loads(Path(program.artifact).read_bytes()))
        self._loaded = LoadedLaunch(self._launch)
        self._compiled = self._loaded.compile()

    def find_device(self) -> dict[str, Any] | None:
        return compiler.describe_device(self._launch.target) if self._loaded.has_device else None

    def load(self) -> None:
        if self._compiled is not None:
            self._compiled._init_handles()

    def _require_launchable(self) -> None:
        launch, obstacle = self._launch, ""
        if not self._loaded.has_device:
            obstacle = (
                f"this machine has no GPU of the run's kind ({compiler.name_of(launch.target)})"
            )
        elif launch.grid is None:
            obstacle = "the run never worked out its grid"
        elif not self._loaded.is_interpreted and not importlib.util.find_spec("torch"):
            obstacle = "replay needs PyTorch for memory on the GPU"
        elif any(each["shape"] is None for each in launch.tensors):
            obstacle = "one of its tensors gave no shape"
        elif sum(each["bytes"] for each in launch.storages) > _MOST_BYTES:
            obstacle = "replay cannot fill more than 4 GiB of tensors"
        if obstacle and launch.failed_before_launch and not self._loaded.is_interpreted:
            raise NoMoreStepsError(f"It compiles and fits, but was not launched: {obstacle}.")
        if obstacle:
            raise NotRunError(f"it compiles, but cannot be launched: {obstacle}")

    def _contents(self, inputs: list[Any] | None) -> list[Any]:
        import numpy as np

        from tvtriage.tensors import seeded_inputs

        from .memory import elements_of

        launch = self._launch
        # Not zeros, over which a stray store of zeros would not show.
        contents = [np.full(each["bytes"], _FILLER, "uint8") for each in launch.storages]
        given = seeded_inputs(launch.tensors) if inputs is None else inputs
        for number, (tensor, array) in enumerate(zip(launch.tensors, given)):
            if str(number) in launch.values:
                array = np.array(launch.values[str(number)], tensor["dtype"]).reshape(array.shape)
            elif inputs is None and array.dtype.kind in "iu" and "float" not in tensor["dtype"]:
                array = np.zeros_like(array)  # It may hold indices, and 0 is likeliest to be valid.
            elements = elements_of(contents[tensor["storage"]], tensor)
            elements[...] = array.view(elements.dtype)
        return contents

    def allocate(self, inputs: list[Any] | None) -> None:
        self._require_launchable()
        from .memory import HostBuffer, TorchBuffer

        self._before = self._contents(inputs)
        self._buffers = [
            HostBuffer(contents, storage["alignment"])
            if self._loaded.is_interpreted
            else TorchBuffer(contents, storage["alignment"], "cuda")
            for contents, storage in zip(self._before, self._launch.storages)
        ]
        tensors = [self._buffers[each["storage"]].tensor(each) for each in self._launch.tensors]
        self._args, self._kwargs = self._loaded.call(tensors)

    def _start(self) -> None:
        self._loaded.kernel[tuple(self._launch.grid or ())](*self._args, **self._kwargs)

    def launch(self) -> None:
        self._start()
        for tensor in self._launch.tensors:
            if self._buffers[tensor["storage"]].has_stray_write():  # which waits for the GPU
                raise StepFailedError(f"the kernel writes outside `{tensor['name']}`")

    def outputs(self) -> list[Any]:
        from .memory import changed_between, elements_of

        contents = [each.read() for each in self._buffers]
        for number, pair in enumerate(zip(self._before, contents)):
            tensors = [each for each in self._launch.tensors if each["storage"] == number]
            if self._launch.stays_within_tensors and changed_between(*pair, tensors):
                raise StepFailedError(f"the kernel writes outside `{tensors[0]['name']}`")
        return [elements_of(contents[t["storage"]], t).copy() for t in self._launch.tensors]

    def time(self) -> list[float]:
        if self._loaded.is_interpreted:
            return super().time()
        return [triton.testing.do_bench(self._start, return_mode="median") / 1000]
