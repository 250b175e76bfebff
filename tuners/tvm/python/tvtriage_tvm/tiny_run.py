"""`doctor`'s last step: a real run through MetaSchedule's builder, runner and cost model."""

from __future__ import annotations

import functools
import os
import tempfile
from typing import Any

import tvm

import tvtriage
from tvtriage.adapter import Case, Server, StepFailedError
from tvtriage.events import plain

from . import programs, tvm_api
from .sampling import usual_space
from .survey import connect
from .targets import target_of
from .tvm_api import meta_schedule, skip_tensor_intrinsics, tvm_module

_TRIALS = 2
_SIZE = 32
_SECONDS = 60


def _matmul() -> Any:
    te = tvm_module("te")
    a, b = (te.placeholder((_SIZE, _SIZE), name=name) for name in "ab")
    k = te.reduce_axis((0, _SIZE), name="k")
    c = te.compute((_SIZE, _SIZE), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="c")
    return te.create_prim_func([a, b, c])


def _export(target: Any, module: Any) -> str:
    return programs.export_for(module, tvm.target.Target(target))


def _runner(server: Server | None) -> Any:
    runners = meta_schedule().runner
    once = runners.EvaluatorConfig(number=1, repeat=1, min_repeat_ms=0)
    if server is None:
        return runners.LocalRunner(timeout_sec=_SECONDS, evaluator_config=once)
    config = runners.RPCConfig(server["host"], server["port"], server["key"] or "none", 1, _SECONDS)
    session = None if server["is_tracker"] else lambda _: connect(server)
    return runners.RPCRunner(config, once, f_create_session=session, max_workers=1)


def _error_collector(errors: list[str]) -> Any:
    def apply(_self: Any, _scheduler: Any, _task: Any, _batch: Any, built: Any, ran: Any) -> None:
        errors.extend(str(each.error_msg) for each in [*built, *ran] if each.error_msg is not None)

    return tvm_api.derived(meta_schedule().measure_callback.PyMeasureCallback, apply=apply)


def tune_example(case: Case, server: Server | None) -> str:
    try:
        ms = meta_schedule()
    except ModuleNotFoundError:
        return "not tried: this TVM has no MetaSchedule"
    skip_tensor_intrinsics()
    # TVM's workers import the functions that they are sent.
    ours = os.path.dirname(tvtriage.__path__[0])
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), ours]))
    target = target_of(case)
    errors: list[str] = []
    builder = ms.builder.LocalBuilder(
        max_workers=1,
        timeout_sec=_SECONDS,
        f_export=functools.partial(_export, plain(target.export())),
        initializer=skip_tensor_intrinsics,
    )
    callbacks = ms.measure_callback.MeasureCallback.create("default")
    database = ms.tune_tir(
        _matmul(),
        target,
        tempfile.mkdtemp(),
        _TRIALS,
        num_trials_per_iter=_TRIALS,
        builder=builder,
        runner=_runner(server),
        cost_model="xgb",
        measure_callbacks=[_error_collector(errors), *callbacks],
        space=usual_space(target),
        strategy="replay-trace",
        num_tuning_cores=1,
        seed=1,
    )
    if errors or len(database) == 0:
        raise StepFailedError(errors[0] if errors else "No valid schedule found")
    return f"MetaSchedule measured {len(database)} candidates"
