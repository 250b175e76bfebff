"""What each process does once it has imported TVM, and the description of that TVM."""

from __future__ import annotations

import re
import sys
from typing import Any

from tvtriage import environment
from tvtriage.events import keep_spool_while_alive

from .. import tvm_api
from . import jobs, time_limit

_BACK_ENDS = ("llvm", "cuda", "opencl", "metal", "vulkan", "rocm", "hexagon", "webgpu")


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


def report_environment(tuning: bool) -> None:
    environment.report("tvm", tuning, **_build_options())


def _is_pool_worker() -> bool:
    """Such as a server or a tracker. While `-m` imports TVM, only its two descriptors show."""
    arguments = getattr(sys, "argv", [])
    return len(arguments) == 3 and arguments[0] == "-m" and "".join(arguments[1:]).isdigit()


def attach(_: Any) -> None:
    if not jobs.in_worker():
        if _is_pool_worker():
            return
        keep_spool_while_alive()
        report_environment(tuning=False)
        return
    time_limit.attach()
    if hasattr(sys.stdout, "reconfigure"):
        # TVM ends workers with SIGKILL, which would lose what they had buffered.
        sys.stdout.reconfigure(line_buffering=True)
