"""Inside a run worker: each step as it begins, and the device. Nothing here runs while timing."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any, Callable

from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, observe, observed

from ..server_machine import machine_of
from . import jobs

# Runners open a profiler scope around each stage, the user's own `f_*` functions included.
_STEP_OF_SCOPE = {
    "create_session": "connect",
    "upload_module": "upload",
    "load_module": "load",
    "alloc_argument": "allocate",
    "run_evaluator": "run",
}
_DEVICE_ATTRIBUTES = (
    "device_name",
    "compute_version",
    "api_version",
    "driver_version",
    "max_shared_memory_per_block",
    "max_threads_per_block",
)


class CurrentJob:
    """The worker's job. A strong reference to its session would hold the server."""

    address = ""
    session: Callable[[], Any] | None = None
    step = ("", "")  # with its candidate
    has_hooks_for_steps = False


_attributes_by_address: dict[str, dict[str, Any]] = {}
_machines_by_address: dict[str, dict[str, Any]] = {}


def _describe_device(device_type: str) -> dict[str, Any]:
    """Asked once for each device, after the runner's own calls have set it up."""
    address = CurrentJob.address
    if device_type != "cpu" and address not in _attributes_by_address:
        source = CurrentJob.session() if CurrentJob.session else sys.modules["tvm.runtime"]
        device = source.device(device_type, 0)
        attributes = _attributes_by_address[address] = {}
        for name in _DEVICE_ATTRIBUTES:
            with contextlib.suppress(Exception):
                attributes[name] = getattr(device, name)
    known = _attributes_by_address.get(address, {})
    return {name: value for name, value in known.items() if value is not None}


def begin(step: str) -> None:
    job = jobs.current()
    if not job.candidate or job.first_step == "build" or CurrentJob.step == (job.candidate, step):
        return
    CurrentJob.step = (job.candidate, step)
    emit("step", candidate=job.candidate, step=step, process=os.getpid(), in_worker=True)
    device = _describe_device(job.device_type) if step == "run" else None
    if device:
        emit("detail", candidate=job.candidate, device=device)


def _watch_scope(arguments: Arguments) -> Observation:
    step = _STEP_OF_SCOPE.get(arguments["name"].rpartition("/")[2])
    if step:
        begin(step)
        yield


def _describe_machine() -> None:
    """Asked once for each server, in a session that has failed already."""
    address, candidate = CurrentJob.address, jobs.current().candidate
    if address not in _machines_by_address and CurrentJob.session:
        _machines_by_address[address] = {}
        with contextlib.suppress(Exception):  # The server may have died, or have no such file.
            _machines_by_address[address] = machine_of(CurrentJob.session())
    if candidate and _machines_by_address.get(address):
        emit("detail", candidate=candidate, device=_machines_by_address[address])


def watch_load(_: Arguments) -> Observation:
    begin("load")
    outcome = yield
    if outcome.error is None:
        begin("allocate")
    else:
        _describe_machine()


def _watch_sync(_: Arguments) -> Observation:
    outcome = yield
    if outcome.error is None and CurrentJob.step[1] == "allocate":
        begin("run")


def _watch_evaluation(_: Arguments) -> Observation:
    begin("run")
    yield


def _watch_evaluator(_: Arguments) -> Observation:
    outcome = yield
    if outcome.error is None:
        yield observed(outcome.value, _watch_evaluation)


def watch_run_without_scopes(_: Arguments) -> Observation:
    """AutoTVM and auto_scheduler mark no stages, so the calls that they make stand for them."""
    if jobs.current().candidate and not CurrentJob.has_hooks_for_steps:
        CurrentJob.has_hooks_for_steps = True
        module = sys.modules["tvm.runtime.module"]
        observe(module, "load_module", watch_load)
        observe(module.Module, "time_evaluator", _watch_evaluator)
        observe(sys.modules["tvm.runtime"].Device, "sync", _watch_sync)
    yield


def attach_profiler(profiler: Any) -> None:
    observe(profiler.Profiler, "timeit", _watch_scope)
