"""For `--guard`: a GPU's limits, and whether a candidate provably exceeds them."""

from __future__ import annotations

import functools
import json
import os
import subprocess
import sys
from typing import Any

from tvtriage import FOLDER, guarding
from tvtriage.guarding import Guard

from ..tvm_api import CPU, device_type_of, tvm_module

HERE = (None, None, None)
_ASKING_SECONDS = 60

# In a process of its own, which may open the driver or wait for a device without harm to the run.
_ASK = """
import json, sys, tvm, tvm.rpc
device_type, host, port, key = json.loads(sys.argv[1])
place = tvm.runtime
if host:
    place = tvm.rpc.connect_tracker(host, port).request(key, session_timeout=20)
device = place.device(device_type, 0)
if device.exist:
    names = ("max_shared_memory_per_block", "max_threads_per_block", "compute_version")
    print(json.dumps([getattr(device, name) for name in names]))
"""


@functools.lru_cache(maxsize=None)
def _answers(device_type: int, *tracker: Any) -> list[Any]:
    """Each is None if the device does not say."""
    command = [sys.executable, "-c", _ASK, json.dumps([device_type, *tracker])]
    path = [each for each in sys.path if each != FOLDER]  # without the hooks
    try:
        done = subprocess.run(
            command,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ASKING_SECONDS,
        )
        return list(json.loads(done.stdout.splitlines()[-1]))
    except (subprocess.TimeoutExpired, IndexError, ValueError):
        return [None] * 3


def limits_for(target: Any, tracker: tuple[Any, Any, Any] | None, guard: Guard) -> dict[str, int]:
    """The device's own answers come before those of --device. A target's figures never count.

    `tracker` is the host, port and key of the device, `HERE`, or None if it cannot be asked.
    """
    if device_type_of(target) == CPU:
        return {}
    given, kind = guarding.settings() or {}, str(target.kind.name)
    limits = dict(given.get("limits", {})) if kind in (given.get("targets") or [kind]) else {}
    shared, threads, version = _answers(device_type_of(target), *tracker) if tracker else [None] * 3
    # CUDA's answer leaves out the dynamic memory, and from 9.0 on does not hold for static either.
    is_static = kind == "cuda"
    if shared and not (is_static and float(version or 9) >= 9):
        limits["static_shared_bytes" if is_static else "shared_bytes"] = shared
    if threads:
        limits["threads"] = threads
    if not limits.keys() & {"shared_bytes", "static_shared_bytes"}:
        guard.note_unknown_limits()
    return limits


def _lowered(module: Any, target: Any) -> Any:
    """As the builder lowers it. None if that fails, which is the builder's to report."""
    tvm, tir = sys.modules["tvm"], tvm_module("tirx", "tir")
    if hasattr(tir, "get_tir_pipeline"):
        pipeline = tir.get_tir_pipeline("default")
        lower = pipeline[0] if isinstance(pipeline, tuple) else pipeline
        module = tir.transform.BindTarget(
            target.with_host(target.host or tvm.target.Target("llvm"))
        )(module)
    else:
        lower = tvm.lower
    try:
        return lower(module)
    except Exception:
        return None


def excess_in(module: Any, target: Any, limits: dict[str, int]) -> str:
    """Empty unless a kernel is over a limit."""
    lowered = _lowered(module, target) if limits else None
    if lowered is None:
        return ""
    shared = limits.get("shared_bytes")
    if "static_shared_bytes" in limits and "shared.dyn" not in module.script():
        shared = limits["static_shared_bytes"]
    verify = tvm_module("s_tir.analysis", "tir.analysis").verify_gpu_code
    for limit, key, unit in (
        (shared, "max_shared_memory_per_block", "bytes of shared memory"),
        (limits.get("threads"), "max_threads_per_block", "threads in a block"),
    ):
        for function in lowered.functions.values() if limit else ():
            # It also fails a kernel for faults that have nothing to do with this limit.
            if not verify(function, {key: limit}) and verify(function, {}):
                return f"a kernel needs more than the {limit} {unit} that the device has\n"
    return ""
