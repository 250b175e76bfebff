"""Compares `tvtriage inspect` with ptxas and an OpenCL driver, on kernels that TVM samples.

Run it with the Python of .venv. It exits with 1 if a difference has no explanation.
"""

from __future__ import annotations

import argparse
import collections
import ctypes
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import sampled_kernels

TOOL = Path(__file__).resolve().parents[1] / "build/tvtriage"
CL_DEVICE_TYPE_ALL = 0xFFFFFFFF
CL_KERNEL_LOCAL_MEM_SIZE = 0x11B2


def our_figures(tool: str, path: Path) -> dict[str, int]:
    report = json.loads(subprocess.check_output([tool, "inspect", path, "--format", "json"]))
    return {kernel["name"]: kernel["static_shared_bytes"] for kernel in report["kernels"]}


def ptxas_figures(path: Path) -> dict[str, int]:
    """It gives the figure in an error if that is over the limit."""
    command = ["nvcc", "-arch=sm_80", "-cubin", "-Xptxas=-v", "-o", f"{path}.cubin", str(path)]
    text = subprocess.run(command, capture_output=True, text=True).stderr
    figures = {}
    for name, usage in re.findall(r"entry function '(\w+)'.*?(Used [^\n]*)", text, re.DOTALL):
        shared = re.search(r"(\d+) bytes smem", usage)
        figures[name] = int(shared[1]) if shared else 0
    for name, size in re.findall(r"'(\w+)' uses too much shared data \((\w+) bytes", text):
        figures[name] = int(size, 16)
    return figures


class OpenCl:
    def __init__(self) -> None:
        self.api = ctypes.CDLL("libOpenCL.so.1")
        for name in ("clCreateContext", "clCreateProgramWithSource", "clCreateKernel"):
            getattr(self.api, name).restype = ctypes.c_void_p
        platform, self.device = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("clGetPlatformIDs", 1, ctypes.byref(platform), None)
        any_type = ctypes.c_ulong(CL_DEVICE_TYPE_ALL)
        self.call("clGetDeviceIDs", platform, any_type, 1, ctypes.byref(self.device), None)
        self.context = self.create("Context", None, 1, ctypes.byref(self.device), None, None)

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.api, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def create(self, what: str, *arguments: Any) -> ctypes.c_void_p:
        return ctypes.c_void_p(getattr(self.api, f"clCreate{what}")(*arguments, None))

    def figures(self, path: Path) -> dict[str, int]:
        source = ctypes.c_char_p(path.read_bytes())
        program = self.create("ProgramWithSource", self.context, 1, ctypes.byref(source), None)
        self.call("clBuildProgram", program, 0, None, b"-w", None, None)
        figures = {}
        for name in set(re.findall(r"__kernel void (\w+)", path.read_text())):
            kernel, size = self.create("Kernel", program, name.encode()), ctypes.c_ulong()
            query = (CL_KERNEL_LOCAL_MEM_SIZE, ctypes.c_size_t(8), ctypes.byref(size), None)
            self.call("clGetKernelWorkGroupInfo", kernel, self.device, *query)
            figures[name] = size.value
        return figures


def verdict(ours: int, theirs: int, source: str) -> str:
    """nvcc moves one-element arrays to the end, and only the last array has no padding after it."""
    if ours == theirs:
        return "equal"
    has_scalar = re.search(r"__shared__ alignas\(64\) [\w ]+\[1\];", source)
    return "reordered" if has_scalar and -ours // 64 == -theirs // 64 else "unexplained"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=list(sampled_kernels.TARGETS))
    parser.add_argument("--kernels", type=int, default=200, help="how many that use shared memory")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--tool", default=str(TOOL))
    options = parser.parse_args()
    judge = ptxas_figures if options.kind == "cuda" else OpenCl().figures
    counts: collections.Counter[str] = collections.Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernel.cu" if options.kind == "cuda" else "kernel.cl")
        for source in sampled_kernels.sources(options.kind, options.seed):
            path.write_text(source)
            ours, theirs = our_figures(options.tool, path), judge(path)
            if ours.keys() != theirs.keys():
                raise RuntimeError(f"we find {list(ours)}, the judge {list(theirs)}")
            for name in ours:
                result = verdict(ours[name], theirs[name], source)
                counts[result] += bool(ours[name] or theirs[name])
                if result == "unexplained":
                    arrays = re.findall(r"^ *(?:__shared__|__local) .*", source, re.MULTILINE)
                    print(f"{name}: {ours[name]} against {theirs[name]}: {arrays}", flush=True)
            if counts.total() >= options.kernels:
                break
    print(json.dumps(counts))
    return 1 if counts["unexplained"] else 0


if __name__ == "__main__":
    sys.exit(main())
