"""Sorts what the configs of one task left in one storage into groups that agree."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import numpy as np

from tvtriage import tensors

from ..memory import item_size

_MOST_KEPT = 8  # Each is as large as the storage.
_MOST_ROUNDED = 0.01  # the share of 8-bit elements that may be one step apart


class Difference(NamedTuple):
    text: str
    is_outvoted: bool  # false if no result can be taken for the right one


def tolerance_of(dtypes: list[str]) -> float:
    """The loosest among them, since an output is no better than the steps before it."""
    arguments = [{"dtype": "bfloat16" if "float8" in each else each} for each in dtypes]
    known = filter(tensors.is_comparable, arguments)
    return max((tensors.element_of(each).tolerance for each in known), default=0)


class Results:
    def __init__(self, tensor: dict[str, Any], before: Any) -> None:
        self.name, self.before = tensor["name"], before
        self.has_changed = False
        self._dtype, self._size = tensor["dtype"], item_size(tensor["dtype"])
        self._first = tensor["offset"] // self._size
        self._parameters: dict[int, str] = {}  # by config
        self._groups: list[tuple[Any, list[int]]] = []  # a result, and the configs that gave it

    def _bits(self, contents: Any) -> Any:
        return contents[: contents.size - contents.size % self._size].view(f"u{self._size}")

    def _numbers(self, bits: Any) -> Any:
        argument = {"dtype": self._dtype}
        if not tensors.is_comparable(argument):
            return bits.astype("float64")
        element = tensors.element_of(argument)
        return tensors.as_numbers(element, bits.view(element.storage))

    def _differing(self, output: Any, other: Any, tolerance: float) -> Any:
        got, wanted = self._bits(output), self._bits(other)
        places = np.flatnonzero(got != wanted)
        if not places.size or not tolerance or self._dtype == "bool":
            return places
        with np.errstate(all="ignore"):
            one, two = self._numbers(got[places]), self._numbers(wanted[places])
            if self._size == 1:
                is_rounding = places.size <= _MOST_ROUNDED * got.size
                return places[np.abs(one - two) > 1] if is_rounding else places
            if "float" not in self._dtype:
                return places
            typical = tensors.typical_size(self._numbers(wanted[wanted != self._bits(self.before)]))
            is_close = np.abs(one - two) <= tolerance * (np.abs(two) + typical)
            is_close &= np.isfinite(two)
            return places[~(is_close | (np.isnan(one) & np.isnan(two)))]

    def add(self, config: int, parameters: str, output: Any, tolerance: float) -> None:
        """`parameters` are the kernel's own, without Triton's options such as `num_warps`."""
        self._parameters[config] = parameters
        if np.array_equal(output, self.before):
            output = self.before
        else:
            self.has_changed = True
        for kept, members in self._groups:
            if kept is not None and not self._differing(output, kept, tolerance).size:
                members.append(config)
                return
        kept_alone = [
            n for n, (kept, all_) in enumerate(self._groups) if kept is not None and len(all_) == 1
        ]
        if len(kept_alone) >= _MOST_KEPT:
            self._groups[kept_alone[0]] = None, self._groups[kept_alone[0]][1]
        self._groups.append((output, [config]))

    def _ranked(self) -> list[tuple[Any, list[int]]]:
        """Configs that differ only in Triton's options share their bugs, so they have one vote."""
        return sorted(self._groups, key=lambda each: (-len(self._votes(each[1])), -len(each[1])))

    def _votes(self, members: list[int]) -> set[str]:
        return {self._parameters[each] for each in members}

    def _outvotes(self, first: list[int], second: list[int]) -> bool:
        ours, theirs = self._votes(first), self._votes(second)
        return len(ours) > len(theirs) or (ours == theirs and len(first) > len(second))

    def _does_less(self, output: Any, other: Any, tolerance: float) -> bool:
        """Whether it differs from `other` only in elements that it has left as they were."""
        if output is None or other is None:
            return False
        places = self._differing(output, other, tolerance)
        return bool((self._bits(output)[places] == self._bits(self.before)[places]).all())

    def usual(self) -> Any:
        """The commonest result. None if it was not kept."""
        return self._ranked()[0][0]

    def _where(self, output: Any, other: Any, tolerance: float) -> str:
        if output is None or other is None:
            return ""
        places = self._differing(output, other, tolerance)
        if not places.size:
            return ""
        got, wanted = (self._numbers(self._bits(each)[places[:1]])[0] for each in (output, other))
        return (
            f" at element {places[0] - self._first}: {got:.9g} instead of {wanted:.9g} "
            f"({places.size} of {output.size // self._size} elements, tolerance {tolerance:g})"
        )

    def differences(self, tolerance: float, strays: Callable[[Any], bool]) -> dict[int, Difference]:
        """By config. `strays` says whether a result has a write that belongs to no tensor."""
        if len(self._groups) < 2:
            return {}
        groups = self._ranked()
        (usual, agreeing), runner_up = groups[0], groups[1]
        # Most configs may have blocks too small to cover the output, and only one do all the work.
        has_winner = self._outvotes(agreeing, runner_up[1]) and not any(
            self._does_less(usual, other, tolerance) and not strays(other)
            for other, _ in groups[1:]
        )
        found = {}
        for output, members in groups[1:] if has_winner else groups:
            where = self._where(output, runner_up[0] if members is agreeing else usual, tolerance)
            text = (
                f"`{self.name}` differs from the result that {len(agreeing)} other configs share"
                if has_winner
                else f"the configs give {len(groups)} results for `{self.name}`, and none is "
                "clearly the right one; this one differs from another"
            )
            if has_winner and output is not None and strays(output):
                text = f"the kernel writes outside `{self.name}`"
            found.update(dict.fromkeys(members, Difference(text + where, has_winner)))
        return found
