"""What tvtriage asks for, and the way back to it."""

from __future__ import annotations

import importlib
import json
import pickle
import platform
import shlex
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

CHANNEL = 3

Stage = Callable[[], Any]


class NotReadyError(Exception):
    pass


def send(**message: Any) -> None:
    with open(CHANNEL, "wb", closefd=False) as channel:
        channel.write(json.dumps(message, ensure_ascii=False).encode("utf-8", "replace") + b"\n")


def tvm_module(*names: str) -> Any:
    """The first of these that this TVM has."""
    for name in names[:-1]:
        try:
            return importlib.import_module(f"tvm.{name}")
        except ModuleNotFoundError as error:
            if not f"tvm.{name}".startswith(error.name or "?"):
                raise
    return importlib.import_module(f"tvm.{names[-1]}")


def meta_schedule() -> Any:
    return tvm_module("s_tir.meta_schedule", "meta_schedule")


def skip_tensor_intrinsics() -> None:
    """Importing them takes far longer than a build, and only tensorized schedules need them."""
    for name in ("tvm.s_tir.tensor_intrin", "tvm.tir.tensor_intrin"):
        sys.modules.setdefault(name, ModuleType("tensor_intrin"))


def _target_options(text: str) -> dict[str, Any]:
    """`llvm -mcpu=x`, which later releases no longer parse."""
    kind, *options = shlex.split(text)
    target: dict[str, Any] = {"kind": kind}
    for option in options:
        key, _, value = option.lstrip("-").partition("=")
        is_list = key in ("mattr", "keys", "libs")
        target[key] = value.split(",") if is_list else int(value) if value.isdigit() else value
    return target


def _without(target: Any, error: str) -> Any:
    """Less the attributes that `error` names as unknown."""
    if not isinstance(target, dict):
        return target
    first = error.split("andidates")[0].split("vailable")[0].split("alid keys")[0]
    named = [key for key in target if key != "kind" and f"'{key}'" in first.replace('"', "'")]
    return {key: _without(value, error) for key, value in target.items() if key not in named[:1]}


class Request:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.options = json.loads((folder / "request.json").read_bytes())
        self.mode: str = self.options["mode"]
        self.task = self.options["task"]
        self.settings = self.task["settings"]
        self.notes: list[str] = []
        self.form = ""
        self.chosen_target: Any = None

    @property
    def tvm(self) -> Any:
        return importlib.import_module("tvm")

    def describe_tvm(self) -> dict[str, Any]:
        llvm = self.tvm.get_global_func("target.llvm_version_major", allow_missing=True)
        return {"tvm_version": self.tvm.__version__, "llvm": llvm and llvm()}

    def has(self, name: str) -> bool:
        return (self.folder / name).exists()

    def text(self, name: str) -> str:
        return (self.folder / name).read_text(encoding="utf-8")

    def unpickle(self, stem: str, what: str) -> dict[str, Any]:
        if not self.has(f"task/{stem}.pickle"):
            raise NotReadyError(
                f"the run's own {what} is not in the bundle (capture could not save it, or "
                "export left it out); --rebuild goes without it"
            )
        # Pickled functions are byte code, which crashes any other release of Python.
        recorded = self.settings.get("python_version", "").split(".")[:2]
        if recorded != list(platform.python_version_tuple()[:2]):
            version = ".".join(recorded)
            raise NotReadyError(f"the run's own {what} needs Python {version}; pass --python")
        return dict(pickle.loads((self.folder / f"task/{stem}.pickle").read_bytes()))

    def custom_parts(self, role: str) -> dict[str, Any]:
        """The user's own functions, which capture pickled."""
        names = ", ".join(self.settings.get(role, {}).get("custom", {}))
        return self.unpickle(role, names) if names else {}

    def target(self) -> Any:
        make, given = self.tvm.target.Target, self.options.get("target", "").strip()
        if given.startswith("{"):
            return make(json.loads(given))
        if given:
            try:
                return make(given)
            except (ValueError, RuntimeError):
                if " -" not in given:
                    raise
                return make(_target_options(given))
        recorded = self.task["target"]
        while True:
            try:
                target = make(recorded)
            except (ValueError, RuntimeError) as error:
                if _without(recorded, str(error)) == recorded:
                    raise
                recorded = _without(recorded, str(error))
                continue
            if recorded != self.task["target"]:
                self.notes.append(f"This TVM knows the target only as {json.dumps(recorded)}.")
            return target
