"""Ways to simplify a variant's workload and target."""

from __future__ import annotations

import ast
import re
from typing import Any

import numpy as np
import tvm

from tvtriage import tensors
from tvtriage.reducing import Reduction

from .. import syntax
from ..bounds import CheckedFunction
from ..forms import parse_script
from ..syntax import called, function_in, source_of
from .state import State

_ATTRIBUTES = ("func_attr", "block_attr", "sblock_attr")
_MOST_PADDING = 8


def printed(module: Any, with_regions: bool = False) -> str:
    """Its one function. TVM works the regions that a block touches out again."""
    (function,) = module.functions.values()
    dropped = "#" if with_regions else r"#|T\.reads\(|T\.writes\("
    script = function.with_attr("global_symbol", "main").script()
    return re.sub(rf"(?m)^ *(?:{dropped}).*\n", "", script).strip()


def flaw_of(workload: str) -> str:
    """Why a failure could be the workload's own fault. Empty if it is sound."""
    function = function_in(workload)
    own = len(function.args.args)
    syntax.make_arguments(
        function, {each.name for each in map(syntax.declared_by, function.body) if each}
    )
    checked = CheckedFunction(function, each_axis=True)
    arguments = [each._asdict() for each in checked.arguments]
    make = getattr(tvm.runtime, "tensor", None) or tvm.nd.array
    results = []
    for seed in (0, 1):  # Only what the intermediate buffers start with differs.
        values = tensors.seeded_inputs(arguments[:own], 0, True)
        values += tensors.seeded_inputs(arguments[own:], seed, seed == 0)
        given = [
            make(np.empty(each["shape"], each["dtype"])).copyfrom(value)
            for each, value in zip(arguments, values)
        ]
        access = checked.first_stray_access(given)
        if access:
            return f"it {'writes' if access.is_write else 'reads'} outside {access.buffer.name}"
        results.append([each.numpy().tobytes() for each in given[:own]])
    return "" if results[0] == results[1] else "it reads what it has not written"


def _with_workload(state: State, function: ast.FunctionDef) -> State | None:
    """None if that has a flaw which the original lacks, or the reverse."""
    workload = printed(parse_script(source_of(syntax.without_calls(function, "reads", "writes"))))
    is_alike = state["flaw"] is None or flaw_of(workload) == state["flaw"]
    return {**state, "workload": workload} if is_alike else None


def _nests_in(function: ast.FunctionDef) -> list[ast.stmt]:
    return [each for each in function.body if isinstance(each, (ast.For, ast.With))]


def _remove_nests(state: State, places: range) -> State | None:
    """What they wrote becomes an input, and what they read an output."""
    function = syntax.without_calls(function_in(state["workload"]), "reads", "writes")
    removed = _nests_in(function)[places.start : places.stop]
    function.body = [each for each in function.body if each not in removed]

    def names_in(nests: list[ast.stmt]) -> set[str]:
        return {node.id for each in nests for node in ast.walk(each) if isinstance(node, ast.Name)}

    used = names_in(_nests_in(function))
    syntax.make_arguments(function, names_in(removed))
    function.args.args = [
        each
        for each in function.args.args
        if each.arg in used or called(each.annotation) != "Buffer"
    ]
    if not used:
        return None
    workload = printed(parse_script(source_of(function)))
    # This cannot add a flaw, but it can remove the block that had one.
    return {**state, "workload": workload, "flaw": state["flaw"] and flaw_of(workload)}


def extents_in(workload: str) -> list[int]:
    """Those of the buffers' axes and of the loops."""
    found = []
    for node in ast.walk(function_in(workload)):
        buffer = syntax.buffer_of("", node)
        found += buffer.shape if buffer else []
        if isinstance(node, ast.For):
            found += map(int, re.findall(r"\b\d+\b", source_of(node.iter)))
    return found


def _replacements(state: State) -> list[dict[int, int]]:
    """Of one extent, alone or with one that is a sum or a product of it. The boldest last."""
    extents, found = sorted(set(extents_in(state["workload"])) - {0}), []
    for size in (None, 4, 2):
        for old in extents:
            new = size or old // 2
            for each in extents if 1 < new < old else ():
                if each > old and each % old == 0 and each // old in extents:
                    found.append({old: new, each: each // old * new})
                if each - old in extents or 0 < each - old <= min(old, _MOST_PADDING):
                    found.append({old: new, each: each - old + new})
            found += [{old: new}] if 1 < new < old else []
    return [each for index, each in enumerate(found) if each not in found[index + 1 :]]


def _shrink_extent(state: State, places: range) -> State | None:
    function, numbers = function_in(state["workload"]), _replacements(state)[places.start]
    for node in ast.walk(function):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            node.value = numbers.get(node.value, node.value)
    return _with_workload(state, function)


def _plainer_texts(state: State) -> list[str]:
    workload = state["workload"]
    plainer = [re.sub(r"T\.int64\((\d{1,9})\)", r"\1", workload)]
    for names in (_ATTRIBUTES, ("reads", "writes")):
        plainer.append(re.sub(rf"(?m)^ *T\.(?:{'|'.join(names)})\(.*\n", "", workload))
    return [each for each in plainer if each != workload]


def _optional_keys(state: State) -> list[str]:
    """On a device, the run's own target is what is tried."""
    return [each for each in state["target"] if each not in ("kind", "arch") and state["runs_here"]]


def _remove_keys(state: State, places: range) -> State:
    removed = _optional_keys(state)[places.start : places.stop]
    return {**state, "target": {k: v for k, v in state["target"].items() if k not in removed}}


NESTS = Reduction(
    "loop nests", lambda state: len(_nests_in(function_in(state["workload"]))), _remove_nests, True
)
EXTENTS = Reduction("extents", lambda state: len(_replacements(state)), _shrink_extent)
DETAILS = Reduction(
    "details of the workload",
    lambda state: len(_plainer_texts(state)),
    lambda state, places: {**state, "workload": _plainer_texts(state)[places.start]},
)
TARGET = Reduction("the target", lambda state: len(_optional_keys(state)), _remove_keys, True)
