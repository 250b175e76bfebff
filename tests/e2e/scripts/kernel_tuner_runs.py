"""Tunes with the real Kernel Tuner: kernel_tuner_runs.py BACKEND FAULT [OPTION...]

The configs with tile=4 have the fault. For "cuda", PyCUDA's driver is a stand-in that calls nvcc.
"""

import subprocess
import sys
import types
from pathlib import Path

import kernel_tuner
import numpy as np
from kernel_tuner.backends import pycuda
from kernel_tuner.file_utils import store_output_file
from kernel_tuner.observers import BenchmarkObserver

SIZE = 64
FAULTS = {
    "none": "",
    "undeclared": "y[i] = misspelt;",
    "undefined": "y[i] = nowhere(x[i]);",
    "wrong": "y[i] += 1;",
    "crash": "y[i + ((long)n << 38)] = 1;",
    "hang": "for (volatile int spin = 1; spin;) y[i] += 1;",
    "overrun": "if (i == 0) y[n] = 1;",
}
OPENCL = """#include "twice.h"
float nowhere(float);
__kernel ATTRIBUTE void scale(__global float *y, __global float *x, __global int *order, int n) {
  int i = order[get_global_id(0)];
  __local volatile float staged[tile * tile * FLOATS];
  staged[get_local_id(0)] = x[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  y[i] = TWICE(staged[get_local_id(0)]);
#if tile == 4
  FAULT
#endif
}
"""
C = """#include "twice.h"
float nowhere(float);
float scale(float *y, float *x, int *order, int n) {
  for (int at = 0; at < n; ++at) {
    int i = order[at];
    y[i] = TWICE(x[i]);
#if tile == 4
    FAULT
#endif
  }
  return tile;
}
"""
CUDA = """extern "C" __global__ void staging(float *y, float *x, int *order, int n) {
  __shared__ volatile float staged[tile * tile * FLOATS];
  staged[order[threadIdx.x]] = x[threadIdx.x];
  y[threadIdx.x] = staged[n];
}
"""
HOST = 'extern "C" float scale(float *y, float *x, int *order, int n) { return tile; }\n'


class Waiting(BenchmarkObserver):
    def after_start(self):
        self.dev.synchronize()

    def get_results(self):
        return {}


class CompileError(Exception):
    def __init__(self, stderr):
        super().__init__(f"nvcc compilation of kernel.cu failed\n{stderr}")
        self.stderr = stderr


def use_absent_gpu():
    def compile_module(source, code, **_):
        Path("kernel.cu").write_text(source)
        command = ["nvcc", "--cubin", f"-arch={code}", "kernel.cu"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise CompileError(done.stderr)
        return types.SimpleNamespace(get_function=lambda name: name)

    def start(self, **_):
        vars(self).update(name="Absent GPU", max_threads=1024, cc="86", compiler_options=[])
        vars(self).update(env={"compute_capability": "86"}, observers=[], allocations=[])
        self.source_mod = compile_module

    pycuda.drv = types.SimpleNamespace(CompileError=CompileError)
    pycuda.PyCudaFunctions.__init__ = start
    pycuda.PyCudaFunctions.ready_argument_list = lambda _, arguments: arguments
    kernel_tuner.core.DeviceInterface.benchmark = lambda *_, **__: {"time": 1.0}


def tune(backend, fault, *options):
    Path("headers").mkdir(exist_ok=True)
    Path("headers/twice.h").write_text("#pragma once\n#define TWICE(x) (FACTOR * (x))\n")
    source = {"opencl": OPENCL, "c": C, "nvcc": CUDA + HOST, "cuda": CUDA}[backend]
    if (backend, fault) == ("c", "hang"):
        source = "int pause();\n" + source.replace("FAULT", "for (;;) pause();")
    floats = {"local": 1280, "huge-local": 4 << 20}.get(fault, 32)
    attribute = "__attribute__((reqd_work_group_size(32, 1, 1)))" if fault == "group" else ""
    source = source.replace("FAULT", FAULTS.get(fault, "")).replace("ATTRIBUTE", attribute)
    tune_params = {"tile": [1, 4, 2], "block_size_x": [32]}
    if fault == "group":
        tune_params = {"tile": [1], "block_size_x": [32, 16, 8192]}
    if fault == "huge-local":
        source = source.replace("tile * tile * FLOATS", "tile < 4 ? 32 : 16 * FLOATS")
    if "wide" in options:
        tune_params = {"block_size_x": [8, 16, 32], "tile": [4, 1, 2], "unused": [0, 1]}
    if backend == "cuda":
        use_absent_gpu()
    x, order = np.arange(SIZE, dtype="float32"), np.arange(SIZE, dtype="int32")[::-1].copy()
    results, _ = kernel_tuner.tune_kernel(
        "staging" if backend == "cuda" else "scale",
        source.replace("FLOATS", str(floats)),
        SIZE,
        [np.zeros_like(x), x, order, SIZE if "untyped" in options else np.int32(SIZE)],
        tune_params,
        grid_div_x=[lambda p: p["block_size_x"]] if "function" in options else None,
        restrictions=["tile > 4"] if "barred" in options else None,
        lang={"nvcc": "C", "cuda": "pycuda"}.get(backend, backend),
        compiler_options=["-Iheaders", "-DFACTOR=2"],
        answer=[2 * x, None, None, None] if "answer" in options else None,
        cache="cache.json" if "cache" in options else None,
        verbose="verbose" in options,
        observers=[Waiting()],
        iterations=2,
    )
    if "cache" in options:
        store_output_file("t4.json", results, tune_params)
    print("finished")


if __name__ == "__main__":
    tune(*sys.argv[1:])
