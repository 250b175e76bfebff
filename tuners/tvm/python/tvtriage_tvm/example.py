"""The kernel that `tvtriage doctor` builds."""

from __future__ import annotations

import difflib
import inspect
import json
import os
import re
import shutil
import traceback
from typing import Any, Iterator

import tvm

from tvtriage.adapter import BadTargetError, Case, Program, StepFailedError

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


def _with_suggestion(error: str) -> str:
    """TVM quotes an unknown key, and then all that it knows."""
    unknown, *known = re.findall(r"'([\w-]+)'", error) or [""]
    close = difflib.get_close_matches(unknown, known, 1)
    return f"TVM knows no key '{unknown}'; did you mean '{close[0]}'?" if close else error


def read_target(case: Case) -> tuple[Any, bool]:
    """What the user means, and whether that names instructions which a CPU may lack."""
    try:
        target = target_of(case)
    except Exception as error:
        raise BadTargetError(_with_suggestion(str(error).strip().splitlines()[-1])) from error
    cpu = target if target.kind.name == "llvm" else target.host
    claims = cpu is not None and any(key in cpu.attrs for key in ("mcpu", "mattr"))
    return programs.describe_target(target)["target"], claims


def check_target(case: Case) -> None:
    """Raises if a script could not use the target as it is written."""
    text = case.target.strip()
    target = tvm.target.Target(json.loads(text) if text.startswith("{") else text)
    cpu = target if target.kind.name == "llvm" else target.host
    list_cpus = getattr(tvm_module("target.codegen"), "llvm_get_cpu_archlist", None)
    name = None if cpu is None else cpu.attrs.get("mcpu")
    # TVM only logs this, and then builds for a generic CPU.
    if name and list_cpus and name != "generic" and str(name) not in map(str, list_cpus(cpu)):
        raise StepFailedError(
            f"this TVM's LLVM knows no CPU named '{name}' for the target's triple"
        )


def example(case: Case, loads_here: bool) -> Iterator[tuple[str, Program | None]]:
    target = target_of(case)
    module, described = programs.build_and_describe(lambda: _generate(target), target)
    yield "", None

    if target.kind.name == "cuda":
        _compile_cuda(described["sources"]["source/device.cu"], target)
    artifact, detail = programs.export_for(module, target), "linked here"
    if artifact.endswith(".tar"):
        detail = _find_linker() if loads_here else "none needed: the server links"
    arguments = [{"dtype": "float32", "shape": [_LENGTH]}] * 2
    yield detail, Program(artifact, arguments=arguments, **described)
