"""What each process does once it has imported TVM, and the description of that TVM."""

from __future__ import annotations

import functools
import sys
from typing import Any

from tvtriage import environment
from tvtriage.events import keep_spool_while_alive

from .. import installation
from . import jobs, time_limit

_described = functools.lru_cache(maxsize=None)(installation.describe)


def report_environment(tuning: bool) -> None:
    environment.report("tvm", tuning, **_described(tuning))


def _is_pool_worker() -> bool:
    """Such as a server or a tracker. While `-m` imports TVM, only its two descriptors show."""
    arguments = getattr(sys, "argv", [])
    return len(arguments) == 3 and arguments[0] == "-m" and "".join(arguments[1:]).isdigit()


def attach(_: Any) -> None:
    if not jobs.in_worker():
        if _is_pool_worker():
            return
        keep_spool_while_alive()
        report_environment(tuning=False)
        return
    time_limit.attach()
    if hasattr(sys.stdout, "reconfigure"):
        # TVM ends workers with SIGKILL, which would lose what they had buffered.
        sys.stdout.reconfigure(line_buffering=True)
