"""`--check`: what a kernel's arguments must hold after one run, and the comparison with that."""

from __future__ import annotations

import contextlib
import copy
import traceback
from typing import Any, Callable, List

import numpy as np

from . import tensors
from .adapter import Argument, NotRunError, StepFailedError
from .isolation import DiedError, isolated
from .tensors import Element, as_numbers, element_of

# From the arguments and their inputs to what they hold afterwards.
Reference = Callable[[List[Argument], List[Any]], List[Any]]

_MOST_NOT_FINITE = 0.1
# Beyond these, a pass would say too little: as shares of a typical element, and of all elements.
_MOST_SLACK = 0.5
_MOST_TIED = 0.5
# Each one breaks a tie the other way half of the time.
_MOST_JITTERS = 24


def no_reference(reason: str) -> NotRunError:
    return NotRunError(f"--check has no reference: {reason}")


def _run_reference(reference: Reference, arguments: list[Argument], inputs: list[Any]) -> list[Any]:
    def outputs_or_obstacle() -> list[Any] | NotRunError:
        try:
            outputs = reference(arguments, [each.copy() for each in inputs])
            if [each.nbytes for each in outputs] != [each.nbytes for each in inputs]:
                return no_reference("its outputs do not have the sizes of the arguments")
            return [tensors.from_bytes(a, each.tobytes()) for a, each in zip(arguments, outputs)]
        except NotRunError as obstacle:
            return obstacle
        except Exception:
            last_line = traceback.format_exc().strip().splitlines()[-1]
            return no_reference(f"the unscheduled workload failed: {last_line[:300]}")

    try:
        result = isolated(outputs_or_obstacle)
    except DiedError as ending:
        raise no_reference(f"the unscheduled workload {ending}") from None
    if isinstance(result, NotRunError):
        raise result
    return result


def _share_not_finite(arguments: list[Argument], arrays: list[Any]) -> float:
    """The largest share among the arguments."""
    shares = [
        1 - np.isfinite(as_numbers(element_of(argument), array)).mean()
        for argument, array in zip(arguments, arrays)
        if array.size
    ]
    return float(max(shares, default=0))


def _unlike(element: Element, expected: Any) -> Any:
    """Values of which none is right, and which no tolerance can excuse."""
    if element.is_float:
        return tensors.from_numbers(element, np.full(expected.shape, np.nan))
    return np.asarray(~expected)


def _differing(output: Any, expected: Any) -> Any:
    bits = f"u{expected.itemsize}"
    return np.flatnonzero(output.reshape(-1).view(bits) != expected.reshape(-1).view(bits))


def _beyond(tolerance: float, slack: float, got: Any, exact: Any, among: Any) -> Any:
    """Those of the indices `among` at which `got` is too far from `exact`."""
    wanted = exact[among]
    allowed = slack + tolerance * (np.abs(wanted) + tensors.typical_size(exact))
    # Fast maths is free to give anything where the exact answer is not finite.
    return among[np.isfinite(wanted) & ~(np.abs(got[among] - wanted) <= allowed)]


