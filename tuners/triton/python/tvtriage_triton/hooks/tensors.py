"""Describes the tensors of a launch: their types, their layouts, and which of them share memory."""

from __future__ import annotations

import contextlib
import ctypes
import math
import re
import sys
from typing import Any

from ..launch import INDEX_TYPES

_MOST_VALUES = 1 << 16
_ALIGNMENT = 256


def is_torch(tensor: Any) -> bool:
    """A subclass, such as a traced tensor, may have no memory."""
    torch = sys.modules.get("torch")
    kinds = (getattr(torch, "Tensor", None), getattr(getattr(torch, "nn", None), "Parameter", None))
    return type(tensor) in kinds and getattr(tensor.device, "type", "") in ("cpu", "cuda", "xpu")


def _layout_of(tensor: Any) -> tuple[list[int] | None, list[int]]:
    try:
        shape = [
            int(each) for each in (tensor.shape if hasattr(tensor, "shape") else tensor.size())
        ]
    except (AttributeError, TypeError):
        return None, []
    with contextlib.suppress(AttributeError, TypeError):
        strides = [int(each) for each in tensor.stride()]
        if len(strides) == len(shape):
            return shape, strides
    return shape, [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def _span_of(tensor: Any, described: dict[str, Any]) -> tuple[int, int]:
    """The addresses of its whole storage, or else of its own elements."""
    start, shape = int(tensor.data_ptr()), described["shape"]
    bits = re.search(r"\d+", described["dtype"])
    last = sum((extent - 1) * stride for extent, stride in zip(shape or (), described["strides"]))
    count = 0 if shape is None or 0 in shape else last + 1
    end = start + count * max(int(bits[0]) // 8 if bits else 1, 1)
    with contextlib.suppress(AttributeError, TypeError, RuntimeError):
        storage = tensor.untyped_storage()
        first, size = int(storage.data_ptr()), int(storage.nbytes())
        if first <= start and end <= first + size:
            return first, first + size
    return start, end


class Tensors:
    def __init__(self) -> None:
        self.objects: list[Any] = []
        self._names: list[str] = []

    def add(self, name: str, tensor: Any) -> str:
        """Gives the expression that stands for it."""
        self.objects.append(tensor)
        self._names.append(name)
        return f"tensors[{len(self.objects) - 1}]"

    def layout(self) -> tuple[list[dict[str, Any]], list[tuple[int, int]]]:
        """Each tensor, and the addresses of each storage."""
        described: list[dict[str, Any]] = []
        for name, tensor in zip(self._names, self.objects):
            shape, strides = _layout_of(tensor)
            dtype = str(tensor.dtype).rpartition(".")[2]
            dtype = re.sub(r"^fp(?=16|32|64)", "float", dtype).replace("bf16", "bfloat16")
            described.append({"name": name, "dtype": dtype, "shape": shape, "strides": strides})
        spans = [_span_of(*pair) for pair in zip(self.objects, described)]
        merged: list[tuple[int, int]] = []
        for start, end in sorted(spans):
            if merged and start < merged[-1][1]:
                merged[-1] = merged[-1][0], max(merged[-1][1], end)
            else:
                merged.append((start, end))
        storages: list[tuple[int, int]] = []
        for each, tensor, (start, end) in zip(described, self.objects, spans):
            storage = next(span for span in merged if span[0] <= start and end <= span[1])
            if storage not in storages:
                storages.append(storage)
            each.update(storage=storages.index(storage), offset=tensor.data_ptr() - storage[0])
        return described, storages

    def record(self) -> dict[str, Any]:
        described, spans = self.layout()
        storages = [{"bytes": end - start, "alignment": start % _ALIGNMENT} for start, end in spans]
        return {"tensors": described, "storages": storages}

    def index_values(self, described: list[dict[str, Any]], are_on_host: bool) -> dict[str, Any]:
        """Those of small integer tensors, by number: a replay's own would be out of bounds."""
        values = {}
        for number, (tensor, each) in enumerate(zip(self.objects, described)):
            count = math.prod(each["shape"] or [0])
            if each["dtype"] not in INDEX_TYPES or not 0 < count <= _MOST_VALUES:
                continue
            if is_torch(tensor):
                # A copy to the host would spoil a CUDA graph that is being recorded.
                if not (tensor.is_cuda and sys.modules["torch"].cuda.is_current_stream_capturing()):
                    values[str(number)] = tensor.flatten().tolist()
            elif are_on_host:
                places = [0]
                for extent, stride in zip(each["shape"], each["strides"]):
                    places = [place + index * stride for place in places for index in range(extent)]
                kind = ctypes.POINTER(getattr(ctypes, f"c_{each['dtype']}"))
                elements = ctypes.cast(tensor.data_ptr(), kind)
                values[str(number)] = [elements[place] for place in places]
        return values
