"""Saves the user's own functions, so that replay can repeat a stage on another machine.

`library` names the tuner's own packages, which the other machine has, wherever they lie here.
"""

from __future__ import annotations

import contextlib
import inspect
import io
import os
import sys
import sysconfig
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIMIT = 16 * 1024 * 1024


def _is_users_own(module: Any, library: tuple[str, ...]) -> bool:
    """Whether it is a plain source file that no package manager installed."""
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    if not isinstance(file, str) or not file.endswith(".py"):
        return False
    if module.__name__.split(".")[0] in (*library, "__main__", __package__):
        return False
    installed = "site-packages" in file or "dist-packages" in file
    return not installed and not file.startswith(sysconfig.get_path("stdlib") + os.sep)


def _names_in(code: CodeType) -> set[str]:
    names = {*code.co_names, *(each for each in code.co_consts if isinstance(each, str))}
    return names.union(*(_names_in(each) for each in code.co_consts if isinstance(each, CodeType)))


def _dumps_used_parts(cloudpickle: Any, value: Any, library: tuple[str, ...]) -> bytes:
    """Of the user's modules, takes only what the code names: the rest may hold their secrets."""
    used: set[str] = set()

    class Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, FunctionType):
                used.update(_names_in(part.__code__))
            if _is_users_own(part, library):
                state = {name: each for name, each in vars(part).items() if name in used}
                return ModuleType, (part.__name__,), state
            return super().reducer_override(part)

    while True:
        known, buffer = len(used), io.BytesIO()
        Pickler(buffer).dump(value)
        if len(used) == known or buffer.tell() > _LIMIT:
            return buffer.getvalue()


def _dumps_with_own_modules(cloudpickle: Any, value: Any, library: tuple[str, ...]) -> bytes:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if _is_users_own(module, library) and name == module.__name__ and name not in registered
    ]
    with contextlib.ExitStack() as undo:
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        return _dumps_used_parts(cloudpickle, value, library)


def dumps(value: Any, library: tuple[str, ...]) -> bytes | None:
    """None if it cannot be pickled, or holds so much that it must be data."""
    import cloudpickle

    for dump in (lambda v: _dumps_with_own_modules(cloudpickle, v, library), cloudpickle.dumps):
        with contextlib.suppress(Exception):
            data = bytes(dump(value))
            if len(data) <= _LIMIT:
                return data
    return None


def name_of(function: Any) -> str:
    if isinstance(function, str):
        return function
    return str(getattr(function, "__qualname__", type(function).__qualname__))


def saved(stem: str, parts: dict[str, Any], library: tuple[str, ...]) -> dict[str, str | bytes]:
    """A pickle of `parts` for replay, and their source for people to read."""
    files: dict[str, str | bytes] = {}
    pickled = dumps(parts, library) if parts else None
    if pickled is not None:
        files[f"{stem}.pickle"] = pickled
    sources = []
    for role, part in parts.items():
        with contextlib.suppress(OSError, TypeError):
            code = part if inspect.isroutine(part) else type(part)
            if code.__module__.split(".")[0] not in library:
                sources.append(f"# {role}\n{inspect.getsource(code)}")
    if sources:
        files[f"{stem}.py"] = "\n\n".join(sources)
    return files
