"""TVM's adapter, as replay, doctor and reproduce.py call it."""

from __future__ import annotations

import os
from typing import Any

from . import installation
from .example import check_target, example, read_target
from .locate import locate
from .packing import pack, unpacked_arguments
from .reduce import failing_pass, reducer
from .runner import TvmRunner as run  # noqa: N813
from .stages import build, cost_model, reference, require_checkable, warm_up
from .survey import survey_device
from .tiny_run import tune_example
from .tvm_api import global_function

__all__ = [
    "build",
    "check_target",
    "cost_model",
    "describe",
    "describe_installation",
    "example",
    "failing_pass",
    "locate",
    "pack",
    "read_target",
    "reducer",
    "reference",
    "require_checkable",
    "run",
    "survey_device",
    "tune_example",
    "unpacked_arguments",
    "warm_up",
]

os.environ["TOPHUB_LOCATION"] = "NONE"  # Or AutoTVM would download its tuning logs.


def describe() -> dict[str, str]:
    llvm = global_function("target.llvm_version_major")
    return {"llvm": str(llvm()) if llvm else ""}


def describe_installation() -> dict[str, Any]:
    return installation.describe(in_full=True)
