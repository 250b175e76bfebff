"""Runs a TVMScript function on this CPU, with a check before each of its loads and stores.

The checks are on the function as it is written, so they do not see what a lowering pass does to it.
"""

from __future__ import annotations

import ast
import functools
import math
from typing import Any, NamedTuple

import tvm

from . import syntax
from .forms import parse_script
from .syntax import Buffer, called, source_of
from .tvm_api import set_global_function

_REPORT = "tvtriage.outside"
# 0 <= index < n, in a form that is opaque to TVM's simplifier, which may be what is at fault.
_IN_RANGE = 'T.call_pure_extern("int64", "llabs", ({index}) * 2 + 1 - T.int64({n})) < T.int64({n})'
_SPECIAL_LOOPS = ("parallel", "vectorized", "unroll", "thread_binding")
# These would take a checked index for one that may lie anywhere, move it out of its condition, or
# cut it to 32 bits.
_DISABLED_PASSES = [
    f"{family}.{name}"
    for family in ("tir", "tirx", "s_tir")
    for name in (
        "PlanAndUpdateBufferAllocationLocation",
        "CompactBufferAllocation",
        "CommonSubexprElim",
        "CommonSubexprElimTIR",
        "NarrowDataType",
    )
]


class Access(NamedTuple):
    buffer: Buffer
    is_write: bool
    block: str


class _Checks(ast.NodeTransformer):
    def __init__(self, function: ast.FunctionDef, each_axis: bool) -> None:
        self.accesses: list[Access] = []
        self._buffers = {each.name: each for each in syntax.arguments_of(function)}
        self._each_axis = each_axis
        self._block = ""

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if isinstance(node.targets[0], ast.Name):
            self._buffers.pop(node.targets[0].id, None)
        if called(node) == "match_buffer" and not syntax.declared_by(node):
            return node
        buffer = syntax.declared_by(node)
        if buffer:
            self._buffers[buffer.name] = buffer
        return self.generic_visit(node)

    def visit_With(self, node: ast.With) -> ast.AST:
        outer, opening = self._block, node.items[0].context_expr
        if called(opening) in ("block", "sblock") and isinstance(opening, ast.Call):
            self._block = ast.literal_eval(opening.args[0]) if opening.args else ""
        self.generic_visit(node)
        self._block = outer
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if called(node) == "address_of":
            return node
        if called(node) in (*_SPECIAL_LOOPS, "serial"):
            node.func, node.keywords = syntax.expression("T.serial"), []
        node.keywords = [each for each in node.keywords if each.arg != "scope"]
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        buffer = self._buffers.get(source_of(node.value))
        indices = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        if not buffer or not indices or any(isinstance(each, ast.Slice) for each in indices):
            return node
        texts = [f"({source_of(each)})" for each in indices]
        wide = [f'T.Cast("int64", {each})' for each in texts]
        strides = [math.prod(buffer.shape[axis + 1 :]) for axis in range(len(wide))]
        element = " + ".join(f"{each} * T.int64({n})" for each, n in zip(wide, strides))
        ranges = (
            zip(wide, buffer.shape) if self._each_axis else [(element, math.prod(buffer.shape))]
        )
        inside = " and ".join(_IN_RANGE.format(index=at, n=n) for at, n in ranges)
        # With no arguments, since TVM gives all the packed calls of one statement the same ones.
        report = f'T.call_packed("{_REPORT}{len(self.accesses)}")'
        self.accesses.append(Access(buffer, isinstance(node.ctx, ast.Store), self._block))
        texts[0] += f" + T.if_then_else({inside}, 0, {report})"
        node.slice = syntax.expression(", ".join(texts))
        return node


class CheckedFunction:
    """With `each_axis`, an index that only runs on into the next row is outside too."""

    def __init__(self, function: ast.FunctionDef, each_axis: bool = False) -> None:
        self.arguments = syntax.arguments_of(function)
        checks = _Checks(function, each_axis)
        hints = ("reads", "writes", "func_attr", "block_attr", "sblock_attr")
        module = parse_script(source_of(checks.visit(syntax.without_calls(function, *hints))))
        self._accesses = checks.accesses
        with tvm.transform.PassContext(disabled_pass=_DISABLED_PASSES):
            self._built = getattr(tvm, "tirx", tvm).build(module, target="llvm")

    def first_stray_access(self, tensors: list[Any]) -> Access | None:
        found: list[Access] = []

        def report(access: Access) -> int:
            found.append(access)
            raise IndexError("stopped before an access out of bounds")

        for number, access in enumerate(self._accesses):
            set_global_function(f"{_REPORT}{number}", functools.partial(report, access))
        try:
            self._built(*tensors)
        except Exception:
            if not found:
                raise
        return found[0] if found else None
