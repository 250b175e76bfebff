"""`capture --skip`: the configs that crashed or hung an earlier run."""

from __future__ import annotations

import functools
import json
from pathlib import Path
from typing import Any

from . import SPOOL


@functools.lru_cache(maxsize=None)
def entries() -> list[dict[str, Any]]:
    """Each has its `kernel`, its `decisions` by name, and the `error` to record in its place."""
    path = Path(SPOOL, "skip.json")
    return list(json.loads(path.read_bytes())) if path.exists() else []


def error_for(kernel: str, decisions: dict[str, Any]) -> str | None:
    """None unless it is to be left out. `kernel` is its `entry`, or else its task's name."""
    for each in entries():
        if each["kernel"] == kernel and each["decisions"] == decisions:
            return str(each["error"])
    return None
