"""Inside TVM's Python RPC server: its output, its sessions, and how each of them ended."""

from __future__ import annotations

import contextlib
import hashlib
import multiprocessing.process
import os
import signal
from pathlib import Path
from typing import Any

from tvtriage import errors, events
from tvtriage.output import Sink, Tap
from tvtriage.patching import Arguments, Observation, observe

# In the environment, so that a session's process has it however that is started.
_SOURCE = "TVTRIAGE_SERVER_LOG"
_LINE_LIMIT = 16 * 1024

_taps: list[Tap] = []
_session_process: list[Any] = []


def _log(text: str, **fields: Any) -> None:
    events.log(os.environ[_SOURCE], [line[:_LINE_LIMIT] for line in text.splitlines()], **fields)


class _Lines(Sink):
    def __init__(self) -> None:
        super().__init__()
        self._rest = b""

    def add(self, data: bytes) -> None:
        whole, _, self._rest = (self._rest + data).rpartition(b"\n")
        if len(self._rest) > _LINE_LIMIT or not data:
            whole, self._rest = whole + self._rest, b""
        if whole:
            with contextlib.suppress(OSError):
                _log(whole.decode("utf-8", "replace"))


_lines = _Lines()


def _catch_up() -> None:
    for tap in _taps:
        tap.drain()
    with _lines.lock:
        _lines.add(b"")


def _watch_process(arguments: Arguments) -> Observation:
    _session_process[:] = [arguments["self"]]
    yield


def _watch_start(_: Arguments) -> Observation:
    outcome = yield
    if outcome.error is not None:
        return
    os.environ[_SOURCE] = f"server-{outcome.value}"
    observe(multiprocessing.process.BaseProcess, "start", _watch_process)
    for streams in [(1, 2)] if os.path.sameopenfile(1, 2) else [(1,), (2,)]:
        _taps.append(Tap(os.dup(streams[0]), _lines))
        for stream in streams:
            os.dup2(_taps[-1].writer, stream)
        os.close(_taps[-1].writer)


def _ending(code: int | None, has_limit: bool) -> str:
    if code is None or (has_limit and code == -signal.SIGTERM):
        return "timeout in RPC session"
    if code < 0:
        return f"the session's process was killed by {signal.Signals(-code).name}"
    return f"the session's process exited with status {code}" if code else "the session ended"


def _watch_session(arguments: Arguments) -> Observation:
    if _SOURCE not in os.environ:
        return
    _catch_up()
    host, port = arguments["addr"][:2]
    _log(f"a session began, from {host}:{port}", mark="connect", port=port)
    _session_process.clear()
    yield
    _catch_up()
    if _session_process:
        _log(_ending(_session_process.pop().exitcode, "timeout" in arguments["opts"]), mark="end")


def _watch_load(arguments: Arguments) -> Observation:
    path = Path(arguments["path"])
    if _SOURCE not in os.environ or not path.is_file():
        return
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    _log(f"loading {path.name}", mark="load", file=path.name, sha256=digest)
    outcome = yield
    if outcome.error is not None:  # Some releases send the client an empty message.
        error = errors.traceback_of(outcome.error)
        events.emit("load-error", {"error.txt": error}, sha256=digest)
        _log(error)


def attach(server: Any) -> None:
    observe(server, "_popen_start_rpc_server", _watch_start)
    observe(server, "_load_module", _watch_load)
    if hasattr(server, "_serving"):  # Without it, the server's own lines mark its sessions.
        observe(server, "_serving", _watch_session)
