"""Inside a worker: when its time limit starts to run, and where it is when that runs out."""

from __future__ import annotations

import os
import threading

from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, observe, observed
from tvtriage.stalls import main_thread_stack

from . import jobs


def note_limit(candidate: str, seconds: float) -> None:
    emit("detail", candidate=candidate, limit_seconds=seconds, process=os.getpid())


def _watch_timer(arguments: Arguments) -> Observation:
    """TVM's worker starts a timer for each job, once it has imported what the job needs."""
    candidate = jobs.current().candidate
    if not candidate or getattr(arguments["function"], "__name__", "") != "_cancel_run":
        return

    def watch_time_out(_: Arguments) -> Observation:
        emit("detail", {"stack.txt": main_thread_stack()}, candidate=candidate)
        yield

    note_limit(candidate, arguments["interval"])
    arguments["function"] = observed(arguments["function"], watch_time_out)
    yield


def attach() -> None:
    observe(threading.Timer, "__init__", _watch_timer)
