"""From a built module to what tvtriage needs to run it."""

from __future__ import annotations

import contextlib
import functools
import sys
import tempfile
import uuid
from pathlib import Path
from typing import Any, Callable, Iterator

from tvtriage.events import plain

from . import generated, tvm_api
from .tvm_api import tvm_module


def support(name: str) -> Any:
    return tvm_module(f"support.{name}", f"contrib.{name}")


def export_with(module: Any, compiler: Any, suffix: str) -> str:
    path = str(Path(tempfile.mkdtemp(), f"tvtriage_{uuid.uuid4().hex[:16]}.{suffix}"))
    module.export_library(path, fcompile=compiler)
    return path


def export_for(module: Any, target: Any) -> str:
    """The apps for Android and iOS do not link. Other servers take a .tar of objects."""
    triple = str((target.host or target).attrs.get("mtriple", ""))
    if "android" in triple:
        return export_with(module, support("ndk").create_shared, "so")
    if "-ios" in triple:
        link = support("xcode").create_dylib
        linker = functools.partial(link, arch=triple.split("-")[0], sdk="iphoneos")
        return export_with(module, linker, "dylib")
    return export_with(module, support("tar").tar, "tar")


@contextlib.contextmanager
def _watching(owner: Any, name: str, note: Callable[[Any, Any], None]) -> Iterator[None]:
    original = getattr(owner, name)

    def watched(*arguments: Any) -> Any:
        result = original(*arguments)
        with contextlib.suppress(Exception):  # Only --opencl and --cuda miss the launches.
            note(arguments, result)
        return result

    setattr(owner, name, watched)
    try:
        yield
    finally:
        setattr(owner, name, original)


def build_and_describe(build: Callable[[], Any], target: Any) -> tuple[Any, dict[str, Any]]:
    """Gives the module, and the fields of a Program that describe it."""
    launches: list[Any] = []

    def after_split(_: Any, split: Any) -> None:
        launches[:] = generated.launches_after_split(*split)

    def after_lowered(arguments: Any, built: Any) -> None:
        source = "".join(generated.sources_of(built).values())
        launches[:] = generated.launches_of_lowered(next(iter(arguments[0].values())), source)

    with contextlib.ExitStack() as watches:
        if tvm_api.device_type_of(target) != tvm_api.CPU:
            for owner, name, note in (
                ("tvm.tirx.build", "split_host_device_mods", after_split),
                ("tvm.tir.build", "split_host_device_mods", after_split),
                ("tvm.driver._ffi_api", "tir_to_runtime", after_lowered),
            ):
                if hasattr(sys.modules.get(owner), name):
                    watches.enter_context(_watching(sys.modules[owner], name, note))
        module = build()
    sources = {}
    for imported in tvm_api.imports_of(module):
        sources.update(generated.sources_of(imported))
    program = {"entry": module.entry_name, "launches": launches, "sources": sources}
    return module, {**program, **describe_target(target)}


def describe_target(target: Any) -> dict[str, Any]:
    return {"target": plain(target.export()), "device_type": tvm_api.device_type_of(target)}


def describe_tensors(tensors: Any) -> list[dict[str, Any]]:
    return [{"dtype": str(each.dtype), "shape": [int(n) for n in each.shape]} for each in tensors]
