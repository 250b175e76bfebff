"""What capture and replay both need to know of Triton's compiler and driver."""

from __future__ import annotations

import contextlib
import json
import os
import re
import socket
import sys
import traceback
from typing import Any

import triton

from tvtriage.adapter import BadTargetError

INTERPRETER = {"kind": "interpreter"}


def backend_classes() -> list[Any]:
    return [each.compiler for each in triton.backends.backends.values()]


def is_interpreting() -> bool:
    return os.environ.get("TRITON_INTERPRET", "0").lower() in ("1", "true", "on", "yes", "y")


def active_target() -> dict[str, Any]:
    """Raises if no driver is active."""
    target = triton.runtime.driver.active.get_current_target()
    kind = "rocm" if target.backend == "hip" else target.backend
    return {"kind": kind, "arch": target.arch, "warp_size": target.warp_size}


def triton_target(target: dict[str, Any]) -> tuple[Any, ...]:
    """The arguments of a GPUTarget."""
    backend = "hip" if target["kind"] == "rocm" else target["kind"]
    return backend, target["arch"], target["warp_size"]


def shared_memory_limit() -> int:
    driver = triton.runtime.driver.active
    return int(driver.utils.get_device_properties(driver.get_current_device())["max_shared_mem"])


def describe_device(target: dict[str, Any]) -> dict[str, Any]:
    device = {"type": "cpu" if target == INTERPRETER else target.get("kind", "")}
    device["host"] = socket.gethostname()
    if target.get("kind") == "cuda":
        device["compute_version"] = "{}.{}".format(*divmod(target["arch"], 10))
    with contextlib.suppress(Exception):
        if target != INTERPRETER and sys.modules["torch"].cuda.is_initialized():
            device["device_name"] = sys.modules["torch"].cuda.get_device_name()
    return device


def failed_pass(error: BaseException, stderr: str) -> str:
    """The MLIR pass, if its message names it, or else the stage of passes that raised."""
    named = re.search(r"Pipeline failed while executing \[(?:.*?, )?`(\w+)`", stderr)
    frames = [frame.f_code.co_name for frame, _ in traceback.walk_tb(error.__traceback__)]
    stages = [name for name in frames if name in ("make_ttir", "make_ttgir", "make_llir")]
    return named[1] if named else stages[-1] if stages else ""


def name_of(target: dict[str, Any]) -> str:
    return f"sm_{target['arch']}" if target["kind"] == "cuda" else str(target.get("arch", ""))


def target_named(text: str) -> dict[str, Any]:
    """From "sm_90", "gfx942", "interpreter", or a target's JSON."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        given = json.loads(text)
        text = name_of({"kind": "cuda", **given}) or given["kind"]
    if text == "interpreter":
        if not is_interpreting():
            raise BadTargetError("for Triton's interpreter, set TRITON_INTERPRET=1")
        return INTERPRETER
    if is_interpreting():
        raise BadTargetError("nothing is compiled under TRITON_INTERPRET=1")
    capability = re.fullmatch(r"(?:sm_?|cuda:)(\d{2,3})a?", text)
    if capability:
        return {"kind": "cuda", "arch": int(capability[1]), "warp_size": 32}
    if re.fullmatch(r"gfx[0-9a-f]{3,4}", text):
        return {"kind": "rocm", "arch": text, "warp_size": 64 if text.startswith("gfx9") else 32}
    raise BadTargetError(f"'{text}' names no GPU for Triton; write it as sm_90 or gfx942")
