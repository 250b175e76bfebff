"""Inside a build worker of a TVM whose C++ splits and compiles the lowered IR in one call."""

from __future__ import annotations

import contextlib
import json
import re
import sys
from typing import Any

from . import build_worker, jobs, tvm_api
from .patching import Arguments, Observation, guarded, observe
from .spool import emit, plain


def _kernel_sizes(function: Any) -> list[dict[str, int | None]]:
    """Each outermost thread binding becomes a kernel."""
    tir = sys.modules["tvm.tir"]
    kernels: list[dict[str, int | None]] = []
    depth = 0

    def note(step: int, statement: Any) -> None:
        nonlocal depth
        if isinstance(statement, tir.Allocate):
            scope = statement.buffer_var.type_annotation.storage_scope
            if depth and scope == "shared.dyn":
                kernels[-1]["dynamic"] = None  # Its size is settled by a later pass.
        elif statement.attr_key == "thread_extent":
            if depth == 0:
                kernels.append({})
            depth += step
            kernels[-1][str(statement.node.thread_tag)] = getattr(statement.value, "value", None)

    tir.stmt_functor.ir_transform(
        function.body,
        lambda statement: note(1, statement),
        lambda statement: note(-1, statement),
        ["tir.AttrStmt", "tir.Allocate"],
    )
    return kernels


def _launches(module: Any, source: str) -> list[dict[str, Any]]:
    launches = []
    for variable, function in module.functions.items():
        name = f"{dict(function.attrs).get('global_symbol', variable.name_hint)}_kernel"
        counts_from_zero = re.search(rf"\b{re.escape(name)}0\b", source)
        for index, sizes in enumerate(_kernel_sizes(function)):
            suffix = str(index) if counts_from_zero else f"_{index}" if index else ""
            launches.append(build_worker.launch_of(name + suffix, sizes, sizes.get("dynamic", 0)))
    return launches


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
    sources = {} if outcome.value is None else build_worker.sources_of(outcome.value)
    build_worker.emit_sources(job.candidate, sources)
    if tvm_api.device_type_of(target) != tvm_api.CPU:
        launches = _launches(module, "".join(sources.values()))
        emit("detail", candidate=job.candidate, launches=launches)


def attach(driver: Any) -> None:
    if hasattr(driver, "tir_to_runtime"):  # Later releases do it in Python.
        observe(driver, "tir_to_runtime", _watch_build)
