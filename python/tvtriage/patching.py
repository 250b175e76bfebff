"""Watching a tuner's functions without changing what they do."""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any, Callable, Dict, Generator, NamedTuple

from .events import emit


class Outcome(NamedTuple):
    value: Any
    error: BaseException | None


# An observer gets the call's arguments by name. It runs up to its `yield` before the call and
# gets the outcome there afterwards. It may return without yielding. If the call returned a
# function, a second `yield` gives the caller an observed one in its place.
Arguments = Dict[str, Any]
Observation = Generator[Any, Outcome, None]
Observer = Callable[[Arguments], Observation]


class Replacement(NamedTuple):
    owner: Any
    name: str
    original: Any  # None if the owner only inherited it
    replacement: Any


replacements: list[Replacement] = []
is_late = False  # The tuner was in use before its hooks were attached.
_is_undone = False
_reported: set[str] = set()


def report_gap(text: str) -> None:
    if text not in _reported:
        _reported.add(text)
        with contextlib.suppress(Exception):
            emit("gap", text=text)


class guarded:  # noqa: N801
    """Keeps a failure of ours from the user's run, and tells the bundle what is missing.

    A generator would tie the error's frames into a cycle, and so keep an RPC session open.
    """

    def __init__(self, activity: str) -> None:
        self._activity = activity

    def __enter__(self) -> None:
        pass

    def __exit__(self, _kind: Any, error: BaseException | None, _traceback: Any) -> bool:
        if not isinstance(error, Exception):
            return False
        reason = error.strerror if isinstance(error, OSError) else str(error)[:200]
        report_gap(f"{self._activity} failed ({type(error).__name__}: {reason})")
        return True


def observed(original: Callable[..., Any], observer: Observer) -> Callable[..., Any]:
    signature = inspect.signature(original)
    activity = f"watching {getattr(original, '__qualname__', None) or observer.__name__}"

    def finish(observation: Observation | None, outcome: Outcome) -> Any:
        if observation is not None:
            with guarded(activity), contextlib.suppress(StopIteration):
                return observation.send(outcome)
        return outcome.value

    # `wraps` keeps the name, by which a pool sends functions to its workers.
    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if _is_undone:  # Someone has kept this function.
            return original(*args, **kwargs)
        observation = None
        with guarded(activity), contextlib.suppress(StopIteration):
            call = signature.bind(*args, **kwargs)
            started = observer(call.arguments)
            next(started)
            observation, args, kwargs = started, call.args, call.kwargs
        try:
            value = original(*args, **kwargs)
        except BaseException as error:
            # Keeps this frame out of the user's tracebacks, on Python 3.11 and later.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            finish(observation, Outcome(None, error))
            raise
        return finish(observation, Outcome(value, None))

    return wrapper


def replace(owner: Any, name: str, value: Any) -> None:
    """Hooks change a tuner only through this, so that `with tvtriage.capture()` can undo it."""
    replacements.append(Replacement(owner, name, vars(owner).get(name), value))
    setattr(owner, name, value)


def undo_all() -> None:
    global _is_undone
    _is_undone = True
    while replacements:
        owner, name, original, replacement = replacements.pop()
        if vars(owner).get(name) is not replacement:
            continue  # The script has put something of its own there since.
        if original is None:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


def observe(owner: Any, name: str, observer: Observer) -> None:
    with guarded(f"hooking {owner.__name__}.{name}"):
        wrapper = observed(getattr(owner, name), observer)
        is_static = isinstance(vars(owner).get(name), staticmethod)
        replace(owner, name, staticmethod(wrapper) if is_static else wrapper)
