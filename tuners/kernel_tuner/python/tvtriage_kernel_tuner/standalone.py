"""Compiles and launches one config. It needs only Kernel Tuner, since `reduce` copies it."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterator

import numpy as np
from kernel_tuner import core, util

OCLGRIND_FAULT = re.compile(
    r"(?m)^(?:Invalid (?:read|write)|Unaligned address|Work-group divergence|Index \(\d+\) exceeds"
    r"|OCLGRIND FATAL ERROR|.* data race at |.*[Uu]ninitialized (?:value|address|index))"
)


@contextlib.contextmanager
def scratch_folder() -> Iterator[None]:
    """Kernel Tuner builds in the working folder."""
    before = os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            yield
        finally:
            os.chdir(before)


def opencl_figures(backend: Any, kernel: Any) -> dict[str, Any]:
    import pyopencl as cl

    device, info = backend.ctx.devices[0], cl.kernel_work_group_info
    return {
        "local_bytes": kernel.get_work_group_info(info.LOCAL_MEM_SIZE, device),
        "most_local_bytes": device.local_mem_size,
        "most_threads": kernel.get_work_group_info(info.WORK_GROUP_SIZE, device),
        "required": list(kernel.get_work_group_info(info.COMPILE_WORK_GROUP_SIZE, device)),
    }


def excess_of(figures: dict[str, Any], instance: Any) -> str:
    """Why an OpenCL driver would refuse the launch, which its bare error code does not say."""
    block = [int(each) for each in instance.threads]
    if any(figures["required"]) and figures["required"] != block:
        return f"{instance.name} requires work-groups of {figures['required']}, not {block}\n"
    for need, limit, unit in (
        (int(np.prod(block)), figures["most_threads"], "threads in a block"),
        (figures["local_bytes"], figures["most_local_bytes"], "bytes of shared memory"),
    ):
        if need > limit:
            return f"{instance.name} needs {need} {unit}, and the driver allows it {limit}\n"
    return ""


def choose_opencl_device(wanted: dict[str, Any]) -> dict[str, int]:
    """The run's own if it is here, or else the first. Oclgrind imitates the recorded limits."""
    program = shutil.which("oclgrind")
    if wanted.get("platform") == "Oclgrind" and program:
        for library in Path(program).parents[1].glob("lib*/**/liboclgrind-rt-icd.so"):
            os.environ["OCL_ICD_VENDORS"] = str(library)
        os.environ.setdefault("OCLGRIND_LOCAL_MEM_SIZE", str(wanted["local_bytes"]))
        os.environ.setdefault("OCLGRIND_MAX_WGSIZE", str(wanted["threads"]))
        os.environ.update(dict.fromkeys(wanted["checks"], "1"))
    import pyopencl as cl

    for platform, each in enumerate(cl.get_platforms()):
        for device, found in enumerate(each.get_devices()):
            if found.name == wanted.get("name"):
                return {"platform": platform, "device": device}
    return {"platform": 0, "device": 0}


def instance_of(call: dict[str, Any], source: str, params: dict[str, Any]) -> Any:
    """The source with these parameters defined, and its block and grid."""
    name, names = call["kernel_name"], call["block_size_names"]
    threads, grid = util.setup_block_and_grid(call["problem_size"], call["grid_div"], params, names)
    kernel = core.KernelSource(name, source, call["lang"], call["defines"])
    kernel.get_user_suffix = lambda: call["suffix"]
    name, text = util.prepare_kernel_string(
        name, source, params, grid, threads, names, call["lang"], call["defines"]
    )
    if call["lang"] == "CUDA" and "<" in name:
        text, name = core.wrap_templated_kernel(text, name)
    return core.KernelInstance(name, kernel, text, {}, threads, grid, params, [])


def compile_with_nvcc(call: dict[str, Any], instance: Any, arch: str) -> None:
    """For a machine that has no GPU."""
    options = call["compiler_options"]
    if not any(re.match(r"--?(?:arch|gpu-architecture|gencode)", each) for each in options):
        options = [*options, f"-arch={arch}"]
    options = [each.replace("=compute_", "=sm_") if "," not in each else each for each in options]
    with scratch_folder():
        Path("kernel.cu").write_text(instance.kernel_string, encoding="utf-8")
        command = ["nvcc", "--cubin", "kernel.cu", *options]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"nvcc failed:\n{done.stdout}{done.stderr}")


class Config:
    """Unlike Kernel Tuner's own loop, it lets every error through."""

    def __init__(self, call: dict[str, Any], source: str, params: dict[str, Any]) -> None:
        self._call, self.instance = call, instance_of(call, source, params)
        self._is_opencl = call["lang"] == "OPENCL"
        self._reports = tempfile.NamedTemporaryFile("r")  # noqa: SIM115
        os.environ["OCLGRIND_LOG"] = self._reports.name
        self.backend = core.DeviceInterface(
            self.instance.kernel_source,
            quiet=True,
            compiler=call["compiler"],
            compiler_options=list(call["compiler_options"]),
            **(choose_opencl_device(call["device"]) if self._is_opencl else {}),
        ).dev

    def compile(self) -> None:
        try:
            with scratch_folder():
                self._kernel = self.backend.compile(self.instance)
        except subprocess.CalledProcessError as error:
            raise RuntimeError(f"{error.stderr}{error}") from None

    def allocate(self, arrays: list[Any]) -> None:
        call, self._arrays, given = self._call, arrays, iter(arrays)
        self._arguments = [
            np.dtype(each["dtype"]).type(each["value"]) if "value" in each else next(given)
            for each in call["arguments"]
        ]
        self._on_device = self.backend.ready_argument_list(self._arguments)
        if call["smem_args"]:
            sizes = util.get_smem_args(call["smem_args"], self.instance.params)
            self.backend.copy_shared_memory_args(sizes)
        if call["cmem_args"]:
            self.backend.copy_constant_memory_args(dict(zip(call["cmem_args"], given)))

    def start(self) -> None:
        instance = self.instance
        self.backend.run_kernel(self._kernel, self._on_device, instance.threads, instance.grid)

    def launch(self) -> None:
        try:
            self.start()
            self.backend.synchronize()
        except Exception as error:
            if not self._is_opencl:
                raise
            excess = excess_of(opencl_figures(self.backend, self._kernel), self.instance)
            raise RuntimeError(f"{error}\n{excess}".strip()) from None
        reports = self._reports.read(4096)
        if OCLGRIND_FAULT.search(reports):
            raise RuntimeError(f"Oclgrind reports:\n{reports.strip()}")

    def outputs(self) -> list[Any]:
        for argument, on_device in zip(self._arguments, self._on_device):
            if isinstance(argument, np.ndarray) and argument.ndim:
                self.backend.memcpy_dtoh(argument, on_device)
        return self._arrays
