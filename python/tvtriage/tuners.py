"""Finds a tuner's manifest and its Python, which tvtriage writes under `adapters/`."""

from __future__ import annotations

import importlib
import json
from pathlib import Path
from typing import Any


def manifest(tuner: str) -> dict[str, Any]:
    """Its tuner.toml."""
    return dict(
        json.loads(Path(__file__).with_name("adapters").joinpath(f"{tuner}.json").read_bytes())
    )


def load(tuner: str, module: str) -> Any:
    """A module of its python/ folder. That is not on `sys.path`, so it hides none of the user's."""
    return importlib.import_module(f"{__package__}.adapters.{tuner}.{module}")


def version_of(package: Any) -> str:
    return str(getattr(package, "__version__", ""))
