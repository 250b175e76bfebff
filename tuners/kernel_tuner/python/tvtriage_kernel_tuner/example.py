"""The kernel that `doctor` takes through each step: y = 2x + 1."""

from __future__ import annotations

import json
from typing import Any, Iterator

import kernel_tuner
import numpy as np
from kernel_tuner.observers import BenchmarkObserver

from tvtriage.adapter import BadTargetError, Case, Program, Server
from tvtriage.isolation import result_or_none

from .call import Call, has_cuda_device
from .devices import DEVICE_TYPES
from .standalone import Config, instance_of, scratch_folder

_SIZE = 1024
_SOURCES = {
    "c": f"""float example(float *x, float *y) {{
  for (int i = 0; i < {_SIZE}; ++i) y[i] = 2 * x[i] + 1;
  return 1;
}}
""",
    "cuda": """extern "C" __global__ void example(float *x, float *y) {
  int i = blockIdx.x * block_size_x + threadIdx.x;
  y[i] = 2 * x[i] + 1;
}
""",
    "opencl": """__kernel void example(__global float *x, __global float *y) {
  y[get_global_id(0)] = 2 * x[get_global_id(0)] + 1;
}
""",
}


class _Waiting(BenchmarkObserver):  # type: ignore[misc]
    """Oclgrind starts a kernel only when it is waited for, and Kernel Tuner only polls."""

    def after_start(self) -> None:
        self.dev.synchronize()

    def get_results(self) -> dict[str, Any]:
        return {}


def _has_opencl_device() -> bool:
    import pyopencl

    return bool(pyopencl.get_platforms()[0].get_devices())


def _kind(case: Case) -> str:
    kind = json.loads(case.target).get("kind") if case.target.startswith("{") else case.target
    if str(kind).lower() not in _SOURCES:
        raise BadTargetError(f"Kernel Tuner's targets are {', '.join(_SOURCES)}")
    return str(kind).lower()


def survey_device(_case: Case, _server: Server | None) -> dict[str, Any]:
    if has_cuda_device():
        return {"proposed_target": {"kind": "cuda"}}
    return {
        "proposed_target": {"kind": "opencl" if result_or_none(_has_opencl_device, 60) else "c"}
    }


def read_target(case: Case) -> tuple[dict[str, Any], bool]:
    return {"kind": _kind(case)}, False


def check_target(_case: Case) -> None:
    """A script names no target, since the kernel's language chooses the back end."""


def example(case: Case, _loads_here: bool) -> Iterator[tuple[str, Program | None]]:
    kind = _kind(case)
    arguments = [{"dtype": "float32", "shape": [_SIZE]}] * 2
    options: dict[str, Any] = {
        **dict.fromkeys(("compiler", "defines", "suffix", "smem_args", "cmem_args", "obstacle")),
        "kernel_name": "example",
        "lang": kind.upper(),
        "problem_size": _SIZE,
        "grid_div": [None] * 3,
        "block_size_names": ["block_size_x", "block_size_y", "block_size_z"],
        "compiler_options": [],
        "arguments": arguments,
        "device": {},
    }
    call = Call(options, _SOURCES[kind], {"block_size_x": 32})
    instance_of(options, call.source, call.params)
    yield "its parameters are defined in the source", None
    config = Config(options, call.source, call.params)
    config.compile()
    program = Program(call.saved(), "example", arguments, DEVICE_TYPES[kind], {"kind": kind})
    yield f"compiled for {config.backend.name or 'the CPU'}", program


def tune_example(case: Case, _server: Server | None) -> str:
    kind, x = _kind(case), np.arange(_SIZE, dtype="float32")
    with scratch_folder():
        results, _ = kernel_tuner.tune_kernel(
            "example",
            _SOURCES[kind],
            _SIZE,
            [x, np.zeros_like(x)],
            {"block_size_x": [16, 32]},
            lang=kind,
            answer=[None, 2 * x + 1],
            observers=[_Waiting()],
            quiet=True,
        )
    failures = [str(each["__error__"]) for each in results if "__error__" in each]
    if failures:
        raise RuntimeError(f"Kernel Tuner marked it {failures[0]}")
    return f"tune_kernel checked and timed {len(results)} configs"
