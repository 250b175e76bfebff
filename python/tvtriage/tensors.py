"""The contents of a kernel's arguments, as NumPy arrays.

NumPy has no bfloat16, so such an array holds its bits as uint16. A vector type adds an axis.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .adapter import Argument, NotRunError

_MAX_BYTES = 2**31


class Element(NamedTuple):
    storage: str  # NumPy's type
    input_steps: int = 0  # of a float: inputs are multiples of one over this, up to one
    tolerance: float = 0

    @property
    def is_float(self) -> bool:
        return self.input_steps > 0

    @property
    def is_narrow_float(self) -> bool:
        return self.is_float and np.dtype(self.storage).itemsize == 2


_ELEMENTS = {
    "bool": Element("bool"),
    "uint1": Element("bool"),
    "bfloat16": Element("uint16", 2, 1e-1),
    "float16": Element("float16", 4, 2e-2),
    "float32": Element("float32", 64, 1e-3),
    "float64": Element("float64", 64, 1e-9),
    **{f"{u}int{bits}": Element(f"{u}int{bits}") for u in ("", "u") for bits in (8, 16, 32, 64)},
}


def _scalar_and_lanes(argument: Argument) -> tuple[str, int]:
    vector = re.fullmatch(r"(.+)x(\d+)", argument["dtype"])
    return (vector[1], int(vector[2])) if vector else (argument["dtype"], 1)


def is_comparable(argument: Argument) -> bool:
    return _scalar_and_lanes(argument)[0] in _ELEMENTS


def element_of(argument: Argument) -> Element:
    if not is_comparable(argument):
        raise NotRunError(f"--check cannot compare values of type {argument['dtype']}")
    return _ELEMENTS[_scalar_and_lanes(argument)[0]]


def shape_of(argument: Argument) -> tuple[int, ...]:
    lanes = _scalar_and_lanes(argument)[1]
    return (*argument["shape"], lanes) if lanes > 1 else tuple(argument["shape"])


def require_fixed_shapes(arguments: list[Argument]) -> None:
    if any(extent < 0 for argument in arguments for extent in argument["shape"]):
        raise NotRunError("one of its arguments has no fixed shape")


def from_bytes(argument: Argument, data: bytes) -> Any:
    return np.frombuffer(bytearray(data), element_of(argument).storage).reshape(shape_of(argument))


def as_numbers(element: Element, array: Any) -> Any:
    """In float64."""
    if element == _ELEMENTS["bfloat16"]:
        array = (array.astype("uint32") << np.uint32(16)).view("float32")
    return array.astype("float64")


def from_numbers(element: Element, numbers: Any) -> Any:
    if element == _ELEMENTS["bfloat16"]:
        return np.asarray(numbers.astype("float32").view("uint32") >> 16).astype("uint16")
    return np.asarray(numbers.astype(element.storage))


def typical_size(values: Any) -> float:
    """The rounding error of a sum goes with its terms, not with a result that is near zero."""
    sizes = np.abs(values[:: (values.size // 10_000) | 1])
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    return float(sizes[sizes.size // 2]) if sizes.size else 0


def jittered(arguments: list[Argument], arrays: list[Any], share: float, seed: int) -> list[Any]:
    """With each float changed by up to that share of itself."""
    chance, changed = np.random.RandomState(seed), []
    for element, array in zip(map(element_of, arguments), arrays):
        if element.is_float:
            factors = chance.uniform(1 - share, 1 + share, array.shape)
            array = from_numbers(element, np.asarray(as_numbers(element, array) * factors))
        changed.append(array)
    return changed


def _input_values(element: Element, positive: bool) -> Any:
    storage = np.dtype(element.storage)
    if storage.kind == "b":
        return np.array([False, True])
    if not element.is_float and storage.itemsize > 1:
        return np.array([1, 2, 3], storage)  # They may be indices or divisors.
    steps = np.arange(1, (element.input_steps or 8) + 1)
    if element.storage == "uint8":
        return np.concatenate([steps, 255 - steps]).astype(storage)
    values = (steps if positive else np.concatenate([steps, -steps])) / (element.input_steps or 1)
    return from_numbers(element, values)


def seeded_inputs(arguments: list[Argument], seed: int = 0, positive: bool = False) -> list[Any]:
    """Floats are small multiples of a power of two, so that sums are exact in most orders.

    A type that cannot be compared gets a zero byte for each element.
    """
    require_fixed_shapes(arguments)
    # Unlike NumPy's newer generators, this one gives the same numbers in every release.
    chance = np.random.RandomState([seed & 0xFFFFFFFF, seed >> 32])
    inputs = []
    for argument in arguments:
        values, shape = np.zeros(1, "uint8"), shape_of(argument)
        if is_comparable(argument):
            values = _input_values(element_of(argument), positive)
        if values.itemsize * np.prod(shape, dtype="float64") > _MAX_BYTES:
            raise NotRunError("replay cannot fill a buffer of over 2 GiB")
        inputs.append(np.asarray(values[chance.randint(len(values), size=shape, dtype="uint8")]))
    return inputs


def widened(arguments: list[Argument]) -> list[Argument]:
    """With float32 for 16-bit floats; or, if there are none, with float64 for float32."""
    narrow, wide = ("^b?float16", "float32")
    if not any(re.match(narrow, each["dtype"]) for each in arguments):
        narrow, wide = ("^float32", "float64")
    return [{**each, "dtype": re.sub(narrow, wide, each["dtype"])} for each in arguments]


# Between processes, the tensors of a check go as files of raw bytes: `input-0`, `output-0`...
def write_files(folder: Path, role: str, arrays: list[Any]) -> None:
    for number, array in enumerate(arrays):
        (folder / f"{role}-{number}").write_bytes(array.tobytes())


def read_files(folder: Path, role: str, arguments: list[Argument]) -> list[Any]:
    return [
        from_bytes(argument, (folder / f"{role}-{number}").read_bytes())
        for number, argument in enumerate(arguments)
    ]
