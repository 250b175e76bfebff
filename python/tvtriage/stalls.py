"""Tells capture what a process is waiting for, so that it can explain a run that stands still."""

from __future__ import annotations

import os
import sys
import threading
import traceback
from typing import Any

from .events import emit, unique_name
from .patching import Observation


def watch_wait(**details: Any) -> Observation:
    """For a call that may block. With `tracker` (HOST:PORT) it is a wait for that tracker, and with
    `device_key` too, for a device. Otherwise it is a call of the tuner, which should make progress.
    """
    wait = {"wait": unique_name(), "process": os.getpid(), **details}
    emit("wait", **wait)
    outcome = yield
    emit("wait", over=True, granted="device_key" in details and outcome.error is None, **wait)


def main_thread_stack() -> str:
    """In the form that `faulthandler` writes, which is how capture gets every other stack."""
    frames = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident or 0])
    lines = [
        f'  File "{frame.f_code.co_filename}", line {line} in {frame.f_code.co_name}\n'
        for frame, line in frames
    ]
    return "Stack (most recent call first):\n" + "".join(lines)
