"""The state of one call of `TaskScheduler.tune`."""

from __future__ import annotations

import os
import statistics
import threading
from typing import Any, Hashable

from tvtriage import guarding
from tvtriage.patching import Arguments, guarded

from .pool import identity
from .proposals import Candidate, announce_task
from .records import Setup


def _describe_database(database: Any, workload: Any) -> dict[str, Any] | None:
    """A run that reuses a work folder may be beaten by a record that was there before."""
    if type(database).__name__ not in ("JSONDatabase", "MemoryDatabase"):
        return None
    path = getattr(database, "path_tuning_record", None)
    described: dict[str, Any] = {"folder": path and os.path.dirname(os.path.abspath(str(path)))}
    if database.has_workload(workload):
        for record in database.get_top_k(database.commit_workload(workload), 1):
            described["earlier_best_seconds"] = statistics.mean(map(float, record.run_secs))
    return described


class Task:
    def __init__(self, context: Any, setup: Setup, database: Any) -> None:
        with guarded("reading the database"):
            setup.settings["database"] = _describe_database(database, context.mod)
        postprocs = getattr(context.space_generator, "postprocs", None)
        names = [type(each).__name__ for each in postprocs or ()]
        is_guarded = (
            type(context.space_generator).__name__.endswith("PySpaceGenerator")
            and guarding.settings() is not None
        )
        setup.settings["postprocs"] = (
            None if postprocs is None else names[: -1 if is_guarded else None]
        )
        self.guard: guarding.Guard | None = None
        self.key = announce_task(str(context.task_name), context.mod, context.target, setup)
        self.trials = 0
        self._proposals: list[Any] = []  # kept alive, so that their addresses stay theirs
        self._batch: dict[Hashable, Candidate] = {}

    def batch(self, proposals: Any) -> list[Candidate]:
        """The records of a batch, which is announced unless it has been already."""
        if not all(self.measured(proposal) for proposal in proposals):
            self._proposals, self._batch = list(proposals), {}
            for proposal in proposals:
                self.trials += 1
                record = Candidate(self.key, proposal.sch.mod, proposal, self.trials)
                self._batch[identity(proposal)] = record
        return [self._batch[identity(proposal)] for proposal in proposals]

    def measured(self, proposal: Any) -> Candidate | None:
        return self._batch.get(identity(proposal))


class Session:
    def __init__(self, tuning: Arguments, setup: Setup) -> None:
        """`tuning` has the arguments of the call."""
        self.scheduler, self.runner = tuning["self"], tuning["runner"]
        self.cost_model = tuning["cost_model"]
        contexts = list(tuning["tasks"])
        self.tasks = [Task(context, setup, tuning.get("database")) for context in contexts]
        self.blamed = False  # a candidate accounts for the error now on its way up
        self._contexts = contexts

    def task_of(self, context: Any) -> Task | None:
        pairs = zip(self._contexts, self.tasks)
        return next((task for known, task in pairs if known.same_as(context)), None)

    def batch_to_build(self) -> list[Candidate] | None:
        """BuilderInput has no trace; the scheduler holds the batch that it came from."""
        for task, record in zip(self.tasks, self.scheduler.tasks_):
            if record.measure_candidates is not None and record.builder_results is None:
                return task.batch(record.measure_candidates)
        return None


class _Current(threading.local):
    session: Session | None = None
    building = False
    extracting = False
    is_making_context = False  # for the guard's own use


current = _Current()
