"""For a tuner whose candidates are not recorded, so that its run never passes for an empty one."""

from __future__ import annotations

import functools
from typing import Any

from . import environment, tuners
from .patching import Observation, observe, report_gap


@functools.lru_cache(maxsize=None)
def _report(tuner: str) -> None:
    title = tuners.manifest(tuner)["title"]
    report_gap(f"{title}'s tuning, which capture does not follow yet; triage its output instead")
    environment.report(tuner, tuning=False)  # One that is recorded matters more.


def report_calls(tuner: str, owner: Any, method: str) -> None:
    """`method` starts a search. Many programs import a tuner and never tune."""

    def watch(_: Any) -> Observation:
        _report(tuner)
        yield

    observe(owner, method, watch)
