"""What `replay`, `reduce`, `doctor` and an exported zip's script call for Kernel Tuner."""

from __future__ import annotations

import shutil
from typing import Any, Callable

from tvtriage.adapter import Argument, Case, NotRunError, Program

from .call import Call
from .example import check_target, example, read_target, survey_device, tune_example
from .reducer import reducer
from .runner import ConfigRunner
from .standalone import Config, compile_with_nvcc, instance_of

__all__ = [
    "build",
    "check_target",
    "example",
    "read_target",
    "recorded_inputs",
    "reducer",
    "reference",
    "require_checkable",
    "run",
    "survey_device",
    "tune_example",
]


def _compiler_for(call: Call, notes: list[str]) -> Callable[[], None]:
    needs_nvcc = call.arch or call.options["compiler"] == "nvcc"
    if needs_nvcc and not shutil.which("nvcc"):
        raise NotRunError("it is CUDA code, and nvcc is not on the PATH")
    if call.arch:
        notes.append(f"With no GPU or CUDA back end here, nvcc compiles it for {call.arch}.")
        instance = instance_of(call.options, call.source, call.params)
        return lambda: compile_with_nvcc(call.options, instance, call.arch)
    config = Config(call.options, call.source, call.params)
    wanted = call.options["device"]
    if wanted.get("name", config.backend.name) != config.backend.name:
        if wanted["platform"] == "Oclgrind":
            raise NotRunError("the run was on Oclgrind; install it, and put `oclgrind` first")
        notes.append(f"The run's device was {wanted['name']}; this one is {config.backend.name}.")
    return config.compile


def build(case: Case) -> Callable[[], Program]:
    if case.target:
        raise NotRunError("Kernel Tuner builds for the device that it finds, so leave out --target")
    call = Call.of(case)
    changes = case.settings.get("config")
    if changes:
        call = call.changed(changes)
        listed = ", ".join(f"{name}={value}" for name, value in changes.items())
        case.notes.append(f"It is tried with {listed}, which the restriction admits.")
    case.form = "kernel.txt"
    if not call.values and any("int" in each["dtype"] for each in case.program.arguments):
        case.notes.append(
            "The values of its integer arrays are not in the bundle; `export --weights` keeps "
            "those of small ones."
        )
    compile_source = _compiler_for(call, case.notes)

    def compile_it() -> Program:
        compile_source()
        return case.built(call.saved())

    return compile_it


run = ConfigRunner


def require_checkable(case: Case) -> None:
    if not case.has("candidate/reference.json"):
        raise NotRunError(
            "its only reference would be another config that passed Kernel Tuner's own check, and "
            "the run has none; that check needs `answer=` in tune_kernel"
        )


def recorded_inputs(case: Case) -> dict[int, Any]:
    return Call.of(case).recorded(case.program.arguments)


def reference(case: Case, arguments: list[Argument], inputs: list[Any]) -> list[Any]:
    """Runs a config whose result agreed with the script's `answer`."""
    if arguments != case.program.arguments:
        raise NotRunError("a kernel's types cannot be changed")
    runner = ConfigRunner(case, case.built(Call.of(case, "candidate/reference.json").saved()))
    runner.load()
    runner.allocate(inputs)
    runner.launch()
    return runner.outputs()
