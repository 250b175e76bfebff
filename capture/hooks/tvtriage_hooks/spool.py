"""Hands events to capture. Each is one file, renamed into place when it is whole."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import shutil
import time
from pathlib import Path
from typing import Any, Mapping

from . import SPOOL

_counter = itertools.count()


def unique_name() -> str:
    """Sorts by time across the processes of one machine."""
    now = time.clock_gettime_ns(time.CLOCK_MONOTONIC)
    return f"{now:020d}-{os.getpid()}-{next(_counter):09d}"


def plain(value: Any) -> Any:
    """TVM's containers and numbers as JSON's."""
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(getattr(value, "value", None), (int, float, str)):
        return plain(value.value)
    if isinstance(value, (list, tuple)) or type(value).__name__ in ("Array", "List"):
        return [plain(item) for item in value]
    return str(value)


def publish(path: Path, content: bytes) -> None:
    draft = path.with_name(path.name + ".part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except BaseException:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def _attach(content: str | bytes | Path) -> dict[str, str]:
    if isinstance(content, str):
        return {"text": content}
    path = Path(SPOOL, "files", unique_name())
    if isinstance(content, Path):
        shutil.copyfile(content, path)
    else:
        path.write_bytes(content)
    return {"path": path.name}


def emit(event: str, files: Mapping[str, str | bytes | Path] | None = None, **fields: Any) -> None:
    record = {"event": event, "time": time.time(), **plain(fields)}
    if files:
        record["files"] = {name: _attach(content) for name, content in files.items()}
    line = json.dumps(record, ensure_ascii=False).encode("utf-8", "replace")
    publish(Path(SPOOL, "events", unique_name() + ".json"), line)
