"""What differs between TVM's releases, told by what is there and never by a version number."""

from __future__ import annotations

import copy
import importlib
import sys
from types import ModuleType
from typing import Any

CPU = 1
LIBRARY = ("tvm", "tvm_ffi")


def first_attribute(owner: Any, *names: str) -> Any:
    """Looks at the type first: asked for a name that it lacks, a TVM module compiles itself."""
    for name in names[:-1]:
        if hasattr(type(owner), name) or name in (vars(owner) if type(owner) is ModuleType else ()):
            return getattr(owner, name)
    return getattr(owner, names[-1])


def first_module(*names: str) -> Any:
    return sys.modules[next((name for name in names if name in sys.modules), names[0])]


def tvm_module(*names: str) -> Any:
    """The first of these that this TVM has."""
    for name in names[:-1]:
        try:
            return importlib.import_module(f"tvm.{name}")
        except ModuleNotFoundError as error:
            if not f"tvm.{name}".startswith(error.name or "?"):
                raise
    return importlib.import_module(f"tvm.{names[-1]}")


def meta_schedule() -> Any:
    return tvm_module("s_tir.meta_schedule", "meta_schedule")


def skip_tensor_intrinsics() -> None:
    """Importing them takes far longer than a build, and only tensorized schedules need them."""
    for name in ("tvm.s_tir.tensor_intrin", "tvm.tir.tensor_intrin"):
        sys.modules.setdefault(name, ModuleType("tensor_intrin"))


def global_function(name: str) -> Any:
    return sys.modules["tvm"].get_global_func(name, allow_missing=True)


def set_global_function(name: str, function: Any) -> None:
    """Removes the function if `function` is None."""
    registry = first_module("tvm._ffi.registry", "tvm.ffi", "tvm_ffi")
    if function is None:
        registry.remove_global_func(name)
    else:
        register = first_attribute(registry, "register_global_func", "register_func")
        register(name, function, override=True)


def address_of(value: Any) -> int | None:
    """The identity of a TVM object, whose `==` may compare structure."""
    if hasattr(type(value), "__chandle__"):
        return int(value.__chandle__())
    if isinstance(value, sys.modules["tvm.runtime"].Object):
        return int(value.handle.value)
    return None


def device_type_of(target: Any) -> int:
    if hasattr(target, "get_target_device_type"):
        return int(target.get_target_device_type())
    return int(target.kind.device_type)


def device_name_of(target: Any) -> str:
    return "cpu" if device_type_of(target) == CPU else str(target.kind.name)


def kind_of(module: Any) -> str:
    return str(first_attribute(module, "kind", "type_key"))


def imports_of(module: Any) -> list[Any]:
    return list(first_attribute(module, "imported_modules", "imports"))


def source_of(module: Any) -> str:
    read = first_attribute(module, "inspect_source", "get_source")
    return str(read("ll" if kind_of(module) == "llvm" else ""))


def python_part(component: Any) -> Any:
    """The user's object inside one of TVM's `derived_object` shells, fit to pickle."""
    inner = getattr(component, "_inst", None)
    if inner is None:
        return component
    inner = copy.copy(inner)
    vars(inner).pop("_outer", None)
    return inner


def ir_json(module: Any) -> str:
    return str(sys.modules["tvm.ir"].save_json(module))


def ir_text(module: Any) -> str:
    return str(module.script() if hasattr(module, "script") else module)


def derived(base: type, **methods: Any) -> Any:
    """An instance of one of TVM's `Py*` base classes that C++ can call."""
    try:
        utils = importlib.import_module("tvm.ir.utils")
    except ImportError:
        utils = importlib.import_module(base.__module__.rsplit(".", 2)[0] + ".utils")
    return utils.derived_object(type(f"Tvtriage{base.__name__}", (base,), methods))()


def short_pass_name(name: str) -> str:
    """Without its family, which differs between releases: `StorageRewrite`."""
    return name.rpartition(".")[2]
