"""`capture --guard` and `--check`: what a tuner's hooks share when they do more than watch."""

from __future__ import annotations

import contextlib
import functools
import json
import sys
import threading
from pathlib import Path
from typing import Any, Callable, NamedTuple

from . import SPOOL
from .events import emit

_EXAMPLES = 2  # of each kind, in each task
PREFACE = "The guard rejected this candidate.\n"  # of its error
_KINDS = ("cost-model", "limits", "compile", "result")


def settings() -> dict[str, Any] | None:
    """None without --guard. `limits` and `targets` are those of any --device."""
    path = Path(SPOOL, "guard.json")
    return dict(json.loads(path.read_text())) if path.exists() else None


@functools.lru_cache(maxsize=None)
def wants_check() -> bool:
    """For a tuner whose hooks carry out --check."""
    return Path(SPOOL, "check.json").exists()


class Rejection(NamedTuple):
    kind: str  # one of _KINDS
    error: str


def _warn(text: str) -> None:
    with contextlib.suppress(Exception):
        print(f"tvtriage: {text}", file=sys.stderr, flush=True)


class Guard:
    """Counts one task's rejections and keeps a few. Any number of threads may use it."""

    def __init__(self, task_key: str, task_name: str) -> None:
        self._task_key = task_key
        self._task_name = task_name
        self._counts: dict[str, Any] = dict.fromkeys(("sampled", *_KINDS), 0)
        self._first_error = ""
        self._lock = threading.Lock()
        self._report()

    def _report(self) -> None:
        emit("settings", task_key=self._task_key, settings={"guard": self._counts})

    def admits(self, examine: Callable[[], Rejection | None], announce: Callable[[], str]) -> bool:
        """`announce` writes the candidate's event, and gives its key. Never raises."""
        if "fault" in self._counts:
            return True
        try:
            rejection = examine()
            with self._lock:
                self._count(rejection, announce)
            return rejection is None
        except Exception as error:
            self.turn_off(error)
            return True

    def _count(self, rejection: Rejection | None, announce: Callable[[], str] | None) -> None:
        counts = self._counts
        counts["sampled"] += 1
        if rejection is not None:
            counts[rejection.kind] += 1
            self._first_error = self._first_error or rejection.error
        is_first_pass = rejection is None and counts["sampled"] == self._rejected() + 1
        # Often enough to say something after a crash.
        if is_first_pass or counts["sampled"] & (counts["sampled"] - 1) == 0:
            self._report()
        if announce and rejection is not None and counts[rejection.kind] <= _EXAMPLES:
            step = "cost-model" if rejection.kind == "cost-model" else "build"
            emit(
                "result",
                {"error.txt": PREFACE + rejection.error},
                candidate=announce(),
                step=step,
            )

    def count(self, rejection: Rejection | None) -> None:
        """For a candidate whose result the caller reports."""
        with self._lock:
            self._count(rejection, None)
            self._report()

    def count_wrong_results(self, count: int) -> None:
        """Among those that it has admitted, and that a check has then kept from winning."""
        self._counts["result"] += count
        self._first_error = self._first_error or "their results are wrong"

    def note_unknown_limits(self) -> None:
        self._counts["lacks_limits"] = True

    def _rejected(self) -> int:
        return sum(self._counts[kind] for kind in _KINDS)

    def turn_off(self, error: Exception) -> None:
        if "fault" not in self._counts:
            self._counts["fault"] = f"{type(error).__name__}: {error}".partition("\n")[0]
            _warn(f"--guard is off for task {self._task_name}: {self._counts['fault']}")
            with contextlib.suppress(Exception):
                self._report()

    def finish(self) -> None:
        self._report()
        sampled = self._counts["sampled"]
        if sampled and self._rejected() == sampled and "fault" not in self._counts:
            reason = self._first_error.strip().rpartition("\n")[2][:300]
            _warn(
                f"--guard: all rejected in task {self._task_name}, which has no records: {reason}"
            )
