"""Kernel Tuner's cache file: what it hides from capture, and what must stay out of it."""

from __future__ import annotations

import shlex
from typing import Any

from kernel_tuner import util

from tvtriage.patching import Arguments, Observation, observe, report_gap

# The markers of the configs that --skip or --guard has left out. A later run would never try a
# config that is in the file, even once its kernel is mended.
left_out: list[Any] = []


def watch_loading(arguments: Arguments) -> Observation:
    outcome = yield
    if outcome.value:
        report_gap(
            f"the results that Kernel Tuner found in its cache ({len(outcome.value)}); "
            f"`tvtriage triage {shlex.quote(str(arguments['cachefile']))}` reads those"
        )


def _watch_storing(arguments: Arguments) -> Observation:
    if any(arguments["params"].get("__error__") is each for each in left_out):
        arguments["cachefile"] = None
    yield


def new_marker() -> Any:
    left_out.append(util.InvalidConfig())
    return left_out[-1]


def attach(runner: Any) -> None:
    observe(runner, "store_cache", _watch_storing)
