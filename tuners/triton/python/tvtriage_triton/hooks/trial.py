"""Records one config of one kernel, from its arguments to its result."""

from __future__ import annotations

import contextlib
import functools
import json
import operator
import os
import threading
from typing import Any

import triton

from tvtriage import environment, errors
from tvtriage.events import emit, keep_spool_while_alive, plain, unique_name
from tvtriage.own_stderr import StderrCopy, spare_file
from tvtriage.patching import guarded

from .. import compiler
from .source import KernelSource
from .tensors import Tensors

# Triton adds these to a launch's arguments by itself.
_ADDED_OPTIONS = ("instrumentation_mode", "fpsan_homomorphic_casts")
_FILE_OF_STAGE = {
    "ttir": "ir/kernel.ttir",
    "ttgir": "ir/kernel.ttgir",
    "llir": "ir/kernel.llir",
    "ptx": "source/device.ptx",
    "amdgcn": "source/device.amdgcn",
    "cubin": "artifact/kernel.cubin",
    "hsaco": "artifact/kernel.hsaco",
}
_BUILD_SECONDS = 300  # for replay; Triton itself sets no limit


class _Current(threading.local):
    trial: Trial | None = None  # that is in its first launch
    compiling: Trial | None = None
    is_measuring = False


current = _Current()


def is_interpreted(kernel: Any) -> bool:
    return type(kernel).__name__ == "InterpretedFunction"


