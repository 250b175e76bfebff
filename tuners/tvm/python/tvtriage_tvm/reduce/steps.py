"""A trace as steps that stand alone: with no look-ups, no sampling, and no use of each other.

A step has its `primitive`, its `arguments` as Python, and its `places`, for which `@0`, `@1` and so
on stand in the arguments.
"""

from __future__ import annotations

import ast
import inspect
import keyword
import re
from typing import Any, Dict

import tvm

from ..forms import script_dialect
from ..syntax import called, source_of
from ..tvm_api import tvm_module
from .places import Place, Places

Step = Dict[str, Any]

_PLACE = r"(?<![\w\"])@(\d+)"
_RESERVED = {"sch", "tvm", "np", "T", "main"}
# What `sample_compute_location` gives in place of a loop.
_AT_ROOT, _INLINED = -1, -2


def _start(workload: Any) -> dict[str, Any]:
    schedule = tvm_module("s_tir.schedule", "tir.schedule").Schedule(workload)
    return {"sch": schedule, "tvm": tvm, "T": script_dialect()}


class _Standalone(ast.NodeTransformer):
    """Puts numbers in place of samples, and `@N` in place of blocks and loops."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.places: list[Place] = []
        self._names = names
        self._now = Places(names["sch"])
        self._parameters: set[str] = set()

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        self._parameters = {each.arg for each in node.args.args}
        self.generic_visit(node)
        self._parameters = set()
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self._parameters or not re.fullmatch(r"[blv]\d+", node.id):
            return node
        if node.id.startswith("v"):
            return ast.Constant(int(self._names["sch"].get(self._names[node.id])))
        self.places.append(self._now.describe(self._names[node.id]))
        return ast.Name(f"@{len(self.places) - 1}")


def _plain_arguments(call: ast.Call, method: Any) -> list[str]:
    """As a person would write them: without defaults, and with keywords only for options."""
    parameters = inspect.signature(method).parameters
    arguments = [source_of(each) for each in call.args]
    for each in call.keywords:
        text, default = source_of(each.value), parameters[str(each.arg)].default
        if default is inspect.Parameter.empty and list(parameters).index(str(each.arg)) == len(
            arguments
        ):
            arguments.append(text)
        elif text != repr(default):
            arguments.append(f"{each.arg}={text}")
    return arguments


def _step_of(call: ast.Call, names: dict[str, Any]) -> Step:
    standalone, primitive = _Standalone(names), called(call)
    arguments = _plain_arguments(standalone.visit(call), getattr(names["sch"], primitive))
    if primitive == "split" and "None" not in arguments[1]:  # So that it fits any extent.
        arguments[1] = re.sub(r"\d+", "None", arguments[1], count=1)
    return {"primitive": primitive, "arguments": arguments, "places": standalone.places}


def steps_in(trace: str, workload: Any) -> list[Step]:
    """`trace` is as TVM prints it."""
    names, steps = _start(workload), []
    locations: dict[str, int] = {}
    (function,) = (each for each in ast.parse(trace).body if isinstance(each, ast.FunctionDef))
    for statement in function.body:
        text, primitive, call = (
            source_of(statement),
            called(statement),
            getattr(statement, "value", None),
        )
        if not isinstance(call, ast.Call):
            continue
        given = {each.arg: source_of(each.value) for each in call.keywords}
        location = locations.get(given.get("loop", ""))
        if primitive == "sample_compute_location":
            locations[text.split()[0]] = int(given["decision"])
        elif location == _INLINED:
            call.func, call.keywords = (
                ast.Attribute(ast.Name("sch"), "compute_inline"),
                call.keywords[:1],
            )
            steps.append(_step_of(call, names))
        elif location != _AT_ROOT and not primitive.startswith(("get_", "sample_", "enter_")):
            steps.append(_step_of(call, names))
        exec(text, names)
    return steps


class _Writer:
    """Applies steps by running the very lines that it writes for them."""

    def __init__(self, workload: Any, lean: int) -> None:
        self.names = _start(workload)
        self.steps: list[Step] = []
        self._schedule = self.names["sch"]
        self._lean = lean
        self._lines: list[tuple[list[str], str, bool]] = []  # targets, call, and if it is a step

    def _bind(self, handles: list[Any]) -> list[str]:
        targets: list[str] = []
        for handle in handles:
            name = re.sub(r"\W|^(?=\d)", "_", str(self._schedule.get(handle).loop_var.name)) or "_"
            while name in targets or name in _RESERVED or keyword.iskeyword(name):
                name += "_"
            targets.append(name)
            self.names[name] = handle
        return targets

    def _variable_for(self, handle: Any) -> str | None:
        node = self._schedule.get(handle)
        name = str(node.loop_var.name)
        try:
            return name if self._schedule.get(self.names[name]).same_as(node) else None
        except Exception:  # There is no such variable, or its loop is gone.
            return None

    def _source_for(self, place: Place, now: Places) -> tuple[str, Any]:
        if "block" in place:
            block = now.find_block(place)
            return block.lookup, block.handle
        loop = now.find_loop(place, self._lean)
        name = self._variable_for(loop.handles[loop.depth])
        if name is None:
            targets = self._bind(loop.handles)
            block_name = re.sub(r'^sch\.\w+\((".*")\)$', r"\1", loop.block.lookup)
            self._lines.append((targets, f"sch.get_loops({block_name})", False))
            name = targets[loop.depth]
        return name, loop.handles[loop.depth]

    def apply(self, step: Step) -> None:
        now, arguments = Places(self._schedule), step["arguments"]
        found = [self._source_for(each, now) for each in step["places"]]
        sources = []
        for index, (source, handle) in enumerate(found):
            place = step["places"][index]
            # A later look-up may have taken the variable for another loop.
            is_lost = "loop" in place and not self._is_same(self.names[source], handle)
            sources.append(self._by_index(place, now) if is_lost else source)
        texts = [re.sub(_PLACE, lambda match: sources[int(match[1])], each) for each in arguments]
        if step["primitive"] in ("fuse", "merge", "reorder"):  # Several loops may have become one.
            texts = list(dict.fromkeys(texts))
        places = [now.describe(handle) for _, handle in found]
        call = f"sch.{step['primitive']}({', '.join(texts)})"
        result = eval(call, self.names)
        is_list = hasattr(result, "__len__")
        made = [
            each for each in (result if is_list else [result]) if type(each).__name__ == "LoopRV"
        ]
        targets = self._bind(made)
        self._lines.append((targets, call, True))
        self.steps.append({**step, "places": places})

    def _is_same(self, first: Any, second: Any) -> bool:
        return bool(self._schedule.get(first).same_as(self._schedule.get(second)))

    def _by_index(self, place: Place, now: Places) -> str:
        loop = now.find_loop(place, self._lean)
        return f"sch.get_loops({loop.block.lookup})[{loop.depth}]"

    def lines(self) -> list[tuple[str, bool]]:
        """Each with whether it is a step. Results that nothing uses get no names."""
        written = []
        used: set[str] = set()
        for targets, call, is_step in reversed(self._lines):
            is_used = bool(used & set(targets))
            names = ", ".join(targets)
            if len(targets) == 1 and call.startswith(
                ("sch.get_loops", "sch.split", "sch.loop_partition")
            ):
                names = f"({names},)"
            if is_used or is_step:
                written.append((f"{names} = {call}" if is_used else call, is_step))
                used = (used - set(targets)) | set(re.findall(r"\w+", re.sub(r'".*?"', "", call)))
        return written[::-1]


def settled(workload: Any, steps: list[Step], lean: int) -> tuple[list[Step], list[Any]]:
    """Those of the steps that apply, with their places as they now are, and their lines."""
    writer = _Writer(workload, lean)
    for step in steps:
        try:
            writer.apply(step)
        except Exception:
            continue
    if len(writer.steps) < len(steps):  # A step that was refused may have left something changed.
        return settled(workload, writer.steps, 0)
    return writer.steps, writer.lines()
