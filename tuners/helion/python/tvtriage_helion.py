"""Says that Helion has tuned. Its configs are not recorded."""

from __future__ import annotations

from typing import Any

from tvtriage.unrecorded import report_calls


def attach(module: Any) -> None:
    report_calls("helion", module.BaseSearch, "autotune")
