"""TVM's adapter, as replay, doctor and reproduce.py call it."""

from __future__ import annotations

import os

from .example import example
from .runner import TvmRunner as run  # noqa: N813
from .stages import build, cost_model, reference, require_checkable
from .tvm_api import global_function

__all__ = ["build", "cost_model", "describe", "example", "reference", "require_checkable", "run"]

os.environ["TOPHUB_LOCATION"] = "NONE"  # Or AutoTVM would download its tuning logs.


def describe() -> dict[str, str]:
    llvm = global_function("target.llvm_version_major")
    return {"llvm": str(llvm()) if llvm else ""}
