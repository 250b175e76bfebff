"""Describes a kernel's arguments without the contents of its arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

_MOST_VALUES = 4096


def describe(argument: Any) -> dict[str, Any] | None:
    """A scalar has a `value`, and an array a `shape`. None for anything else."""
    if isinstance(argument, np.generic) and argument.dtype.kind in "biuf":
        value = argument.item()
        return {"dtype": str(argument.dtype), "value": value if np.isfinite(value) else str(value)}
    if isinstance(argument, np.ndarray) and argument.dtype.fields:
        return {"dtype": "uint8", "shape": [argument.nbytes]}
    if isinstance(argument, np.generic) or not hasattr(argument, "dtype"):
        return None
    dtype = str(argument.dtype).replace("torch.", "")
    return {"dtype": dtype, "shape": [int(each) for each in argument.shape]}


class IndexValues:
    """The values of small integer arrays, from before any kernel has changed them."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, list[int]]] = {}

    def of(self, arrays: list[Any]) -> dict[str, list[int]]:
        values = {}
        for number, array in enumerate(arrays):
            is_index = isinstance(array, np.ndarray) and array.dtype.kind in "iu"
            if is_index and array.size <= _MOST_VALUES:
                if id(array) not in self._seen:
                    self._seen[id(array)] = (array, array.ravel().tolist())
                values[str(number)] = self._seen[id(array)][1]
        return values
