"""Says that Inductor has tuned. Its candidates are not recorded."""

from __future__ import annotations

from typing import Any

from tvtriage.unrecorded import report_calls


def attach_kernel_tuner(module: Any) -> None:
    report_calls("inductor", module.CachingAutotuner, "autotune_to_one_config")


def attach_choice_tuner(module: Any) -> None:
    report_calls("inductor", module.AlgorithmSelectorCache, "lookup")
