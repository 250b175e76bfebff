"""Asks a device what it is, for `doctor` and `replay --fix`."""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

import tvm

from tvtriage.adapter import Case, Server

from .instructions import UntestedError, try_instructions
from .server_machine import machine_of
from .targets import target_of
from .tvm_api import global_function, tvm_module

_SESSION_SECONDS = 120
_GPUS = ("cuda", "rocm", "metal", "opencl", "vulkan")


def connect(server: Server | None) -> Any:
    rpc = tvm_module("rpc")
    if server is None:
        return rpc.LocalSession()
    if server["is_tracker"]:
        tracker = rpc.connect_tracker(server["host"], server["port"])
        return tracker.request(server["key"], session_timeout=_SESSION_SECONDS)
    return rpc.connect(server["host"], server["port"], server["key"], _SESSION_SECONDS)


def _features_of(target: Any) -> set[str]:
    """Those of its `mcpu` and `mattr`, and all that they imply."""
    ask = getattr(tvm_module("target.codegen"), "llvm_get_cpu_features", None)
    named = {str(each)[1:] for each in target.attrs.get("mattr", []) if str(each)[0] == "+"}
    return set(map(str, ask(target))) if ask else named


def _tested_cpu(runs: dict[str, bool], is_here: bool) -> dict[str, Any]:
    """LLVM's name for a CPU also tunes for it, but a virtual machine may lack some of that CPU."""
    name_cpu = global_function("target.llvm_get_system_cpu")
    if is_here and name_cpu and name_cpu() != "generic":
        named = {"mcpu": str(name_cpu())}
        if all(
            runs.get(each, True)
            for each in _features_of(tvm.target.Target({"kind": "llvm", **named}))
        ):
            return named
    features = [f"+{name}" for name, has in runs.items() if has]
    return {"mattr": features} if features else {}


def _gpu_target(session: Any) -> dict[str, Any] | None:
    for kind in _GPUS:
        with contextlib.suppress(Exception):  # A runtime need not have the back end.
            device = session.device(kind, 0)
            if not global_function(f"target.build.{kind}") or not device.exist:
                continue
            target = {
                "kind": kind,
                "max_num_threads": device.max_threads_per_block,
                "max_threads_per_block": device.max_threads_per_block,
                "max_shared_memory_per_block": device.max_shared_memory_per_block,
            }
            if kind == "cuda":
                target["arch"] = "sm_" + device.compute_version.replace(".", "")
            return target
    return None


def _cpu_of(case: Case) -> Any:
    """The part of the target that is compiled for the CPU, or None."""
    if not case.target and not case.task["target"]:
        return None
    target = target_of(case)
    return target if target.kind.name == "llvm" else target.host


def survey_device(case: Case, server: Server | None) -> dict[str, Any]:
    """docs/extending.md lists the keys."""
    session, facts = connect(server), {}
    if server is None:
        triple = str(global_function("target.llvm_get_system_triple")())
    else:
        facts = machine_of(session)
        triple = facts.get("cpu_target", {}).get("mtriple")
    if not triple:
        return {"untested": "its server's program does not tell what machine it is"}
    with contextlib.suppress(AttributeError, ImportError):
        # TVM's runtime takes half of an x86 machine's CPUs for its cores.
        here = server is None and importlib.import_module("psutil").cpu_count(logical=False)
        facts["cores"] = here or int(session.get_function("runtime.NumThreads")())
    try:
        runs = try_instructions(session, triple)
    except (UntestedError, RuntimeError, OSError) as error:
        facts["untested"] = str(error).strip().splitlines()[-1]
    else:
        facts["tested_cpu"] = _tested_cpu(runs, server is None)
        cpu = _cpu_of(case)
        claimed = _features_of(cpu) if cpu is not None else set()
        facts["lacks"] = ", ".join(
            name for name, has in runs.items() if name in claimed and not has
        )
    cpu = {"kind": "llvm", **facts.get("cpu_target", {}), **facts.get("tested_cpu", {})}
    gpu = _gpu_target(session)
    facts["proposed_target"] = (
        {**gpu, "host": cpu} if gpu else {**cpu, "num-cores": facts.get("cores", 1)}
    )
    return facts
