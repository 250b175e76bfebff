"""Finds the `tvtriage` program, and runs it."""

from __future__ import annotations

import os
import shutil
import site
import subprocess
import sys
import sysconfig
from typing import Any, Mapping, Sequence

__all__ = ["Error"]

# With these the program has still made its report: a failure was found, or could not be tried.
_STATUSES_WITH_REPORT = (0, 1, 125)


class Error(Exception):
    """The program is missing, or has refused its input. The text is its own message."""


def find() -> str:
    """A notebook's PATH often lacks the folder of its own environment."""
    folders = [sysconfig.get_path("scripts"), os.path.join(site.getuserbase(), "bin")]
    path = os.pathsep.join([*folders, os.environ.get("PATH", "")])
    program = os.environ.get("TVTRIAGE") or shutil.which("tvtriage", path=path)
    if not program or not os.access(program, os.X_OK):
        raise Error("cannot find the tvtriage program; put it on PATH, or name it in TVTRIAGE")
    return os.path.abspath(program)


def as_flags(options: Mapping[str, Any]) -> list[str]:
    """`max_size="5MB"` gives `--max-size 5MB`, True a bare flag, and a list the option repeated."""
    flags = []
    for name, given in options.items():
        for value in given if isinstance(given, (list, tuple)) else [given]:
            flag = "--" + name.replace("_", "-")
            if value is True:
                flags.append(flag)
            elif value is not None and value is not False:
                text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
                # Joined, a value that starts with a dash cannot be taken for an option.
                flags += [f"{flag}={text}"] if text else [flag, ""]
    return flags


def run(words: Sequence[str], folder: str | None = None) -> tuple[str, int]:
    """Gives what it printed, and its exit status."""
    done = subprocess.run(
        [find(), *words],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode not in _STATUSES_WITH_REPORT or not done.stdout:
        raise Error(done.stderr.strip() or f"tvtriage ended with status {done.returncode}")
    sys.stderr.write(done.stderr)
    return done.stdout, done.returncode
