"""The forms in which a bundle stores a candidate. A later TVM may load only some of them."""

from __future__ import annotations

import json
import re
from typing import Any, Callable, Dict

from .request import NotReadyError, Request, send, tvm_module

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


def _script_dialect() -> Any:
    script = tvm_module("script")
    return getattr(script, "tirx", None) or script.tir


def _parse(request: Request, text: str) -> Any:
    script = tvm_module("script")
    module = script.from_source(text, {"I": script.ir, "T": _script_dialect()})
    return module if isinstance(module, request.tvm.IRModule) else request.tvm.IRModule(module)


def _respelt(text: str) -> str:
    is_new = hasattr(_script_dialect(), "sblock")
    if is_new == bool(re.search(r"T\.sblock\(|s_tir=True", text)):
        raise NotReadyError("it is in this TVM's spelling already")
    for old, new in _RESPELLINGS:
        text = text.replace(old, new) if is_new else text.replace(new, old)
    return re.sub(r'(": )T\.bool\((\w+)\)', r"\1\2", text) if is_new else text


def _module_loaders(request: Request, stem: str) -> Loaders:
    name, loaders = stem.split("/")[-1], {}
    if request.has(f"{stem}.json"):
        loaders[f"{name}.json"] = lambda: request.tvm.ir.load_json(request.text(f"{stem}.json"))
    if request.has(f"{stem}.py"):
        script = request.text(f"{stem}.py")
        loaders[f"{name}.py"] = lambda: _parse(request, script)
        loaders[f"{name}.py, respelt"] = lambda: _parse(request, _respelt(script))
    return loaders


def _traced(request: Request, load_workload: Callable[[], Any]) -> Any:
    scheduling = tvm_module("s_tir.schedule", "tir.schedule")
    schedule = scheduling.Schedule(load_workload())
    trace = json.loads(request.text("candidate/trace.json"))
    scheduling.Trace.apply_json_to_schedule(trace, schedule)
    return schedule.mod


def _autotvm(request: Request) -> Lowering:
    autotvm = tvm_module("autotvm")
    task = request.unpickle("task", "template")["task"]
    config = autotvm.ConfigEntity.from_json_dict(json.loads(request.text("candidate/config.json")))

    def build(target: Any) -> Any:
        options = request.settings.get("builder", {}).get("options", {})
        if request.options.get("target"):
            task.target_host, options = None, {}
        measure_input = autotvm.MeasureInput(target, task, config)
        return autotvm.measure.measure_methods._build_func_common(measure_input, **options)[0]

    def tensors() -> Any:
        with task.target:
            return task.instantiate(config)[1]

    return Lowering(build, tensors)


def _auto_scheduler(request: Request) -> Lowering:
    measure = tvm_module("auto_scheduler.measure")
    workload = request.unpickle("workload", "workload")
    entry = (workload["name"], workload["value"])
    proposal = measure.MeasureInput.deserialize([request.text("candidate/config.json"), entry])
    task = proposal.task

    def build(target: Any) -> Any:
        steps = task.compute_dag.apply_steps_from_state(proposal.state, task.layout_rewrite_option)
        return request.tvm.build(*steps, target=target)

    return Lowering(build, lambda: task.compute_dag.tensors)


def _config_loaders(request: Request) -> Loaders:
    load = {"AutoTVM": _autotvm, "auto_scheduler": _auto_scheduler}.get(request.task["tuner"])
    if load is None or not request.has("candidate/config.json"):
        return {}
    return {"config.json": lambda: load(request)}


def _first_that_loads(request: Request, loaders: Loaders, what: str) -> Any:
    reasons = []
    for form, load in loaders.items():
        if form in request.options["crashing_forms"]:
            reasons.append(f"{form}: loading it crashed TVM")
            continue
        send(trying=form)
        try:
            loaded = load()
        except Exception as error:
            lines = [line for line in str(error).splitlines() if line.strip()]
            reasons.append(f"{form}: {(lines or [type(error).__name__])[0][:100]}")
            continue
        send(trying="")
        request.form = form
        return loaded
    if not loaders:
        raise NotReadyError(f"the bundle does not have {what}")
    raise NotReadyError(
        f"TVM {request.tvm.__version__} cannot load {what} that TVM"
        f" {request.settings.get('tvm_version')} saved, in any form ({'; '.join(reasons)})"
    )


def load_candidate(request: Request, from_trace: bool) -> Any:
    """A scheduled IRModule, or a Lowering."""
    loaders = _config_loaders(request)
    if from_trace and request.has("candidate/trace.json"):
        for name, load in _module_loaders(request, "task/workload").items():
            loaders[f"trace.json on {name}"] = lambda load=load: _traced(request, load)  # type: ignore[misc]
    loaders.update(_module_loaders(request, "candidate/ir"))
    return _first_that_loads(request, loaders, "the IR")


def load_workload(request: Request) -> Any:
    """An unscheduled IRModule, or a Lowering."""
    loaders = {**_config_loaders(request), **_module_loaders(request, "task/workload")}
    return _first_that_loads(request, loaders, "the workload")


def widened(request: Request, workload: Any) -> Any:
    """With float32 for each 16-bit float."""
    if isinstance(workload, Lowering):
        raise NotReadyError("a template's types cannot be changed")
    return _parse(request, re.sub(r"\bb?float16", "float32", workload.script()))
