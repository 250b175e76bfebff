"""Inside a build worker: generated source, launch parameters and the entry name."""

from __future__ import annotations

import contextlib
import sys
from typing import Any, Callable, Iterator

from . import jobs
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


def _emit_source(candidate: str, kind: str, text: str) -> None:
    if text:
        name = _SOURCE_FILES.get(kind, f"{kind}.txt")
        emit("detail", {f"source/{name}": text}, candidate=candidate)


def _emit_sources(candidate: str, module: Any) -> None:
    with contextlib.suppress(RuntimeError):  # Some kinds of module have no source.
        text = module.inspect_source("ll" if module.kind == "llvm" else "")
        _emit_source(candidate, module.kind, str(text))
    for imported in module.imports:
        _emit_sources(candidate, imported)


@contextlib.contextmanager
def _cuda_source_saved(candidate: str) -> Iterator[None]:
    """With a CUDA runtime, code generation also compiles, and may fail or hang doing so.

    The callback is ours only for this long: the user may yet want to register it.
    """
    ffi = sys.modules["tvm_ffi"]
    users = ffi.get_global_func(_CUDA_CALLBACK, allow_missing=True)

    def save(code: str, target: Any) -> str:
        code = code if users is None else users(code, target)
        with guarded("saving CUDA source"):
            _emit_source(candidate, "cuda", str(code))
        return code

    remove = ffi.remove_global_func
    ffi.register_global_func(_CUDA_CALLBACK, save, override=True)
    try:
        yield
    finally:
        if users is None:
            remove(_CUDA_CALLBACK)
        else:
            ffi.register_global_func(_CUDA_CALLBACK, users, override=True)


def _watch_codegen(arguments: Arguments) -> Observation:
    candidate = jobs.current().candidate
    if not candidate:
        return
    is_cuda = arguments["target"].kind.name == "cuda"
    with _cuda_source_saved(candidate) if is_cuda else contextlib.nullcontext():
        outcome = yield
    if outcome.value is not None:
        _emit_sources(candidate, outcome.value)


def _watch_export(arguments: Arguments) -> Observation:
    """A custom `f_build` may return another module than the one that TVM generated."""
    candidate = jobs.current().candidate
    if candidate:
        emit("detail", candidate=candidate, entry=arguments["self"].entry_name)
        _emit_sources(candidate, arguments["self"])
    yield


def _each_call(body: Any, visit: Callable[[Any], None]) -> None:
    tirx = sys.modules["tvm.tirx"]
    call = getattr(sys.modules["tvm.ir"], "Call", None) or tirx.Call
    if hasattr(tirx, "stmt_functor"):
        tirx.stmt_functor.post_order_visit(
            body, lambda n: visit(n) if isinstance(n, call) else None
        )
    else:
        sys.modules["tvm_ffi"].structural_walk(body, (call, visit))


def _launch(name: str, kernel: Any, values: list[Any]) -> dict[str, Any]:
    """The host passes a kernel's arguments, then one value for each tag that takes one."""
    tags = [str(tag) for tag in kernel.attrs.get("tirx.kernel_launch_params", [])]
    valued = [tag for tag in tags if "Idx." in tag or tag.endswith("dyn_shared_memory")]
    constants = [getattr(value, "value", None) for value in values[len(kernel.params) :]]
    sizes = {tag: n if isinstance(n, int) else None for tag, n in zip(valued, constants)}
    return {
        "kernel": name,
        "grid": [sizes.get(f"blockIdx.{axis}", 1) for axis in "xyz"],
        "block": [sizes.get(f"threadIdx.{axis}", 1) for axis in "xyz"],
        "dynamic_shared_bytes": sizes.get("tirx.use_dyn_shared_memory", 0),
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
