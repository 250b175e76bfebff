"""Finds the candidates on which feature extraction fails. TVM names none, and ends the run."""

from __future__ import annotations

import contextlib
import json
import os
import sys
from pathlib import Path
from typing import Any, Iterator

from tvtriage import SPOOL, portable
from tvtriage.errors import traceback_of
from tvtriage.events import emit, publish
from tvtriage.patching import Arguments, Observation, guarded, report_gap

from .. import tvm_api
from ..tvm_api import address_of, ir_json
from .proposals import Candidate
from .session import Task, current

# An evolutionary search scores thousands of candidates that it never measures.
_UNMEASURED_CULPRIT_LIMIT = 32


def _recipe(task: Task, proposal: Any) -> dict[str, str]:
    """How to make a candidate again. A trace as text costs a twentieth of the IR as JSON."""
    measured = task.measured(proposal)
    if measured is not None:
        return {"candidate": measured.key, "ir": measured.ir_json}
    trace = proposal.sch.trace
    return {"ir": ir_json(proposal.sch.mod)} if trace is None else {"trace": str(trace)}


def _save_batch(path: Path, task: Task, extractor: Any, context: Any, proposals: Any) -> None:
    tools = path.with_name(f"{task.key}-{address_of(extractor)}.pickle")
    if not tools.exists():
        parts = (tvm_api.python_part(extractor), context.mod, context.target)
        publish(tools, portable.dumps(parts, tvm_api.LIBRARY) or b"")
    batch = {
        "python": sys.executable,
        "probe": f"{__package__}.probe",
        "path": [os.path.abspath(entry) for entry in sys.path],
        "module": type(context).__module__.rpartition(".")[0],
        "task": task.key,
        "tools": str(tools),
        "candidates": [_recipe(task, proposal) for proposal in proposals],
    }
    publish(path, json.dumps(batch).encode())


@contextlib.contextmanager
def _saved_in_case_of_crash(
    task: Task, extractor: Any, context: Any, proposals: Any
) -> Iterator[None]:
    """If the file is still there when the command has ended, capture runs `probe` on it."""
    path = Path(SPOOL, "extractions", f"{task.key}.json")
    with guarded("saving the cost model's batch"):
        _save_batch(path, task, extractor, context, proposals)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            path.unlink()


def _blame_singly(task: Task, extractor: Any, context: Any, proposals: Any) -> bool:
    unmeasured = 0
    blamed = False
    for proposal in proposals:
        try:
            extractor.extract_from(context, [proposal])
        except Exception as error:
            record = task.measured(proposal)
            if record is None:
                unmeasured += 1
                if unmeasured > _UNMEASURED_CULPRIT_LIMIT:
                    report_gap(f"cost-model failures after the first {_UNMEASURED_CULPRIT_LIMIT}")
                    break
                record = Candidate(task.key, proposal.sch.mod, proposal)
            error.__context__ = None  # That is the whole batch's error, which we are handling.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            emit(
                "result",
                {"error.txt": traceback_of(error)},
                candidate=record.key,
                step="cost-model",
            )
            blamed = True
    return blamed


def watch_extraction(arguments: Arguments) -> Observation:
    session = current.session
    task = session.task_of(arguments["context"]) if session else None
    if session is None or task is None or current.extracting:
        return
    batch = (task, arguments["self"], arguments["context"], list(arguments["candidates"]))
    current.extracting, session.blamed = True, False
    try:
        with _saved_in_case_of_crash(*batch):
            outcome = yield
        if isinstance(outcome.error, Exception):
            session.blamed = _blame_singly(*batch)
    finally:
        current.extracting = False
