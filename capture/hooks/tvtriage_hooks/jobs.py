"""Tells a worker which candidate it has been given.

The word goes through a file named after the worker's process, and not with TVM's own message, so
that a worker which lacks the hooks still gets exactly what TVM sent.
"""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from . import SPOOL


class Job(NamedTuple):
    candidate: str  # empty for a job that belongs to none
    first_step: str = ""
    device_type: str = ""


def _job_file(pid: int) -> Path:
    return Path(SPOOL, "jobs", str(pid))


def assign(pid: int, job: Job) -> None:
    _job_file(pid).write_text("\n".join(job))


def release(pid: int) -> None:
    with contextlib.suppress(FileNotFoundError):
        _job_file(pid).unlink()


def in_worker() -> bool:
    return _job_file(os.getpid()).exists()


def current() -> Job:
    try:
        return Job(*_job_file(os.getpid()).read_text().split("\n"))
    except FileNotFoundError:
        return Job("")
