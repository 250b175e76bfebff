"""Reports the errors that end a run, unless a candidate accounts for them."""

from __future__ import annotations

import atexit
import sys
import traceback
from typing import Callable

from .events import emit
from .patching import guarded

_REPORTED = "_tvtriage_reported"
_LAST_WORDS = "_tvtriage_last_words"

# Each may blame a candidate for the script's uncaught error, before it counts as the run's.
FIRST_AT_EXIT: list[Callable[[], None]] = []


def traceback_of(error: BaseException) -> str:
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def mark_reported(error: BaseException, candidate: str = "") -> None:
    """`candidate` is the one that has been blamed for it, if any."""
    setattr(error, _REPORTED, candidate)


def is_reported(error: BaseException) -> bool:
    return hasattr(error, _REPORTED)


def attach_last_words(error: BaseException, output: bytes, return_code: int | None) -> None:
    setattr(error, _LAST_WORDS, (output, return_code))


def report_error(error: BaseException | None, event: str = "error") -> None:
    """An error of the run itself, unless it is Ctrl-C or a candidate has been blamed for it."""
    if type(error) is RuntimeError and not str(error):
        return  # What is left of KeyboardInterrupt once it has passed through C++.
    if isinstance(error, Exception) and not is_reported(error):
        mark_reported(error)
        output, return_code = getattr(error, _LAST_WORDS, (b"", None))
        text = output + traceback_of(error).encode("utf-8", "replace")
        emit(event, {"error.txt": text}, return_code=return_code)


def uncaught_error() -> BaseException | None:
    """At a prompt or in a notebook, the last error is only the user's last typo."""
    return None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)


def offer(error: BaseException | None) -> None:
    """For any Python of the run. Its error counts only if the whole command fails."""
    if getattr(error, _REPORTED, ""):
        emit("blame", candidate=getattr(error, _REPORTED))
    report_error(error, "uncaught")


def _report_uncaught_error() -> None:
    for claim in FIRST_AT_EXIT:
        claim()
    with guarded("saving the script's error"):
        report_error(uncaught_error())


def report_nothing_at_exit() -> None:
    atexit.unregister(_report_uncaught_error)


def report_uncaught_error_at_exit() -> None:
    report_nothing_at_exit()
    atexit.register(_report_uncaught_error)
