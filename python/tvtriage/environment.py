"""What holds for a whole run: versions, build options, and errors that end it."""

from __future__ import annotations

import atexit
import contextlib
import os
import platform
import re
import shutil
import sys
import traceback
from typing import Any, Callable

from . import HOOKS_FOLDER, jobs, tvm_api
from .patching import guarded
from .spool import emit, keep_spool_while_alive

_PACKAGES = ("apache-tvm-ffi", "cloudpickle", "numpy", "psutil", "tornado", "xgboost")
_BACK_ENDS = ("llvm", "cuda", "opencl", "metal", "vulkan", "rocm", "hexagon", "webgpu")
_VARIABLES = (
    "ANDROID_NDK_HOME",
    "CC",
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "CXX",
    "HIP_VISIBLE_DEVICES",
    "LD_LIBRARY_PATH",
    "OMP_NUM_THREADS",
    "ROCM_PATH",
    "TVM_BIND_THREADS",
    "TVM_COMPILE_FORCE_FALLBACK",
    "TVM_CUDA_COMPILE_MODE",
    "TVM_CUDA_PTXAS_EXTRA_OPTS",
    "TVM_CUDA_PTXAS_REG_LEVEL",
    "TVM_HOME",
    "TVM_LIBRARY_PATH",
    "TVM_NDK_CC",
    "TVM_NUM_THREADS",
)
_REPORTED = "_tvtriage_reported"
_LAST_WORDS = "_tvtriage_last_words"

# Each may blame a candidate for the script's uncaught error, before it counts as the run's.
FIRST_AT_EXIT: list[Callable[[], None]] = []


def _package_versions() -> dict[str, str]:
    versions = {}
    if sys.version_info >= (3, 8):
        from importlib import metadata

        for package in _PACKAGES:
            with contextlib.suppress(metadata.PackageNotFoundError):
                versions[package] = metadata.version(package)
    return versions


def _build_options() -> dict[str, Any]:
    """Asks the library: where it has no GetLibInfo, `tvm.support.libinfo()` makes values up."""

    function = tvm_api.global_function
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


def _compilers() -> dict[str, str]:
    """Where the tools are; capture asks them for their versions."""
    host = os.environ.get("CXX") or os.environ.get("CC") or shutil.which("g++") or "c++"
    names = {"host": host, "linker": "ld", "nvcc": "nvcc", "ndk": os.environ.get("TVM_NDK_CC", "")}
    paths = {role: shutil.which(name) for role, name in names.items() if name}
    return {role: os.path.abspath(path) for role, path in paths.items() if path}


def report(tuning: bool) -> None:
    tvm = sys.modules["tvm"]
    variables = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    path = [p for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p != HOOKS_FOLDER]
    if any(path):
        variables["PYTHONPATH"] = os.pathsep.join(path)
    environment = {
        "tvm": {"version": tvm.__version__, "path": tvm.__path__[0], **_build_options()},
        "python": {"version": platform.python_version(), "executable": sys.executable},
        "packages": _package_versions(),
        "variables": variables,
    }
    emit("environment", environment=environment, compilers=_compilers(), tuning=tuning)


def traceback_of(error: BaseException) -> str:
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def mark_reported(error: BaseException) -> None:
    setattr(error, _REPORTED, True)


def is_reported(error: BaseException) -> bool:
    return hasattr(error, _REPORTED)


def attach_last_words(error: BaseException, output: bytes, return_code: int | None) -> None:
    setattr(error, _LAST_WORDS, (output, return_code))


def report_error(error: BaseException | None) -> None:
    """An error of the run itself, unless it is Ctrl-C or a candidate has been blamed for it."""
    if type(error) is RuntimeError and not str(error):
        return  # What is left of KeyboardInterrupt once it has passed through TVM's C++.
    if isinstance(error, Exception) and not is_reported(error):
        mark_reported(error)
        output, return_code = getattr(error, _LAST_WORDS, (b"", None))
        text = output + traceback_of(error).encode("utf-8", "replace")
        emit("error", {"error.txt": text}, return_code=return_code)


def uncaught_error() -> BaseException | None:
    """At a prompt or in a notebook, the last error is only the user's last typo."""
    return None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)


def _report_uncaught_error() -> None:
    for claim in FIRST_AT_EXIT:
        claim()
    with guarded("saving the script's error"):
        report_error(uncaught_error())


def report_uncaught_error_at_exit() -> None:
    atexit.unregister(_report_uncaught_error)
    atexit.register(_report_uncaught_error)


def _is_pool_worker() -> bool:
    """Such as a server or a tracker. While `-m` imports TVM, only its two descriptors show."""
    arguments = getattr(sys, "argv", [])
    return len(arguments) == 3 and arguments[0] == "-m" and "".join(arguments[1:]).isdigit()


def attach(_: Any) -> None:
    if not jobs.in_worker():
        if _is_pool_worker():
            return
        keep_spool_while_alive()
        report(tuning=False)
    elif hasattr(sys.stdout, "reconfigure"):
        # TVM ends workers with SIGKILL, which would lose what they had buffered.
        sys.stdout.reconfigure(line_buffering=True)
