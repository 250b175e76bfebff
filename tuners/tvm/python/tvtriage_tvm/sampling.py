"""Proposes new candidates of a task, as MetaSchedule would under another target."""

from __future__ import annotations

import json
from typing import Any, Iterator

from tvtriage.adapter import Case, NotRunError, StepFailedError
from tvtriage.events import plain

from . import forms
from .tvm_api import meta_schedule, skip_tensor_intrinsics, tvm_module

_MOST_REJECTED = 1000  # in a row


def usual_space(target: Any) -> Any:
    """TVM's rules for any CPU or GPU. Those for special instructions take long to import."""
    ms, kind = meta_schedule(), "cuda" if "gpu" in target.keys else "llvm"
    rules = ms.schedule_rule.ScheduleRule.create(kind)
    return ms.space_generator.PostOrderApply(None, rules, ms.postproc.Postproc.create(kind), {})


def _undecided(trace: Any) -> Any:
    """A trace's instructions up to its postprocessing, with none of its decisions."""
    instructions = list(trace[0])
    kinds = [each[0] for each in instructions]
    return [instructions[: kinds.index("EnterPostproc") if "EnterPostproc" in kinds else None], []]


def samples(case: Case, target: Any) -> Iterator[Any]:
    """Scheduled modules, from the space that the case's candidate is from, if it has one."""
    if case.task["tuner"] != "MetaSchedule":
        raise NotRunError(
            f"only MetaSchedule's candidates can be sampled, not {case.task['tuner']}'s"
        )
    ms, scheduling = meta_schedule(), tvm_module("s_tir.schedule", "tir.schedule")
    skip_tensor_intrinsics()
    workload, space = forms.load_workload(case), usual_space(target)
    has_trace, names = case.has("candidate/trace.json"), case.settings.get("postprocs")
    if has_trace:
        if names is not None and not all(hasattr(ms.postproc, name) for name in names):
            raise NotRunError("the search has a postprocessor of the script's own")
        postprocs = space.postprocs if names is None else [getattr(ms.postproc, n)() for n in names]
        space = ms.space_generator.ScheduleFn(lambda _: None, [], list(postprocs), {})

    def generate() -> Iterator[Any]:
        context = ms.TuneContext(workload, target=target, space_generator=space, num_threads=1)
        traces = (
            [json.loads(case.text("candidate/trace.json"))]
            if has_trace
            else [plain(each.trace.as_json()) for each in context.generate_design_space()]
        )
        seed = rejected = 0
        while rejected < _MOST_REJECTED:
            seed += 1
            schedule = scheduling.Schedule(workload, seed=seed)
            scheduling.Trace.apply_json_to_schedule(
                _undecided(traces[seed % len(traces)]), schedule
            )
            schedule.enter_postproc()
            is_valid = all(each.apply(schedule) for each in context.space_generator.postprocs)
            rejected = 0 if is_valid else rejected + 1
            if is_valid:
                yield schedule.mod
        raise StepFailedError(f"none of {_MOST_REJECTED} new candidates is valid under the target")

    return generate()
