"""The stages that need TVM's compiler: the build, the reference and the cost model."""

from __future__ import annotations

import contextlib
import json
from typing import Any, Callable

import tvm

from tvtriage import tensors
from tvtriage.adapter import Argument, Case, NotRunError, Program, StepFailedError
from tvtriage.check import no_reference

from . import forms, programs
from .forms import Lowering, custom_parts
from .runner import TvmRunner
from .sampling import samples
from .targets import target_of
from .tvm_api import meta_schedule, skip_tensor_intrinsics, tvm_module


def _builder_parts(case: Case) -> dict[str, Any]:
    try:
        parts = custom_parts(case, "builder")
    except Exception as error:
        if not case.rebuild:
            raise
        case.notes.append(f"TVM's own build functions stand in for the run's: {error}")
        return {}
    if case.target:  # They link for the run's device.
        parts.pop("f_export", None)
        parts.pop("build_func", None)
    return {
        role: tvm.get_global_func(part) if isinstance(part, str) else part
        for role, part in parts.items()
    }


def arguments_of(loaded: Any) -> list[Argument]:
    """Empty if they cannot be told."""
    with contextlib.suppress(Exception):
        if isinstance(loaded, Lowering):
            return programs.describe_tensors(loaded.tensors())
        # As in the tuner, a kernel takes weights whose layout it rewrites in their new shape.
        describe = meta_schedule().arg_info.ArgInfo.from_entry_func
        return programs.describe_tensors(describe(loaded, remove_preproc=True))
    return []


def _is_tensorized(case: Case) -> bool:
    return case.has("candidate/trace.json") and "Tensorize" in case.text("candidate/trace.json")


def _choose_intrinsics(case: Case) -> None:
    if _is_tensorized(case):
        tvm_module("s_tir.tensor_intrin", "tir.tensor_intrin")
    elif case.rebuild:
        skip_tensor_intrinsics()


def warm_up(case: Case) -> None:
    """Imports what every fork would otherwise import again."""
    if case.task["tuner"] == "MetaSchedule":
        meta_schedule()
    if not case.program.artifact and _is_tensorized(case):
        tvm_module("s_tir.tensor_intrin", "tir.tensor_intrin")


def build(case: Case) -> Callable[[], Program]:
    _choose_intrinsics(case)
    parts = _builder_parts(case)
    parts.get("initializer", lambda: None)()
    loaded = None if case.resample else forms.load_candidate(case, from_trace=case.rebuild)
    target = target_of(case)
    case.chosen_target = programs.describe_target(target)["target"]
    if not case.resample:
        return _builder_of(case, loaded, target, parts)
    modules = samples(case, target)
    return lambda: _builder_of(case, next(modules), target, parts)()


def _builder_of(
    case: Case, loaded: Any, target: Any, parts: dict[str, Any]
) -> Callable[[], Program]:
    arguments = case.program.arguments
    # An older tuner's recorded shapes have its layout rewrites; those of its config do not.
    if not arguments or not isinstance(loaded, Lowering):
        arguments = arguments_of(loaded) or arguments

    def compile_it() -> Any:
        if isinstance(loaded, Lowering):
            return loaded.build(target)
        if case.task["tuner"] != "MetaSchedule":
            return tvm.build(loaded, target=target)
        default = meta_schedule().builder.local_builder.default_build
        in_scope = case.settings.get("builder", {}).get("in_target_scope")
        with target if in_scope else contextlib.nullcontext():
            return parts.get("f_build", default)(loaded, target, None)

    def compile_as_fixed() -> Any:
        disabled = case.settings.get("builder", {}).get("disabled_passes")
        if not disabled:
            return compile_it()
        with tvm.transform.PassContext(disabled_pass=disabled):
            return compile_it()

    def export(module: Any) -> str:
        if "f_export" in parts:
            return str(parts["f_export"](module))
        if "build_func" in parts:
            link = parts["build_func"]
            return programs.export_with(module, link, link.output_format)
        if case.target or "builder" not in case.settings:
            return programs.export_for(module, target)
        return programs.export_with(module, programs.support("tar").tar, "tar")

    def build_as_tvm_does() -> Program:
        module, described = programs.build_and_describe(compile_as_fixed, target)
        return Program(export(module), arguments=arguments, **described)

    def build_with_own_builder() -> Program:
        (result,) = parts["builder"].build([meta_schedule().builder.BuilderInput(loaded, target)])
        if result.error_msg is not None:
            raise StepFailedError(str(result.error_msg))
        described = programs.describe_target(target)
        return Program(str(result.artifact_path), arguments=arguments, **described)

    return build_with_own_builder if "builder" in parts else build_as_tvm_does


def require_checkable(case: Case) -> None:
    script = case.text("candidate/ir.py") if case.has("candidate/ir.py") else ""
    if "auto_scheduler_layout_transform" in script:
        raise no_reference("auto_scheduler has rewritten the layout of its weights")


def reference(case: Case, arguments: list[Argument], inputs: list[Any]) -> list[Any]:
    """Runs the workload with no schedule, on this machine's CPU."""
    case.server, case.target = None, ""
    loaded = forms.load_workload(case)
    own = arguments_of(loaded)
    if not own:
        raise NotRunError("the workload's arguments have no fixed shapes")
    if arguments != own and arguments == tensors.widened(own):
        loaded = forms.widened(loaded, any("float16" in each["dtype"] for each in own))
    elif arguments != own:
        takes, given = (json.dumps(each, separators=(",", ":")) for each in (own, arguments))
        raise no_reference(f"the workload takes {takes}, and the candidate {given}")
    workload: Any = (loaded,)
    if isinstance(loaded, Lowering):
        everything = list(loaded.tensors())
        computed = [each.op for each in everything if not isinstance(each.op, tvm.te.PlaceholderOp)]
        workload = (tvm.te.create_schedule(computed), everything)
    target = tvm.target.Target("llvm")
    module = getattr(tvm, "tirx", tvm).build(*workload, target=target)
    program = Program(programs.export_for(module, target), module.entry_name, arguments)
    runner = TvmRunner(case, program)
    runner.load()
    runner.allocate(inputs)
    runner.launch()
    return runner.outputs()


def cost_model(case: Case) -> Callable[[], None]:
    ms = meta_schedule()
    extractor = custom_parts(case, "extractor").get("extractor")
    if extractor is None:
        options = case.settings.get("extractor", {}).get("options", {})
        extractor = ms.feature_extractor.PerStoreFeature(**options)
    _choose_intrinsics(case)
    skip_tensor_intrinsics()  # TuneContext would import them.
    workload = forms.load_workload(case)
    module = forms.load_candidate(case, from_trace=case.rebuild)
    context = ms.TuneContext(workload, target=target_of(case), num_threads=1)
    try:
        schedule = tvm_module("s_tir.schedule", "tir.schedule").Schedule(module)
    except Exception:  # It refuses malformed IR, which only the trace can make again.
        schedule = forms.traced(case, workload)
    candidate = ms.MeasureCandidate(schedule, ms.arg_info.ArgInfo.from_entry_func(module))

    def extract() -> None:
        extractor.extract_from(context, [candidate])

    return extract
