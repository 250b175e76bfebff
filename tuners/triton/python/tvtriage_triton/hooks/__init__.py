"""Hooks only what Triton does when it tunes or compiles. A tuned kernel's launch is untouched."""

from __future__ import annotations

import sys
from typing import Any

_INTERPRETER = "triton.runtime.interpreter"


def attach(_: Any) -> None:
    from . import autotuner, compiling

    autotuner.attach()
    compiling.attach()
    if _INTERPRETER in sys.modules:
        compiling.attach_interpreter(sys.modules[_INTERPRETER])


def attach_interpreter(module: Any) -> None:
    """If Triton's own import loads the interpreter, `attach` does this once that has ended."""
    compiling = sys.modules.get(f"{__name__}.compiling")
    if compiling is not None:
        compiling.attach_interpreter(module)
