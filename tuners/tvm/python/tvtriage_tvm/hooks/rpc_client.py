"""The client's side of an RPC session: where it went, and when."""

from __future__ import annotations

import contextlib
import ctypes
import os
import time
import weakref
from typing import Any

from tvtriage import errors
from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, observe
from tvtriage.stalls import watch_wait

from . import jobs, rpc_script, run_worker, time_limit

# Those that had a server when a tracker last gave its summary.
served_keys: list[str] = []


def _port(name_of: Any, descriptor: int) -> int | None:
    """Through libc, since a socket object may change the descriptor's blocking mode."""
    address, size = ctypes.create_string_buffer(128), ctypes.c_uint(128)
    if name_of(descriptor, address, ctypes.byref(size)) != 0 or size.value not in (16, 28):
        return None
    return int.from_bytes(address.raw[2:4], "big")  # in IPv4 and IPv6 alike


def _own_port(server_port: int) -> int | None:
    """Servers log it, which tells their sessions apart."""
    libc = ctypes.CDLL(None)
    descriptors = []
    with contextlib.suppress(OSError):
        descriptors = [int(name) for name in os.listdir("/dev/fd")]
    ours = [each for each in descriptors if _port(libc.getpeername, each) == server_port]
    return _port(libc.getsockname, ours[0]) if len(ours) == 1 else None


def _watch_connect(arguments: Arguments) -> Observation:
    candidate = jobs.current().candidate
    address, dialled = f"{arguments['url']}:{arguments['port']}", time.time()
    if candidate:
        run_worker.CurrentJob.address = address
        emit("detail", candidate=candidate, device={"address": address})
    else:
        errors.report_uncaught_error_at_exit()
    outcome = yield
    if outcome.error is not None:
        rpc_script.clear_of_blame(outcome.error)
        return
    port = _own_port(int(arguments["port"]))
    session = {"dialled": dialled, "connected": time.time(), "client_port": port}
    if candidate:
        run_worker.CurrentJob.session = weakref.ref(outcome.value)
        emit("detail", candidate=candidate, session=session)
        if arguments.get("session_timeout"):
            time_limit.note_limit(candidate, arguments["session_timeout"])
    else:
        rpc_script.remember(outcome.value, address, session)


def _watch_upload(arguments: Arguments) -> Observation:
    if not jobs.current().candidate:
        yield from rpc_script.watch_upload(arguments)
        return
    run_worker.begin("upload")
    if arguments.get("target"):
        emit("detail", candidate=jobs.current().candidate, session={"file": arguments["target"]})
    yield


def _watch_load(arguments: Arguments) -> Observation:
    watcher = run_worker if jobs.current().candidate else rpc_script
    yield from watcher.watch_load(arguments)


def _watch_tracker(arguments: Arguments) -> Observation:
    host, port = arguments["self"]._addr
    address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    wanted = {"device_key": arguments["key"]} if "key" in arguments else {}
    yield from watch_wait(tracker=address, candidate=jobs.current().candidate, **wanted)


def _watch_summary(_: Arguments) -> Observation:
    outcome = yield
    if outcome.error is None:
        servers = outcome.value["server_info"]
        served_keys[:] = sorted({each["key"].partition(":")[2] for each in servers} - {""})


def attach(client: Any) -> None:
    for method in ("_connect", "summary", "request"):
        observe(client.TrackerSession, method, _watch_tracker)
    observe(client.TrackerSession, "summary", _watch_summary)
    observe(client, "connect", _watch_connect)
    observe(client.RPCSession, "upload", _watch_upload)
    observe(client.RPCSession, "load_module", _watch_load)
