"""Hands events and log lines to capture, each as one line that is appended to a journal."""

from __future__ import annotations

import contextlib
import itertools
import json
import numbers
import os
import shutil
import time
from pathlib import Path
from typing import Any, Mapping

from . import SPOOL

_INLINE_LIMIT = 256 * 1024

_counter = itertools.count()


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
    descriptor = os.open(os.path.join(SPOOL, journal), os.O_WRONLY | os.O_APPEND)
    try:
        # One write, so that no other comes between. The first line feed ends any that was torn.
        os.write(descriptor, f"\n{lines}\n".encode("utf-8", "replace"))
    finally:
        os.close(descriptor)


def emit(event: str, files: Mapping[str, str | bytes | Path] | None = None, **fields: Any) -> None:
    record = {"event": event, "time": time.time(), **plain(fields)}
    if files:
        record["files"] = {name: _attach(content) for name, content in files.items()}
    _append("events.jsonl", [record])


def log(source: str, lines: list[str], **fields: Any) -> None:
    seen = round(time.time(), 4)
    _append("logs.jsonl", [{"source": source, "seen": seen, "text": t, **fields} for t in lines])


def keep_spool_while_alive() -> None:
    """Keeps the spool while this process runs, even if capture or the command has ended."""
    Path(SPOOL, "owners", str(os.getpid())).touch()
