"""Describes this machine's TVM, and the compilers that it could be told to use."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import subprocess
import sys
from typing import Any

from .tvm_api import global_function

_BACK_ENDS = ("llvm", "cuda", "opencl", "metal", "vulkan", "rocm", "hexagon", "webgpu")
_CROSS_PREFIXES = {
    "aarch64": "aarch64-linux-gnu",
    "arm": "arm-linux-gnueabihf",
    "riscv64": "riscv64-linux-gnu",
    "x86_64": "x86_64-linux-gnu",
}
_NDK_PREFIXES = {
    "aarch64": "aarch64-linux-android",
    "arm": "armv7a-linux-androideabi",
    "i686": "i686-linux-android",
    "x86_64": "x86_64-linux-android",
}
_NDK_FOLDERS = (
    "$ANDROID_NDK_HOME",
    "$ANDROID_NDK_ROOT",
    "$ANDROID_NDK",
    "$ANDROID_HOME/ndk/*",
    "$HOME/Android/Sdk/ndk/*",
    "$HOME/Library/Android/sdk/ndk/*",
)


def _build_options() -> dict[str, Any]:
    """Asks the library: where it has no GetLibInfo, `tvm.support.libinfo()` makes values up."""
    function = global_function
    options: dict[str, Any] = {
        "code_generators": [name for name in _BACK_ENDS if function(f"target.build.{name}")],
        "runtimes": [name for name in ("cpu", *_BACK_ENDS) if function(f"device_api.{name}")],
    }
    if function("target.llvm_version_major"):
        options["llvm"] = function("target.llvm_version_major")()
    if function("support.GetLibInfo"):
        options["cmake"] = {
            str(name): str(value)
            for name, value in function("support.GetLibInfo")().items()
            if not re.match("OFF$|none$|NOT-FOUND$|3rdparty/|/path/to/|$", str(value))
        }
    return options


def _first_program(*patterns: str) -> str | None:
    for pattern in patterns:
        for path in sorted(glob.glob(os.path.expandvars(pattern))):
            if shutil.which(path):
                return path
    return None


def _on_path(*names: str) -> list[str]:
    return [os.path.join(glob.escape(each), name) for name in names for each in os.get_exec_path()]


def _compilers() -> dict[str, Any]:
    """The NDK's are for the oldest Android that it supports, and so suit every device."""
    versioned = ("g++-[0-9]*", "clang++-[0-9]*", "*-conda-linux-gnu-g++")
    cuda = ("$CUDA_HOME", "$CUDA_PATH", "/usr/local/cuda", "/opt/cuda")
    ndk_bins = [f"{each}/toolchains/llvm/prebuilt/*/bin" for each in _NDK_FOLDERS]
    return {
        "host": _first_program(*_on_path("g++", "clang++", "c++", *versioned), "/usr/bin/g++"),
        "nvcc": _first_program(*(f"{each}/bin/nvcc" for each in cuda)),
        "cross": {
            architecture: path
            for architecture, prefix in _CROSS_PREFIXES.items()
            for path in [shutil.which(f"{prefix}-g++")]
            if path
        },
        "ndk": {
            architecture: path
            for architecture, prefix in _NDK_PREFIXES.items()
            for path in [_first_program(*(f"{each}/{prefix}[0-9]*-clang++" for each in ndk_bins))]
            if path
        },
    }


def _unloaded_runtimes(loaded: list[str]) -> dict[str, str]:
    """The library that each one lacks. Loading it to find out would change the user's process."""
    lacking = {}
    for name in set(_BACK_ENDS) - set(loaded):
        path = os.path.join(sys.modules["tvm"].__path__[0], "lib", f"libtvm_runtime_{name}.so")
        if not os.path.exists(path):
            continue
        with contextlib.suppress(OSError, subprocess.SubprocessError):
            listed = subprocess.run(["ldd", path], capture_output=True, text=True, timeout=10)
            missing = re.findall(r"(?m)^\s*(?!libtvm)(\S+) => not found", listed.stdout)
            if missing:
                lacking[name] = min(missing)
    return lacking


def describe(in_full: bool) -> dict[str, Any]:
    """`in_full` adds what fixes are worked out from, which takes a few milliseconds."""
    details = _build_options()
    if in_full:
        for key in ("cpu", "triple"):
            ask = global_function(f"target.llvm_get_system_{key}")
            if ask:
                details[key] = str(ask())
        details["installed"] = _compilers()
        details["unloaded"] = _unloaded_runtimes(details["runtimes"])
    return details
