"""What Triton needs in place of a GPU and PyTorch. Its autotuner, compiler and ptxas are real."""

import os
import sys
import types

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.driver import CudaDriver

SHARED_BYTES = {80: 166912, 86: 101376, 90: 232448, 100: 232448}
RELEASE = tuple(map(int, triton.__version__.split(".")[:2]))
launches = []


class Utilities:
    def __init__(self, arch):
        self.arch = arch

    def get_device_properties(self, _):
        return {"max_shared_mem": SHARED_BYTES[self.arch]}

    def load_binary(self, *_):
        return (1, 1, 40, 2, 1024)[: 4 if RELEASE < (3, 4) else 5]

    def unload_module(self, _):
        pass


class StandInDriver(CudaDriver):
    def __init__(self, arch):
        self.utils = Utilities(arch)
        self.launcher_cls = lambda *_: lambda *grid: launches.append(grid[:3])
        self.get_current_device = self.get_current_stream = lambda *_: 0

    def get_current_target(self):
        return GPUTarget("cuda", self.utils.arch, 32)


def use_gpu(arch):
    triton.runtime.driver.set_active(StandInDriver(arch))


class Tensor:
    """A NumPy array with the methods that Triton and its interpreter call."""

    device = "cpu"

    def __init__(self, array, dtype=None):
        self.array, self.shape, self.dtype = array, array.shape, dtype or array.dtype

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self):
        return tuple(each // self.array.itemsize for each in self.array.strides)

    def zero_(self):
        self.array[...] = 0

    def same(self, *_, **__):
        return self

    cpu = to = copy_ = untyped_storage = storage_offset = size = new_empty = set_ = same
    data = property(same)


def zeros(*shape, dtype="float32"):
    """Aligned, and with room behind it for a small overrun."""
    count = int(np.prod(shape))
    whole = np.zeros(count + 4096, dtype)
    start = -whole.ctypes.data % 256 // whole.itemsize
    return Tensor(whole[start : start + count].reshape(shape))


def autotune(configs, key=(), times=None, **options):
    """Each config is launched three times, and takes the next of `times`, in milliseconds."""
    clock = iter(times or range(1, 1000))

    def do_bench(call, **_):
        time = next(clock)
        for _ in range(3):
            call()
        return [time, time, time]

    if RELEASE < (3, 2):
        sys.modules.setdefault("torch", types.ModuleType("torch"))
        sys.modules["torch"].cuda = types.SimpleNamespace(is_available=lambda: False)
        triton.runtime.autotuner.do_bench = do_bench
        return triton.autotune(configs, list(key), **options)
    return triton.autotune(configs, list(key), do_bench=do_bench, **options)


def is_interpreting():
    return os.environ.get("TRITON_INTERPRET") == "1"
