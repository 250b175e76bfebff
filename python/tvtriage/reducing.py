"""What an adapter offers to `tvtriage reduce`. The search itself is in replay/reduce/."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable


@dataclasses.dataclass
class Variant:
    """A candidate, or a simpler form of it."""

    state: Any  # JSON, for the adapter alone
    script: str  # fails while the bug is there
    size: list[int]  # compared in order; a variant is taken only if it is smaller
    steps: list[str]  # the names of the steps that are left
    checks_result: bool = False
    note: str = ""  # how a first variant differs from the candidate


@dataclasses.dataclass
class Reduction:
    """One kind of simplification, which can be made at `count(state)` places.

    `apply(state, places)` gives the state with it made at that range of them, or None. It is called
    in a forked process. Unless `in_chunks`, the range has one place. Later places are tried first.
    """

    name: str
    count: Callable[[Any], int]
    apply: Callable[[Any, range], Any]
    in_chunks: bool = False


class Reducer:
    """This process never runs a kernel, so that it can be forked again and again."""

    reductions: list[Reduction]  # The first removes steps, and has one place for each.

    def first_variants(self) -> list[Variant]:
        """Forms of the candidate. The first that shows its failure is reduced."""
        raise NotImplementedError

    def variant_of(self, state: Any) -> Variant:
        """Called in a forked process. Raises if the state is not a valid one."""
        raise NotImplementedError

    def run(self, path: str, mark: Callable[[str, str], None], disabled: list[str]) -> None:
        """Runs a script in a forked process. `mark(step, compiler_pass)` says how far it is.

        The step is empty while a failure would say nothing of the candidate.
        """
        raise NotImplementedError

    def explain(self, path: str) -> dict[str, Any]:
        """Called in a forked process. docs/extending.md lists the keys."""
        return {}

    def candidate_files(self, path: str) -> dict[str, str]:
        """Called in a forked process: the script's kernel as files of a case, for a device."""
        raise NotImplementedError

    def final_script(self, state: Any, heading: list[str], culprit: int | None) -> str:
        """The script for people, which starts with those paragraphs and marks that step."""
        raise NotImplementedError
