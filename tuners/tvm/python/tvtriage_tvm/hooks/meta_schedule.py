"""Inside the tuner: follows each MetaSchedule batch through builder, runner and results."""

from __future__ import annotations

import contextlib
import inspect
import sys
from typing import Any, Hashable

from tvtriage import errors, guarding
from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, Observer, guarded, observe, observed
from tvtriage.stalls import watch_wait

from .. import tvm_api
from . import cost_model, guard, jobs, pool, rpc_client, startup
from .jobs import Job
from .pool import Order
from .proposals import Candidate, MetaScheduleSetup, announce_task
from .records import Setup, describe_arguments, describe_device, save_artifact
from .session import Session, current

# The candidates that built each artifact and have yet to be given to a runner.
_unrun: dict[str, list[str]] = {}
_tasks_without_scheduler: dict[Hashable, str] = {}


def _batch_without_scheduler(builder: Any, inputs: list[Any]) -> list[Candidate]:
    """A script, or TVM's post-optimisation, that calls the builder itself."""
    startup.report_environment(tuning=True)
    setup = MetaScheduleSetup(builder)
    batch = []
    for each in inputs:
        kind = (str(each.target), str(setup.settings))
        if kind not in _tasks_without_scheduler:
            _tasks_without_scheduler[kind] = announce_task("direct build", None, each.target, setup)
        batch.append(Candidate(_tasks_without_scheduler[kind], each.mod, None))
    return batch


def _record_build(candidate: str, result: Any) -> None:
    if result.error_msg is not None:
        emit("result", {"error.txt": str(result.error_msg)}, candidate=candidate, step="build")
        return
    _unrun.setdefault(str(result.artifact_path), []).append(candidate)
    with guarded("saving an artifact"):
        save_artifact(candidate, result.artifact_path)


def _watch_build(arguments: Arguments) -> Observation:
    if current.building:  # A custom builder that hands its batch on to LocalBuilder.
        return
    inputs = list(arguments["build_inputs"])
    batch = current.session.batch_to_build() if current.session else None
    if batch is None:
        batch = _batch_without_scheduler(arguments["self"], inputs)
    for each, candidate in zip(inputs, batch):
        pool.expect(each.mod, Order(Job(candidate.key, "build")))
    emit("batch", candidates=[candidate.key for candidate in batch])
    current.building = True
    outcome = yield
    current.building = False
    for each in inputs:
        pool.forget(each.mod)
    for candidate, result in zip(batch, outcome.value or ()):
        _record_build(candidate.key, result)


def _read_times(order: Order, seconds: Any) -> None:
    order.run_seconds = seconds


def _device_name(kind: Any) -> str:
    """Older releases give the target's kind."""
    return "cpu" if kind in ("llvm", "c") else str(kind)


def _watch_run(arguments: Arguments) -> Observation:
    rpc = getattr(arguments["self"], "rpc_config", None)
    for each in arguments["runner_inputs"]:
        path = str(each.artifact_path)
        if path not in _unrun:
            continue
        candidate = _unrun[path].pop(0)
        if not _unrun[path]:
            del _unrun[path]
        job = Job(candidate, "connect" if rpc else "load", _device_name(each.device_type))
        pool.expect(path, Order(job, _read_times))
        emit(
            "detail",
            candidate=candidate,
            device=describe_device(job.device_type, rpc.tracker_key if rpc else None),
            arguments=describe_arguments(each.args_info),
        )
    yield


def _record_results(task_index: int, proposals: Any, built: Any, results: Any) -> None:
    assert current.session is not None
    batch = current.session.tasks[task_index].batch(proposals)
    for candidate, build, result in zip(batch, built, results):
        if build.error_msg is not None:
            continue
        _unrun.pop(str(build.artifact_path), None)
        if result.error_msg is None:
            emit("result", candidate=candidate.key, run_seconds=result.run_secs)
        else:
            emit("result", {"error.txt": str(result.error_msg)}, candidate=candidate.key)


