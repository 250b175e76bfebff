"""Copies what this process writes to descriptor 2, as a compiler or driver that it loads does."""

from __future__ import annotations

import contextlib
import os
import subprocess
import threading
from pathlib import Path

from . import SPOOL

_MOST_KEPT = 1 << 20
_in_use = threading.Lock()  # All threads share the descriptor.


def spare_file(candidate: str, name: str) -> Path:
    """Capture gives this file to the candidate as `name`, if it is still there at the end."""
    return Path(SPOOL, "output", f"{candidate} {name}")


class StderrCopy:
    """From now until `finish`. It copies nothing while another is at work.

    `tee` passes the text on. Unlike a thread, it still does so when this process aborts.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._tee: subprocess.Popen[bytes] | None = None
        if not _in_use.acquire(blocking=False):
            return
        try:
            with contextlib.ExitStack() as undo:
                self._original = os.dup(2)
                undo.callback(os.close, self._original)
                self._tee = subprocess.Popen(
                    ["tee", str(path)],
                    stdin=subprocess.PIPE,
                    stdout=self._original,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C must not end it before the traceback
                )
                undo.pop_all()
        except BaseException:
            _in_use.release()
            raise
        assert self._tee.stdin is not None
        os.dup2(self._tee.stdin.fileno(), 2)
        self._tee.stdin.close()

    def finish(self) -> str:
        tee, self._tee = self._tee, None
        if tee is None:
            return ""
        os.dup2(self._original, 2)
        os.close(self._original)
        _in_use.release()
        # A process that another thread has started meanwhile may hold the pipe for good.
        with contextlib.suppress(subprocess.TimeoutExpired):
            tee.wait(1)
        try:
            text = self._path.read_bytes()
            self._path.unlink()
        except OSError:
            return ""
        if len(text) > _MOST_KEPT:
            text = text[: _MOST_KEPT // 2] + b"\n[...]\n" + text[-_MOST_KEPT // 2 :]
        return text.decode("utf-8", "replace")
