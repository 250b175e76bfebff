"""Inside a build worker: generated source, launch parameters and the entry name."""

from __future__ import annotations

import collections
import contextlib
import os
import sys
from typing import Any, Iterator

from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, guarded, observe

from .. import tvm_api
from ..generated import launches_after_split, source_name, sources_of
from . import in_process, jobs

_CUDA_CALLBACK = "tvm_callback_cuda_postproc"

# The last candidate and text of each file: several hooks see the same source.
_sent: dict[str, tuple[str, str]] = {}
# The paths and modules of the last few exports outside a tuner, for a script that uploads them.
exports: collections.deque[tuple[str, Any]] = collections.deque(maxlen=4)


def emit_sources(candidate: str, files: dict[str, str]) -> None:
    fresh = {name: text for name, text in files.items() if _sent.get(name) != (candidate, text)}
    _sent.update({name: (candidate, text) for name, text in fresh.items()})
    if fresh:
        emit("detail", fresh, candidate=candidate)


@contextlib.contextmanager
def cuda_source_saved(candidate: str) -> Iterator[None]:
    """With a CUDA runtime, code generation also compiles, and may fail or hang doing so.

    The callback is ours only for this long: the user may yet want to register it.
    """
    users = tvm_api.global_function(_CUDA_CALLBACK)

    def save(code: str, *target: Any) -> str:
        code = code if users is None else users(code, *target)
        with guarded("saving CUDA source"):
            emit_sources(candidate, {source_name("cuda"): str(code)})
        return code

    tvm_api.set_global_function(_CUDA_CALLBACK, save)
    try:
        yield
    finally:
        tvm_api.set_global_function(_CUDA_CALLBACK, users)


def _watch_codegen(arguments: Arguments) -> Observation:
    candidate = jobs.current().candidate
    if not candidate:
        return
    is_cuda = arguments["target"].kind.name == "cuda"
    with cuda_source_saved(candidate) if is_cuda else contextlib.nullcontext():
        outcome = yield
    if outcome.value is not None:
        emit_sources(candidate, sources_of(outcome.value))


def _watch_export(arguments: Arguments) -> Observation:
    """A custom `f_build` may return another module than the one that TVM generated."""
    candidate = jobs.current().candidate
    if candidate:
        emit("detail", candidate=candidate, entry=arguments["self"].entry_name)
        emit_sources(candidate, sources_of(arguments["self"]))
    elif "tvm.rpc.client" in sys.modules:
        exports.append((os.path.abspath(arguments["file_name"]), arguments["self"]))
    yield


def _watch_split(_: Arguments) -> Observation:
    outcome = yield
    candidate = jobs.current().candidate
    if not candidate or outcome.error is not None or not outcome.value[1]:
        return
    emit("detail", candidate=candidate, launches=launches_after_split(*outcome.value))


def attach_codegen(build: Any) -> None:
    observe(build, "codegen_build", _watch_codegen)
    observe(build, "split_host_device_mods", _watch_split)


def attach_runtime_module(module: Any) -> None:
    observe(module.Module, "export_library", _watch_export)
    if not jobs.in_worker():
        in_process.attach(module)
