"""A candidate of AutoTVM or auto_scheduler, which have a config where MetaSchedule has IR."""

from __future__ import annotations

from typing import Any, Callable

from tvtriage.events import emit, unique_name
from tvtriage.guarding import Guard

from .jobs import Job
from .pool import Order
from .records import save_artifact

EVALUATOR_OPTIONS = ("number", "repeat", "min_repeat_ms", "enable_cpu_cache_flush")

Reader = Callable[[Order, Any], None]


class Task:
    def __init__(self, key: str, subject: Any) -> None:
        self.key = key
        self.subject = subject  # kept alive, so that its address stays its own
        self.trials = 0
        self.guard: Guard | None = None


class Trial:
    """A candidate. Creating one writes its `candidate` event."""

    def __init__(self, task: Task, files: dict[str, str], decisions: list[dict[str, Any]]) -> None:
        task.trials += 1
        self.key = unique_name()
        self.has_artifact = False
        self.has_result = False
        self._order: Order | None = None
        fields = {"task_key": task.key, "trial": task.trials, "decisions": decisions}
        emit("candidate", files, candidate=self.key, **fields)

    def order_build(self, read: Reader) -> Order:
        self._order = Order(Job(self.key, "build", lacks_ir=True), read)
        return self._order

    def order_run(self, device: dict[str, str], read: Reader) -> Order:
        emit("detail", candidate=self.key, device=device)
        first_step = "connect" if "key" in device else "load"
        self._order = Order(Job(self.key, first_step, device["type"]), read)
        return self._order

    def built(self, artifact: Any, arguments: list[dict[str, Any]]) -> None:
        if not self.has_artifact:
            self.has_artifact = True
            save_artifact(self.key, artifact)
            emit("detail", candidate=self.key, arguments=arguments)

    def passed(self, seconds: Any) -> None:
        if not self.has_result:
            self.has_result = True
            emit("result", candidate=self.key, run_seconds=seconds)

    def failed(self, tuners_error: str, step: str | None = None) -> None:
        """Prefers the worker's own error, which the tuner may have cut."""
        if not self.has_result:
            self.has_result = True
            error = (self._order and self._order.error) or tuners_error
            emit("result", {"error.txt": error}, candidate=self.key, step=step)


def announce_batch(trials: list[Trial]) -> None:
    emit("batch", candidates=[trial.key for trial in trials])
