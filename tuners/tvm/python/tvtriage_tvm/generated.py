"""What a build generates: source, and the launches of its kernels. For capture and replay."""

from __future__ import annotations

import contextlib
import re
import sys
from typing import Any, Callable

from . import tvm_api

_SOURCE_FILES = {
    "llvm": "host.ll",
    "c": "host.c",
    "cuda": "device.cu",
    "opencl": "device.cl",
    "metal": "device.metal",
    "webgpu": "device.wgsl",
    "vulkan": "device.spvasm",
    "hip": "device.ll",
    "hexagon": "device.ll",
}


def source_name(kind: str) -> str:
    return "source/" + _SOURCE_FILES.get(kind, f"{kind}.txt")


def sources_of(module: Any) -> dict[str, str]:
    files = {}
    with contextlib.suppress(RuntimeError):  # Some kinds of module have no source.
        files[source_name(tvm_api.kind_of(module))] = tvm_api.source_of(module)
    for imported in tvm_api.imports_of(module):
        files.update(sources_of(imported))
    return {name: text for name, text in files.items() if text}


def _each_node(body: Any, visit: Callable[[Any], None]) -> None:
    """At least every statement and call."""
    tirx = tvm_api.first_module("tvm.tirx", "tvm.tir")
    if hasattr(tirx, "stmt_functor"):
        tirx.stmt_functor.post_order_visit(body, visit)
    else:
        call = getattr(sys.modules["tvm.ir"], "Call", None) or tirx.Call
        sys.modules["tvm_ffi"].structural_walk(body, [(tirx.Stmt, visit), (call, visit)])


def _kind(node: Any) -> str:
    return type(node).__name__


def _constant(value: Any) -> int | None:
    number = getattr(value, "value", None)
    return number if isinstance(number, int) else None


def _launch(
    name: str, sizes: dict[str, int | None], dynamic_bytes: int | None, parameters: Any
) -> dict[str, Any]:
    return {
        "kernel": name,
        "grid": [sizes.get(f"blockIdx.{axis}", 1) for axis in "xyz"],
        "block": [sizes.get(f"threadIdx.{axis}", 1) for axis in "xyz"],
        "dynamic_shared_bytes": dynamic_bytes,
        "parameters": parameters,
    }


def _intermediate(number: int, dtype: Any, extents: Any) -> dict[str, Any] | None:
    shape = [_constant(each) for each in extents]
    return None if None in shape else {"buffer": number, "dtype": str(dtype), "shape": shape}


class _HostFunction:
    """Follows a kernel's parameter back to an argument of the function, or to an allocation."""

    def __init__(self, function: Any) -> None:
        self.calls: list[Any] = []
        self.branches: list[Any] = []
        self._packed = {tvm_api.address_of(each) for each in function.params}
        self._values: dict[int | None, Any] = {}
        self._allocations: dict[int | None, Any] = {}
        _each_node(function.body, self._note)

    def _note(self, node: Any) -> None:
        kind, address = _kind(node), tvm_api.address_of
        if kind == "Call":
            self.calls.append(node)
        elif kind in ("For", "While", "IfThenElse"):
            self.branches.append(node)
        elif kind in ("Bind", "LetStmt"):
            self._values[address(node.var)] = node.value
        elif kind == "DeclBuffer" and hasattr(node, "data"):
            self._values[address(node.buffer)] = node.data
        elif kind == "Allocate":
            found = _intermediate(len(self._allocations), node.dtype, node.extents)
            self._allocations[address(node.buffer_var)] = found
        elif kind == "AllocBuffer":
            buffer = node.buffer
            found = _intermediate(len(self._allocations), buffer.dtype, buffer.shape)
            self._allocations[address(buffer.data if _kind(buffer.data) == "Var" else buffer)] = (
                found
            )

    def origin(self, value: Any) -> Any:
        if _kind(value) in ("IntImm", "FloatImm"):
            return {"dtype": str(getattr(value, "dtype", None) or value.ty), "value": value.value}
        return self._pointee(value)

    def _pointee(self, value: Any) -> Any:
        address = tvm_api.address_of(value)
        if address in self._allocations:
            return self._allocations[address]
        if address in self._values:
            return self._pointee(self._values[address])
        if _kind(value) != "Call" or not len(value.args):
            return None
        operation, operands = str(value.op.name).split(".")[-1], list(value.args)
        if operation == "tvm_struct_get" and tvm_api.address_of(operands[0]) in self._packed:
            return {"argument": _constant(operands[1])}
        if operation in ("tvm_struct_get", "reinterpret", "buffer_data"):
            return self._pointee(operands[0])
        if operation == "if_then_else":  # A tensor comes as an object, or as a bare DLTensor.
            return self._pointee(operands[-1])
        return None


