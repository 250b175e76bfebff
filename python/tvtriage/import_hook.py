"""Observes TVM from inside the user's processes and writes events to capture's spool.

Every Python process of the run loads this file, so it imports nothing until TVM is imported.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

HOOKS_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
SPOOL = os.path.dirname(HOOKS_FOLDER)

# TVM's module -> the function of ours that is called with it once it has been imported.
ADAPTERS = {
    "tvm": "environment.attach",
    "tvm.auto_scheduler.measure": "auto_scheduler.attach",
    "tvm.autotvm.measure.measure": "autotvm.attach_batches",
    "tvm.autotvm.measure.measure_methods": "autotvm.attach",
    "tvm.contrib.popen_pool": "pool.attach",
    "tvm.driver._ffi_api": "lowered.attach",
    "tvm.meta_schedule": "meta_schedule.attach",
    "tvm.meta_schedule.profiler": "run_worker.attach_profiler",
    "tvm.rpc.client": "rpc_client.attach",
    "tvm.rpc.server": "rpc_server.attach",
    "tvm.runtime.module": "build_worker.attach_export",
    "tvm.s_tir.meta_schedule": "meta_schedule.attach",
    "tvm.s_tir.meta_schedule.profiler": "run_worker.attach_profiler",
    "tvm.support.popen_pool": "pool.attach",
    "tvm.tir.build": "build_worker.attach_codegen",
    "tvm.tirx.build": "build_worker.attach_codegen",
}


def _adapt(module: Any) -> None:
    try:
        from importlib import import_module

        from .patching import guarded

        with guarded(f"hooking {module.__name__}"):
            file, function = ADAPTERS[module.__name__].split(".")
            getattr(import_module(f"{__name__}.{file}"), function)(module)
    except Exception:  # The spool is gone: this process has outlived capture.
        pass


class _AdaptingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _adapt(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in ADAPTERS:
            return None
        # Only later finders: an earlier one that delegates in the same way would call us for ever.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _AdaptingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
        os.close(os.open(os.path.join(SPOOL, "python-started"), os.O_CREAT | os.O_WRONLY, 0o600))
