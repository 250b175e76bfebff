"""What a back end of Kernel Tuner says about its device."""

from __future__ import annotations

from typing import Any

from .call import CUDA_LANGUAGES

DEVICE_TYPES = {"c": 1, "cuda": 2, "opencl": 4, "rocm": 10}  # DLPack's numbers
# As PyCUDA and CuPy name it
_SHARED_MEMORY_KEYS = ("MAX_SHARED_MEMORY_PER_BLOCK_OPTIN", "MaxSharedMemoryPerBlockOptin")


def kind_of(language: str) -> str:
    if language in CUDA_LANGUAGES:
        return "cuda"
    return {"OPENCL": "opencl", "HIP": "rocm"}.get(language, "c")


def describe_device(backend: Any, language: str) -> dict[str, Any]:
    kind = kind_of(language)
    if kind == "c":
        return {"type": "cpu"}
    device = {"type": kind, "device_name": backend.name}
    device["max_threads_per_block"] = int(backend.max_threads)
    if kind == "opencl":
        device["max_shared_memory_per_block"] = backend.ctx.devices[0].local_mem_size
        device["driver_version"] = backend.env["driver_version"]
    capability = str(backend.env.get("compute_capability", ""))
    if capability.isdigit():
        device["compute_version"] = f"{capability[:-1]}.{capability[-1]}"
    properties = backend.env.get("device_properties")
    for key in _SHARED_MEMORY_KEYS:
        if isinstance(properties, dict) and key in properties:
            device["max_shared_memory_per_block"] = properties[key]
    return device


def describe_target(backend: Any, language: str) -> dict[str, Any]:
    target = {"kind": kind_of(language)}
    if target["kind"] == "cuda" and backend.env.get("compute_capability"):
        target["arch"] = f"sm_{backend.env['compute_capability']}"
    return target
