"""Runs a built kernel with each of its arguments between pages that it must not touch."""

from __future__ import annotations

import ctypes
import mmap
from typing import Any, Callable

import numpy as np
import tvm

from tvtriage.isolation import forked

_GUARD = 1 << 24
_ALIGNMENT = 64  # which TVM's kernels count on
_FILLER = 0xA5
_NO_ACCESS = 0


class _Guarded:
    """A copy of a tensor that lies against the pages before it, or against those behind it."""

    def __init__(self, tensor: Any, at_end: bool) -> None:
        data = np.frombuffer(tensor.numpy().tobytes(), "uint8")
        self._room = -(-max(data.size, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
        self._memory = np.frombuffer(mmap.mmap(-1, self._room + 2 * _GUARD), "uint8")
        start = _GUARD + at_end * (self._room - data.size) // _ALIGNMENT * _ALIGNMENT
        self._slack = (slice(_GUARD, start), slice(start + data.size, _GUARD + self._room))
        self._memory[_GUARD : _GUARD + self._room] = _FILLER
        inner = self._memory[start : start + data.size]
        inner[:] = data
        wrap = getattr(tvm.runtime, "from_dlpack", None) or tvm.nd.from_dlpack
        self.tensor = wrap(inner)._create_view(tuple(tensor.shape), tensor.dtype)

    def protect(self, access: int) -> None:
        for offset in (0, _GUARD + self._room):
            address = ctypes.c_void_p(self._memory.ctypes.data + offset)
            ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(_GUARD), access)

    def is_intact(self) -> bool:
        return all((self._memory[each] == _FILLER).all() for each in self._slack)


def stray_access(
    load: Callable[[], tuple[Any, list[Any]]], count: int, seconds: float
) -> tuple[int, bool] | None:
    """The number of the argument that the kernel strays from, and whether it writes there.

    `load` gives the kernel and its `count` tensors. Raises OSError if that cannot be told.
    """

    def run(at_end: bool, numbers: range, access: int) -> Any:
        def launch() -> list[int]:
            kernel, tensors = load()
            guarded = [_Guarded(each, at_end) for each in tensors]
            for number in numbers:
                guarded[number].protect(access)
            kernel(*(each.tensor for each in guarded))
            return [number for number, each in enumerate(guarded) if not each.is_intact()]

        return forked(launch, seconds)

    def faults(*how: Any) -> bool:
        return run(*how).ending.get("signal") in ("SIGSEGV", "SIGBUS")

    unguarded = run(True, range(0), _NO_ACCESS)
    if unguarded.ending:
        raise OSError("the built kernel fails here even with 16 MiB to spare round each argument")
    if unguarded.result:
        return unguarded.result[0], True
    for at_end in (True, False):
        for number in range(count) if faults(at_end, range(count), _NO_ACCESS) else ():
            alone = range(number, number + 1)
            if faults(at_end, alone, _NO_ACCESS):
                return number, faults(at_end, alone, mmap.PROT_READ)
    return None
