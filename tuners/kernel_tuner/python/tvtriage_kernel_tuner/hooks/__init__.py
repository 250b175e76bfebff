"""Hooks Kernel Tuner around its loop of timed launches, and never inside it."""

from __future__ import annotations

from typing import Any

from tvtriage.patching import report_gap


def attach(_: Any) -> None:
    from . import tuning

    tuning.attach()


def attach_sequential(module: Any) -> None:
    from . import cache

    cache.attach(module)


def attach_parallel(module: Any) -> None:
    """Kernel Tuner imports this runner only to use it."""
    report_gap("the configs that Ray's workers measure, unless they inherit this environment")
    attach_sequential(module)
