"""Runs an artifact as TVM's own runners do, in this process or on the server of reproduce.py."""

from __future__ import annotations

import contextlib
import os
from typing import Any

import numpy as np
import tvm

from tvtriage import tensors
from tvtriage.adapter import Argument, Case, NotRunError, Program, Runner, StepFailedError

from .conventions import require_callable
from .forms import custom_parts
from .tvm_api import CPU, tvm_module

_LEAST_MARGIN = 1 << 12
_WIDEST_MARGIN = 1 << 20
_DEVICE_ATTRIBUTES = (
    "device_name",
    "compute_version",
    "driver_version",
    "max_shared_memory_per_block",
    "max_threads_per_block",
)


class TvmRunner(Runner):
    can_use_server = True

    def __init__(self, case: Case, program: Program) -> None:
        super().__init__(case, program)
        if not program.arguments:
            raise NotRunError("the bundle does not have its arguments' shapes")
        tensors.require_fixed_shapes(program.arguments)
        self._session: Any = None
        self._module: Any = None
        self._entry = program.entry
        # Each whole buffer, the size of its argument, and what its margin must still hold.
        self._margins: list[tuple[Any, int, Any]] = []
        try:
            custom_parts(case, "runner").get("initializer", lambda: None)()
        except Exception as error:
            case.notes.append(f"The runner's initializer did not run: {error}")

    @property
    def _device(self) -> Any:
        return (self._session or tvm.runtime).device(self.program.device_type, 0)

    def connect(self) -> None:
        require_callable(self.program)
        if self.case.server:
            self._session = tvm_module("rpc").connect(*self.case.server)

    def find_device(self) -> dict[str, Any] | None:
        if self.program.device_type == CPU:
            return {}
        if not self._device.exist:
            return None
        answers = {}
        for name in _DEVICE_ATTRIBUTES:
            with contextlib.suppress(Exception):  # A back end need not know every one.
                answers[name] = getattr(self._device, name)
        return {name: value for name, value in answers.items() if value is not None}

    def upload(self) -> None:
        if self._session:
            self._session.upload(self.program.artifact)

    def load(self) -> None:
        path = self.program.artifact
        if self._session:
            self._module = self._session.load_module(os.path.basename(path))
        else:
            self._module = tvm.runtime.load_module(path)
        if not self._entry:
            self._entry = "main"
            with contextlib.suppress(AttributeError):
                self._module.get_function("__tvm_main__", True)
                self._entry = "__tvm_main__"
        self.function = self._module.get_function(self._entry, True)

    def _random_filler(self) -> Any:
        find = self._session.get_function if self._session else tvm.get_global_func
        for name in ("random_fill_for_measure", "random_fill"):
            with contextlib.suppress(AttributeError, ValueError):
                return find(f"tvm.contrib.random.{name}")
        return None

    def allocate(self, inputs: list[Any] | None) -> None:
        arguments = self.program.arguments
        empty = getattr(tvm.runtime, "empty", None) or tvm.nd.empty
        if inputs is not None:
            self.arrays = [self._with_margin(empty, *each) for each in zip(arguments, inputs)]
            return
        self.arrays = [empty(each["shape"], each["dtype"], self._device) for each in arguments]
        fill = self._random_filler()
        values = [] if fill else tensors.seeded_inputs(arguments)
        for number, array in enumerate(self.arrays):
            if fill:
                fill(array)
            elif tensors.is_comparable(arguments[number]):
                array.copyfrom(values[number])

    def _with_margin(self, empty: Any, argument: Argument, values: Any) -> Any:
        """The margin repeats the values, so that a stray read gives the same on any device."""
        data = np.frombuffer(values.tobytes(), "uint8")
        padded = np.resize(data, data.size + min(data.size, _WIDEST_MARGIN) + _LEAST_MARGIN)
        whole = empty(padded.shape, "uint8", self._device).copyfrom(padded)
        self._margins.append((whole, data.size, padded[data.size :].copy()))
        return whole._create_view(tuple(argument["shape"]), argument["dtype"])

    def launch(self) -> None:
        self.function(*self.arrays)
        self._device.sync()

    def outputs(self) -> list[Any]:
        outputs = []
        for number, (whole, size, margin) in enumerate(self._margins):
            data = whole.numpy()
            if (data[size:] != margin).any():
                raise StepFailedError(f"the kernel writes outside `argument {number}`")
            outputs.append(data[:size])
        return outputs

    def time(self) -> list[float]:
        """With the run's own counts, so that a kernel too slow for its limit is so here too."""
        runner = self.case.settings.get("runner") or {}
        config = runner.get("evaluator_config")
        config = config if isinstance(config, dict) else {}
        flushes = config.get("enable_cpu_cache_flush")
        evaluate = self._module.time_evaluator(
            self._entry,
            self._device,
            number=int(config.get("number", 3)),
            # The run timed each set of arguments within one limit.
            repeat=int(config.get("repeat", 1)) * int(runner.get("alloc_repeat", 1)),
            min_repeat_ms=int(config.get("min_repeat_ms", 100)),
            f_preproc="cache_flush_cpu_non_first_arg" if flushes else "",
        )
        return [float(each) for each in evaluate(*self.arrays).results]
