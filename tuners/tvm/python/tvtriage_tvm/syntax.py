"""TVMScript as Python's syntax tree, which is the same in every release of TVM."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from tvtriage.adapter import NotRunError

ALLOCATIONS = ("alloc_buffer", "sblock_alloc_buffer")


class Buffer(NamedTuple):
    name: str
    shape: list[int]
    dtype: str


def source_of(node: ast.AST) -> str:
    return re.sub(r"""'([^'"\\]*)'""", r'"\1"', ast.unparse(node))


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def function_in(script: str) -> ast.FunctionDef:
    if not hasattr(ast, "unparse"):
        raise NotRunError("this needs Python 3.9 or later; pass --python")
    functions = [each for each in ast.walk(ast.parse(script)) if isinstance(each, ast.FunctionDef)]
    if len(functions) != 1 or "metadata[" in script:
        raise NotRunError("its workload is not one function without embedded constants")
    return functions[0]


def called(node: ast.AST | None) -> str:
    """`grid` for `T.grid(...)`, also as a statement or an assignment. Empty for anything else."""
    call = node.value if isinstance(node, (ast.Expr, ast.Assign)) else node
    return getattr(call.func, "attr", "") if isinstance(call, ast.Call) else ""


def _integer(node: ast.expr) -> int:
    if isinstance(node, ast.Call) and len(node.args) == 1:  # T.int64(8)
        node = node.args[0]
    return int(ast.literal_eval(node))


def buffer_of(name: str, call: ast.AST | None) -> Buffer | None:
    """What the call declares. None unless it is a buffer with a fixed shape and no gaps."""
    if not isinstance(call, ast.Call) or called(call) not in (
        "Buffer",
        "match_buffer",
        *ALLOCATIONS,
    ):
        return None
    given = list(call.args)
    if called(call) == "match_buffer" and not isinstance(given.pop(0), ast.Name):
        return None  # It is a part of another.
    if not given or any(each.arg in ("strides", "elem_offset") for each in call.keywords):
        return None
    try:
        shape = [_integer(each) for each in getattr(given[0], "elts", given[:1])]
        return Buffer(name, shape, ast.literal_eval(given[1]) if given[1:] else "float32")
    except ValueError:
        return None


def declared_by(statement: ast.AST) -> Buffer | None:
    if not isinstance(statement, ast.Assign):
        return None
    return buffer_of(source_of(statement.targets[0]), statement.value)


def arguments_of(function: ast.FunctionDef) -> list[Buffer]:
    matched = {
        source_of(each.value.args[0]): declared_by(each)  # type: ignore[attr-defined]
        for each in function.body
        if called(each) == "match_buffer"
    }
    found = [
        buffer_of(each.arg, each.annotation) or matched.get(each.arg) for each in function.args.args
    ]
    if None in found:
        raise NotRunError("its arguments are not all tensors of a fixed shape")
    return [each for each in found if each]


def make_arguments(function: ast.FunctionDef, names: set[str]) -> None:
    """Turns those intermediate buffers into arguments."""
    for statement in list(function.body):
        buffer = declared_by(statement) if called(statement) in ALLOCATIONS else None
        if buffer and buffer.name in names:
            function.body.remove(statement)
            kind = expression(f"T.Buffer({tuple(buffer.shape)}, {buffer.dtype!r})")
            function.args.args.append(ast.arg(buffer.name, kind))


def without_calls(function: ast.FunctionDef, *names: str) -> ast.FunctionDef:
    """Removes each statement that only calls one of those."""
    for node in ast.walk(function):
        if isinstance(node, (ast.FunctionDef, ast.With)):
            node.body = [each for each in node.body if called(each) not in names]
    return function
