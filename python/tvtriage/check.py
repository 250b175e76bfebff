"""`--check`: what a kernel's arguments must hold after one run, and the comparison with that."""

from __future__ import annotations

import traceback
from typing import Any, Callable, List

import numpy as np

from . import tensors
from .adapter import Argument, NotRunError, StepFailedError
from .isolation import DiedError, isolated
from .tensors import as_numbers, element_of

# From the arguments and their inputs to what they hold afterwards.
Reference = Callable[[List[Argument], List[Any]], List[Any]]

_MOST_NOT_FINITE = 0.1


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


def _typical_size(values: Any) -> float:
    """The rounding error of a sum goes with its terms, not with a result that is near zero."""
    sizes = np.abs(values[:: (values.size // 10_000) | 1])
    sizes = np.sort(sizes[np.isfinite(sizes) & (sizes > 0)])
    return float(sizes[sizes.size // 2]) if sizes.size else 0


def _difference(argument: Argument, output: Any, expected: Any, wide: Any, tolerance: float) -> str:
    """Describes the elements that are wrong. Empty if none is."""
    element, bits = element_of(argument), f"u{expected.itemsize}"
    output, expected = output.reshape(-1), expected.reshape(-1)
    wrong = np.flatnonzero(output.view(bits) != expected.view(bits))
    if not wrong.size:
        return ""
    exact, slack = as_numbers(element, expected), 0.0
    if element.is_float:
        if wide is not None:
            # A long sum in 16 bits can be far off in the reference too. Its worst error, against
            # the same workload in float32, says how far off a right answer may be.
            narrow, exact = exact, wide.reshape(-1).astype("float64")
            errors = np.abs(narrow - exact)
            slack = 2 * errors[np.isfinite(errors)].max(initial=0)
        wanted = exact[wrong]
        allowed = slack + tolerance * (np.abs(wanted) + _typical_size(exact))
        is_close = np.abs(as_numbers(element, output[wrong]) - wanted) <= allowed
        # Fast maths is free to give anything where the exact answer is not finite.
        wrong = wrong[np.isfinite(wanted) & ~is_close]
    if not wrong.size:
        return ""
    index = np.unravel_index(wrong[0], tensors.shape_of(argument) or 1)[: len(argument["shape"])]
    return (
        f"at index {[int(each) for each in index]}: "
        f"{as_numbers(element, output[wrong[:1]])[0]:.9g} instead of {exact[wrong[0]]:.9g} "
        f"({wrong.size} of {expected.size} elements, "
        f"tolerance {tolerance if element.is_float else 0:g})"
    )


class Expectation:
    """Seeded inputs, and what the reference makes of them. Raises NotRunError if it cannot."""

    def __init__(self, arguments: list[Argument], reference: Reference, seed: int = 0) -> None:
        self.arguments = arguments
        self._elements = [element_of(each) for each in arguments]
        self._is_narrow = any(each.is_narrow_float for each in self._elements)
        # Positive inputs suit a workload that takes roots or logarithms.
        for positive, most_not_finite in ((False, _MOST_NOT_FINITE), (True, 1 - _MOST_NOT_FINITE)):
            self.inputs = tensors.seeded_inputs(arguments, seed, positive)
            self.outputs = _run_reference(reference, arguments, self.inputs)
            if _share_not_finite(arguments, self.outputs) <= most_not_finite:
                break
        else:
            raise no_reference("the workload's outputs are not finite numbers")
        self._wide_outputs = self._run_in_float32(reference) if self._is_narrow else None

    def _run_in_float32(self, reference: Reference) -> list[Any] | None:
        inputs = [
            as_numbers(element, each).astype("float32") if element.is_narrow_float else each
            for element, each in zip(self._elements, self.inputs)
        ]
        try:
            return _run_reference(reference, list(map(tensors.widened, self.arguments)), inputs)
        except NotRunError:
            return None  # Then a difference is only a possible fault.

    def compare(self, outputs: list[Any], tolerance: float | None = None) -> None:
        """Raises StepFailedError, with the first index that differs."""
        if tolerance is None:  # A float32 output is no better than the float16 steps before it.
            tolerance = max((each.tolerance for each in self._elements), default=0)
        for number, argument in enumerate(self.arguments):
            output = tensors.from_bytes(argument, outputs[number].tobytes())
            wide = self._wide_outputs[number] if self._wide_outputs else None
            with np.errstate(all="ignore"):
                difference = _difference(argument, output, self.outputs[number], wide, tolerance)
            if difference:
                kind = "16-bit " if self._is_narrow and not self._wide_outputs else ""
                raise StepFailedError(
                    f"argument {number} differs from the {kind}reference {difference}"
                )

    def dump(self, outputs: list[Any], stem: str) -> None:
        roles = {"input": self.inputs, "output": outputs, "expected": self.outputs}
        for role, arrays in roles.items():
            for number, array in enumerate(arrays):
                np.save(f"{stem}-{role}-{number}.npy", array)
