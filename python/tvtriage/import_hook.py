"""Calls a tuner's hooks as soon as the modules that its tuner.toml names have been imported.

Every Python process of the run loads this file, so it imports nothing until then.
"""

from __future__ import annotations

import atexit
import os
import sys

from . import FOLDER, SPOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# High, so that the descriptors of the script get their usual numbers.
_UNUSUAL_DESCRIPTOR = 200

# By module: each tuner that hooks it, and the dotted name of the function to call.
_hooks: dict[str, list[tuple[str, str]]] = {}
_stack_files: list[int] = []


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


def _offer_stack() -> int:
    """Lets capture ask where this process is, by a signal that is otherwise ignored."""
    import _signal  # type: ignore[import-not-found]  # `signal` itself would import `enum`
    import faulthandler
    import fcntl

    opened = os.open(os.path.join(SPOOL, "stacks.txt"), os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    try:
        descriptor = fcntl.fcntl(opened, fcntl.F_DUPFD_CLOEXEC, _UNUSUAL_DESCRIPTOR)
    finally:
        os.close(opened)
    # Reading the stacks of threads that are running can crash the process.
    faulthandler.register(_signal.SIGURG, descriptor, all_threads=False)
    return descriptor


def _save_uncaught_error() -> None:
    # Not after Ctrl-C: an import here would make Python forget to die of SIGINT.
    if isinstance(getattr(sys, "last_value", None), Exception):
        try:
            from . import errors

            errors.offer(errors.uncaught_error())
        except Exception:  # The spool is gone: this process has outlived capture.
            pass


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        # Plain text, since importing json would slow down every Python of the run.
        with open(os.path.join(FOLDER, "tvtriage", "adapters", "hooks.txt"), "rb") as index:
            for line in index:
                module, hook, tuner = line.decode().rstrip("\n").split(" ", 2)
                _hooks.setdefault(module, []).append((tuner, hook))
        sys.meta_path.insert(0, _Finder())
        os.close(os.open(os.path.join(SPOOL, "python-started"), os.O_CREAT | os.O_WRONLY, 0o600))
        atexit.register(_save_uncaught_error)
        _stack_files.append(_offer_stack())


def attach_to_imported() -> None:
    """In the order in which their imports ended, as if the hooks had been there from the start."""
    for name, module in list(sys.modules.items()):
        if name in _hooks and getattr(module, "__name__", None) == name:
            _attach(module)


def uninstall() -> None:
    import _signal
    import faulthandler

    sys.meta_path[:] = [each for each in sys.meta_path if not isinstance(each, _Finder)]
    atexit.unregister(_save_uncaught_error)
    while _stack_files:
        faulthandler.unregister(_signal.SIGURG)
        os.close(_stack_files.pop())
