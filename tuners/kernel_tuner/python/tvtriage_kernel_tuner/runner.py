"""Loads and runs a recorded config, or says why this machine cannot."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from tvtriage.adapter import Case, NoMoreStepsError, NotRunError, Program, Runner

from .call import Call
from .devices import describe_device
from .standalone import Config


class ConfigRunner(Runner):
    def __init__(self, case: Case, program: Program) -> None:
        super().__init__(case, program)
        self._call = call = Call(**json.loads(Path(program.artifact).read_bytes()))
        if not call.arch:
            self._config = Config(call.options, call.source, call.params)

    def find_device(self) -> dict[str, Any] | None:
        if self._call.arch:
            return None
        return describe_device(self._config.backend, self._call.options["lang"])

    def load(self) -> None:
        if not self._call.arch:
            self._config.compile()

    def allocate(self, inputs: list[Any] | None) -> None:
        if self._call.arch:
            compiled = f"nvcc compiles it for {self._call.arch}, but there is no GPU to launch it"
            if self.case.settings.get("config"):
                raise NoMoreStepsError(compiled + ".")
            raise NotRunError(compiled)
        if self._call.options["obstacle"]:
            raise NotRunError(f"it compiles, but {self._call.options['obstacle']}")
        arrays = self._call.inputs(self.program.arguments) if inputs is None else inputs
        self._config.allocate([each.copy() for each in arrays])

    def launch(self) -> None:
        self._config.launch()

    def outputs(self) -> list[Any]:
        return self._config.outputs()

    def time(self) -> list[float]:
        """By Kernel Tuner's own clock. It waits for each launch, or Oclgrind would never start."""
        backend, milliseconds = self._config.backend, []
        for _ in range(self.case.settings.get("iterations", 1)):
            backend.start_event()
            self._config.start()
            backend.stop_event()
            backend.synchronize()
            backend.observers[-1].after_finish()
            milliseconds.append(backend.observers[-1].get_results()["time"])
        return [float(each) / 1000 for each in milliseconds]
