"""Follows `@triton.autotune` through its configs, and applies --skip, --guard and --check."""

from __future__ import annotations

import functools
import inspect
import math
from typing import Any, Callable

import triton

from tvtriage import errors, guarding, skipping
from tvtriage.patching import Arguments, Observation, guarded, observe, replace

from . import compiling
from .once import observe_once
from .trial import Task, Trial, current, decision, is_interpreted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .comparing import Comparison

# By the id of their autotuner: the configs that it is about to measure, and the measuring.
_planned: dict[int, list[Any]] = {}
_sessions: dict[int, Session] = {}


class _Slowest(list):  # type: ignore[type-arg]
    """The time of a config that must not win, whether the others' are lists or numbers."""

    def __init__(self) -> None:
        super().__init__([math.inf] * 3)

    def __lt__(self, _: Any) -> bool:
        return False

    def __gt__(self, _: Any) -> bool:
        return True


def _innermost(autotuner: Any) -> Any:
    kernel = autotuner
    while not inspect.isfunction(kernel.fn):
        kernel = kernel.fn
    return kernel


def _task_name(autotuner: Any, args: Any, meta: dict[str, Any]) -> str:
    named = {**dict(zip(autotuner.arg_names, args)), **meta}
    keys = getattr(autotuner, "keys", None)
    if keys is None:
        keys = [autotuner.arg_names[place] for place in autotuner.key_idx]
    values = [(key, named[key]) for key in keys if isinstance(named.get(key), (int, float, str))]
    listed = ", ".join(f"{key}={value}" for key, value in values)
    return str(_innermost(autotuner).fn.__name__) + (f"({listed})" if listed else "")


def _watch_first_launch(trial: Trial, kernel: Any, arguments: Arguments) -> Observation:
    """No timer of Triton's counts the first launch, which compiles."""
    args, kwargs = arguments.get("args", ()), arguments["kwargs"]
    trial.begin(kernel, args, kwargs)
    kwargs["grid"] = trial.watching_grid(kwargs["grid"])
    current.trial = trial
    outcome = yield
    current.trial = None
    if outcome.error is not None or is_interpreted(kernel):
        compiling.note_recorded(kernel, args, kwargs)
    if isinstance(outcome.error, Exception):
        trial.error = outcome.error
        # A kernel that was compiled for an earlier task can still fail to load.
        frames = outcome.error.__traceback__
        while frames is not None:
            trial.save_kernel(frames.tb_frame.f_locals.get("kernel"))
            frames = frames.tb_next
    elif outcome.error is None:
        trial.save_kernel(outcome.value)
        trial.enter("run")


class Session:
    """The tuning of one kernel for one value of its key."""

    def __init__(self, autotuner: Any, name: str) -> None:
        self._autotuner, self._kernel = autotuner, _innermost(autotuner)
        self.task = Task(self._kernel, name)
        self._planned = _planned.pop(id(autotuner), [])
        self._timings: dict[int, Any] = {}  # by the id of each config that --check has measured
        self._comparison: Comparison | None = None
        self._guard = None if guarding.settings() is None else guarding.Guard(self.task.key, name)

    def timing_of(self, config: Any, bench: Callable[[Any], Any], call: Any) -> Any:
        """`call` has the arguments and keywords of the launch that is being tuned."""
        is_last = bool(self._planned) and config is self._planned[-1]
        try:
            if guarding.wants_check() and self._planned and config is self._planned[0]:
                self._measure_and_compare(bench, call)
            if id(config) in self._timings:
                return self._timings.pop(id(config))
            return self._measure(config, bench)
        except BaseException:
            is_last = True
            raise
        finally:
            if is_last:
                _sessions.pop(id(self._autotuner), None)
                with guarded("--guard"):
                    if self._guard is not None:
                        self._guard.finish()

    def _measure_and_compare(self, bench: Callable[[Any], Any], call: Any) -> None:
        """All at once, since only the last result shows which of the first ones are wrong."""
        with guarded("--check"):
            from .comparing import Comparison

            self._comparison = Comparison(self._autotuner, self.task, *call)
        try:
            for config in self._planned:
                self._timings[id(config)] = self._measure(config, bench)
        finally:
            comparison, self._comparison = self._comparison, None
            with guarded("--check"):
                wrong = comparison.conclude(self._guard is not None) if comparison else []
                if self._guard is not None:
                    self._timings.update({id(config): _Slowest() for config in wrong})
                    self._guard.count_wrong_results(len(wrong))

    def _announce(self, config: Any) -> tuple[Trial, bool]:
        """With whether it is to be skipped."""
        decisions = {name: decision(value) for name, value in config.all_kwargs().items()}
        trial = Trial(self.task, decisions)
        error = skipping.error_for(self.task.kernel_name, decisions)
        if error is not None:
            trial.fail_with(error, "build")
        return trial, error is not None

    def _measure(self, config: Any, bench: Callable[[Any], Any]) -> Any:
        stop_watching = None
        with guarded("watching a config"):
            trial, is_skipped = self._announce(config)
            if is_skipped:
                return _Slowest()
            watch = functools.partial(_watch_first_launch, trial, self._kernel)
            stop_watching = observe_once(self._kernel, "run", watch)
        if stop_watching is None:
            return bench(config)
        was_measuring, current.is_measuring = current.is_measuring, True
        try:
            timing = bench(config)
            with guarded("saving a config's result"):
                self._record(trial, config, timing)
            return timing
        except Exception as error:
            with guarded("saving a config's error"):
                if self._keeps_out(trial, error):
                    return _Slowest()
                trial.fail(error)
            raise
        finally:
            trial.error = None  # Its traceback holds the user's tensors.
            current.is_measuring = was_measuring
            stop_watching()

    def _keeps_out(self, trial: Trial, error: Exception) -> bool:
        """Only the compiler's errors: after one of the device, nothing more would run."""
        if self._guard is None or error is not trial.error or trial.step_of(error) != "build":
            return False
        trial.fail(error, guarding.PREFACE)
        self._guard.count(guarding.Rejection("compile", errors.traceback_of(error)))
        return True

    def _record(self, trial: Trial, config: Any, timing: Any) -> None:
        times = [float(each) for each in (timing if hasattr(timing, "__len__") else [timing])]
        if self._guard is not None:
            self._guard.count(None)
        if trial.error is not None:
            trial.fail(trial.error)
        elif not math.isfinite(times[0]):
            trial.fail_with(f"the benchmark gave it a time of {times[0]}", "run")
        elif self._comparison is None or self._comparison.try_config(trial, config, times[0]):
            trial.succeed(times)


def _watch_pruning(arguments: Arguments) -> Observation:
    outcome = yield
    _sessions.pop(id(arguments["self"]), None)
    if isinstance(outcome.value, (list, tuple)):
        _planned[id(arguments["self"])] = list(outcome.value)


def attach() -> None:
    autotuner = triton.runtime.autotuner.Autotuner
    original = autotuner._bench

    @functools.wraps(original)
    def bench(self: Any, *args: Any, config: Any, **meta: Any) -> Any:
        session = None
        with guarded("watching Triton's autotuner"):
            name = _task_name(self, args, meta)
            if id(self) not in _sessions or _sessions[id(self)].task.name != name:
                _sessions[id(self)] = Session(self, name)
            session = _sessions[id(self)]
        if session is None:
            return original(self, *args, config=config, **meta)
        return session.timing_of(
            config, lambda each: original(self, *args, config=each, **meta), (args, meta)
        )

    replace(autotuner, "_bench", bench)
    observe(autotuner, "prune_configs", _watch_pruning)
