"""The kernel that `tvtriage doctor` builds."""

from __future__ import annotations

import inspect
import os
import shutil
import traceback
from typing import Any, Iterator

import tvm

from tvtriage.adapter import BadTargetError, Case, Program

from . import programs
from .targets import target_of
from .tvm_api import tvm_module

_LENGTH = 64


def _generate(target: Any) -> Any:
    """y = 2x + 1, which tvtriage checks."""
    te = tvm_module("te")
    x = te.placeholder((_LENGTH,), "float32", name="x")
    y = te.compute((_LENGTH,), lambda i: x[i] * 2 + 1, name="y")
    schedule = tvm_module("s_tir.schedule", "tir.schedule").Schedule(te.create_prim_func([x, y]))
    if "gpu" in target.keys:
        find = getattr(schedule, "get_sblock", None) or schedule.get_block
        blocks, threads = schedule.split(schedule.get_loops(find("y"))[0], [None, 8])
        schedule.bind(blocks, "blockIdx.x")
        schedule.bind(threads, "threadIdx.x")
    return getattr(tvm, "tirx", tvm).build(schedule.mod, target=target)


def _compile_cuda(source: str, target: Any) -> None:
    """Code generation does this itself only where TVM has a CUDA runtime."""
    compile_cuda, options = programs.support("nvcc").compile_cuda, {}
    if "compiler" in inspect.signature(compile_cuda).parameters:
        options["compiler"] = os.environ.get("TVM_CUDA_COMPILE_MODE", "nvrtc").lower()
    try:
        with target:
            compile_cuda(source, "cubin", **options)
    except Exception:
        if "No module named 'cuda'" not in traceback.format_exc():
            raise
        # Its package goes by another name than the module.
        raise ModuleNotFoundError(
            "No module named 'cuda_bindings' (TVM_CUDA_COMPILE_MODE=nvcc does without it)"
        ) from None


def _find_linker() -> str:
    cc = programs.support("cc")
    compiler = (cc.get_cc() if hasattr(cc, "get_cc") else None) or "g++"
    path = shutil.which(compiler)
    if not path:
        raise FileNotFoundError(2, "No such file or directory", compiler)
    return path


def example(case: Case, loads_here: bool) -> Iterator[tuple[str, Program | None]]:
    try:
        target = target_of(case)
    except Exception as error:
        raise BadTargetError(str(error).strip().splitlines()[-1]) from error
    module, described = programs.build_and_describe(lambda: _generate(target), target)
    yield str(target), None

    if target.kind.name == "cuda":
        _compile_cuda(described["sources"]["source/device.cu"], target)
    artifact, detail = programs.export_for(module, target), "linked here"
    if artifact.endswith(".tar"):
        detail = _find_linker() if loads_here else "none needed: the server links"
    arguments = [{"dtype": "float32", "shape": [_LENGTH]}] * 2
    yield detail, Program(artifact, arguments=arguments, **described)
