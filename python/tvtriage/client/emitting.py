"""Writes the events of a tuner of the user's own."""

from __future__ import annotations

import importlib
import math
import traceback
from pathlib import Path
from typing import Any, Mapping

from .capturing import current_spool

__all__ = ["emit"]

# Those of docs/formats.md. Capture ignores any other key, so a misspelt one would be lost unseen.
KEYS = frozenset(
    """arguments candidate candidates decisions device device_type entry environment in_worker
    launches limit_seconds name process return_code run_seconds session settings step target
    task_key text time timeout_seconds trial tuner""".split()  # noqa: SIM905
)


def _without_arrays(value: Any) -> Any:
    """NumPy's and PyTorch's arrays and numbers become Python's own."""
    if isinstance(value, dict):
        return {key: _without_arrays(each) for key, each in value.items()}
    if isinstance(value, (list, tuple)):
        return [_without_arrays(each) for each in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _text_of(error: str | BaseException) -> str:
    if isinstance(error, BaseException):
        return "".join(traceback.format_exception(type(error), error, error.__traceback__))
    return str(error)


def emit(
    event: str,
    files: Mapping[str, str | bytes | Path] | None = None,
    *,
    error: str | BaseException | None = None,
    **fields: Any,
) -> None:
    """Writes an event of docs/formats.md. It does nothing unless the process is being captured.

    `error` becomes the file `error.txt`, which makes a `result` a failure.
    """
    if not current_spool():
        return
    send = importlib.import_module("tvtriage.events").emit
    fields, files = _without_arrays(fields), dict(files or {})
    for key in sorted(fields.keys() - KEYS):
        send("gap", text=f"the keyword `{key}`, which tvtriage.emit does not know")
    if error is not None:
        files["error.txt"] = _text_of(error)
    times = fields.get("run_seconds")
    if isinstance(times, (int, float)):
        times = fields["run_seconds"] = [times]
    # Many tuners mark a failure in this way.
    if isinstance(times, list) and any(type(t) is float and not math.isfinite(t) for t in times):
        files.setdefault("error.txt", f"the tuner measured {fields.pop('run_seconds')} seconds")
    send(event, files, **fields)
