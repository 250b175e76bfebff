"""Reports what holds for a whole run: versions, compilers and variables."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import sys
from typing import Any

from . import FOLDER, tuners
from .events import emit


def _package_versions(packages: list[str]) -> dict[str, str]:
    versions = {}
    if sys.version_info >= (3, 8):
        from importlib import metadata

        for package in packages:
            with contextlib.suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
    return versions


def _compilers(variables: dict[str, str]) -> dict[str, str]:
    """Where the tools are; capture asks them for their versions."""
    host = os.environ.get("CXX") or os.environ.get("CC") or shutil.which("g++") or "c++"
    names = {"host": host, "linker": "ld", "nvcc": "nvcc"}
    names.update({role: os.environ.get(variable, "") for role, variable in variables.items()})
    paths = {role: shutil.which(name) for role, name in names.items() if name}
    return {role: os.path.abspath(path) for role, path in paths.items() if path}


def describe(tuner: str, **details: Any) -> dict[str, dict[str, Any]]:
    """`details` describe the tuner's package."""
    manifest = tuners.manifest(tuner)
    module = sys.modules[manifest["module"]]
    names = manifest.get("variables", [])
    variables = {name: os.environ[name] for name in names if name in os.environ}
    path = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each != FOLDER]
    if any(path):
        variables["PYTHONPATH"] = os.pathsep.join(path)
    location = module.__path__[0] if hasattr(module, "__path__") else module.__file__
    environment: dict[str, dict[str, Any]] = {
        module.__name__: {"version": tuners.version_of(module), "path": location, **details},
        "python": {"version": platform.python_version(), "executable": sys.executable},
        "packages": _package_versions(manifest.get("packages", [])),
        "variables": variables,
    }
    if hasattr(sys, "ps1") or sys.flags.interactive:
        environment["python"]["interactive"] = True
    return environment


def report(tuner: str, tuning: bool = True, **details: Any) -> None:
    """The report of a tuning process overrides others."""
    compilers = _compilers(tuners.manifest(tuner).get("compilers", {}))
    emit("environment", environment=describe(tuner, **details), compilers=compilers, tuning=tuning)


def settings(tuner: str) -> dict[str, Any]:
    """The settings of a task by which replay finds the run's Python and compares versions."""
    name = tuners.manifest(tuner)["module"]
    return {
        "tuner_folder": tuner,
        "python": sys.executable,
        "temporary_folder": os.environ.get("TMPDIR") or "/tmp",
        "python_version": platform.python_version(),
        f"{name}_version": tuners.version_of(sys.modules[name]),
    }
