"""Says that the run is TileLang's. Its configs are not recorded."""

from __future__ import annotations

from typing import Any

from tvtriage import environment
from tvtriage.unrecorded import report_calls


def attach(_: Any) -> None:
    """Runs before TileLang imports its TVM, which would otherwise be taken for the tuner."""
    environment.report("tilelang", tuning=False)


def attach_tuner(module: Any) -> None:
    report_calls("tilelang", module.AutoTuner, "run")
