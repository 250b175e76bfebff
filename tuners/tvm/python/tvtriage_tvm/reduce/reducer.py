"""Makes the first variants of a MetaSchedule candidate, and runs the script of any."""

from __future__ import annotations

import contextlib
import importlib
import linecache
import math
import platform
import re
import runpy
import sys
import tempfile
from types import FrameType
from typing import Any, Callable, Sequence

import tvm

from tvtriage.adapter import Case, NotRunError
from tvtriage.events import plain
from tvtriage.isolation import forked, result_or_none
from tvtriage.reducing import Reducer, Variant

from .. import forms, syntax
from ..targets import target_of
from ..tvm_api import CPU, ir_json, meta_schedule, tvm_module
from . import step_reductions as on_steps
from . import workload_reductions as on_workload
from .passes import PassWatch, explanation
from .script import STEPS_BY_WORD, script_of
from .state import State
from .steps import settled, steps_in

_SECONDS = 120  # to take a candidate apart
_CHECK_SECONDS = 10  # after which a large workload is taken to be sound


def _without_derived(target: Any) -> Any:
    """TVM works these out again."""
    if not isinstance(target, dict):
        return target
    is_derived = re.compile(r"feature\.|features$|tag$|keys$").match
    return {key: _without_derived(value) for key, value in target.items() if not is_derived(key)}


def _is_foreign(target: dict[str, Any]) -> bool:
    own = platform.machine().replace("arm64", "aarch64")
    return bool(target.get("mtriple", own).split("-")[0].replace("arm64", "aarch64") != own)


def _warm_up() -> None:
    """Does once what is slow the first time, which every fork would otherwise do again."""
    te = tvm_module("te")
    x = te.placeholder((1,), name="x")
    function = te.create_prim_func([x, te.compute((1,), lambda i: x[i], name="y")])
    for name in ("numpy.random", "numpy.testing"):
        importlib.import_module(name)
    with contextlib.suppress(ValueError, RuntimeError), tempfile.NamedTemporaryFile(
        "w", suffix=".py"
    ) as script:
        workload = on_workload.printed(tvm.IRModule({"main": function}))
        script.write(
            script_of(
                {"workload": workload, "lines": [], "target": {"kind": "llvm"}, "test": "build"}
            )
        )
        script.flush()
        built = getattr(tvm, "tirx", tvm).build(runpy.run_path(script.name)["main"], target="llvm")
        built.get_function(built.entry_name)
        tvm.target.Target({"kind": "none"})  # The first stack trace is slow too.


