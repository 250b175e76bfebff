"""MetaSchedule's tasks and candidates as events."""

from __future__ import annotations

import json
from typing import Any

from tvtriage.events import emit, plain, unique_name
from tvtriage.patching import guarded

from .. import tvm_api
from ..tvm_api import ir_json
from . import records
from .records import Setup, describe_arguments

_RUNNER_FUNCTIONS = (
    "f_create_session",
    "f_upload_module",
    "f_alloc_argument",
    "f_run_evaluator",
    "f_cleanup",
)
_EXTRACTOR_OPTIONS = (
    "buffers_per_store",
    "arith_intensity_curve_num_samples",
    "cache_line_bytes",
    "extract_workload",
)


def _is_tvms(component: Any, *names: str) -> bool:
    return type(component).__name__ in names and type(component).__module__.startswith("tvm.")


def _set_attributes(component: Any, *names: str) -> dict[str, Any]:
    inner = getattr(component, "_inst", component)  # The shell has an `f_build` of its own.
    values = {name: getattr(inner, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None}


class MetaScheduleSetup(Setup):
    def __init__(self, builder: Any, runner: Any = None, cost_model: Any = None) -> None:
        super().__init__()
        with guarded("describing the builder"):
            self._add_builder(builder)
        with guarded("describing the runner"):
            self._add_runner(runner)
        with guarded("describing the cost model"):
            self._add_cost_model(cost_model)

    def _add(self, role: str, component: Any, parts: dict[str, Any], **settings: Any) -> None:
        self.add(role, type(component).__name__, parts, **settings)

    def _add_builder(self, builder: Any) -> None:
        if _is_tvms(builder, "LocalBuilder"):
            parts = _set_attributes(builder, "f_build", "f_export", "initializer")
        else:
            parts = {"builder": tvm_api.python_part(builder)}
        self._add("builder", builder, parts, **_set_attributes(builder, "timeout_sec"))

    def _add_runner(self, runner: Any) -> None:
        if runner is None:
            return
        settings = _set_attributes(runner, "timeout_sec", "alloc_repeat")
        for name, config in _set_attributes(runner, "evaluator_config", "rpc_config").items():
            settings[name] = config._asdict() if hasattr(config, "_asdict") else str(config)
        replaced = list(_set_attributes(runner, *_RUNNER_FUNCTIONS))
        parts = {}
        if _is_tvms(runner, "LocalRunner") and runner.pool._initializer is not None:
            parts["initializer"] = runner.pool._initializer
        self._add("runner", runner, parts, replaced=replaced, **settings)

    def _add_cost_model(self, cost_model: Any) -> None:
        self.settings["cost_model"] = type(cost_model).__name__ if cost_model is not None else None
        extractor = getattr(cost_model, "extractor", None)
        if _is_tvms(extractor, "PerStoreFeature"):
            self._add(
                "extractor", extractor, {}, options=_set_attributes(extractor, *_EXTRACTOR_OPTIONS)
            )
        elif extractor is not None:
            self._add("extractor", extractor, {"extractor": tvm_api.python_part(extractor)})


def announce_task(name: str, workload: Any, target: Any, setup: Setup) -> str:
    files = {}
    with guarded("saving a workload"):
        if workload is not None:
            files = {"workload.json": ir_json(workload), "workload.py": workload.script()}
    return records.announce_task("MetaSchedule", name, target, setup, files)


def _decisions(instructions: list[Any], decisions: list[Any]) -> list[dict[str, Any]]:
    described = []
    for index, decision in decisions:
        kind, _, attributes, _ = instructions[index]
        described.append({"instruction": index, "kind": kind, "decision": decision})
        if kind == "SampleCategorical":  # Its decision is only a position in a list.
            described[-1]["value"] = attributes[0][decision]
    return described


class Candidate:
    """Creating one writes its event. Each part is saved alone, so one failure loses one part."""

    def __init__(self, task: str, module: Any, proposal: Any, trial: int | None = None) -> None:
        self.key = unique_name()
        self.ir_json = ""
        fields: dict[str, Any] = {}
        files: dict[str, str] = {}
        with guarded("saving a candidate's IR"):
            self.ir_json = files["ir.json"] = ir_json(module)
            files["ir.py"] = module.script()
        with guarded("saving a candidate's trace"):
            trace = None if proposal is None else proposal.sch.trace
            if trace is not None:
                files["trace.py"] = str(trace)
                as_json = plain(trace.as_json())
                files["trace.json"] = json.dumps(as_json)
                fields["decisions"] = _decisions(*as_json)
        with guarded("saving a candidate's arguments"):
            if proposal is not None:
                fields["arguments"] = describe_arguments(proposal.args_info)
        emit("candidate", files, candidate=self.key, task_key=task, trial=trial, **fields)
