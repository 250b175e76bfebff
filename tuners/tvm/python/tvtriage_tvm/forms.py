"""The forms in which a bundle stores a candidate. A later TVM may load only some of them."""

from __future__ import annotations

import json
import re
from typing import Any, Callable, Dict

import tvm

from tvtriage.adapter import Case, NoCodeError, NotRunError

from .tvm_api import tvm_module

Loaders = Dict[str, Callable[[], Any]]

# TVMScript before and after TVM's split into tirx and s_tir.
_RESPELLINGS = (
    ("T.block(", "T.sblock("),
    ("T.block_attr(", "T.sblock_attr("),
    ("T.alloc_buffer(", "T.sblock_alloc_buffer("),
    ("@T.prim_func\n", "@T.prim_func(s_tir=True)\n"),
    ("@T.prim_func(private=True)", "@T.prim_func(private=True, s_tir=True)"),
    ('"tir.', '"tirx.'),
)


class Lowering:
    """An older tuner's config, which becomes IR only within the build."""

    def __init__(self, build: Callable[[Any], Any], tensors: Callable[[], Any]) -> None:
        self.build = build  # from a target to a runtime module
        self.tensors = tensors


def script_dialect() -> Any:
    script = tvm_module("script")
    return getattr(script, "tirx", None) or script.tir


def parse_script(text: str) -> Any:
    script = tvm_module("script")
    module = script.from_source(text, {"I": script.ir, "T": script_dialect()})
    return module if isinstance(module, tvm.IRModule) else tvm.IRModule({"main": module})


def _respelt(text: str) -> str:
    is_new = hasattr(script_dialect(), "sblock")
    if is_new == bool(re.search(r"T\.sblock\(|s_tir=True", text)):
        raise NotRunError("it is in this TVM's spelling already")
    for old, new in _RESPELLINGS:
        text = text.replace(old, new) if is_new else text.replace(new, old)
    return re.sub(r'(": )T\.bool\((\w+)\)', r"\1\2", text) if is_new else text


def _module_loaders(case: Case, stem: str) -> Loaders:
    name, loaders = stem.split("/")[-1], {}
    if case.has(f"{stem}.json"):
        loaders[f"{name}.json"] = lambda: tvm.ir.load_json(case.text(f"{stem}.json"))
    if case.has(f"{stem}.py"):
        script = case.text(f"{stem}.py")
        loaders[f"{name}.py"] = lambda: parse_script(script)
        loaders[f"{name}.py, respelt"] = lambda: parse_script(_respelt(script))
    return loaders


def traced(case: Case, workload: Any) -> Any:
    """The schedule that the candidate's trace makes."""
    scheduling = tvm_module("s_tir.schedule", "tir.schedule")
    schedule = scheduling.Schedule(workload)
    trace = json.loads(case.text("candidate/trace.json"))
    scheduling.Trace.apply_json_to_schedule(trace, schedule)
    return schedule


def _autotvm(case: Case) -> Lowering:
    autotvm = tvm_module("autotvm")
    task = case.unpickle("task", "template")["task"]
    config = autotvm.ConfigEntity.from_json_dict(json.loads(case.text("candidate/config.json")))

    def build(target: Any) -> Any:
        options = case.settings.get("builder", {}).get("options", {})
        if case.target:
            task.target_host, options = None, {}
        measure_input = autotvm.MeasureInput(target, task, config)
        return autotvm.measure.measure_methods._build_func_common(measure_input, **options)[0]

    def tensors() -> Any:
        with task.target:
            return task.instantiate(config)[1]

    return Lowering(build, tensors)


def _auto_scheduler(case: Case) -> Lowering:
    measure = tvm_module("auto_scheduler.measure")
    workload = case.unpickle("workload", "workload")
    entry = (workload["name"], workload["value"])
    proposal = measure.MeasureInput.deserialize([case.text("candidate/config.json"), entry])
    task = proposal.task

    def build(target: Any) -> Any:
        steps = task.compute_dag.apply_steps_from_state(proposal.state, task.layout_rewrite_option)
        return tvm.build(*steps, target=target)

    return Lowering(build, lambda: task.compute_dag.tensors)


def _config_loaders(case: Case) -> Loaders:
    load = {"AutoTVM": _autotvm, "auto_scheduler": _auto_scheduler}.get(case.task["tuner"])
    if load is None or not case.has("candidate/config.json"):
        return {}
    return {"config.json": lambda: load(case)}


def _first_that_loads(case: Case, loaders: Loaders, what: str) -> Any:
    if not loaders:
        raise NoCodeError(f"the bundle does not have {what}")
    recorded = case.settings.get("tvm_version")
    failure = f"TVM {tvm.__version__} cannot load {what}"
    if recorded:
        failure += f" that TVM {recorded} saved"
    loaded = case.load_first(loaders, failure)
    if case.form.endswith("respelt"):
        case.doubt = "this TVM loads the IR only when it is respelt, and then does not build it"
    return loaded


def custom_parts(case: Case, role: str) -> dict[str, Any]:
    """The user's own functions for the builder, runner or extractor, which capture pickled."""
    names = ", ".join(case.settings.get(role, {}).get("custom", {}))
    return case.unpickle(role, names) if names else {}


def load_candidate(case: Case, from_trace: bool) -> Any:
    """A scheduled IRModule, or a Lowering."""
    loaders = _config_loaders(case)
    if from_trace and case.has("candidate/trace.json"):
        for name, load in _module_loaders(case, "task/workload").items():
            loaders[f"trace.json on {name}"] = lambda load=load: traced(case, load()).mod  # type: ignore[misc]
    loaders.update(_module_loaders(case, "candidate/ir"))
    return _first_that_loads(case, loaders, "the IR")


def load_workload(case: Case) -> Any:
    """An unscheduled IRModule, or a Lowering."""
    loaders = {**_config_loaders(case), **_module_loaders(case, "task/workload")}
    return _first_that_loads(case, loaders, "the workload")


def widened(workload: Any, is_narrow: bool) -> Any:
    """With float32 for each 16-bit float if it `is_narrow`, and otherwise float64 for float32."""
    if isinstance(workload, Lowering):
        raise NotRunError("a template's types cannot be changed")
    script = workload.script()
    if is_narrow:
        return parse_script(re.sub(r"\bb?float16", "float32", script))
    # A buffer's type is left out if it is float32.
    script = re.sub(
        r"(?m)((?:alloc|match)_buffer\((?:\w+, )?\([^\"\n]*\))\)$", r'\1, "float32")', script
    )
    return parse_script(re.sub(r"\bfloat32", "float64", script))
