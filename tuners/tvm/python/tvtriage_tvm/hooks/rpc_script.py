"""A script that uploads and calls modules with no tuner: each upload is a candidate."""

from __future__ import annotations

import functools
import os
import re
import sys
import weakref
from pathlib import Path
from typing import Any, ClassVar

from tvtriage import errors
from tvtriage.events import emit, unique_name
from tvtriage.patching import Arguments, Observation, Outcome, guarded, observe, observed

from .. import generated, tvm_api
from . import build_worker, startup
from .records import Setup, artifact_file, describe_arguments

_DEVICE_TYPES = {"cuda": 2, "opencl": 4, "vulkan": 7, "metal": 8, "hip": 10, "hexagon": 16}
_BLAMELESS = "_tvtriage_blameless"


class _Upload:
    def __init__(self) -> None:
        self.key = unique_name()
        self.called = False
        self.failed = False

    def end_step(self, outcome: Outcome, **fields: Any) -> None:
        if self.failed:  # Later errors only follow from the first.
            return
        if outcome.error is None:
            emit("result", candidate=self.key, **fields)
        elif isinstance(outcome.error, Exception):
            self.failed = True
            error = errors.traceback_of(outcome.error)
            emit("result", {"error.txt": error}, candidate=self.key, **fields)
            errors.mark_reported(outcome.error, self.key)


class _Link:
    """What is known of a session."""

    def __init__(self, address: str = "", session: dict[str, Any] | None = None) -> None:
        self.address = address
        self.session = session or {}
        self.uploads: dict[str, _Upload] = {}


_links: weakref.WeakKeyDictionary[Any, _Link] = weakref.WeakKeyDictionary()
_tasks: dict[tuple[str, str], str] = {}
# By the id of the Python object, which takes no attributes and may hash by its contents.
_modules: dict[int, tuple[int | None, _Upload]] = {}


class _Lookups:
    """A function that is looked up by name cannot be watched, but may be what ends the script."""

    suspects: ClassVar[set[_Upload]] = set()
    are_stale = False  # a module has been loaded since
    are_watched = False  # TVM's own, within a call that we see


def remember(remote: Any, address: str, session: dict[str, Any]) -> None:
    _links[remote] = _Link(address, session)


def clear_of_blame(error: BaseException) -> None:
    """Marks an error of connecting, for which no upload is to blame."""
    setattr(error, _BLAMELESS, True)


def _task(name: str, device: str) -> str:
    if not _tasks:
        startup.report_environment(tuning=False)
        errors.report_uncaught_error_at_exit()
    if (name, device) not in _tasks:
        key = _tasks[name, device] = unique_name()
        emit(
            "task",
            task_key=key,
            name=name,
            tuner="RPC script",
            target={"kind": "llvm" if device == "cpu" else device},
            device_type=_DEVICE_TYPES.get(device, tvm_api.CPU),
            settings=Setup().settings,
        )
    return _tasks[name, device]


def watch_upload(arguments: Arguments) -> Observation:
    data, link = arguments["data"], _links.setdefault(arguments["self"], _Link())
    content = bytes(data) if isinstance(data, bytearray) else Path(os.path.abspath(data))
    if isinstance(content, Path) and not content.is_file():
        return
    name = str(arguments.get("target") or os.path.basename(data))
    module = dict(build_worker.exports).get(str(content)) if isinstance(content, Path) else None
    kinds = [] if module is None else [tvm_api.kind_of(m) for m in tvm_api.imports_of(module)]
    device = next((kind for kind in kinds if kind in _DEVICE_TYPES), "cpu")
    upload = link.uploads[name] = _Upload()
    files: dict[str, Any] = artifact_file(os.path.basename(name), content)
    emit(
        "upload",
        {**files, **({} if module is None else generated.sources_of(module))},
        candidate=upload.key,
        task_key=_task(re.sub(r"[0-9a-f]{8,}|[0-9]+", "*", name), device),
        entry=None if module is None else module.entry_name,
        device={"type": device, "address": link.address},
        session={**link.session, "file": name},
    )
    link.session = {"client_port": link.session.get("client_port")}
    emit("step", candidate=upload.key, step="upload")
    upload.end_step((yield))


def watch_load(arguments: Arguments) -> Observation:
    link = _links.get(arguments["self"], _Link())
    upload = link.uploads.get(str(arguments["path"]))
    if upload is None:
        return
    emit("step", candidate=upload.key, step="load")
    outcome = yield
    upload.end_step(outcome)
    if outcome.error is None:
        _hook_calls()
        _modules[id(outcome.value)] = (_handle(outcome.value), upload)
        _Lookups.are_stale = True


def _handle(module: Any) -> int | None:
    return tvm_api.address_of(module) or module.handle.value


def _upload_of(module: Any) -> _Upload | None:
    handle, upload = _modules.get(id(module), (None, None))
    return upload if upload is not None and handle == _handle(module) else None


def _watch_call(upload: _Upload | None, entry: str | None, arguments: Arguments) -> Observation:
    """Writes nothing for a later call that succeeds: the script may be timing those."""
    if upload is None:
        return
    is_first, upload.called = not upload.called, True
    if is_first:
        tensors = [each for each in arguments.get("args", ()) if hasattr(type(each), "shape")]
        shapes = describe_arguments(tensors)
        emit("step", candidate=upload.key, step="run", entry=entry, arguments=shapes)
    _Lookups.are_watched = True
    outcome = yield
    _Lookups.are_watched = False
    seconds = outcome.value.results if entry and outcome.error is None else None
    if is_first or seconds or outcome.error is not None:
        upload.end_step(outcome, run_seconds=seconds)


def _watch_entry(arguments: Arguments) -> Observation:
    yield from _watch_call(_upload_of(arguments["self"]), None, arguments)


def _watch_evaluator(arguments: Arguments) -> Observation:
    upload = _upload_of(arguments["self"])
    outcome = yield
    if upload is not None and outcome.error is None:
        yield observed(outcome.value, lambda a: _watch_call(upload, arguments["func_name"], a))


def _watch_lookup(arguments: Arguments) -> Observation:
    upload = _upload_of(arguments["self"])
    if upload is not None and not _Lookups.are_watched:
        if _Lookups.are_stale:
            _Lookups.suspects.clear()
        _Lookups.are_stale = False
        _Lookups.suspects.add(upload)
    yield


def _blame_sole_suspect() -> None:
    with guarded("saving the script's error"):
        error = errors.uncaught_error()
        if error is None or getattr(error, _BLAMELESS, False) or errors.is_reported(error):
            return
        is_remote = re.search(r"RPC[A-Z]|SockChannel|rpc_\w+\.cc", errors.traceback_of(error))
        if is_remote and len(_Lookups.suspects) == 1 and not _Lookups.are_stale:
            upload = _Lookups.suspects.pop()
            if not upload.failed:
                emit("step", candidate=upload.key, step="run")
                upload.end_step(Outcome(None, error))


@functools.lru_cache(maxsize=None)
def _hook_calls() -> None:
    module = sys.modules["tvm.runtime.module"].Module
    observe(module, "__call__", _watch_entry)
    observe(module, "get_function", _watch_lookup)
    observe(module, "time_evaluator", _watch_evaluator)
    errors.FIRST_AT_EXIT.append(_blame_sole_suspect)
