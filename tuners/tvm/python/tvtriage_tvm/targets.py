"""Makes a Target from what another release of TVM, or the user, wrote."""

from __future__ import annotations

import json
import re
import shlex
from typing import Any

import tvm

from tvtriage.adapter import Case


def _target_options(text: str) -> dict[str, Any]:
    """Parses `llvm -mcpu=x`, which later releases no longer parse."""
    kind, *options = shlex.split(re.sub(r"( -[\w-]+) +(?=[^-\s])", r"\1=", text))
    target: dict[str, Any] = {"kind": kind}
    for option in options:
        key, _, value = option.lstrip("-").partition("=")
        is_list = key in ("mattr", "keys", "libs")
        target[key] = value.split(",") if is_list else int(value) if value.isdigit() else value
    return target


def _without(target: Any, error: str) -> Any:
    """The target without the first attribute that `error` calls unknown."""
    if not isinstance(target, dict):
        return target
    first = error.split("andidates")[0].split("vailable")[0].split("alid keys")[0]
    named = [key for key in target if key != "kind" and f"'{key}'" in first.replace('"', "'")]
    return {key: _without(value, error) for key, value in target.items() if key not in named[:1]}


def target_of(case: Case) -> Any:
    """The one given with --target, or else the run's."""
    make, given = tvm.target.Target, case.target.strip()
    if given.startswith("{"):
        return make(json.loads(given))
    if given:
        try:
            return make(given)
        except (ValueError, RuntimeError):
            if " -" not in given:
                raise
            return make(_target_options(given))
    recorded = case.task["target"]
    while True:
        try:
            target = make(recorded)
        except (ValueError, RuntimeError) as error:
            if _without(recorded, str(error)) == recorded:
                raise
            recorded = _without(recorded, str(error))
            continue
        if recorded != case.task["target"]:
            case.notes.append(f"This TVM knows the target only as {json.dumps(recorded)}.")
        return target
