"""Stands in for one object's method for a single call, so that later calls run nothing of ours."""

from __future__ import annotations

import threading
from typing import Any, Callable

from tvtriage.patching import Observer, observed


def observe_once(owner: Any, name: str, observer: Observer) -> Callable[[], None]:
    """The observer gets `args` and `kwargs`. The result takes it off, if it has not been called."""
    attributes = vars(owner)
    had_own, original = name in attributes, attributes.get(name) or getattr(owner, name)
    thread = threading.get_ident()

    def remove() -> None:
        if attributes.get(name) is not stand_in:
            return
        if had_own:
            attributes[name] = original
        else:
            del attributes[name]

    def call(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs)

    watched = observed(call, observer)

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        if threading.get_ident() != thread or attributes.get(name) is not stand_in:
            return original(*args, **kwargs)
        remove()
        return watched(*args, **kwargs)

    attributes[name] = stand_in
    return remove
