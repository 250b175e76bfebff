"""`capture --guard` for MetaSchedule: one more postprocessor, whose rejections are drawn again."""

from __future__ import annotations

from typing import Any

from tvtriage.errors import traceback_of
from tvtriage.guarding import Guard, Rejection
from tvtriage.patching import Arguments, Observation

from .. import tvm_api
from . import device_limits
from .proposals import Candidate
from .session import Session, Task, current


def _device_of(runner: Any) -> tuple[Any, Any, Any] | None:
    config = getattr(runner, "rpc_config", None)
    if config is not None:
        return config.tracker_host, config.tracker_port, config.tracker_key
    return device_limits.HERE if type(runner).__name__ == "LocalRunner" else None


class _Examiner:
    def __init__(self, ms: Any, session: Session, task: Task, context: Any) -> None:
        self._ms, self._task = ms, task
        self._guard = task.guard = Guard(task.key, str(context.task_name))
        try:
            # With any cost model: a candidate that has no features can build into a wrong kernel.
            own = getattr(session.cost_model, "extractor", None)
            is_usable = isinstance(own, ms.feature_extractor.FeatureExtractor)
            self._extractor: Any = own if is_usable else ms.feature_extractor.PerStoreFeature()
            self._context = _plain_context(ms, context.mod, context.target)
            self._limits = device_limits.limits_for(
                context.target, _device_of(session.runner), self._guard
            )
        except Exception as error:
            self._guard.turn_off(error)

    def _examine(self, proposal: Any) -> Rejection | None:
        try:
            self._extractor.extract_from(self._context, [proposal])
        except Exception as error:
            return Rejection("cost-model", traceback_of(error))
        excess = device_limits.excess_in(proposal.sch.mod, self._context.target, self._limits)
        return Rejection("limits", excess) if excess else None

    def admits(self, schedule: Any) -> bool:
        def proposal() -> Any:
            return self._ms.MeasureCandidate(
                schedule, self._ms.arg_info.ArgInfo.from_entry_func(schedule.mod)
            )

        return self._guard.admits(
            lambda: self._examine(proposal()),
            lambda: Candidate(self._task.key, schedule.mod, proposal()).key,
        )


def _plain_context(ms: Any, workload: Any, target: Any, space: Any = None) -> Any:
    current.is_making_context = True
    try:
        return ms.TuneContext(
            workload, target=target, space_generator=space, rand_state=1, num_threads=1
        )
    finally:
        current.is_making_context = False


def _guarded_space(ms: Any, space: Any) -> Any:
    """TVM lets no one change a space's postprocessors, so another space stands in front of it."""
    examiners: list[_Examiner] = []

    def initialize(_: Any, context: Any) -> None:
        space._initialize_with_tune_context(context)
        task = current.session.task_of(context) if current.session else None
        if current.session and task and task.guard is None:
            examiners[:] = [_Examiner(ms, current.session, task, context)]

    postproc: Any = tvm_api.derived(
        ms.postproc.PyPostproc,
        _initialize_with_tune_context=lambda *_: None,
        apply=lambda _, schedule: all(each.admits(schedule) for each in examiners),
        clone=lambda _: postproc,
        __str__=lambda _: "tvtriage --guard",
    )

    def hold_rules(self: Any) -> None:
        self.sch_rules, self.mutator_probs = space.sch_rules, space.mutator_probs
        self.postprocs = [*space.postprocs, postproc]

    return tvm_api.derived(
        ms.space_generator.PySpaceGenerator,
        __init__=hold_rules,
        _initialize_with_tune_context=initialize,
        generate_design_space=lambda _, module: space.generate_design_space(module),
        clone=lambda _: _guarded_space(ms, space.clone()),
    )


def watch_context(ms: Any, arguments: Arguments) -> Observation:
    needed = [arguments.get(name) for name in ("mod", "target", "space_generator")]
    if current.is_making_context or any(each is None for each in needed):
        return
    try:
        # This gives the space the rules and postprocessors that it takes from the target.
        space = _plain_context(ms, *needed).space_generator
    except Exception:
        return  # The script's own call is about to raise the same.
    arguments["space_generator"] = _guarded_space(ms, space)
    yield
