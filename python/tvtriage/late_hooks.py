"""Hooks a process that has imported its tuner already, and afterwards leaves it as it was."""

from __future__ import annotations

import contextlib
import os
import sys
import types
from typing import Iterator

from . import FOLDER, SPOOL, errors, events, import_hook, patching


def _patch_other_names() -> None:
    """An import has copied a function into other modules, as a package does to offer it."""
    functions = {
        id(each.original): each
        for each in patching.replacements
        if isinstance(each.owner, types.ModuleType)
    }
    for module in list(sys.modules.values()):
        if not issubclass(type(module), types.ModuleType):
            continue
        # Not `vars`, which would load a module that is imported lazily.
        for name, value in list(types.ModuleType.__getattribute__(module, "__dict__").items()):
            known = functions.get(id(value))
            if known is not None and callable(value):
                patching.replace(module, name, getattr(known.owner, known.name))


@contextlib.contextmanager
def _variables_for_workers() -> Iterator[None]:
    before = os.environ.get("PYTHONPATH")
    os.environ["PYTHONPATH"] = FOLDER + (os.pathsep + before if before else "")
    os.environ["TVTRIAGE_SPOOL"] = SPOOL
    try:
        yield
    finally:
        os.environ.pop("TVTRIAGE_SPOOL", None)
        # The block may have made changes of its own, which stay.
        path = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        os.environ["PYTHONPATH"] = os.pathsep.join(each for each in path if each != FOLDER)
        if before is None and not os.environ["PYTHONPATH"]:
            del os.environ["PYTHONPATH"]


def _without_own_frames(error: Exception) -> Exception:
    """Raising an error into a context manager puts the manager's frames first."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith("tvtriage."):
        frames = frames.tb_next
    return error.with_traceback(frames)


@contextlib.contextmanager
def attached() -> Iterator[None]:
    with _variables_for_workers():
        try:
            patching.is_late = True
            with patching.guarded("hooking a running process"):
                import_hook.install()
                import_hook.attach_to_imported()
                _patch_other_names()
            yield
        except Exception as error:
            with patching.guarded("saving the block's error"):
                errors.offer(_without_own_frames(error))
            raise
        finally:
            import_hook.uninstall()
            errors.report_nothing_at_exit()
            patching.undo_all()
            events.close()
