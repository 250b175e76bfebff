"""Stands in for one object's method for a single call, so that later calls run nothing of ours."""

from __future__ import annotations

import threading
from typing import Any, Callable

from tvtriage.patching import Observer, observed


def observe_once(owner: Any, name: str, observer: Observer) -> Callable[[], None]:
    """The observer gets `args` and `kwargs`. The result takes it off, if it has not been called."""
    # Not through `vars`: once Python has made an object's dictionary, its attributes are slower.
    original, thread = getattr(owner, name), threading.get_ident()
    is_inherited = getattr(original, "__func__", False) is getattr(type(owner), name, None)

    def remove() -> None:
        if getattr(owner, name) is not stand_in:
            return
        if is_inherited:
            delattr(owner, name)
        else:
            setattr(owner, name, original)

    def call(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs)

    watched = observed(call, observer)

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() != thread or getattr(owner, name) is not stand_in:
            return original(*args, **kwargs)
        remove()
        return watched(*args, **kwargs)

    setattr(owner, name, stand_in)
    return remove
