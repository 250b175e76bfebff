"""What `replay`, `reduce`, `doctor` and an exported zip's script call for Triton."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, Callable

from tvtriage.adapter import Argument, Case, NotRunError, Program

from . import compiler
from .example import check_target, example, read_target, survey_device, tune_example
from .launch import Launch, LoadedLaunch
from .reducer import reducer
from .runner import TritonRunner

__all__ = [
    "build",
    "check_target",
    "example",
    "read_target",
    "reducer",
    "reference",
    "require_checkable",
    "run",
    "survey_device",
    "tune_example",
]


def build(case: Case) -> Callable[[], Program]:
    launch = Launch.of(case)
    if case.target:
        launch = launch.for_target(compiler.target_named(case.target))
        case.chosen_target = launch.target
    loaded = LoadedLaunch(launch)
    case.form = "kernel.py"
    if not loaded.has_device:
        limits = "the run's limits" if launch.target == case.task["target"] else "no limits"
        case.notes.append(f"It is compiled for {compiler.name_of(launch.target)}, with {limits}.")
    elif launch.lacks_values:
        case.notes.append(
            "The values of its integer tensors are not in the bundle; `export --weights` keeps "
            "those of small ones."
        )

    def compile_it() -> Program:
        loaded.compile()
        return case.built(launch.saved(), target=launch.target)

    return compile_it


run = TritonRunner


def require_checkable(case: Case) -> None:
    if not case.has("candidate/reference.json"):
        raise NotRunError(
            "a Triton kernel has no reference but another config, and the bundle names one only if "
            "the run had `capture --check` and most of its configs agreed"
        )


def reference(case: Case, arguments: list[Argument], inputs: list[Any]) -> list[Any]:
    """Runs a config whose result most of the others shared."""
    if arguments != case.program.arguments:
        raise NotRunError("a kernel's types cannot be changed")
    other = json.loads(case.text("candidate/reference.json"))
    launch = dataclasses.replace(Launch.of(case), failed_before_launch=False, **other)
    runner = TritonRunner(case, case.built(launch.saved()))
    runner.allocate(inputs)
    runner.launch()
    return runner.outputs()
