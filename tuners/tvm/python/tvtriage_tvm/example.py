"""The steps of `tvtriage doctor` that take place on the tuner's machine. Each sends one line."""

from __future__ import annotations

import importlib
import inspect
import os
import platform
import shutil
import sys
import traceback
from typing import Any

from . import programs
from .request import Request, send, tvm_module

_PACKAGES = ("numpy", "cloudpickle", "psutil", "tornado", "xgboost")
_LENGTH = 64


def _check_packages(request: Request) -> dict[str, Any]:
    facts = request.describe_tvm()
    facts["detail"] = f"TVM {facts['tvm_version']}, Python {platform.python_version()}"
    facts["detail"] += f" ({sys.executable})"
    for package in _PACKAGES:
        try:
            importlib.import_module(package)
        except Exception:
            return {**facts, "error": traceback.format_exc(), "can_go_on": True}
    return facts


def _generate(request: Request, target: Any) -> Any:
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
    return getattr(request.tvm, "tirx", request.tvm).build(schedule.mod, target=target)


def _compile_cuda(source: str, target: Any) -> None:
    """Without a CUDA runtime here, code generation has not done so."""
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


def _link(request: Request, module: Any, target: Any, program: dict[str, Any]) -> dict[str, Any]:
    if target.kind.name == "cuda":
        _compile_cuda(program["sources"]["source/device.cu"], target)
    artifact = programs.export_for(module, target)
    detail = "linked here" if not artifact.endswith(".tar") else "none needed: the server links"
    if request.options["loads_here"] and artifact.endswith(".tar"):
        cc = programs.support("cc")
        compiler = (cc.get_cc() if hasattr(cc, "get_cc") else None) or "g++"
        detail = shutil.which(compiler) or ""
        if not detail:
            raise FileNotFoundError(2, "No such file or directory", compiler)
    arguments = [{"dtype": "float32", "shape": [_LENGTH]}] * 2
    return {"detail": detail, "program": {**program, "artifact": artifact, "arguments": arguments}}


def examine(request: Request) -> None:
    send(ready=True)
    try:
        send(**_check_packages(request))
        try:
            target = request.target()
        except Exception as error:
            return send(bad_target=str(error).strip().splitlines()[-1])
        module, program = programs.build_and_describe(lambda: _generate(request, target), target)
        send(detail=str(target))
        send(**_link(request, module, target, program))
    except Exception:
        send(error=traceback.format_exc())
    return None
