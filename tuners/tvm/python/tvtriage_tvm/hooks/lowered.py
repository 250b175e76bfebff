"""Inside a build worker of a TVM whose C++ splits and compiles the lowered IR in one call."""

from __future__ import annotations

import contextlib
import json
import sys
from typing import Any

from tvtriage.events import emit, plain
from tvtriage.patching import Arguments, Observation, guarded, observe

from .. import generated, tvm_api
from . import build_worker, jobs


def _pass_context() -> str:
    context = sys.modules["tvm.ir.transform"].PassContext.current()
    names = ("opt_level", "required_pass", "disabled_pass", "config")
    return json.dumps({name: plain(getattr(context, name)) for name in names})


def _watch_build(arguments: Arguments) -> Observation:
    job = jobs.current()
    if not job.candidate:
        return
    target, module = next(iter(arguments["args"][0].items()))
    if job.lacks_ir:
        with guarded("saving a candidate's IR"):
            files = {"ir.py": tvm_api.ir_text(module), "ir.json": tvm_api.ir_json(module)}
            emit("detail", {**files, "pass-context.json": _pass_context()}, candidate=job.candidate)
    is_cuda = target.kind.name == "cuda"
    with build_worker.cuda_source_saved(job.candidate) if is_cuda else contextlib.nullcontext():
        outcome = yield
    sources = {} if outcome.value is None else generated.sources_of(outcome.value)
    build_worker.emit_sources(job.candidate, sources)
    if tvm_api.device_type_of(target) != tvm_api.CPU:
        launches = generated.launches_of_lowered(module, "".join(sources.values()))
        emit("detail", candidate=job.candidate, launches=launches)


def attach(driver: Any) -> None:
    if hasattr(driver, "tir_to_runtime"):  # Later releases do it in Python.
        observe(driver, "tir_to_runtime", _watch_build)
