"""Records one call of tune_kernel."""

from __future__ import annotations

import functools
import math
import os
from typing import Any

from tvtriage import environment, guarding
from tvtriage.events import emit, keep_spool_while_alive, unique_name
from tvtriage.patching import report_gap

from ..devices import DEVICE_TYPES, describe_device, describe_target
from .arrays import IndexValues
from .describing import Description

_BUILD_SECONDS = 300  # for replay; Kernel Tuner itself sets no limit
_NO_ANSWER = "Kernel Tuner checks results only if tune_kernel is given `answer=`"


@functools.lru_cache(maxsize=None)
def begin_recording(_process: int) -> None:
    keep_spool_while_alive()
    environment.report("kernel_tuner")


def _has_answer(tuning: Any) -> bool:
    answer = tuning.answer
    if isinstance(answer, (list, tuple)):
        answer = next((each for each in answer if each is not None), None)
    return answer is not None or tuning.verify is not None


def _name_of(options: Any) -> str:
    size = options.problem_size
    sizes = size if isinstance(size, (list, tuple)) else [size]
    is_plain = not any(map(callable, sizes))
    return str(options.kernel_name) + (f"({'x'.join(map(str, sizes))})" if is_plain else "")


class Task:
    def __init__(self, interface: Any, options: Any, tuning: Any) -> None:
        begin_recording(os.getpid())
        self.key, self.kernel_name = unique_name(), options.kernel_name
        self.backend, self.options = interface.dev, options
        self.device = describe_device(self.backend, interface.lang)
        self.index_values = IndexValues()
        self._has_answer = _has_answer(tuning)
        obstacle = "" if self._has_answer else _NO_ANSWER
        self._check: dict[str, Any] = {"compared": 0, "obstacle": obstacle, "wrong_winner": False}
        self._least_time = math.inf if tuning.objective in ("time", ["time"]) else -math.inf
        self._has_source = False
        self.reference = ""  # the first config that agreed with the answer, as reference.json
        self._first_right = ""  # its candidate, until there is a reference for it too
        restrictions = tuning.get("restrictions_unmodified")
        restrictions = restrictions if isinstance(restrictions, list) else [restrictions]
        settings = {
            **environment.settings("kernel_tuner"),
            "builder": {"timeout_sec": _BUILD_SECONDS},
            "tune_params": {name: list(each) for name, each in tuning.tune_params.items()},
            "restrictions": [each for each in restrictions if isinstance(each, str)],
            "iterations": interface.iterations,
            "check": self._check,
        }
        target = describe_target(self.backend, interface.lang)
        fields: dict[str, Any] = {"target": target, "device_type": DEVICE_TYPES[target["kind"]]}
        name = _name_of(options)
        emit(
            "task", task_key=self.key, name=name, tuner="Kernel Tuner", settings=settings, **fields
        )
        self.guard = None if guarding.settings() is None else guarding.Guard(self.key, name)
        if os.environ.get("OCLGRIND_LOG"):
            report_gap("what Oclgrind finds, since OCLGRIND_LOG sends it to a file")

    def note_source(self, description: Description) -> None:
        if not self._has_source:
            self._has_source = True
            settings = {
                "block_size_names": description.call["block_size_names"],
                "shared_memory_factors": description.shared_memory_factors(),
            }
            emit("settings", task_key=self.key, settings=settings)

    def count_comparison(self) -> None:
        if self._has_answer and guarding.wants_check():
            self._update_check(compared=self._check["compared"] + 1)

    def note_time(self, time: float, is_faulty: bool) -> None:
        """Kernel Tuner ranks a config whatever Oclgrind has said of it."""
        if time < self._least_time:
            self._least_time = time
            if is_faulty != self._check["wrong_winner"]:
                self._update_check(wrong_winner=is_faulty)

    def _update_check(self, **changes: Any) -> None:
        self._check.update(changes)
        emit("settings", task_key=self.key, settings={"check": self._check})

    def note_right(self, candidate: str, description: Description) -> None:
        """It has agreed with the answer, so replay can compare others with it."""
        if not self._has_answer:
            return
        if not self.reference:
            self.reference, self._first_right = description.as_reference(), candidate
        elif self._first_right:
            files = {"reference.json": description.as_reference()}
            emit("detail", files, candidate=self._first_right)
            self._first_right = ""
