"""Follows a kernel through Triton's compiler and driver.

These hooks are reached only when a launch finds no compiled kernel. If no autotuner is behind that
launch, the script's own loop may be, so it is a candidate too.
"""

from __future__ import annotations

import functools
import gc
import inspect
import sys
from types import FrameType
from typing import Any

import triton

from tvtriage import patching, skipping
from tvtriage.patching import Arguments, Observation, guarded, observe, report_gap

from .. import compiler
from .once import observe_once
from .source import is_tensor
from .trial import Task, Trial, current, decision, is_interpreted, named_arguments

_LAUNCH_CODE = inspect.unwrap(triton.JITFunction.run).__code__
_MOST_FRAMES = 12

_tasks: dict[str, Task] = {}
# Launches that are not to become candidates again. An autotuner repeats its winner, even if that
# is a failure, and the interpreter has no cache of its own.
_recorded: set[str] = set()


class SkippedError(triton.OutOfResources):  # type: ignore[misc]
    """A script's own loop passes over this kind of error, as the autotuner does."""

    def __init__(self, text: str) -> None:
        super().__init__(0, 0, text)

    def __str__(self) -> str:
        return str(self.name)


def _launch_frame() -> FrameType | None:
    frame: FrameType | None = sys._getframe(1)
    for _ in range(_MOST_FRAMES):
        if frame is None or frame.f_code is _LAUNCH_CODE:
            return frame
        frame = frame.f_back
    return None


class Call:
    """One launch of a kernel, outside any autotuner."""

    def __init__(self, kernel: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self._kernel, self._args, self._kwargs = kernel, args, kwargs
        named = named_arguments(kernel, args, kwargs)
        annotations = kernel.fn.__annotations__
        self.decisions = {
            name: decision(value)
            for name, value in named.items()
            if name not in kernel.arg_names or "constexpr" in str(annotations.get(name))
        }
        # The shapes of later tensors, such as those of indices, may depend on the config.
        first = next(filter(is_tensor, named.values()), None)
        shape = "x".join(str(each) for each in getattr(first, "shape", None) or ())
        self._task_name = kernel.fn.__name__ + (f"({shape})" if shape else "")
        self._types = str([each.dtype for each in named.values() if is_tensor(each)])
        self.identity = f"{id(kernel)} {self._task_name} {self._types} {self.decisions}"

    @staticmethod
    def in_progress() -> Call | None:
        frame = _launch_frame()
        if frame is None:
            return None
        given = frame.f_locals
        return Call(given["self"], given["args"], given["kwargs"])

    def announce(self) -> Trial | None:
        if self.identity in _recorded:
            return None
        key = f"{self._task_name} {self._kernel.fn.__code__.co_firstlineno} {self._types}"
        if key not in _tasks:
            _tasks[key] = Task(self._kernel, self._task_name, key)
        _tasks[key].index_values = None
        trial = Trial(_tasks[key], self.decisions)
        trial.begin(self._kernel, self._args, self._kwargs)
        return trial

    def refusal(self) -> SkippedError | None:
        """An autotuner's config has fewer decisions than its launch."""
        if self.identity in _recorded:
            return None
        for each in skipping.entries():
            is_same = all(self.decisions.get(name) == v for name, v in each["decisions"].items())
            if each["kernel"] == self._kernel.fn.__name__ and is_same:
                error, trial = SkippedError(each["error"]), self.announce()
                if trial is not None:
                    trial.fail_with(each["error"], trial.step)
                return error
        return None


def note_recorded(kernel: Any, args: Any, kwargs: dict[str, Any]) -> None:
    _recorded.add(Call(kernel, args, kwargs).identity)


def _own_trial() -> Trial | None:
    call = Call.in_progress()
    return call.announce() if call else None


def _watch_options(_: Arguments) -> Observation:
    """A config may be refused before it is compiled."""
    outcome = yield
    if outcome.error is not None and current.trial is None and current.compiling is None:
        trial = _own_trial()
        if trial is not None:
            trial.fail(outcome.error)


def _watch_stages(_: Arguments) -> Observation:
    """Only a kernel that is not in the cache on disk gets this far."""
    if current.compiling is not None:
        current.compiling.copy_stderr()
    yield


def _watch_load(trial: Trial, compiled: Any, is_own: bool) -> Observation:
    frame = _launch_frame()
    if is_own and frame is not None:
        trial.note_grid(frame.f_locals.get("grid"))
    is_launching, frame = frame is not None, None
    trial.enter("load")
    outcome = yield
    if outcome.error is None:
        trial.enter("run")
    if not is_own:
        return
    if outcome.error is not None:
        trial.fail(outcome.error)
    elif is_launching:
        launcher = "_run" if hasattr(compiled, "_run") else "run"
        observe_once(compiled, launcher, lambda _: _watch_end(trial))
    else:
        trial.succeed()


def _watch_end(trial: Trial) -> Observation:
    outcome = yield
    if outcome.error is None:
        trial.succeed()
    else:
        trial.fail(outcome.error)


def _watch_compile(_: Arguments) -> Observation:
    frame = _launch_frame()
    if frame is None:
        report_gap("Triton kernels that were compiled apart from a launch, as by AsyncCompileMode")
        return
    only_compiles, frame = frame.f_locals["warmup"], None
    is_own = current.trial is None
    trial = current.compiling = current.trial or _own_trial()
    if trial is None:
        return
    outcome = yield
    current.compiling = None
    trial.end_compile()
    if outcome.error is not None:
        if is_own:
            trial.fail(outcome.error)
        return
    trial.save_kernel(outcome.value)
    observe_once(
        outcome.value, "_init_handles", lambda _: _watch_load(trial, outcome.value, is_own)
    )
    if is_own and only_compiles:
        trial.succeed()


def _watch_interpreter(arguments: Arguments) -> Observation:
    if current.is_measuring or arguments["warmup"]:
        return
    call = Call(arguments["self"], arguments.get("args", ()), arguments.get("kwargs", {}))
    trial = call.announce()
    if trial is not None:
        _recorded.add(call.identity)
        arguments["grid"] = trial.watching_grid(arguments["grid"])
        yield from _watch_end(trial)


def _refuse_skipped(owner: Any, name: str) -> None:
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        refusal = None
        with guarded("--skip"):
            if not current.is_measuring and current.compiling is None:
                call = Call(self, args, kwargs) if is_interpreted(self) else Call.in_progress()
                refusal = call.refusal() if call else None
        if refusal is not None:
            raise refusal
        return original(self, *args, **kwargs)

    patching.replace(owner, name, wrapper)


def attach() -> None:
    observe(triton.compiler, "compile", _watch_compile)
    # A kernel that has been launched before holds the function itself.
    for each in gc.get_objects() if patching.is_late else ():
        if issubclass(type(each), triton.JITFunction) and "compile" in vars(each):
            patching.replace(each, "compile", triton.compiler.compile)
    for backend in compiler.backend_classes():
        observe(backend, "parse_options", _watch_options)
        observe(backend, "add_stages", _watch_stages)
        if skipping.entries():
            _refuse_skipped(backend, "parse_options")


def attach_interpreter(module: Any) -> None:
    # Before 3.2, each function has a `run` of its own.
    if "run" in vars(module.InterpretedFunction):
        observe(module.InterpretedFunction, "run", _watch_interpreter)
        if skipping.entries():
            _refuse_skipped(module.InterpretedFunction, "run")
