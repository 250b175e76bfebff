"""Inside a build worker: generated source, launch parameters and the entry name."""

from __future__ import annotations

import collections
import contextlib
import os
import sys
from typing import Any, Callable, Iterator

from . import jobs, tvm_api
from .patching import Arguments, Observation, guarded, observe
from .spool import emit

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
_CUDA_CALLBACK = "tvm_callback_cuda_postproc"

# The last candidate and text of each file: several hooks see the same source.
_sent: dict[str, tuple[str, str]] = {}
# The paths and modules of the last few exports outside a tuner, for a script that uploads them.
exports: collections.deque[tuple[str, Any]] = collections.deque(maxlen=4)


def _file_name(kind: str) -> str:
    return "source/" + _SOURCE_FILES.get(kind, f"{kind}.txt")


def sources_of(module: Any) -> dict[str, str]:
    files = {}
    with contextlib.suppress(RuntimeError):  # Some kinds of module have no source.
        files[_file_name(tvm_api.kind_of(module))] = tvm_api.source_of(module)
    for imported in tvm_api.imports_of(module):
        files.update(sources_of(imported))
    return {name: text for name, text in files.items() if text}


def emit_sources(candidate: str, files: dict[str, str]) -> None:
    fresh = {name: text for name, text in files.items() if _sent.get(name) != (candidate, text)}
    _sent.update({name: (candidate, text) for name, text in fresh.items()})
    if fresh:
        emit("detail", fresh, candidate=candidate)


@contextlib.contextmanager
def cuda_source_saved(candidate: str) -> Iterator[None]:
    """With a CUDA runtime, code generation also compiles, and may fail or hang doing so.

    The callback is ours only for this long: the user may yet want to register it.
    """
    users = tvm_api.global_function(_CUDA_CALLBACK)

    def save(code: str, *target: Any) -> str:
        code = code if users is None else users(code, *target)
        with guarded("saving CUDA source"):
            emit_sources(candidate, {_file_name("cuda"): str(code)})
        return code

    tvm_api.set_global_function(_CUDA_CALLBACK, save)
    try:
        yield
    finally:
        tvm_api.set_global_function(_CUDA_CALLBACK, users)


def _watch_codegen(arguments: Arguments) -> Observation:
    candidate = jobs.current().candidate
    if not candidate:
        return
    is_cuda = arguments["target"].kind.name == "cuda"
    with cuda_source_saved(candidate) if is_cuda else contextlib.nullcontext():
        outcome = yield
    if outcome.value is not None:
        emit_sources(candidate, sources_of(outcome.value))


def _watch_export(arguments: Arguments) -> Observation:
    """A custom `f_build` may return another module than the one that TVM generated."""
    candidate = jobs.current().candidate
    if candidate:
        emit("detail", candidate=candidate, entry=arguments["self"].entry_name)
        emit_sources(candidate, sources_of(arguments["self"]))
    elif "tvm.rpc.client" in sys.modules:
        exports.append((os.path.abspath(arguments["file_name"]), arguments["self"]))
    yield


def _each_call(body: Any, visit: Callable[[Any], None]) -> None:
    tirx = tvm_api.first_module("tvm.tirx", "tvm.tir")
    call = getattr(sys.modules["tvm.ir"], "Call", None) or tirx.Call
    if hasattr(tirx, "stmt_functor"):
        tirx.stmt_functor.post_order_visit(
            body, lambda n: visit(n) if isinstance(n, call) else None
        )
    else:
        sys.modules["tvm_ffi"].structural_walk(body, (call, visit))


def _launch(name: str, kernel: Any, values: list[Any]) -> dict[str, Any]:
    """The host passes a kernel's arguments, then one value for each tag that takes one."""
    dialect = "tirx" if "tvm.tirx" in sys.modules else "tir"
    tags = [str(tag) for tag in kernel.attrs.get(f"{dialect}.kernel_launch_params", [])]
    valued = [tag for tag in tags if "Idx." in tag or tag.endswith("dyn_shared_memory")]
    constants = [getattr(value, "value", None) for value in values[len(kernel.params) :]]
    sizes = {tag: n if isinstance(n, int) else None for tag, n in zip(valued, constants)}
    return launch_of(name, sizes, sizes.get(f"{dialect}.use_dyn_shared_memory", 0))


def launch_of(name: str, sizes: dict[str, int | None], dynamic_bytes: int | None) -> dict[str, Any]:
    return {
        "kernel": name,
        "grid": [sizes.get(f"blockIdx.{axis}", 1) for axis in "xyz"],
        "block": [sizes.get(f"threadIdx.{axis}", 1) for axis in "xyz"],
        "dynamic_shared_bytes": dynamic_bytes,
    }


def _watch_split(_: Arguments) -> Observation:
    outcome = yield
    candidate = jobs.current().candidate
    if not candidate or outcome.error is not None or not outcome.value[1]:
        return
    host, devices = outcome.value
    kernels = {
        str(variable.name_hint): kernel
        for module in devices.values()
        for variable, kernel in module.functions.items()
    }
    launches = []

    def visit(call: Any) -> None:
        name = getattr(call.args[0], "value", None) if len(call.args) else None
        if isinstance(name, str) and name in kernels:
            launches.append(_launch(name, kernels[name], list(call.args)[1:]))

    for function in host.functions.values():
        _each_call(function.body, visit)
    emit("detail", candidate=candidate, launches=launches)


def attach_codegen(build: Any) -> None:
    observe(build, "codegen_build", _watch_codegen)
    observe(build, "split_host_device_mods", _watch_split)


def attach_export(module: Any) -> None:
    observe(module.Module, "export_library", _watch_export)
