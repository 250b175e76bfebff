"""Inside a run worker: each step as it begins, and the device. Nothing here runs while timing."""

from __future__ import annotations

import contextlib
import sys
import weakref
from typing import Any, Callable

from . import jobs
from .patching import Arguments, Observation, observe
from .spool import emit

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


class _Connection:
    """The session of the job in hand. A strong reference would keep its server busy."""

    address = ""
    session: Callable[[], Any] | None = None


_attributes_by_address: dict[str, dict[str, Any]] = {}


def _describe_device(device_type: str) -> dict[str, Any]:
    """Asked once for each device, after the runner's own calls have set it up."""
    address = _Connection.address
    if device_type != "cpu" and address not in _attributes_by_address:
        source = _Connection.session() if _Connection.session else sys.modules["tvm.runtime"]
        device = source.device(device_type, 0)
        attributes = _attributes_by_address[address] = {}
        for name in _DEVICE_ATTRIBUTES:
            with contextlib.suppress(Exception):
                attributes[name] = getattr(device, name)
    known = _attributes_by_address.get(address, {})
    return {name: value for name, value in known.items() if value is not None}


def _watch_scope(arguments: Arguments) -> Observation:
    step = _STEP_OF_SCOPE.get(arguments["name"].rpartition("/")[2])
    candidate = jobs.current().candidate if step else ""
    if not candidate:
        return
    emit("step", candidate=candidate, step=step)
    if step == "run":
        emit("detail", candidate=candidate, device=_describe_device(jobs.current().device_type))
    yield


def _watch_connect(arguments: Arguments) -> Observation:
    candidate = jobs.current().candidate
    if not candidate:
        return
    _Connection.address = f"{arguments['url']}:{arguments['port']}"
    emit("detail", candidate=candidate, device={"address": _Connection.address})
    outcome = yield
    if outcome.error is None:
        _Connection.session = weakref.ref(outcome.value)


def _watch_remote_load(_: Arguments) -> Observation:
    candidate = jobs.current().candidate
    if candidate:
        emit("step", candidate=candidate, step="load")
    yield


def attach_profiler(profiler: Any) -> None:
    observe(profiler.Profiler, "timeit", _watch_scope)


def attach_rpc_client(client: Any) -> None:
    observe(client, "connect", _watch_connect)
    observe(client.RPCSession, "load_module", _watch_remote_load)