def _results_callback(ms: Any) -> Any:
    def apply(_self: Any, _scheduler: Any, *batch: Any) -> None:
        with guarded("saving a batch's results"):
            _record_results(*batch)

    return tvm_api.derived(ms.measure_callback.PyMeasureCallback, apply=apply)


def _watched_builder(ms: Any, builder: Any) -> Any:
    """Stands in front of a custom builder, whose class is the user's and stays untouched."""

    def build(self: Any, build_inputs: Any) -> Any:
        return builder.build(build_inputs)

    return tvm_api.derived(ms.builder.PyBuilder, build=observed(build, _watch_build))


def _observe_inner(shell: Any, name: str, observer: Observer) -> None:
    """C++ calls the class inside a `derived_object` shell. Older shells only close over it."""
    with guarded(f"hooking {shell.__name__}.{name}"):
        inner = getattr(shell, "_cls", None)
        observe(inner or inspect.getclosurevars(shell.__init__).nonlocals["cls"], name, observer)


def _watch_context(arguments: Arguments) -> Observation:
    """A task that cannot even be set up is kept, so that a fix to its target can be tried."""
    outcome = yield
    if outcome.error is None or arguments.get("mod") is None or current.is_making_context:
        return
    with contextlib.suppress(Exception):  # The fault may be that there is no such target.
        tvm, workload = sys.modules["tvm"], arguments["mod"]
        target = arguments["target"]
        target = target if isinstance(target, tvm.target.Target) else tvm.target.Target(target)
        if not isinstance(workload, tvm.IRModule):
            workload = tvm.IRModule({"main": workload})
        startup.report_environment(tuning=True)
        announce_task(str(arguments.get("task_name", "main")), workload, target, Setup())


def _watch_server_count(arguments: Arguments) -> Observation:
    """Its error does not say which keys the tracker has."""
    outcome = yield
    if outcome.error is not None and rpc_client.served_keys:
        told = {"key": arguments["self"].tracker_key, "keys": ", ".join(rpc_client.served_keys)}
        emit("environment", environment={"tracker": told})


def attach(ms: Any) -> None:
    def watch_tune(arguments: Arguments) -> Observation:
        with guarded("describing the environment"):
            startup.report_environment(tuning=True)
        builder = arguments["builder"]
        setup = MetaScheduleSetup(builder, arguments["runner"], arguments["cost_model"])
        session = Session(arguments, setup)
        # First, because the default callbacks delete artifacts and may end the run.
        arguments["measure_callbacks"] = [_results_callback(ms), *arguments["measure_callbacks"]]
        if not isinstance(builder, ms.builder.LocalBuilder):
            arguments["builder"] = _watched_builder(ms, builder)
        outer, current.session = current.session, session
        outcome = yield
        current.session = outer
        for task in session.tasks:
            if task.guard:
                task.guard.finish()
        if outcome.error is not None and session.blamed:
            errors.mark_reported(outcome.error)
        errors.report_error(outcome.error)

    if jobs.in_worker():
        return
    errors.report_uncaught_error_at_exit()
    observe(ms.task_scheduler.TaskScheduler, "tune", watch_tune)
    observe(ms.task_scheduler.TaskScheduler, "tune", lambda _: watch_wait())
    observe(ms.TuneContext, "__init__", _watch_context)
    if guarding.settings() is not None:
        observe(ms.TuneContext, "__init__", lambda arguments: guard.watch_context(ms, arguments))
    observe(ms.runner.RPCConfig, "count_num_servers", _watch_server_count)
    _observe_inner(ms.builder.LocalBuilder, "build", _watch_build)
    _observe_inner(ms.runner.LocalRunner, "run", _watch_run)
    _observe_inner(ms.runner.RPCRunner, "run", _watch_run)
    observe(ms.feature_extractor.FeatureExtractor, "extract_from", cost_model.watch_extraction)
