"""Weights whose layout a schedule rewrites. The built kernel takes them already rewritten."""

from __future__ import annotations

import ast
import math
from typing import Any, Callable

import numpy as np
import tvm

from tvtriage import tensors
from tvtriage.adapter import Argument, Case
from tvtriage.check import no_reference
from tvtriage.isolation import Result, forked

from . import forms, syntax
from .bounds import CheckedFunction
from .stages import arguments_of

_MARK = "layout_rewrite_preproc"


def _in_fork(function: Callable[[], Result]) -> Result:
    done = forked(function)
    if done.ending:
        reason = done.output.strip().rpartition("\n")[2][:200] or done.ending
        raise no_reference(f"its weights cannot be rewritten as the schedule does: {reason}")
    result: Result = done.result
    return result


def unpacked_arguments(case: Case) -> list[Argument] | None:
    """The workload's own, if the candidate takes any in another layout."""
    names = ("candidate/ir.py", "candidate/trace.json")
    if not any(case.has(each) and _MARK in case.text(each) for each in names):
        return None
    return _in_fork(lambda: arguments_of(forms.load_workload(case)))


def _names_in(nest: ast.AST, use: type) -> list[str]:
    accesses = (each for each in ast.walk(nest) if isinstance(each, ast.Subscript))
    return [syntax.source_of(each.value) for each in accesses if isinstance(each.ctx, use)]


def _pack(case: Case, inputs: list[Any], taken: list[Argument]) -> dict[int, Any]:
    module = forms.load_candidate(case, from_trace=not case.has("candidate/ir.py"))
    function = syntax.without_calls(syntax.function_in(module.script()), "reads", "writes")
    nests = [each for each in function.body if isinstance(each, (ast.For, ast.With))]
    copies = [each for each in nests if _MARK in syntax.source_of(each)]
    function.body = [each for each in function.body if each in copies or each not in nests]
    sources = {_names_in(each, ast.Store)[0]: _names_in(each, ast.Load)[0] for each in copies}
    syntax.make_arguments(function, set(sources))
    checked = CheckedFunction(function)
    empty = getattr(tvm.runtime, "empty", None) or tvm.nd.empty
    names, given = [each.name for each in checked.arguments], []
    for number, buffer in enumerate(checked.arguments):
        size = math.prod(tensors.shape_of(buffer._asdict()))
        zeros = np.zeros(size, tensors.element_of(buffer._asdict()).storage)
        data = np.frombuffer((inputs[number] if number < len(inputs) else zeros).tobytes(), "uint8")
        given.append(empty(data.shape, "uint8").copyfrom(data))
    views = [
        each._create_view(tuple(buffer.shape), buffer.dtype)
        for each, buffer in zip(given, checked.arguments)
    ]
    if checked.first_stray_access(views):
        raise IndexError("the rewrite goes out of bounds")
    numbers = {names.index(source): names.index(target) for target, source in sources.items()}
    return {
        n: tensors.from_bytes(taken[n], given[at].numpy().tobytes()) for n, at in numbers.items()
    }


def pack(case: Case, inputs: list[Any], taken: list[Argument]) -> dict[int, Any]:
    """Runs the blocks that the builder leaves out. Gives the rewritten inputs, by their numbers."""
    return _in_fork(lambda: _pack(case, inputs, taken))
