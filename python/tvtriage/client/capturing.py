"""Captures the process that is already running, as a notebook's is.

The program makes a spool and records it, as for any command. For the length of the block, this
process imports the spool's copy of the package in place of the installed one. The hooks therefore
match the program, and each capture starts with none of the last one's state.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any, Iterator

from . import commands, program
from .reports import Triage

__all__ = ["Capture", "capture"]

_PACKAGE = "tvtriage"


class Capture:
    """`path` is the bundle's: the one that was asked for, or the next free name."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<tvtriage capture {self.path}>"

    def triage(self, **options: Any) -> Triage:
        return commands.triage(self.path, **options)


def current_spool() -> str:
    """Of whichever copy of the package is in place."""
    return str(getattr(sys.modules.get(_PACKAGE), "SPOOL", ""))


def _bundle_of(spool: str) -> Path:
    return Path(os.fsdecode(Path(spool, "claim").read_bytes().partition(b"\n")[2]))


def _take_package() -> dict[str, Any]:
    names = [name for name in sys.modules if name.partition(".")[0] == _PACKAGE]
    return {name: sys.modules.pop(name) for name in names}


@contextlib.contextmanager
def _package_of(spool: str) -> Iterator[None]:
    folder, installed = os.path.join(spool, "hooks"), _take_package()
    try:
        sys.path.insert(0, folder)
        try:
            importlib.import_module(_PACKAGE)
        finally:
            sys.path.remove(folder)
        yield
    finally:
        _take_package()
        sys.modules.update(installed)
        for path in [each for each in sys.path_importer_cache if each.startswith(spool)]:
            del sys.path_importer_cache[path]


def _pass_on(messages: IO[str]) -> None:
    """Through `sys.stderr`, which a notebook shows in the cell."""
    for line in messages:
        with contextlib.suppress(Exception):
            sys.stderr.write(line)


@contextlib.contextmanager
def _recording(words: list[str]) -> Iterator[str]:
    """Gives the spool, or empty text if the program could not begin to record."""
    with subprocess.Popen(
        [program.find(), *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # An interrupt is for the cell, and the script may catch it.
    ) as recorder:
        assert recorder.stdin and recorder.stdout and recorder.stderr
        line = recorder.stdout.readline()
        if not line:
            raise program.Error(recorder.stderr.read().strip())
        messages = threading.Thread(target=_pass_on, args=[recorder.stderr], daemon=True)
        messages.start()
        status = 0
        try:
            yield line.rstrip("\n")
        except KeyboardInterrupt:
            recorder.send_signal(signal.SIGINT)
            with contextlib.suppress(subprocess.TimeoutExpired):
                recorder.wait(5)
            raise
        except BaseException as error:
            status = int(not isinstance(error, SystemExit) or bool(error.code))
            raise
        finally:
            with contextlib.suppress(OSError), recorder.stdin:
                recorder.stdin.write(f"{status}\n")
            recorder.wait()
            messages.join(5)


@contextlib.contextmanager
def capture(path: commands.Path = "run.tvt", **options: Any) -> Iterator[Capture]:
    """Records the tuning within the block, and prints the summary at its end.

    A keyword is the option of that name, such as `guard=True`.
    """
    if current_spool():
        print("tvtriage: this process is being captured already, into one bundle", file=sys.stderr)
        yield Capture(_bundle_of(current_spool()))
        return
    for name in ("fail_fast", "log_output"):
        if options.get(name):
            raise program.Error(f"{name} works only for a script under `tvtriage capture`")
    flags = program.as_flags({"output": path, "process": os.getpid(), **options})
    with _recording(["capture", *flags, "--", sys.executable, *sys.argv]) as spool:
        if not spool:
            yield Capture(Path(path))
            return
        with _package_of(spool), importlib.import_module(f"{_PACKAGE}.late_hooks").attached():
            yield Capture(_bundle_of(spool))
