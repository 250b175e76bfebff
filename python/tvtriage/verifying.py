"""Checks a candidate on this machine for `verify`, at the cost of a fork and not of an import."""

from __future__ import annotations

import tempfile
from typing import IO, Any, Callable

from .adapter import NotRunError, StepFailedError
from .isolation import forked
from .steps import Steps, error_text


def _in_steps(steps: Steps, inputs: list[Any], is_timed: bool, progress: IO[bytes]) -> Any:
    def take(step: str, action: Callable[[], Any]) -> Any:
        progress.seek(0)
        progress.write(step.ljust(16).encode())
        return action()

    if not steps.program.artifact or steps.is_from_source:
        steps.case.rebuild = True
        steps.prepare_stage("build")
        take("build", steps.run_stage)
    steps.prepare_runner()
    runner = steps.runner
    take("connect", runner.connect)
    if runner.find_device() is None:
        raise NotRunError(
            "this machine has no such device; pass --rpc, --tracker, --opencl or --cuda"
        )
    take("upload", runner.upload)
    take("load", runner.load)
    take("allocate", lambda: runner.allocate(None if is_timed else inputs))
    if is_timed:
        return take("time", runner.time)
    take("run", runner.launch)
    return steps.program, take("check", runner.outputs)


def _run(steps: Steps, inputs: list[Any], is_timed: bool, seconds: float) -> tuple[Any, Any]:
    """What the steps give, or else their failure."""

    def result_and_error() -> tuple[Any, Any]:
        try:
            return _in_steps(steps, inputs, is_timed, progress), None
        except NotRunError as obstacle:
            return None, obstacle
        except Exception as error:
            return None, error_text(error)

    with tempfile.TemporaryFile(buffering=0) as progress:
        done = forked(result_and_error, seconds)
        result, error = done.result or (None, "")
        if isinstance(error, NotRunError):
            raise error
        progress.seek(0)
        step = progress.read().decode().strip() or "build"
    failure = {"step": step, "error": error, "output": done.output, "ending": done.ending}
    return result, None if error is None else failure


def verify(
    steps: Steps, seed: int, tolerance: float | None, dump_stem: str, is_timed: bool, seconds: float
) -> Any:
    """Gives the failure, or else any times as `run_seconds`."""
    getattr(steps.adapter, "warm_up", lambda _: None)(steps.case)
    expected = steps.expect(seed)
    result, failure = _run(steps, expected.inputs, False, seconds)
    if failure:
        return failure
    steps.program, outputs = result
    try:
        expected.compare(outputs, tolerance, dump_stem)
    except StepFailedError as error:
        return {"step": "check", "error": error_text(error), "output": "", "ending": {}}
    return {"run_seconds": (_run(steps, [], True, seconds)[0] if is_timed else None) or []}
