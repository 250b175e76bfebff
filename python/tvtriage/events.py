"""Hands events and log lines to capture, each as one line that is appended to a journal."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import json
import numbers
import os
import shutil
import threading
import time
from pathlib import Path
from typing import Any, Mapping

from . import SPOOL

_INLINE_LIMIT = 256 * 1024

_counter = itertools.count()

_MEBIBYTE = 1024 * 1024
_SECONDS_UNTIL_UNREAD = 30
_MOST_HELD_BYTES = 64 * _MEBIBYTE
# Later events mean nothing without these, so they wait in memory while the spool cannot take them.
_WORTH_HOLDING = {"environment", "task", "settings", "candidate", "batch", "result", "error", "gap"}


def plain(value: Any) -> Any:
    """Turns a library's own containers and numbers into those of JSON."""
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(getattr(value, "value", None), (int, float, str)):
        return plain(value.value)
    if isinstance(value, (list, tuple)) or type(value).__name__ in ("Array", "List"):
        return [plain(item) for item in value]
    return str(value)


def unique_name() -> str:
    """Unique among the processes of one machine, even when a process id is used again."""
    return f"{time.monotonic_ns() // 1000:x}-{os.getpid():x}-{next(_counter):x}"


def publish(path: Path, content: bytes) -> None:
    draft = path.with_name(path.name + ".part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def _attach(content: str | bytes | Path) -> str | dict[str, str]:
    if isinstance(content, str):
        if len(content) <= _INLINE_LIMIT:
            return content
        content = content.encode("utf-8", "replace")
    path = Path(SPOOL, "files", unique_name())
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content)
    return {"path": path.name}


def _append(journal: str, records: list[dict[str, Any]]) -> None:
    lines = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    # One write, so that no other comes between. The first line feed ends any that was torn.
    content = f"\n{lines}\n".encode("utf-8", "replace")
    descriptor = os.open(os.path.join(SPOOL, journal), os.O_WRONLY | os.O_APPEND)
    try:
        if os.write(descriptor, content) < len(content) - 1:
            raise OSError("the disk is full")
    finally:
        os.close(descriptor)


def _spool_has_room() -> bool:
    """Capture closes the spool when its disk is nearly full, but capture may be gone."""
    try:
        disk = os.statvfs(os.path.join(SPOOL, "files", ""))
        unread_for = time.time() - os.stat(os.path.join(SPOOL, "claim")).st_mtime
    except OSError:
        return False
    size = disk.f_blocks * disk.f_frsize
    least = min(16 * _MEBIBYTE, size // 10)
    if unread_for > _SECONDS_UNTIL_UNREAD:
        least = min(1024 * _MEBIBYTE, size // 2)
    return disk.f_bavail * disk.f_frsize >= least


class _Outbox:
    """Sends one process's events in order, each as soon as the spool can take it."""

    is_closed = False

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._held: list[tuple[dict[str, Any], dict[str, str | bytes]]] = []
        self._held_bytes = 0
        self._has_dropped = False

    @staticmethod
    def _write(record: dict[str, Any], files: Mapping[str, str | bytes | Path]) -> bool:
        if not _spool_has_room():
            return False
        try:
            attached = {name: _attach(content) for name, content in files.items()}
            _append("events.jsonl", [{**record, "files": attached} if files else record])
        except FileNotFoundError:
            if all(each.exists() for each in files.values() if isinstance(each, Path)):
                return False
            raise
        except OSError:
            return False
        return True

    def flush(self) -> bool:
        with self._lock:
            while self._held and self._write(*self._held[0]):
                del self._held[0]
            if self._held:
                return False
            self._held_bytes = 0
            gap = {"event": "gap", "text": "some events, while the spool could not be written"}
            self._has_dropped = self._has_dropped and not self._write(gap, {})
            return True

    def send(self, record: dict[str, Any], files: Mapping[str, str | bytes | Path]) -> None:
        with self._lock:
            if self.is_closed or (self.flush() and self._write(record, files)):
                return
            if record["event"] not in _WORTH_HOLDING or self._held_bytes > _MOST_HELD_BYTES:
                self._has_dropped = True
                return
            kept = {
                name: content.read_bytes() if isinstance(content, Path) else content
                for name, content in files.items()
            }
            self._held.append((record, kept))
            self._held_bytes += len(repr(record)) + sum(map(len, kept.values()))


_outbox = _Outbox()
atexit.register(_outbox.flush)
os.register_at_fork(after_in_child=_outbox.__init__)  # type: ignore[misc]


def emit(event: str, files: Mapping[str, str | bytes | Path] | None = None, **fields: Any) -> None:
    _outbox.send({"event": event, "time": time.time(), **plain(fields)}, files or {})


def close() -> None:
    """For a process that goes on after its capture."""
    _outbox.flush()
    _outbox.is_closed = True
    atexit.unregister(_outbox.flush)


def log(source: str, lines: list[str], **fields: Any) -> None:
    seen = round(time.time(), 4)
    if _spool_has_room():
        _append(
            "logs.jsonl", [{"source": source, "seen": seen, "text": t, **fields} for t in lines]
        )


def keep_spool_while_alive() -> None:
    """Keeps the spool while this process runs, even if capture or the command has ended."""
    Path(SPOOL, "owners", str(os.getpid())).touch()