class TvmReducer(Reducer):
    def __init__(self, case: Case, step: str, runs_here: bool, hang_seconds: float) -> None:
        self._case = case
        self._step = step
        self._fixed = {
            "runs_here": runs_here,
            "seconds": math.ceil(hang_seconds),
            "positive": False,
        }
        self.reductions = [
            on_steps.STEPS,
            on_workload.NESTS,
            on_steps.FACTORS,
            *on_steps.STEPS_LEANING,
            on_steps.ARGUMENTS,
            on_workload.DETAILS,
            on_steps.FACTOR_SIZES,
            on_workload.EXTENTS,
            on_workload.TARGET,
        ]
        meta_schedule()
        if case.has("candidate/trace.py") and "sch.tensorize(" in case.text("candidate/trace.py"):
            tvm_module("s_tir.tensor_intrin", "tir.tensor_intrin")
        _warm_up()

    def _target(self) -> tuple[dict[str, Any], str]:
        target = _without_derived(plain(target_of(self._case).export()))
        if self._step != "run" or not self._fixed["runs_here"]:
            return target, ""
        kind = target["kind"]
        if self._case.program.device_type != CPU:
            if not result_or_none(lambda: bool(tvm.device(kind).exist), _SECONDS):
                raise NotRunError(
                    f"this TVM finds no {kind} device; pass --rpc, --tracker, --opencl or --cuda"
                )
            target.pop("host", None)
        elif _is_foreign(target):
            return {
                "kind": "llvm"
            }, f"It was tuned for {target['mtriple']}, and fails on this CPU too."
        return target, ""

    def _flaw_of(self, workload: str) -> str | None:
        """None if not even a small workload could be checked, as it does not build for a CPU."""
        done = forked(lambda: on_workload.flaw_of(workload), _CHECK_SECONDS)
        return "" if "timeout_seconds" in done.ending else done.result

    def _from_trace(self, common: State) -> list[Variant]:
        workload = on_workload.printed(forms.load_workload(self._case), with_regions=True)
        syntax.function_in(workload)
        steps = steps_in(self._case.text("candidate/trace.py"), forms.parse_script(workload))
        states = [{**common, "workload": workload, "steps": steps, "flaw": self._flaw_of(workload)}]
        if self._step == "run":
            states += [{**states[0], "test": "compare", "positive": each} for each in (False, True)]
        return [self.variant_of(each) for each in states]

    def _from_scheduled_ir(self, common: State) -> list[Variant]:
        module = forms.load_candidate(self._case, from_trace=False)
        workload = on_workload.printed(module, with_regions=True)
        variant = self.variant_of({**common, "workload": workload, "steps": [], "flaw": None})
        variant.note = "Its trace does not show the failure, so it starts from the scheduled IR."
        return [variant]

    def first_variants(self) -> list[Variant]:
        target, note = self._target()
        common = {**self._fixed, "target": target, "test": self._step}
        traced = forked(lambda: self._from_trace(common), _SECONDS)
        scheduled = result_or_none(lambda: self._from_scheduled_ir(common), _SECONDS)
        variants: list[Variant] = [*(traced.result or ()), *(scheduled or ())]
        if not variants:
            reason = traced.output.strip().rpartition("\n")[2].partition(": ")[2] or traced.ending
            raise NotRunError(f"it cannot be written as a script: {reason}")
        for each in variants:
            each.note = f"{note} {each.note}".strip()
        return variants

    def variant_of(self, state: State) -> Variant:
        workload = state["workload"]
        steps, lines = settled(forms.parse_script(workload), state["steps"], state.get("lean", 0))
        state = {**state, "steps": steps, "lines": lines, "lean": 0}
        calls = " ".join(" ".join(each["arguments"]) for each in steps)
        factors = sum(map(int, re.findall(r"(?<![@\w])\d+", calls)))
        size = [
            len(steps),
            len(re.findall(r"T\.s?block\(", workload)),
            sum(on_workload.extents_in(workload)),
        ]
        size += [len(calls.split()), factors, len(workload), len(state["target"])]
        names = [each["primitive"] for each in steps]
        return Variant(state, script_of(state), size, names, state["test"] == "compare")

    def _run_test(
        self,
        path: str,
        watch: PassWatch,
        on_step: Callable[[str], None],
        disabled: Sequence[str] = (),
    ) -> None:
        linecache.clearcache()
        test = runpy.run_path(path)["test_schedule"]

        def trace(frame: FrameType, event: str, _: Any) -> Any:
            if frame.f_code is not test.__code__:
                return None
            if event == "line":
                line = linecache.getline(path, frame.f_lineno)
                on_step(next((step for word, step in STEPS_BY_WORD.items() if word in line), ""))
            return trace

        with watch.context(disabled):
            sys.settrace(trace)
            try:
                test()
            finally:
                sys.settrace(None)

    def run(self, path: str, mark: Callable[[str, str], None], disabled: list[str]) -> None:
        steps = [""]

        def on_step(step: str) -> None:
            steps.append(step)
            mark(step, "")

        self._run_test(path, PassWatch(lambda name: mark(steps[-1], name)), on_step, disabled)

    def explain(self, path: str) -> dict[str, Any]:
        watch = PassWatch()

        def on_step(step: str) -> None:
            if step == "run":
                raise StopIteration  # The passes are over, and the kernel might crash.
            watch.history.clear()

        with contextlib.suppress(Exception):
            self._run_test(path, watch, on_step)
        return explanation(watch)

    def candidate_files(self, path: str) -> dict[str, str]:
        linecache.clearcache()
        names = runpy.run_path(path)
        workload, scheduled = tvm.IRModule({"main": names["main"]}), names["schedule"]().mod
        files = {"task/workload.json": ir_json(workload), "candidate/ir.json": ir_json(scheduled)}
        return {**files, "candidate/ir.py": scheduled.script()}

    def final_script(self, state: State, heading: list[str], culprit: int | None) -> str:
        return script_of(state, heading, culprit)


def reducer(case: Case, **options: Any) -> Reducer | None:
    """AutoTVM's and auto_scheduler's configs have no steps that stand alone."""
    return TvmReducer(case, **options) if case.task["tuner"] == "MetaSchedule" else None
