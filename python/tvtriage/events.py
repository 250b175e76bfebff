"""Hands events and log lines to capture, each as one line that is appended to a journal."""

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
from .tvm_api import plain

_INLINE_LIMIT = 256 * 1024

_counter = itertools.count()


def unique_name() -> str:
    """Among the processes of one machine, though their numbers are used again."""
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
    """This process may outlive capture, or the command that started it."""
    Path(SPOOL, "owners", str(os.getpid())).touch()
