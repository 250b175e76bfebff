"""The stages that need TVM's compiler. Each `prepare` does all that is not the stage's own work."""

from __future__ import annotations

import contextlib
from typing import Any

from . import forms, programs
from .forms import Lowering
from .request import (
    NotReadyError,
    Request,
    Stage,
    meta_schedule,
    send,
    skip_tensor_intrinsics,
    tvm_module,
)


def _builder_parts(request: Request) -> dict[str, Any]:
    try:
        parts = request.custom_parts("builder")
    except Exception as error:
        if not request.options["rebuild"]:
            raise
        request.notes.append(f"TVM's own build functions stand in for the run's: {error}")
        return {}
    if request.options.get("target"):  # They link for the run's device.
        parts.pop("f_export", None)
        parts.pop("build_func", None)
    return {
        role: request.tvm.get_global_func(part) if isinstance(part, str) else part
        for role, part in parts.items()
    }


def _arguments_of(loaded: Any) -> Any:
    with contextlib.suppress(Exception):  # Then the recorded ones serve.
        if isinstance(loaded, Lowering):
            return None
        return programs.describe_tensors(meta_schedule().arg_info.ArgInfo.from_entry_func(loaded))
    return None


def _choose_intrinsics(request: Request) -> None:
    texts = [request.text(name) for name in ("candidate/trace.json",) if request.has(name)]
    if any("Tensorize" in text for text in texts):
        tvm_module("s_tir.tensor_intrin", "tir.tensor_intrin")
    elif request.options["rebuild"]:
        skip_tensor_intrinsics()


def prepare_build(request: Request) -> Stage:
    _choose_intrinsics(request)
    parts = _builder_parts(request)
    parts.get("initializer", lambda: None)()
    loaded = forms.load_candidate(request, from_trace=request.options["rebuild"])
    target = request.target()
    request.chosen_target = programs.describe_target(target)["target"]
    arguments = _arguments_of(loaded)

    def compile_it() -> Any:
        if isinstance(loaded, Lowering):
            return loaded.build(target)
        if request.task["tuner"] != "MetaSchedule":
            return request.tvm.build(loaded, target=target)
        default = meta_schedule().builder.local_builder.default_build
        return parts.get("f_build", default)(loaded, target, None)

    def export(module: Any) -> str:
        if "f_export" in parts:
            return str(parts["f_export"](module))
        if "build_func" in parts:
            link = parts["build_func"]
            return programs.export_with(module, link, link.output_format)
        if request.options.get("target"):
            return programs.export_for(module, target)
        return programs.export_with(module, programs.support("tar").tar, "tar")

    def build() -> Any:
        module, program = programs.build_and_describe(compile_it, target)
        known = arguments
        if isinstance(loaded, Lowering) and not request.options["has_arguments"]:
            known = programs.describe_tensors(loaded.tensors())
        return {**program, "artifact": export(module), "arguments": known}

    def build_with_own_builder() -> Any:
        (result,) = parts["builder"].build([meta_schedule().builder.BuilderInput(loaded, target)])
        if result.error_msg is not None:
            return send(error=str(result.error_msg))
        program = {"artifact": str(result.artifact_path), "arguments": arguments}
        return {**program, **programs.describe_target(target)}

    return build_with_own_builder if "builder" in parts else build


def prepare_reference(request: Request) -> Stage:
    """The workload with no schedule, for this machine's CPU."""
    tvm, target = request.tvm, request.tvm.target.Target("llvm")
    loaded = forms.load_workload(request)
    if request.options["widen"]:
        loaded = forms.widened(request, loaded)
    if isinstance(loaded, Lowering):
        tensors = list(loaded.tensors())
        computed = [each.op for each in tensors if not isinstance(each.op, tvm.te.PlaceholderOp)]
        inputs: Any = (tvm.te.create_schedule(computed), tensors)
        arguments = programs.describe_tensors(tensors)
    else:
        inputs, arguments = (loaded,), _arguments_of(loaded)
    if arguments is None:
        raise NotReadyError("the workload's arguments have no fixed shapes")

    def build() -> Any:
        compiler = getattr(tvm, "tirx", tvm).build
        module, program = programs.build_and_describe(
            lambda: compiler(*inputs, target=target), target
        )
        return {**program, "artifact": programs.export_for(module, target), "arguments": arguments}

    return build


def prepare_cost_model(request: Request) -> Stage:
    ms = meta_schedule()
    extractor = request.custom_parts("extractor").get("extractor")
    if extractor is None:
        options = request.settings.get("extractor", {}).get("options", {})
        extractor = ms.feature_extractor.PerStoreFeature(**options)
    _choose_intrinsics(request)
    skip_tensor_intrinsics()  # TuneContext would import them.
    workload = forms.load_workload(request)
    module = forms.load_candidate(request, from_trace=request.options["rebuild"])
    context = ms.TuneContext(workload, target=request.target(), num_threads=1)
    schedule = tvm_module("s_tir.schedule", "tir.schedule").Schedule(module)
    candidate = ms.MeasureCandidate(schedule, ms.arg_info.ArgInfo.from_entry_func(module))

    def extract() -> None:
        extractor.extract_from(context, [candidate])

    return extract
