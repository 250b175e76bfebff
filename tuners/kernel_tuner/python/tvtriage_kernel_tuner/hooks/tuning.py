"""Follows each config through `DeviceInterface`, and applies --skip and --guard."""

from __future__ import annotations

import atexit
import functools
import os
import sys
import threading
import weakref
from typing import Any, Callable

from kernel_tuner import core, util

from tvtriage import guarding, skipping
from tvtriage.patching import Arguments, Observation, guarded, observe, replace, report_gap

from . import cache
from .task import Task, begin_recording
from .trial import Trial, decisions_of

_NO_TIMES = {"compile_time": 0, "verification_time": 0, "benchmark_time": 0}
_WRONG_RESULT = "Kernel result verification failed"


class _Current(threading.local):
    trial: Trial | None = None
    warmed_up: Trial | None = None  # It is about to be measured again.


_current = _Current()
_tasks: weakref.WeakKeyDictionary[Any, Task] = weakref.WeakKeyDictionary()
_watched_backends: set[type] = set()


def _watch_source(_: Arguments) -> Observation:
    """Each of Kernel Tuner's entry points begins here."""
    begin_recording(os.getpid())
    yield


def _report_other_launches() -> None:
    """Beside a tuning run they only compute its answer, which is no loss."""
    if not _watched_backends:
        report_gap("kernels that are launched outside tune_kernel, as by run_kernel")


def _watch_instance(_: Arguments) -> Observation:
    trial = _current.trial
    if trial is None:
        atexit.unregister(_report_other_launches)
        atexit.register(_report_other_launches)
        return
    outcome = yield
    if isinstance(outcome.value, core.KernelInstance):
        trial.save_instance(outcome.value)


def _watch_compile(arguments: Arguments) -> Observation:
    outcome = yield
    trial = _current.trial
    if trial is not None and outcome.error is not None:
        trial.note_error(outcome.error)
    elif trial is not None:
        trial.enter("run")
        trial.save_kernel(outcome.value, arguments["kernel_instance"])


def _watch_launches(_: Arguments) -> Observation:
    outcome = yield
    if _current.trial is not None and outcome.error is not None:
        _current.trial.note_error(outcome.error)


def _watch_check_launch(_: Arguments) -> Observation:
    """Kernel Tuner leaves out the check if this launch lacks resources."""
    outcome = yield
    if _current.trial is not None:
        _current.trial.was_compared = bool(outcome.value)


def _watch_check(_: Arguments) -> Observation:
    outcome = yield
    if _current.trial is not None and _WRONG_RESULT in str(outcome.error):
        _current.trial.step = "check"


def _trial_for(interface: Any, params: dict[str, Any], options: Any, tuning: Any) -> Trial:
    if interface not in _tasks:
        _tasks[interface] = Task(interface, options, tuning)
        if type(interface.dev) not in _watched_backends:
            _watched_backends.add(type(interface.dev))
            observe(type(interface.dev), "compile", _watch_compile)
    task, decisions = _tasks[interface], decisions_of(params)
    earlier, _current.warmed_up = _current.warmed_up, None
    if earlier is not None and earlier.task is task and earlier.decisions == decisions:
        return earlier
    return Trial(task, decisions)


def _measure(trial: Trial, measure: Callable[[], Any], is_warm_up: bool) -> Any:
    with guarded("watching a config"):
        trial.begin_attempt()
    _current.trial = trial
    try:
        try:
            result = measure()
        finally:
            _current.trial = None
            with guarded("saving a config's output"):
                trial.end_attempt()
    except Exception as error:
        with guarded("saving a config's error"):
            trial.fail(error)
        raise
    with guarded("saving a config's result"):
        if trial.is_rejected:
            result["__error__"] = cache.new_marker()
        if not is_warm_up:
            trial.conclude(result)
    return result


def _follow_configs(original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def compile_and_benchmark(self: Any, *args: Any, **kwargs: Any) -> Any:
        trial = None
        with guarded("watching Kernel Tuner"):
            is_warm_up = not getattr(sys._getframe(1).f_locals.get("self"), "warmed_up", True)
            trial = _trial_for(self, *args[2:], **kwargs)
            _current.warmed_up = trial if is_warm_up else None
            error = skipping.error_for(trial.task.kernel_name, trial.decisions)
            if error is not None:
                if not is_warm_up:
                    trial.fail_with(error)
                return {"__error__": cache.new_marker(), **_NO_TIMES}
        if trial is None:
            return original(self, *args, **kwargs)
        return _measure(trial, functools.partial(original, self, *args, **kwargs), is_warm_up)

    return compile_and_benchmark


def _guard_compiling(original: Callable[..., Any]) -> Callable[..., Any]:
    """Only the compiler's errors: after one of the device, nothing more might run."""

    @functools.wraps(original)
    def compile_kernel(*args: Any, **kwargs: Any) -> Any:
        try:
            return original(*args, **kwargs)
        except Exception:
            if _current.trial is None:
                raise
            _current.trial.is_rejected = True
            return None

    return compile_kernel


def attach() -> None:
    interface = core.DeviceInterface
    replace(interface, "compile_and_benchmark", _follow_configs(interface.compile_and_benchmark))
    if guarding.settings() is not None:
        replace(interface, "compile_kernel", _guard_compiling(interface.compile_kernel))
    observe(core.KernelSource, "__init__", _watch_source)
    observe(util, "process_cache", cache.watch_loading)
    observe(interface, "create_kernel_instance", _watch_instance)
    observe(interface, "run_kernel", _watch_check_launch)
    observe(interface, "check_kernel_output", _watch_check)
    for name in ("benchmark_prologue", "benchmark_default", "benchmark_continuous"):
        observe(interface, name, _watch_launches)
