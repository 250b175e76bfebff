"""Follows each auto_scheduler batch through builder and runner."""

from __future__ import annotations

import functools
import json
import sys
import traceback
from types import FunctionType
from typing import Any

from tvtriage import errors, portable
from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, Observer, guarded, observe, observed

from .. import tvm_api
from . import jobs, pool, run_worker, startup
from .pool import Order
from .records import Setup, announce_task, describe_arguments, describe_device
from .trials import EVALUATOR_OPTIONS, Task, Trial, announce_batch

_TIME_OUTS = (6, 7)

_tasks: dict[tuple[str, str], Task] = {}
_tasks_with_runner: set[str] = set()
# By the path of its artifact, each trial that has yet to run, with its task and serialised input.
_unrun: dict[str, tuple[Trial, Task, str]] = {}


def _measure() -> Any:
    return sys.modules["tvm.auto_scheduler.measure"]


def _task_of(task: Any, timeout: int) -> Task:
    identity = (str(task.workload_key), str(task.target))
    if identity not in _tasks:
        startup.report_environment(tuning=True)
        errors.report_uncaught_error_at_exit()
        setup, files = Setup(), {}
        with guarded("describing the builder"):
            parts = {"build_func": _measure().BuildFunc.build_func}
            setup.add("builder", "LocalBuilder", parts, timeout_sec=timeout)
        with guarded("saving a workload"):
            files["workload.txt"] = str(task.compute_dag)
            entry = _measure().serialize_workload_registry_entry(task.workload_key)
            setup.files.update(
                portable.saved("workload", {"name": entry[0], "value": entry[1]}, tvm_api.LIBRARY)
            )
        name = str(getattr(task, "desc", "") or task.workload_key)
        key = announce_task("auto_scheduler", name, task.target, setup, files)
        _tasks[identity] = Task(key, task)
    return _tasks[identity]


def _decisions(steps: list[Any]) -> list[dict[str, Any]]:
    """Only splits and pragmas hold a choice of numbers."""
    splits = [step[4] for step in steps if step[0] == "SP"]
    pragmas = [step[3] for step in steps if step[0] == "PR"]
    unrolls = [int(text.split("$")[1]) for text in pragmas if "auto_unroll_max_step$" in text]
    return [
        {"name": f"{name}_{index}", "kind": kind, "decision": value}
        for name, kind, values in (("split", "SP", splits), ("unroll", "PR", unrolls))
        for index, value in enumerate(values, 1)
    ]


def _trial(measure_input: Any, task: Task, serialised: str) -> Trial:
    files, decisions = {"config.json": serialised}, []
    with guarded("saving a candidate's config"):
        files["config.txt"] = str(measure_input.state)
        decisions = _decisions(json.loads(serialised)[1][1])
    return Trial(task, files, decisions)


def _read_build(trial: Trial, order: Order, built: Any) -> None:
    artifact, tensors, error_number, message, _ = built
    if error_number == 0:
        with guarded("saving an artifact"):
            trial.built(artifact, describe_arguments(tensors))
    else:
        order.error = str(message)


def _read_run(order: Order, result: Any) -> None:
    seconds, error_number, message = result[:3]
    if error_number == 0:
        order.run_seconds = seconds
    else:
        order.error = str(message)


def _error_text(result: Any) -> str:
    fallback = "TimeoutError" if result.error_no in _TIME_OUTS else f"error_no={result.error_no}"
    return str(result.error_msg) or fallback


def _watch_build(arguments: Arguments) -> Observation:
    batch = []
    for each in arguments["inputs"]:
        task = _task_of(each.task, arguments["timeout"])
        serialised = str(_measure()._ffi_api.SerializeMeasureInput(each))
        trial = _trial(each, task, serialised)
        pool.expect(serialised, trial.order_build(functools.partial(_read_build, trial)))
        batch.append((trial, task, serialised))
    announce_batch([trial for trial, _, _ in batch])
    outcome = yield
    for _, _, serialised in batch:
        pool.forget(serialised)
    for entry, build in zip(batch, outcome.value or ()):
        if build.error_no == 0:
            _unrun[str(build.filename)] = entry
        else:
            entry[0].failed(_error_text(build), "build")


def _announce_runner(task: Task, arguments: Arguments) -> None:
    """Adds the runner's settings to the task, which was announced before they were known."""
    if task.key in _tasks_with_runner:
        return
    _tasks_with_runner.add(task.key)
    runner = {
        "kind": "RPCRunner" if "key" in arguments else "LocalRunner",
        "timeout_sec": arguments["timeout"],
        "evaluator_config": {name: arguments[name] for name in EVALUATOR_OPTIONS},
    }
    if "key" in arguments:
        runner["rpc_config"] = {f"tracker_{n}": arguments[n] for n in ("host", "port", "key")}
    emit("settings", task_key=task.key, settings={"runner": runner})


def _watch_run(arguments: Arguments) -> Observation:
    batch = [_unrun.pop(str(build.filename), None) for build in arguments["build_results"]]
    for trial, task, serialised in filter(None, batch):
        with guarded("describing the runner"):
            _announce_runner(task, arguments)
        device = describe_device(tvm_api.device_name_of(task.subject.target), arguments.get("key"))
        pool.expect(serialised, trial.order_run(device, _read_run))
    outcome = yield
    for _, _, serialised in filter(None, batch):
        pool.forget(serialised)
    for entry, result in zip(batch, outcome.value or ()):
        if entry is not None and result.error_no == 0:
            entry[0].passed(result.costs)
        elif entry is not None:
            entry[0].failed(_error_text(result))


def _watch_cut(_: Arguments) -> Observation:
    """Saves the whole error, just before TVM cuts out its middle."""
    if jobs.current().candidate:
        jobs.leave_error(traceback.format_exc())
    yield


def _observe_global(name: str, measure: Any, function: str, observer: Observer) -> None:
    """C++ looks it up on every call. TVM keeps only its packed form, so it is made again."""
    with guarded(f"hooking {name}"):
        constants = measure.__loader__.get_code(measure.__name__).co_consts
        (code,) = (each for each in constants if getattr(each, "co_name", "") == function)
        tvm_api.set_global_function(name, observed(FunctionType(code, vars(measure)), observer))


def attach(measure: Any) -> None:
    observe(measure, "make_traceback_info", _watch_cut)
    observe(measure, "_timed_eval_func", run_worker.watch_run_without_scopes)
    observe(measure, "_rpc_run", run_worker.watch_run_without_scopes)
    if jobs.in_worker():
        return
    for name, function, observer in (
        ("local_builder.build", "local_builder_build", _watch_build),
        ("local_runner.run", "local_run", _watch_run),
        ("rpc_runner.run", "rpc_runner_run", _watch_run),
    ):
        _observe_global(f"auto_scheduler.{name}", measure, function, observer)
