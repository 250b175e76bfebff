"""Writes a kernel, and all that it reaches, as one module that needs only Triton."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import enum
import inspect
import math
import re
import sys
import textwrap
import types
from typing import Any, Callable, Iterator

import triton
import triton.language as tl

_LIBRARIES = {"triton", "math", *getattr(sys, "stdlib_module_names", ())}
_KERNEL_CLASSES = {"JITFunction", "InterpretedFunction", "ConstexprFunction"}


def is_jit_function(value: Any) -> bool:
    return any(each.__name__ in _KERNEL_CLASSES for each in type(value).__mro__)


def is_tensor(value: Any) -> bool:
    return hasattr(value, "data_ptr") and not isinstance(value, (type, types.ModuleType))


def _is_library(module_name: str) -> bool:
    return module_name.partition(".")[0] in _LIBRARIES


def _text_of(kernel: Any) -> str:
    """Without its decorators."""
    text = getattr(kernel, "src", None) or textwrap.dedent(inspect.getsource(kernel.fn))
    start = re.search(r"(?m)^def\s", text)
    return text[start.start() :] if start else text


def _scope_of(function: Any) -> dict[str, Any]:
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # It is empty.
            scope[name] = cell.cell_contents
    return scope


def _references(node: ast.AST, scope: dict[str, Any]) -> Iterator[tuple[ast.expr, Any]]:
    """Each name from `scope` with its value. A name in a module of the user's counts as one."""
    if isinstance(node, ast.Name) and node.id in scope:
        yield node, scope[node.id]
        return
    for child in ast.iter_child_nodes(node):
        for found, value in _references(child, scope):
            is_own_module = isinstance(value, types.ModuleType) and not _is_library(value.__name__)
            if isinstance(node, ast.Attribute) and found is node.value and is_own_module:
                yield node, getattr(value, node.attr)
            else:
                yield found, value