class Expectation:
    """Seeded inputs, and what the reference makes of them. Raises NotRunError if it cannot."""

    def __init__(
        self,
        arguments: list[Argument],
        reference: Reference,
        seed: int = 0,
        recorded: dict[int, Any] | None = None,
    ) -> None:
        """`recorded` has the inputs, by their numbers, that must hold what they held in the run."""
        self._recorded = recorded or {}
        self.arguments = self.workload_arguments = arguments
        self._reference = reference
        self._elements = [element_of(each) for each in arguments]
        # A float32 output is no better than the float16 steps before it.
        self._tolerance = max((each.tolerance for each in self._elements), default=0)
        self._packed: dict[int, Any] = {}
        self._wide: list[list[Any] | None] = []  # once it has been tried
        # Positive inputs suit a workload that takes roots or logarithms.
        for positive, most_not_finite in ((False, _MOST_NOT_FINITE), (True, 1 - _MOST_NOT_FINITE)):
            self._run_on(tensors.seeded_inputs(arguments, seed, positive))
            if _share_not_finite(arguments, self.outputs) <= most_not_finite:
                break
        else:
            raise no_reference("the workload's outputs are not finite numbers")
        written = [
            n for n, each in enumerate(self.outputs) if _differing(each, self.inputs[n]).size
        ]
        if self._tolerance and any(not self._elements[n].is_float for n in written):
            # Such as an argmax, which would have many ties among so few values.
            self._run_on(tensors.jittered(arguments, self.inputs, 0.5, seed & 0xFFFFFFFF))
        self._spoil_outputs([n for n in written if n not in self._recorded])

    def _run_on(self, inputs: list[Any]) -> None:
        inputs = [self._recorded.get(n, each) for n, each in enumerate(inputs)]
        self.inputs = self._workload_inputs = inputs
        self.outputs = _run_reference(self._reference, self.workload_arguments, inputs)

    def _spoil_outputs(self, written: list[int]) -> None:
        """So that an element which a kernel leaves unwritten cannot be right by chance."""
        spoilt = [
            _unlike(self._elements[n], self.outputs[n]) if n in written else each
            for n, each in enumerate(self.inputs)
        ]
        with contextlib.suppress(NotRunError):
            again = _run_reference(self._reference, self.arguments, spoilt)
            # Otherwise the workload reads what its outputs held.
            if not any(_differing(*pair).size for pair in zip(again, self.outputs)):
                self.inputs = self._workload_inputs = spoilt

    def with_packed(self, arguments: list[Argument], packed: dict[int, Any]) -> Expectation:
        """For a kernel that takes some inputs, by their numbers, in a layout of its own."""
        other = copy.copy(self)
        other.arguments, other._packed = arguments, packed
        other.inputs = [packed.get(n, each) for n, each in enumerate(self._workload_inputs)]
        other.outputs = [packed.get(n, each) for n, each in enumerate(self.outputs)]
        return other

    def _wide_outputs(self) -> list[Any] | None:
        """Of the same workload in wider floats. None if it cannot run so."""
        if not self._wide:
            arguments = tensors.widened(self.workload_arguments)
            inputs = [
                as_numbers(narrow, each).astype(wide.storage) if narrow != wide else each
                for narrow, wide, each in zip(
                    self._elements, map(element_of, arguments), self._workload_inputs
                )
            ]
            self._wide.append(None)
            with contextlib.suppress(NotRunError):
                self._wide[0] = _run_reference(self._reference, arguments, inputs)
        return self._wide[0]

    def _wrong_floats(self, number: int, got: Any, exact: Any, wrong: Any, tolerance: float) -> Any:
        wrong = _beyond(tolerance, 0, got, exact, wrong)
        wide = self._wide_outputs() if wrong.size and np.isfinite(got[wrong]).all() else None
        if wide is None:
            return wrong
        # A long sum can be far off in the reference too. Its worst error, against the same workload
        # in wider floats, says how far off a right answer may be.
        truth = wide[number].reshape(-1).astype("float64")
        errors = np.abs(exact - truth)
        slack = 2 * errors[np.isfinite(errors)].max(initial=0)
        doubtful = _beyond(tolerance, 0, got, truth, wrong)
        wrong = _beyond(tolerance, slack, got, truth, doubtful)
        if doubtful.size and not wrong.size and slack > _MOST_SLACK * tensors.typical_size(truth):
            raise no_reference("rounding takes the workload itself too far from the true result")
        return wrong

    def _wrong_integers(self, number: int, got: Any, wrong: Any) -> Any:
        """Leaves out the ties: elements that change in the reference when its floats barely do."""
        expected = self.outputs[number]
        is_tied = np.zeros(expected.size, bool)
        is_written = got.reshape(-1) != self.inputs[number].reshape(-1)
        for seed in range(_MOST_JITTERS if self._tolerance and is_written[wrong].all() else 0):
            inputs = tensors.jittered(
                self.workload_arguments, self._workload_inputs, self._tolerance / 4, seed
            )
            outputs = _run_reference(self._reference, self.workload_arguments, inputs)
            is_tied[_differing(outputs[number], expected)] = True
            if is_tied[wrong].all():
                break
        if is_tied[wrong].all() and is_tied.mean() > _MOST_TIED:
            raise no_reference("most of its integer results hang on ties between floats")
        return wrong[~is_tied[wrong]]

    def compare(
        self, outputs: list[Any], tolerance: float | None = None, dump_stem: str = ""
    ) -> None:
        """Raises StepFailedError, with the first index that differs, or NotRunError."""
        if dump_stem:
            self._dump(outputs, dump_stem)
        tolerance = self._tolerance if tolerance is None else tolerance
        for number, (argument, element) in enumerate(zip(self.arguments, self._elements)):
            output = tensors.from_bytes(argument, outputs[number].tobytes())
            wrong = _differing(output, self.outputs[number])
            if not wrong.size:
                continue
            got, exact = (
                as_numbers(element, each).reshape(-1) for each in (output, self.outputs[number])
            )
            with np.errstate(all="ignore"):
                if number not in self._packed and element.is_float:
                    wrong = self._wrong_floats(number, got, exact, wrong, tolerance)
                elif number not in self._packed:
                    wrong = self._wrong_integers(number, output, wrong)
            if not wrong.size:
                continue
            index = np.unravel_index(wrong[0], tensors.shape_of(argument) or 1)[
                : len(argument["shape"])
            ]
            is_narrow = any(each.is_narrow_float for each in self._elements)
            kind = (
                "16-bit "
                if is_narrow and self._wide == [None] and np.isfinite(got[wrong]).all()
                else ""
            )
            raise StepFailedError(
                f"argument {number} differs from the {kind}reference at index "
                f"{[int(each) for each in index]}: {got[wrong[0]]:.9g} instead of "
                f"{exact[wrong[0]]:.9g} ({wrong.size} of {output.size} elements, "
                f"tolerance {tolerance if element.is_float else 0:g})"
            )

    def _dump(self, outputs: list[Any], stem: str) -> None:
        typed = [tensors.from_bytes(a, each.tobytes()) for a, each in zip(self.arguments, outputs)]
        roles = {"input": self.inputs, "output": typed, "expected": self.outputs}
        try:
            for role, arrays in roles.items():
                for number, array in enumerate(arrays):
                    np.save(f"{stem}-{role}-{number}.npy", array)
        except OSError as error:
            raise NotRunError(f"--dump: {error}") from error
