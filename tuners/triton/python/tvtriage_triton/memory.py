"""Memory for a kernel's tensors, with a margin on each side that shows a stray write.

A tensor is described by its `dtype`, `shape`, `strides`, and `offset` in bytes into its storage.
"""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from .offline import Dtype

_MARGIN = 1 << 20
_MARK = 0xA5
ALIGNMENT = 256


def item_size(dtype: str) -> int:
    bits = re.search(r"\d+", dtype)
    return max(int(bits[0]) // 8, 1) if bits else 1


def elements_of(storage: Any, tensor: dict[str, Any]) -> Any:
    """A view of the bytes in `storage`, with an unsigned integer for each element."""
    size = item_size(tensor["dtype"])
    strides = [stride * size for stride in tensor["strides"]]
    return np.ndarray(tensor["shape"], f"u{size}", storage, tensor["offset"], strides)


def changed_between(before: Any, after: Any, tensors: list[dict[str, Any]]) -> bool:
    """Whether a storage has changed in a byte that belongs to none of its `tensors`."""
    changes = (before != after).view("uint8")
    for tensor in tensors:
        elements_of(changes, tensor)[...] = 0
    return bool(changes.any())


class HostTensor:
    """As much of a PyTorch tensor as Triton's interpreter and its default hooks use."""

    device = "cpu"

    def __init__(self, elements: Any, dtype: str) -> None:
        self.elements, self.dtype, self.shape = elements, Dtype(dtype), elements.shape

    def data_ptr(self) -> int:
        return int(self.elements.ctypes.data)

    def size(self) -> Any:
        return self.shape

    def stride(self) -> tuple[int, ...]:
        return tuple(each // self.elements.itemsize for each in self.elements.strides)

    def clone(self) -> HostTensor:
        return HostTensor(self.elements.copy(), str(self.dtype))

    def copy_(self, other: HostTensor) -> None:
        if other is not self:
            self.elements[...] = other.elements

    def zero_(self) -> None:
        self.elements[...] = 0

    def _itself(self, *_: Any, **__: Any) -> HostTensor:
        """The interpreter moves each tensor to the host and back, and this one is there already."""
        return self

    cpu = to = untyped_storage = storage_offset = new_empty = set_ = _itself
    data = property(_itself)


class HostBuffer:
    def __init__(self, contents: Any, alignment: int) -> None:
        self._whole: Any = np.full(contents.size + 2 * _MARGIN + ALIGNMENT, _MARK, "uint8")
        self._start = _MARGIN + (alignment - self._whole.ctypes.data) % ALIGNMENT
        self._end = self._start + contents.size
        self._whole[self._start : self._end] = contents

    def tensor(self, described: dict[str, Any]) -> Any:
        return HostTensor(elements_of(self.read(), described), described["dtype"])

    def read(self) -> Any:
        return self._whole[self._start : self._end]

    def has_stray_write(self) -> bool:
        margins = self._whole[: self._start], self._whole[self._end :]
        return any(bool((each != _MARK).any()) for each in margins)


class TorchBuffer(HostBuffer):
    def __init__(self, contents: Any, alignment: int, device: Any) -> None:
        import torch

        size = contents.size + 2 * _MARGIN + ALIGNMENT
        self._whole = torch.full((size,), _MARK, dtype=torch.uint8, device=device)
        self._start = _MARGIN + (alignment - self._whole.data_ptr()) % ALIGNMENT
        self._end = self._start + contents.size
        self._whole[self._start : self._end].copy_(torch.from_numpy(contents))

    def tensor(self, described: dict[str, Any]) -> Any:
        import torch

        dtype = described["dtype"]
        empty = torch.empty(0, dtype=getattr(torch, dtype), device=self._whole.device)
        offset = (self._start + described["offset"]) // item_size(dtype)
        storage = self._whole.untyped_storage()
        return empty.set_(storage, offset, described["shape"], described["strides"])

    def read(self) -> Any:
        return super().read().cpu().numpy()
