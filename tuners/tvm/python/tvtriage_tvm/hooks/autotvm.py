"""Follows each AutoTVM batch through builder and runner."""

from __future__ import annotations

import functools
import json
import sys
import types
from typing import Any

from tvtriage import errors, guarding, portable
from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, guarded, observe, observed

from .. import tvm_api
from . import device_limits, jobs, pool, run_worker, startup
from .pool import Order
from .records import Setup, announce_task, describe_device
from .trials import EVALUATOR_OPTIONS, Task, Trial, announce_batch

_BUILD_ERROR_NUMBERS = (1, 2, 6)

_tasks: dict[int, Task] = {}
# Each input that has no result yet, by its id.
_open: dict[int, tuple[Any, Trial]] = {}


def _setup(builder: Any, runner: Any) -> Setup:
    setup = Setup()
    with guarded("describing the builder"):
        wrapped = getattr(builder, "build_func", None)
        parts = {} if wrapped is None else {"build_func": getattr(wrapped, "build_func", wrapped)}
        options = {"timeout_sec": builder.timeout, "options": getattr(builder, "build_kwargs", {})}
        setup.add("builder", type(builder).__name__, parts, **options)
    with guarded("describing the runner"):
        if runner is not None:
            setup.add("runner", type(runner).__name__, {}, **_runner_settings(runner))
    return setup


def _runner_settings(runner: Any) -> dict[str, Any]:
    own = vars(runner)
    settings = {
        "timeout_sec": runner.timeout,
        "evaluator_config": {name: own[name] for name in EVALUATOR_OPTIONS if name in own},
        "replaced": [name for name in ("module_loader", "_ref_input") if own.get(name)],
    }
    if "key" in own:
        settings["rpc_config"] = {f"tracker_{name}": own[name] for name in ("host", "port", "key")}
    return settings


def _task_of(measure_input: Any, builder: Any, runner: Any) -> Task:
    task = measure_input.task
    if id(task) not in _tasks:
        startup.report_environment(tuning=True)
        errors.report_uncaught_error_at_exit()
        files = {}
        with guarded("saving a task"):
            described = {"name": task.name, "args": task.args, "kwargs": task.kwargs}
            files = {"task.json": json.dumps(described, default=str)}
            files["config-space.txt"] = str(task.config_space)
        setup = _setup(builder, runner)
        setup.files.update(portable.saved("task", {"task": task}, tvm_api.LIBRARY))
        name = f"{task.name} {json.dumps(task.args, default=str, separators=(',', ':'))}"
        key = announce_task("AutoTVM", name, measure_input.target, setup, files)
        _tasks[id(task)] = Task(key, task)
    return _tasks[id(task)]


def _trial(measure_input: Any, task: Task) -> Trial:
    files, decisions = {"config.txt": f"{measure_input.config}\n"}, []
    with guarded("saving a candidate's config"):
        config = measure_input.config.to_json_dict()
        files["config.json"] = json.dumps(config, default=str)
        decisions = [{"name": n, "kind": kind, "decision": v} for n, kind, v in config["entity"]]
    return Trial(task, files, decisions)


def _trials(inputs: Any, builder: Any, runner: Any = None) -> list[Trial]:
    fresh = [each for each in inputs if id(each) not in _open]
    for each in fresh:
        _open[id(each)] = (each, _trial(each, _task_of(each, builder, runner)))
    if fresh:
        announce_batch([_open[id(each)][1] for each in fresh])
    return [_open[id(each)][1] for each in inputs]


def _error_text(parts: Any) -> str:
    """A pair of traceback and exception, or in older releases the exception alone."""
    first = parts[0] if isinstance(parts, tuple) else parts
    return first if isinstance(first, str) else f"{type(first).__name__}: {first}"


def _is_result(build: Any) -> bool:
    """A failed build is passed along as its result."""
    return hasattr(build, "error_no")


def _note_built(trial: Trial, build: Any) -> None:
    with guarded("saving an artifact"):
        shapes = [{"dtype": str(dtype), "shape": shape} for shape, dtype in build.arg_info]
        trial.built(build.filename, shapes)


def _read_build(trial: Trial, order: Order, build: Any) -> None:
    if build.error is None:
        _note_built(trial, build)
    else:
        order.error = _error_text(build.error)


def _read_run(order: Order, result: Any) -> None:
    if result.error_no == 0:
        order.run_seconds = result.costs
    else:
        order.error = _error_text(result.costs)


