"""Follows TVM's passes, to tell which one fails and since when the IR has been bad."""

from __future__ import annotations

import contextlib
import re
from typing import Any, Callable, Sequence

import tvm

from tvtriage.adapter import Case
from tvtriage.isolation import result_or_none
from tvtriage.steps import error_text

from .. import stages
from ..tvm_api import short_pass_name, tvm_module

# Code is right without any one of these, though it may be slower or take more memory.
_OPTIONAL = {
    "CommonSubexprElim",
    "CommonSubexprElimTIR",
    "CompactBufferAllocation",
    "HoistIfThenElse",
    "InjectDoubleBuffer",
    "InjectSoftwarePipeline",
    "LoopPartition",
    "NarrowDataType",
    "PlanAndUpdateBufferAllocationLocation",
    "RemoveNoOp",
    "RenormalizeSplitPattern",
    "RewriteUnsafeSelect",
    "Simplify",
    "StmtSimplify",
    "StorageRewrite",
    "UnrollLoop",
}
_CONTAINERS = ("sequential", "_pipeline")


class PassWatch:
    """`on_change` is called with the name of the pass that is running, or with nothing."""

    def __init__(self, on_change: Callable[[str], None] = lambda _: None) -> None:
        self.running = ""
        self.history: list[tuple[str, Any]] = []  # each pass that began, with its input
        self._on_change = on_change

    def _change(self, name: str) -> None:
        self.running = name
        self._on_change(short_pass_name(name))

    def context(self, disabled: Sequence[str] = ()) -> Any:
        def before(_: Any, module: Any, info: Any) -> None:
            if info.name not in _CONTAINERS:
                self.history.append((str(info.name), module))
                self._change(str(info.name))

        methods = {"run_before_pass": before, "run_after_pass": lambda *_: self._change("")}
        instrument = tvm_module("ir.instrument").pass_instrument(type("Watch", (), methods))()
        return tvm.transform.PassContext(instruments=[instrument], disabled_pass=list(disabled))

    def optional_passes(self) -> list[dict[str, Any]]:
        return [
            {
                "id": name,
                "name": short_pass_name(name),
                "fix": {"settings": {"builder": {"disabled_passes": [name]}}},
            }
            for name in dict.fromkeys(name for name, _ in self.history)
            if short_pass_name(name) in _OPTIONAL
        ]


def _error_of(action: Callable[[Any], Any], module: Any) -> Exception | None:
    try:
        action(module)
    except Exception as error:
        return error
    return None


def malformation(module: Any) -> str:
    """What TVM's verifier finds. Empty if nothing."""
    error = _error_of(tvm_module("s_tir.analysis", "tir.analysis").verify_well_formed, module)
    return (
        re.split(r" at <root>|\.\s+It was", re.sub(r"^\w+Error: ", "", str(error)))[0]
        if error
        else ""
    )


def _first_malformed(history: list[tuple[str, Any]]) -> dict[str, str]:
    # After this pass, the verifier also rejects healthy kernels.
    names = [short_pass_name(name) for name, _ in history]
    last = names.index("LowerOpaqueBlock") if "LowerOpaqueBlock" in names else len(names) - 1
    fault = malformation(history[last][1])
    while fault and last > 0 and malformation(history[last - 1][1]):
        last -= 1
    return (
        {"malformed": fault, "bad_since": names[last - 1] if last else ""}
        if fault
        else {"malformed": ""}
    )


def _first_rejected(history: list[tuple[str, Any]]) -> dict[str, str]:
    """Gives the failing pass each earlier form of the IR, to find the first that it rejects."""
    name, module = history[-1]
    family, _, short = name.rpartition(".")
    alone = getattr(tvm_module(f"{family}.transform"), short)()
    error = _error_of(alone, module)
    if error is None:
        return {}
    facts = {"error": error_text(error)}
    for earlier, before in reversed(history[:-1]):
        if short_pass_name(earlier) in ("Filter", "LowerTVMBuiltin", short):
            continue  # These see only the host's part of the module.
        other = _error_of(alone, before)
        if other is None:
            return {**facts, "bad_since": short_pass_name(earlier)}
        if str(other)[:40] != str(error)[:40]:
            break  # It cannot take IR of that form at all.
    return facts


def explanation(watch: PassWatch) -> dict[str, Any]:
    facts: dict[str, Any] = {"optional_passes": watch.optional_passes()}
    if watch.running:
        with contextlib.suppress(Exception):  # The pass may need arguments.
            facts.update(_first_rejected(watch.history))
    if watch.history:
        facts.update(_first_malformed(watch.history))
    return facts


def failing_pass(case: Case, seconds: float) -> str:
    """In the build of any tuner's candidate. Empty if no pass fails."""

    def build() -> str:
        watch, stage = PassWatch(), stages.build(case)
        with contextlib.suppress(Exception), watch.context():
            stage()
        return short_pass_name(watch.running)

    return result_or_none(build, seconds) or ""