def named_arguments(kernel: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    names = list(kernel.arg_names)
    names += [f"argument_{place}" for place in range(len(names), len(args))]
    named = {**dict(zip(names, args)), **kwargs}
    for name in ("grid", "warmup", *_ADDED_OPTIONS, *["debug"] * (not named.get("debug"))):
        if name not in names:
            named.pop(name, None)
    return named


def decision(value: Any) -> Any:
    value = getattr(value, "value", value)
    if isinstance(value, (int, float, str)):
        return plain(value)
    return getattr(value, "__name__", None) or str(value)


class _Identity:
    """A kernel's own hash is that of its source, and is slow to work out."""

    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel

    def __hash__(self) -> int:
        return id(self.kernel)

    def __eq__(self, other: Any) -> bool:
        return self.kernel is other.kernel


@functools.lru_cache(maxsize=64)
def _source_of(identity: _Identity) -> KernelSource:
    return KernelSource(identity.kernel)


@functools.lru_cache(maxsize=None)
def _begin_recording(_process: int) -> None:
    """Not at the import: PyTorch imports Triton in many a program that never uses it."""
    keep_spool_while_alive()
    environment.report("triton")


class Task:
    def __init__(self, kernel: Any, name: str, shared_key: str = "") -> None:
        """With a `shared_key`, it is one task for all the processes that give that key."""
        _begin_recording(os.getpid())
        self.kernel_name, self.name = kernel.fn.__name__, name
        self.index_values: dict[str, Any] | None = None  # if they hold for all its configs
        settings = {**environment.settings("triton"), "builder": {"timeout_sec": _BUILD_SECONDS}}
        settings["import_variables"] = {"TRITON_INTERPRET": str(int(is_interpreted(kernel)))}
        self.target: dict[str, Any] = compiler.INTERPRETER if is_interpreted(kernel) else {}
        if not self.target:
            with contextlib.suppress(Exception):  # The launch is about to raise the same.
                self.target = compiler.active_target()
                settings["shared_memory_limit"] = compiler.shared_memory_limit()
        self.key = f"{shared_key} {self.target}" if shared_key else unique_name()
        settings["shared"] = bool(shared_key)
        self.device = compiler.describe_device(self.target)
        kind = self.device["type"] if self.device["type"] in ("cpu", "rocm") else "cuda"
        fields: dict[str, Any] = {"target": self.target, "device_type": kind, "settings": settings}
        emit("task", task_key=self.key, name=name, tuner="Triton", **fields)


class Trial:
    def __init__(self, task: Task, decisions: dict[str, Any]) -> None:
        self.task, self.key = task, unique_name()
        self.step = "build"
        self.error: Exception | None = None  # that its first launch raised
        self.arguments: dict[str, str] = {}
        self.grid: list[int] | None = None
        self.uses_tf32 = False
        self._compiled: Any = None
        self._stderr: StderrCopy | None = None
        self._stderr_text = ""
        emit(
            "candidate",
            {"config.txt": "".join(f"{name} = {value!r}\n" for name, value in decisions.items())},
            candidate=self.key,
            task_key=task.key,
            entry=task.kernel_name,
            device=task.device,
            decisions=[{"name": name, "decision": value} for name, value in decisions.items()],
        )

    def enter(self, step: str) -> None:
        self.step = step
        emit("step", candidate=self.key, step=step, process=os.getpid())

    def begin(self, kernel: Any, args: Any, kwargs: dict[str, Any]) -> None:
        """With the arguments that the kernel itself gets, after any heuristics."""
        with guarded("saving a kernel's source and arguments"):
            self._save_launch(kernel, args, kwargs)
        self.enter("run" if is_interpreted(kernel) else "build")

    def _save_launch(self, kernel: Any, args: Any, kwargs: dict[str, Any]) -> None:
        source, tensors = _source_of(_Identity(kernel)), Tensors()
        self.arguments = {
            name: source.expression(value, functools.partial(tensors.add, name))
            for name, value in named_arguments(kernel, args, kwargs).items()
        }
        launch = tensors.record()
        launch.update(kernel=source.kernel, arguments=self.arguments, positional=len(args))
        files = {"kernel.py": source.text(), "launch.json": json.dumps(launch, indent=1) + "\n"}
        if self.task.index_values is None:
            self.task.index_values = {}
            with guarded("reading an integer tensor"):
                self.task.index_values = tensors.index_values(
                    launch["tensors"], is_interpreted(kernel)
                )
        if self.task.index_values:
            files["values.json"] = json.dumps({"tensor_values": self.task.index_values})
        shapes = [
            {"dtype": each["dtype"], "shape": [-1] if each["shape"] is None else each["shape"]}
            for each in launch["tensors"]
        ]
        emit("detail", files, candidate=self.key, arguments=shapes)

    def watching_grid(self, grid: Any) -> Any:
        """Gives what to launch with. A function of the user's is called no more often for it."""
        if not callable(grid):
            self.note_grid(grid)
            return grid

        def watched(meta: Any) -> Any:
            sizes = grid(meta)
            self.note_grid(sizes)
            return sizes

        return watched

    def note_grid(self, sizes: Any) -> None:
        with contextlib.suppress(Exception):  # Triton will say what is wrong with it.
            self.grid = [*map(operator.index, sizes), 1, 1][:3]
            self._report_launch()

    def _report_launch(self) -> None:
        launch: dict[str, Any] = {"kernel": self.task.kernel_name, "grid": self.grid}
        if self._compiled is not None:
            metadata = self._compiled.metadata
            launch["block"] = [metadata.num_warps * self.task.target["warp_size"], 1, 1]
            launch.update(static_shared_bytes=0, dynamic_shared_bytes=metadata.shared)
        emit("detail", candidate=self.key, launches=[launch])

    def copy_stderr(self) -> None:
        self._stderr = StderrCopy(spare_file(self.key, "build-output.txt"))

    def end_compile(self) -> None:
        self._stderr_text = self._stderr.finish() if self._stderr else ""
        if self._stderr_text:
            emit("detail", {"build-output.txt": self._stderr_text}, candidate=self.key)

    def save_kernel(self, compiled: Any) -> None:
        if self._compiled is not None or not hasattr(compiled, "asm"):
            return
        self._compiled, stages = compiled, dict(compiled.asm)
        self.uses_tf32 = "tf32" in stages.get("ttir", "")
        files = {name: stages[stage] for stage, name in _FILE_OF_STAGE.items() if stage in stages}
        emit("detail", files, candidate=self.key)
        self._report_launch()
        self.save_resources()

    def save_resources(self, **more: Any) -> None:
        compiled = self._compiled
        if compiled is None:
            return
        figures = {
            "shared_bytes": compiled.metadata.shared,
            "tensor_memory_columns": getattr(compiled.metadata, "tmem_size", None) or None,
            "registers": getattr(compiled, "n_regs", None),
            "spills": getattr(compiled, "n_spills", None),
            "most_threads": getattr(compiled, "n_max_threads", None),
            **more,
        }
        known = {name: value for name, value in plain(figures).items() if value is not None}
        emit("detail", {"resources.json": json.dumps(known) + "\n"}, candidate=self.key)

    def step_of(self, error: BaseException) -> str:
        return "load" if isinstance(error, triton.OutOfResources) else self.step

    def fail(self, error: BaseException, preface: str = "") -> None:
        if not isinstance(error, Exception):
            return  # After Ctrl-C it stays unfinished.
        step = self.step_of(error)
        self.save_resources(
            exceeds=error.name if isinstance(error, triton.OutOfResources) else None
        )
        files = {"error.txt": preface + errors.traceback_of(error)}
        failed_pass = compiler.failed_pass(error, self._stderr_text)
        if failed_pass:
            files["failed-pass.txt"] = failed_pass + "\n"
        emit("result", files, candidate=self.key, step=step)
        errors.mark_reported(error, self.key)

    def fail_with(self, text: str, step: str) -> None:
        emit("result", {"error.txt": text}, candidate=self.key, step=step)

    def succeed(self, milliseconds: list[float] | None = None) -> None:
        """The first time is the one by which Triton ranks it."""
        self.save_resources(milliseconds=milliseconds)
        times: dict[str, Any] = {"run_seconds": [milliseconds[0] / 1000]} if milliseconds else {}
        emit("result", candidate=self.key, step=self.step, **times)