class KernelSource:
    def __init__(self, kernel: Any) -> None:
        self._imports = ["import triton", "import triton.language as tl"]
        self._constants: list[str] = []
        self._functions: list[str] = []
        # By what each stands for. The objects are kept, so that their ids stay theirs.
        self._names: dict[Any, str] = {id(triton): "triton", id(tl): "tl", None: "tensors"}
        self._kept: list[Any] = []
        self.kernel = self._add_function(kernel, kernel.fn.__name__)

    def text(self) -> str:
        head = "\n\n".join("\n".join(part) for part in (self._imports, self._constants) if part)
        return "\n\n\n".join([head, *self._functions]) + "\n"

    def _new_name(self, key: Any, wanted: str) -> str:
        while wanted in self._names.values():
            wanted += "_"
        self._names[key] = wanted
        return wanted

    def _import(self, value: Any, wanted: str) -> str:
        if id(value) not in self._names:
            self._kept.append(value)
            name = self._new_name(id(value), wanted)
            if isinstance(value, types.ModuleType):
                line, plain = f"import {value.__name__}", value.__name__
            else:
                inner = value.fn if is_jit_function(value) else value
                line, plain = f"from {inner.__module__} import {inner.__name__}", inner.__name__
            self._imports.append(line if name == plain else f"{line} as {name}")
        return self._names[id(value)]

    def _decorator(self, kernel: Any) -> str:
        if type(kernel).__name__ == "ConstexprFunction":
            return "@triton.constexpr_function"
        names = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
        given = getattr(kernel, "kwargs", None) or {n: getattr(kernel, n, None) for n in names}
        options = ", ".join(f"{name}={given[name]!r}" for name in names if given.get(name))
        is_gluon = getattr(kernel, "is_gluon", bool)()
        module = sys.modules["triton.experimental.gluon"] if is_gluon else triton
        return f"@{self._import(module, 'gluon')}.jit" + (f"({options})" if options else "")

    def _add_function(self, kernel: Any, wanted: str) -> str:
        if id(kernel) in self._names:
            return self._names[id(kernel)]
        self._kept.append(kernel)
        name = self._new_name(id(kernel), wanted)
        text = re.sub(r"def\s+\w+", f"def {name}", _text_of(kernel), count=1)
        definition: Any = ast.parse(text).body[0]
        scope = _scope_of(kernel.fn)
        found = list(_references(definition.args, scope))
        for node in ast.walk(definition):
            if isinstance(node, ast.arg) or isinstance(getattr(node, "ctx", None), ast.Store):
                scope.pop(getattr(node, "arg", None) or getattr(node, "id", ""), None)
        for node in filter(None, [definition.returns, *definition.body]):
            found += _references(node, scope)
        lines = text.encode().split(b"\n")
        annotated = scope.get("__annotations__", {})
        found.sort(key=lambda each: (each[0].lineno, each[0].col_offset), reverse=True)
        for node, value in found:
            if node.lineno != node.end_lineno:
                continue
            line = lines[node.lineno - 1]
            written = re.sub(r"\W+", "_", line[node.col_offset : node.end_col_offset].decode())
            new = self._name_for(value, written, written in annotated).encode()
            lines[node.lineno - 1] = line[: node.col_offset] + new + line[node.end_col_offset :]
        body = b"\n".join(lines).decode().rstrip()
        self._functions.append(f"{self._decorator(kernel)}\n{body}")
        return name

    def _name_for(self, value: Any, wanted: str, is_annotated: bool = False) -> str:
        if is_jit_function(value) and not value.fn.__module__.startswith("triton."):
            return self._add_function(value, wanted)
        if isinstance(value, types.ModuleType) or is_jit_function(value):
            return self._import(value, wanted)
        if inspect.isclass(value) or inspect.isfunction(value):
            return self._import(value, wanted)
        text = self.expression(value)
        if (wanted, text) not in self._names:
            # Older releases take a global for a constant if it is annotated as one.
            annotation = ": tl.constexpr" if is_annotated else ""
            self._constants.append(f"{self._new_name((wanted, text), wanted)}{annotation} = {text}")
        return self._names[wanted, text]

    def expression(self, value: Any, of_tensor: Callable[[Any], str] = lambda _: "None") -> str:
        """Python that gives `value` within this module."""

        def listed(values: Any) -> str:
            return ", ".join(self.expression(each, of_tensor) for each in values)

        if isinstance(value, enum.Enum):
            return listed([value.value])
        if isinstance(value, float) and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or isinstance(value, bool):
            return repr(value)
        for plain_type in (int, float, str):  # A subclass has a text of its own.
            if isinstance(value, plain_type):
                return repr(plain_type(value))
        if isinstance(value, triton.TensorWrapper):
            return f"triton.reinterpret({listed([value.base, value.dtype])})"
        if is_tensor(value):
            return of_tensor(value)
        if isinstance(value, tl.constexpr):
            return f"tl.constexpr({listed([value.value])})"
        if isinstance(value, tl.dtype):
            names = [
                name for name, each in vars(tl).items() if type(each) is tl.dtype and each == value
            ]
            return f"tl.{names[0]}" if names else repr(value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            factory = self._import(sys.modules["collections"], "collections")
            kind = f"{factory}.namedtuple({type(value).__name__!r}, {value._fields!r})"
            return f"{kind}({listed(value)})"
        if isinstance(value, (tuple, list)):
            return (
                f"[{listed(value)}]"
                if isinstance(value, list)
                else f"({listed(value)}{',' * (len(value) == 1)})"
            )
        if dataclasses.is_dataclass(value) and _is_library(type(value).__module__):
            fields = [getattr(value, each.name) for each in dataclasses.fields(value) if each.init]
            return f"{self._import(type(value), type(value).__name__)}({listed(fields)})"
        if is_jit_function(value) or inspect.isclass(value) or inspect.isfunction(value):
            return self._name_for(value, getattr(value, "fn", value).__name__)
        return f"unsaved_{type(value).__name__}"  # Replay then says what it lacks.
