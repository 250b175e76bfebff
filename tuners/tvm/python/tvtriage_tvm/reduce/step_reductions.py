"""Ways to simplify a variant's steps."""

from __future__ import annotations

import ast
import math
import re
from typing import Callable, Iterator

from tvtriage.reducing import Reduction

from .state import State
from .steps import Step


def _removing(name: str, lean: int) -> Reduction:
    def remove(state: State, places: range) -> State:
        kept = [each for index, each in enumerate(state["steps"]) if index not in places]
        return {**state, "steps": kept, "lean": lean}

    return Reduction(name, lambda state: len(state["steps"]), remove, in_chunks=lean == 0)


def _rewriting(name: str, simpler: Callable[[Step], Iterator[list[str]]]) -> Reduction:
    """`simpler` gives other arguments for a step, the boldest last."""

    def choices(state: State) -> list[tuple[int, list[str]]]:
        return [(at, each) for at, step in enumerate(state["steps"]) for each in simpler(step)]

    def rewrite(state: State, places: range) -> State:
        at, arguments = choices(state)[places.start]
        steps = list(state["steps"])
        steps[at] = {**steps[at], "arguments": arguments}
        return {**state, "steps": steps}

    return Reduction(name, lambda state: len(choices(state)), rewrite)


def _factors_of(step: Step) -> list[int | None]:
    is_split = step["primitive"] in ("split", "loop_partition")
    return list(ast.literal_eval(step["arguments"][1])) if is_split else []


def _with_factors(step: Step, factors: list[int | None]) -> list[str]:
    return [step["arguments"][0], str(factors), *step["arguments"][2:]]


def _fewer_factors(step: Step) -> Iterator[list[str]]:
    factors, join = _factors_of(step), math.prod if step["primitive"] == "split" else sum
    for at in range(len(factors) - 1) if len(factors) > 2 else ():
        pair = [each for each in factors[at : at + 2] if each is not None]
        joined = join(pair) if len(pair) == 2 else None
        yield _with_factors(step, [*factors[:at], joined, *factors[at + 2 :]])


def _smaller_factors(step: Step) -> Iterator[list[str]]:
    factors = _factors_of(step)
    for at, factor in enumerate(factors):
        for smaller in (5, 4, 3, 2, *((1,) if step["primitive"] == "loop_partition" else ())):
            if factor is not None and smaller < factor:
                yield _with_factors(step, [*factors[:at], smaller, *factors[at + 1 :]])


def _fewer_arguments(step: Step) -> Iterator[list[str]]:
    """Without an option, or without one of many loops."""
    arguments = step["arguments"]
    has_many = step["primitive"] in ("fuse", "reorder") and len(arguments) > 2
    for at, argument in enumerate(arguments):
        if has_many or re.match(r"\w+=", argument):
            yield [*arguments[:at], *arguments[at + 1 :]]


STEPS = _removing("steps", 0)
STEPS_LEANING = [_removing("steps, for inner loops", 1), _removing("steps, for outer loops", -1)]
FACTORS = _rewriting("factors", _fewer_factors)
FACTOR_SIZES = _rewriting("sizes of factors", _smaller_factors)
ARGUMENTS = _rewriting("arguments", _fewer_arguments)