def _close(inputs: Any, results: Any) -> None:
    for each, result in zip(inputs, results or [None] * len(inputs)):
        pool.forget(each)
        _, trial = _open.pop(id(each), (None, None))
        if trial is None or result is None:
            continue
        guard = _tasks[id(each.task)].guard
        if guard:
            error = "" if result.error_no == 0 else _error_text(result.costs)
            guard.count(
                guarding.Rejection("limits", error) if "invalid gpu kernel" in error else None
            )
        if result.error_no == 0:
            trial.passed(result.costs)
        else:
            at_build = result.error_no in _BUILD_ERROR_NUMBERS
            trial.failed(_error_text(result.costs), "build" if at_build else None)


def _watch_build(arguments: Arguments) -> Observation:
    inputs = arguments["measure_inputs"]
    trials = _trials(inputs, arguments["self"])
    for each, trial in zip(inputs, trials):
        pool.expect(each, trial.order_build(functools.partial(_read_build, trial)))
    outcome = yield
    for each in inputs:
        pool.forget(each)
    for trial, build in zip(trials, outcome.value or ()):
        if _is_result(build):
            trial.failed(_error_text(build.costs), "build")


def _watch_run(arguments: Arguments) -> Observation:
    inputs = arguments["measure_inputs"]
    for each, build in zip(inputs, arguments["build_results"]):
        if id(each) in _open and not _is_result(build):
            trial = _open[id(each)][1]
            _note_built(trial, build)
            device = describe_device(tvm_api.device_name_of(each.target), arguments["self"].key)
            if type(arguments["self"]).__name__ == "LocalRunner":
                device.update(describe_device(device["type"], None))
            pool.expect(each, trial.order_run(device, _read_run))
    _close(inputs, (yield).value)


def _watch_verification(arguments: Arguments) -> Observation:
    """AutoTVM says only that a kernel is invalid. The pass of the same name says why."""
    outcome = yield
    candidate = jobs.current().candidate
    if candidate and outcome.error is None and not outcome.value:
        module = sys.modules["tvm"].IRModule({"main": arguments["func"]})
        try:
            tvm_api.global_function("tir.transform.VerifyGPUCode")(arguments["constraints"])(module)
        except RuntimeError as error:
            reasons = [line.strip() for line in str(error).splitlines() if "allowed max" in line]
            files = {"rejection.txt": "\n".join(reasons) + "\n", "ir.py": tvm_api.ir_text(module)}
            emit("detail", files, candidate=candidate)


def _guard_limits(task: Any, builder: Any, runner: Any) -> None:
    """AutoTVM's builder can reject a kernel itself, but has limits only for some kinds of GPU."""
    record = _task_of(types.SimpleNamespace(task=task, target=task.target), builder, runner)
    guard = record.guard = guarding.Guard(record.key, task.name)
    try:
        own = vars(runner)
        tracker = (own["host"], own["port"], own["key"]) if "key" in own else None
        limits = device_limits.limits_for(task.target, tracker, guard)
        for ours, theirs in (
            ("shared_bytes", "max_shared_memory_per_block"),
            ("threads", "max_threads_per_block"),
        ):
            if ours in limits:
                checks = builder.build_kwargs.setdefault("checks", {}).setdefault("gpu", {})
                checks[theirs] = checks.get(theirs) or limits[ours]
    except Exception as error:
        guard.turn_off(error)


def _watch_batches(arguments: Arguments) -> Observation:
    """Sees the builders and runners that are the user's own, too."""
    builder, runner = arguments["option"]["builder"], arguments["option"]["runner"]

    def watch_batch(batch: Arguments) -> Observation:
        _trials(batch["measure_inputs"], builder, runner)
        _close(batch["measure_inputs"], (yield).value)

    errors.report_uncaught_error_at_exit()
    _tasks.pop(id(arguments["task"]), None)  # Builder and runner may be new.
    outcome = yield
    if outcome.error is None:
        if guarding.settings() is not None:
            _guard_limits(arguments["task"], builder, runner)
        yield observed(outcome.value, watch_batch)


def attach_batches(measure: Any) -> None:
    observe(measure, "create_measure_batch", _watch_batches)


def attach(methods: Any) -> None:
    observe(methods.LocalBuilder, "build", _watch_build)
    observe(methods.RPCRunner, "run", _watch_run)
    observe(methods, "run_through_rpc", run_worker.watch_run_without_scopes)
    observe(sys.modules["tvm.tir.analysis"], "verify_gpu_code", _watch_verification)
