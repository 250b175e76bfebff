"""Inside a build worker: the pass that raised an error, which TVM's traceback does not name."""

from __future__ import annotations

import time
from typing import Any

from tvtriage.events import emit
from tvtriage.patching import Arguments, Observation, observe

from ..tvm_api import short_pass_name
from . import jobs

_MOST_SECONDS = 2  # A longer search could turn the error into a time-out.

_reported: set[tuple[str, str]] = set()


def attach(transform: Any) -> None:
    run_pass = transform.Pass.__call__

    def culprit_in(sequence: Any, module: Any) -> str:
        """Nothing watches the passes while they work, so a failed sequence is run again."""
        for each in sequence.passes:
            try:
                module = run_pass(transform.Sequential([each]), module)
            except Exception:
                return culprit_in(each, module) if hasattr(each, "passes") else str(each.info.name)
        return ""

    def watch(arguments: Arguments) -> Observation:
        start = time.monotonic()
        outcome = yield
        if not isinstance(outcome.error, Exception) or time.monotonic() - start > _MOST_SECONDS:
            return
        failed, candidate = arguments["self"], jobs.current().candidate
        message = str(outcome.error).strip().partition("\n")[0][:200]
        if not candidate or (candidate, message) in _reported:  # by a pass within this one
            return
        _reported.add((candidate, message))
        name = (
            culprit_in(failed, arguments["mod"]) if hasattr(failed, "passes") else failed.info.name
        )
        if name:
            emit(
                "detail",
                {"failed-pass.txt": f"{short_pass_name(name)}\n{message}\n"},
                candidate=candidate,
            )

    if jobs.in_worker():
        observe(transform.Pass, "__call__", watch)
