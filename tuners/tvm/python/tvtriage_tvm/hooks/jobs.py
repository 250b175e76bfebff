"""Tells a worker which candidate it has been given.

The word goes through a file named after the worker's process, and not with TVM's own message, so
that a worker which lacks the hooks still gets exactly what TVM sent.
"""

from __future__ import annotations

import contextlib
import json
import os
from pathlib import Path
from typing import NamedTuple

from tvtriage import SPOOL


class Job(NamedTuple):
    candidate: str  # empty for a job that belongs to none
    first_step: str = ""
    device_type: str = ""
    lacks_ir: bool = False  # the tuner has only a config; the worker makes the IR


def _job_file(pid: int) -> Path:
    return Path(SPOOL, "jobs", str(pid))


def assign(pid: int, job: Job) -> None:
    _job_file(pid).write_text(json.dumps(job))


def release(pid: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        _job_file(pid).unlink()


def in_worker() -> bool:
    return _job_file(os.getpid()).exists()


def current() -> Job:
    try:
        return Job(*json.loads(_job_file(os.getpid()).read_text()))
    except (FileNotFoundError, ValueError):
        return Job("")


def _error_file(pid: int) -> Path:
    return Path(SPOOL, "jobs", f"{pid}.error")


def leave_error(text: str) -> None:
    """For the tuner, from a worker that is about to cut it."""
    _error_file(os.getpid()).write_text(text, "utf-8", "replace")


def take_error(pid: int) -> str | None:
    try:
        text = _error_file(pid).read_text("utf-8")
    except FileNotFoundError:
        return None
    _error_file(pid).unlink()
    return text
