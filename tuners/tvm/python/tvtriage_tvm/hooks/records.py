"""The events that the hooks of all TVM's tuners write."""

from __future__ import annotations

import platform
import re
from pathlib import Path
from typing import Any

from tvtriage import environment, portable
from tvtriage.events import emit, unique_name
from tvtriage.patching import report_gap

from .. import tvm_api
from . import in_process

_ARTIFACT_LIMIT = 512 * 1024 * 1024


class Setup:
    """How a task's candidates are built, run and scored."""

    def __init__(self) -> None:
        self.files: dict[str, str | bytes] = {}
        self.settings = environment.settings("tvm")

    def add(self, role: str, kind: str, parts: dict[str, Any], **settings: Any) -> None:
        """`parts` are the user's own functions and objects."""
        names = {name: portable.name_of(part) for name, part in parts.items()}
        self.settings[role] = {"kind": kind, "custom": names, **settings}
        self.files.update(portable.saved(role, parts, tvm_api.LIBRARY))


def announce_task(
    tuner: str, name: str, target: Any, setup: Setup, files: dict[str, Any] | None = None
) -> str:
    key = unique_name()
    emit(
        "task",
        {**setup.files, **(files or {})},
        task_key=key,
        name=name,
        tuner=tuner,
        target=target.export(),
        device_type=tvm_api.device_type_of(target),
        settings=setup.settings,
    )
    return key


def artifact_file(name: str, content: Path | bytes) -> dict[str, Path | bytes]:
    if isinstance(content, Path):
        fits = content.is_file() and content.stat().st_size <= _ARTIFACT_LIMIT
    else:
        fits = len(content) <= _ARTIFACT_LIMIT
    if not fits:
        report_gap("an artifact that is missing, not one file, or over 512 MiB")
        return {}
    return {"artifact/" + re.sub(r"[^A-Za-z0-9_.+-]", "_", name): content}


def save_artifact(candidate: str, path: Any) -> None:
    in_process.note_artifact(candidate, str(path))
    emit("detail", artifact_file(Path(str(path)).name, Path(str(path))), candidate=candidate)


def describe_arguments(tensors: Any) -> list[dict[str, Any]]:
    return [{"dtype": str(each.dtype), "shape": list(each.shape)} for each in tensors]


def describe_device(name: str, tracker_key: str | None) -> dict[str, str]:
    place = {"host": platform.node()} if tracker_key is None else {"key": tracker_key}
    return {"type": name, **place}
