"""Calls a function in a copy of this process, so that its crash is not taken for a candidate's."""

from __future__ import annotations

import faulthandler
import os
import pickle
import signal
import tempfile
from typing import Callable, TypeVar

Result = TypeVar("Result")


class DiedError(Exception):
    """Its text is such as "was killed by SIGSEGV"."""


def isolated(function: Callable[[], Result]) -> Result:
    """`function` must not raise, and its result must be fit to pickle. Its output is dropped."""
    if not hasattr(os, "fork"):
        return function()
    with tempfile.TemporaryFile() as answer:
        child = os.fork()
        if child == 0:
            try:
                faulthandler.disable()
                for stream in (1, 2):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
                pickle.dump(function(), answer, protocol=4)
                answer.flush()
                os._exit(0)
            finally:
                os._exit(1)
        status = os.waitpid(child, 0)[1]
        if os.WIFSIGNALED(status):
            raise DiedError(f"was killed by {signal.Signals(os.WTERMSIG(status)).name}")
        if status != 0 or answer.seek(0, os.SEEK_END) == 0:
            raise DiedError(f"exited with status {os.WEXITSTATUS(status)}")
        answer.seek(0)
        result: Result = pickle.load(answer)
        return result


def survives(function: Callable[[], object]) -> bool:
    """Whether it returns or raises, rather than ending the process."""

    def attempt() -> None:
        try:
            function()
        except Exception:
            return

    try:
        isolated(attempt)
    except DiedError:
        return False
    return True
