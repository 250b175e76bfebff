"""Lets Triton compile a kernel for a GPU, and test it against that GPU's limits, without the GPU.

`reduce` copies these classes into its script, so they need nothing but Triton.
"""

from __future__ import annotations

from typing import Any

import triton


class Dtype:
    def __init__(self, name: str) -> None:
        self.name, self.is_floating_point = name, "float" in name
        self.itemsize = next((size for size in (8, 4, 2) if str(8 * size) in name), 1)

    def __str__(self) -> str:
        return self.name

    def __hash__(self) -> int:
        return hash(self.name)


class Pointer:
    """All that the compiler asks of a tensor."""

    data = device = shape = None

    def __init__(self, dtype: str, address: int = 0, size: int = 0) -> None:
        self.dtype = Dtype(dtype)
        self.data_ptr = lambda: address
        self.ptr_range = lambda: size


class AbsentGpu:
    """A driver that answers as the GPU did, and launches nothing."""

    def __init__(self, target: Any, shared_bytes: int, threads: int = 1024) -> None:
        self.utils = self
        self.get_current_target = lambda: triton.backends.compiler.GPUTarget(*target)
        self.get_device_properties = lambda _: {"max_shared_mem": shared_bytes}
        self.get_current_device = self.get_current_stream = lambda *_: 0
        self.launcher_cls = self.unload_module = lambda *_: None
        asked = triton.compiler.CompiledKernel._init_handles.__code__.co_names
        self.load_binary = lambda *_: (1, 1, 0, 0, threads)[: 5 if "n_max_threads" in asked else 4]
