"""Calls a tuner's hooks as soon as the modules that its tuner.toml names have been imported.

Every Python process of the run loads this file, so it imports nothing until then.
"""

from __future__ import annotations

import os
import sys

from . import FOLDER, SPOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# By module: each tuner that hooks it, and the dotted name of the function to call.
_hooks: dict[str, list[tuple[str, str]]] = {}


def _attach(module: Any) -> None:
    try:
        from . import tuners
        from .patching import guarded

        for tuner, hook in _hooks[module.__name__]:
            with guarded(f"hooking {module.__name__}"):
                file, _, function = hook.rpartition(".")
                try:
                    getattr(tuners.load(tuner, file), function)(module)
                except SystemExit as error:
                    raise RuntimeError("the hook tried to exit") from error
    except Exception:  # The spool is gone: this process has outlived capture.
        pass


class _HookingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _attach(module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _hooks:
            return None
        # Only later finders: an earlier one that delegates in the same way would call us for ever.
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _HookingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        # Plain text, since importing json would slow down every Python of the run.
        with open(os.path.join(FOLDER, "tvtriage", "adapters", "hooks.txt"), "rb") as index:
            for line in index:
                module, hook, tuner = line.decode().rstrip("\n").split(" ", 2)
                _hooks.setdefault(module, []).append((tuner, hook))
        sys.meta_path.insert(0, _Finder())
        os.close(os.open(os.path.join(SPOOL, "python-started"), os.O_CREAT | os.O_WRONLY, 0o600))