def _called_name(call: Any) -> Any:
    return getattr(call.args[0], "value", None) if len(call.args) else None


def _split_launch(name: str, kernel: Any, values: list[Any], parameters: Any) -> dict[str, Any]:
    """The host passes a kernel's arguments, then one value for each tag that takes one."""
    dialect = "tirx" if "tvm.tirx" in sys.modules else "tir"
    tags = [str(tag) for tag in kernel.attrs.get(f"{dialect}.kernel_launch_params", [])]
    valued = [tag for tag in tags if "Idx." in tag or tag.endswith("dyn_shared_memory")]
    sizes = dict(zip(valued, map(_constant, values[len(kernel.params) :])))
    launch = _launch(name, sizes, sizes.get(f"{dialect}.use_dyn_shared_memory", 0), parameters)
    cluster = [sizes.get(f"clusterCtaIdx.{axis}", 1) for axis in "xyz"]
    if cluster != [1, 1, 1]:
        launch["cluster"] = cluster
    if f"{dialect}.use_cooperative_launch" in tags:
        launch["cooperative"] = True
    return launch


def launches_after_split(host: Any, devices: Any) -> list[dict[str, Any]]:
    kernels = {
        str(variable.name_hint): kernel
        for module in devices.values()
        for variable, kernel in module.functions.items()
    }
    launches = []
    for function in map(_HostFunction, host.functions.values()):
        conditional: list[Any] = []
        for branch in function.branches:
            _each_node(branch, conditional.append)
        not_once = {tvm_api.address_of(node) for node in conditional}
        for call in function.calls:
            name = _called_name(call)
            if not isinstance(name, str) or name not in kernels:
                continue
            values, parameters = list(call.args)[1:], None
            if tvm_api.address_of(call) not in not_once:
                with contextlib.suppress(AttributeError):  # The sizes are worth having alone.
                    parameters = [function.origin(v) for v in values[: len(kernels[name].params)]]
            launches.append(_split_launch(name, kernels[name], values, parameters))
    return launches


def _lowered_parts(function: Any) -> tuple[list[dict[str, int | None]], dict[str, Any]]:
    """Each outermost thread binding becomes a kernel. Buffers go by their names in the source."""
    tir = sys.modules["tvm.tir"]
    kernels: list[dict[str, int | None]] = []
    buffers: dict[str, Any] = {}
    depth = 0

    def add_buffer(variable: Any, origin: Any) -> None:
        name = str(variable.name).replace(".", "_")
        buffers[name] = None if name in buffers else origin

    def note(step: int, statement: Any) -> None:
        nonlocal depth
        if isinstance(statement, tir.Allocate):
            scope = statement.buffer_var.type_annotation.storage_scope
            if depth and scope == "shared.dyn":
                kernels[-1]["dynamic"] = None  # Its size is settled by a later pass.
            elif not depth and step > 0:
                found = _intermediate(len(buffers), statement.dtype, statement.extents)
                add_buffer(statement.buffer_var, found)
        elif statement.attr_key == "thread_extent":
            if depth == 0:
                kernels.append({})
            depth += step
            kernels[-1][str(statement.node.thread_tag)] = _constant(statement.value)

    for index, parameter in enumerate(function.params):
        if parameter in function.buffer_map:
            add_buffer(function.buffer_map[parameter].data, {"argument": index})
    tir.stmt_functor.ir_transform(
        function.body,
        lambda statement: note(1, statement),
        lambda statement: note(-1, statement),
        ["tir.AttrStmt", "tir.Allocate"],
    )
    return kernels, buffers


def launches_of_lowered(module: Any, source: str) -> list[dict[str, Any]]:
    """For a TVM whose C++ splits and compiles the lowered IR in one call."""
    launches = []
    for variable, function in module.functions.items():
        stem = f"{dict(function.attrs).get('global_symbol', variable.name_hint)}_kernel"
        counts_from_zero = re.search(rf"\b{re.escape(stem)}0\b", source)
        kernels, buffers = _lowered_parts(function)
        for index, sizes in enumerate(kernels):
            name = stem + (str(index) if counts_from_zero else f"_{index}" if index else "")
            declared = re.search(rf"\b{re.escape(name)}\(([^()]*)\)", source)
            names = re.findall(r"(\w+)\s*(?:,|$)", declared[1]) if declared else None
            parameters = None if names is None else [buffers.get(each) for each in names]
            launches.append(_launch(name, sizes, sizes.get("dynamic", 0), parameters))
    return launches
