"""`replay --locate`: finds the buffer outside which a kernel reads or writes."""

from __future__ import annotations

import contextlib
from typing import Any

import tvm

from tvtriage import tensors
from tvtriage.adapter import Case, NotRunError, StepFailedError
from tvtriage.isolation import result_or_none

from . import guard_pages, syntax
from .bounds import Access, CheckedFunction
from .runner import TvmRunner
from .tvm_api import CPU, global_function


def _filled_as_in_a_run(buffers: list[syntax.Buffer]) -> list[Any]:
    empty = getattr(tvm.runtime, "empty", None) or tvm.nd.empty
    fill = global_function("tvm.contrib.random.random_fill_for_measure")
    made = [empty(each.shape, each.dtype) for each in buffers]
    for tensor, buffer in zip(made, buffers):
        if fill:
            fill(tensor)
        else:
            tensor.copyfrom(tensors.seeded_inputs([buffer._asdict()])[0])
    return made


def _check_script(case: Case, name: str, seconds: float) -> list[Access] | None:
    """Its first access out of bounds, if any. None if it cannot be run with checks."""

    def check() -> list[Access]:
        checked = CheckedFunction(syntax.function_in(case.text(name)))
        access = checked.first_stray_access(_filled_as_in_a_run(checked.arguments))
        return [access] if access else []

    return result_or_none(check, seconds)


def _describe(name: str, is_write: bool) -> str:
    return f"the kernel {'writes' if is_write else 'reads'} outside `{name}`"


def _check_artifact(case: Case, seconds: float) -> None:
    def load() -> tuple[Any, list[Any]]:
        runner = TvmRunner(case, case.program)
        runner.connect()
        runner.load()
        runner.allocate(None)
        return runner.function, runner.arrays

    found = guard_pages.stray_access(load, len(case.program.arguments), seconds)
    if found is None:
        return
    name = f"argument {found[0]}"
    with contextlib.suppress(NotRunError, SyntaxError, IndexError):
        name = syntax.arguments_of(syntax.function_in(case.text("candidate/ir.py")))[found[0]].name
    raise StepFailedError(_describe(name, found[1]))


def locate(case: Case, seconds: float) -> str:
    """Raises StepFailedError for a stray access. Otherwise says what was tried."""
    in_ir = _check_script(case, "candidate/ir.py", seconds)
    for buffer, is_write, block in in_ir or ():
        text = _describe(buffer.name, is_write) + (f", in block `{block}`" if block else "")
        unscheduled = _check_script(case, "task/workload.py", seconds)
        if unscheduled is not None:
            text += f"; the unscheduled workload {'strays too' if unscheduled else 'does not'}"
        raise StepFailedError(text)

    said = ["Its IR cannot run here with checks." if in_ir is None else "Its IR stays in bounds."]
    if case.program.device_type != CPU or not case.program.artifact:
        return said[0] + " The built kernel was not examined."
    try:
        _check_artifact(case, seconds)
        said.append("The built kernel touches no guard page round its arguments.")
    except OSError as reason:
        said.append(f"Guard pages tell nothing: {reason}.")
    return " ".join(said)
