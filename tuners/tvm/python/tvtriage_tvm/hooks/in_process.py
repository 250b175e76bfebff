"""A runner of the user's own that loads kernels in the tuner's process, where a crash ends the run.

Each step is announced before any timing begins. A call of the kernel itself is never watched.
"""

from __future__ import annotations

import collections
import os
from typing import Any

from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, observe

from .. import tvm_api

_REMEMBERED = 4096
# Candidates, by the path of their artifact and then by the address of the module loaded from it.
_candidates: collections.OrderedDict[str | int, str] = collections.OrderedDict()


def _remember(key: str | int, candidate: str) -> None:
    _candidates[key] = candidate
    if len(_candidates) > _REMEMBERED:
        _candidates.popitem(last=False)


def note_artifact(candidate: str, path: str) -> None:
    _remember(path, candidate)


def _begin(candidate: str, step: str) -> None:
    emit("step", candidate=candidate, step=step, process=os.getpid())


def _watch_load(arguments: Arguments) -> Observation:
    candidate = _candidates.pop(str(arguments["path"]), None)
    if candidate:
        _begin(candidate, "load")
    outcome = yield
    if outcome.error is None and _candidates:
        _candidates.pop(_address(outcome.value), None)  # A new module may reuse an address.
    if candidate and outcome.error is None:
        _remember(_address(outcome.value), candidate)
        _begin(candidate, "run")


def _address(module: Any) -> int:
    return int(tvm_api.address_of(module) or module.handle.value)


def _watch_evaluator(arguments: Arguments) -> Observation:
    """A runner may load a whole batch before it times any of it."""
    candidate = _candidates.pop(_address(arguments["self"]), None) if _candidates else None
    if candidate:
        _begin(candidate, "run")
    yield


def attach(module: Any) -> None:
    observe(module, "load_module", _watch_load)
    observe(module.Module, "time_evaluator", _watch_evaluator)
