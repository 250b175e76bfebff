"""Calls a function in a copy of this process, so that its crash or hang harms nothing."""

from __future__ import annotations

import dataclasses
import faulthandler
import os
import pickle
import select
import signal
import tempfile
import traceback
from typing import IO, Any, Callable, TypeVar

Result = TypeVar("Result")

_MOST_OUTPUT = 1 << 16


class DiedError(Exception):
    """Its text is such as "was killed by SIGSEGV"."""


@dataclasses.dataclass
class Forked:
    result: Any = None
    # Empty if the function returned. Otherwise `signal`, `exit_code` or `timeout_seconds`.
    ending: dict[str, Any] = dataclasses.field(default_factory=dict)
    output: str = ""


def _answer_and_exit(function: Callable[[], Any], answer: IO[bytes], output: IO[bytes]) -> None:
    try:
        import resource

        faulthandler.disable()
        # A tuner's own handler may allocate memory, and then hangs on a damaged heap.
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for stream in (1, 2):
            os.dup2(output.fileno(), stream)
        pickle.dump(function(), answer, protocol=4)
        answer.flush()
        os._exit(0)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def forked(function: Callable[[], Any], seconds: float | None = None) -> Forked:
    """Its result must be fit to pickle. If it raises, the output ends with the traceback."""
    if not hasattr(os, "fork"):
        return Forked(function())
    with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as output:
        ended, alive = os.pipe()
        child = os.fork()
        if child == 0:
            _answer_and_exit(function, answer, output)
        os.close(alive)
        is_late = seconds is not None and not select.select([ended], [], [], seconds)[0]
        os.close(ended)
        if is_late:
            os.kill(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
        output.seek(max(output.seek(0, os.SEEK_END) - _MOST_OUTPUT, 0))
        done = Forked(output=output.read().decode("utf-8", "replace"))
        if is_late:
            done.ending["timeout_seconds"] = seconds
        elif os.WIFSIGNALED(status):
            done.ending["signal"] = signal.Signals(os.WTERMSIG(status)).name
        elif status != 0 or answer.seek(0, os.SEEK_END) == 0:
            done.ending["exit_code"] = os.WEXITSTATUS(status)
        else:
            answer.seek(0)
            done.result = pickle.load(answer)
        return done


def isolated(function: Callable[[], Result]) -> Result:
    """Like `forked`, but raises DiedError unless the function returns."""
    done = forked(function)
    if "signal" in done.ending:
        raise DiedError(f"was killed by {done.ending['signal']}")
    if done.ending:
        raise DiedError(f"exited with status {done.ending['exit_code']}")
    result: Result = done.result
    return result


def survives(function: Callable[[], object]) -> bool:
    """Whether it returns or raises, rather than ending the process."""

    def attempt() -> None:
        try:
            function()
        except Exception:
            return

    return not forked(attempt).ending


def result_or_none(function: Callable[[], Result], seconds: float) -> Result | None:
    """None if it raises, crashes or takes too long."""
    result: Result | None = forked(function, seconds).result
    return result
