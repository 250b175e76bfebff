"""What differs between TVM's releases, told by what is there and never by a version number."""

from __future__ import annotations

import numbers
import sys
from types import ModuleType
from typing import Any

CPU = 1


def plain(value: Any) -> Any:
    """TVM's containers and numbers as JSON's."""
    if value is None or isinstance(value, (bool, int, str)):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, float):
        return value if abs(value) < float("inf") else str(value)
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(getattr(value, "value", None), (int, float, str)):
        return plain(value.value)
    if isinstance(value, (list, tuple)) or type(value).__name__ in ("Array", "List"):
        return [plain(item) for item in value]
    return str(value)


def first_attribute(owner: Any, *names: str) -> Any:
    """Never asks for one that is absent: a TVM module would compile itself to look for it."""
    for name in names[:-1]:
        if hasattr(type(owner), name) or name in (vars(owner) if type(owner) is ModuleType else ()):
            return getattr(owner, name)
    return getattr(owner, names[-1])


def first_module(*names: str) -> Any:
    return sys.modules[next((name for name in names if name in sys.modules), names[0])]


def global_function(name: str) -> Any:
    return sys.modules["tvm"].get_global_func(name, allow_missing=True)


def set_global_function(name: str, function: Any) -> None:
    """None removes it."""
    registry = first_module("tvm._ffi.registry", "tvm.ffi", "tvm_ffi")
    if function is None:
        registry.remove_global_func(name)
    else:
        register = first_attribute(registry, "register_global_func", "register_func")
        register(name, function, override=True)


def address_of(value: Any) -> int | None:
    """Of a TVM object, whose `==` may be structural."""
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


def ir_json(module: Any) -> str:
    return str(sys.modules["tvm.ir"].save_json(module))


def ir_text(module: Any) -> str:
    return str(module.script() if hasattr(module, "script") else module)
