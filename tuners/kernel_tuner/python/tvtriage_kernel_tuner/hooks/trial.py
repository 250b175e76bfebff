"""Records one config, from its parameters to its result."""

from __future__ import annotations

import os
import subprocess
import traceback
from typing import Any

from tvtriage import errors, guarding
from tvtriage.events import emit, plain, unique_name
from tvtriage.own_stderr import StderrCopy, spare_file
from tvtriage.patching import report_gap

from ..standalone import OCLGRIND_FAULT, excess_of, opencl_figures
from .describing import Description
from .task import Task

_REPORT_BYTES = 4096  # Oclgrind repeats itself for each work-item.


def decisions_of(params: dict[str, Any]) -> dict[str, Any]:
    values = {
        name: plain(value.item() if hasattr(value, "item") else value)
        for name, value in params.items()
    }
    return {
        name: value if isinstance(value, (int, float, str)) else str(value)
        for name, value in values.items()
    }


def _compilers_words(error: BaseException) -> str:
    """What the exception's text leaves out."""
    if isinstance(error, subprocess.CalledProcessError):
        return str(error.stderr or "")
    for frame, _ in traceback.walk_tb(error.__traceback__):
        log = frame.f_locals.get("log") if frame.f_code.co_name == "compile" else None
        if isinstance(log, bytes):  # NVRTC's, which is only printed
            return log.decode("utf-8", "replace").rstrip("\0 \n") + "\n"
    return ""


class Trial:
    def __init__(self, task: Task, decisions: dict[str, Any]) -> None:
        self.task, self.decisions, self.key = task, decisions, unique_name()
        self.step = "build"
        self.is_rejected = False  # by --guard
        self.was_compared = False
        self._error = ""  # that Kernel Tuner may swallow
        self._excess = ""
        self._description: Description | None = None
        self._stderr: StderrCopy | None = None
        self._output = ""
        emit(
            "candidate",
            {"config.txt": "".join(f"{name} = {value!r}\n" for name, value in decisions.items())},
            candidate=self.key,
            task_key=task.key,
            entry=task.kernel_name,
            device=task.device,
            decisions=[{"name": name, "decision": value} for name, value in decisions.items()],
        )

    def enter(self, step: str) -> None:
        self.step = step
        emit("step", candidate=self.key, step=step, process=os.getpid())

    def begin_attempt(self) -> None:
        """The warm-up is an attempt too."""
        self._error = ""
        self.enter("build")
        self._stderr = StderrCopy(spare_file(self.key, "run-output.txt"))

    def end_attempt(self) -> None:
        self._output += self._stderr.finish() if self._stderr else ""
        if "suppressing further errors" in self._output:
            report_gap("what Oclgrind found after its limit of errors; --max-errors raises that")

    def save_instance(self, instance: Any) -> None:
        if self._description is not None:
            return
        task = self.task
        self._description = described = Description(task.backend, task.options, instance)
        task.note_source(described)
        files = described.files(task.index_values)
        if task.reference:
            files["reference.json"] = task.reference
        details = {"arguments": described.arguments(), "launches": described.launches()}
        emit("detail", files, candidate=self.key, **details)

    def save_kernel(self, kernel: Any, instance: Any) -> None:
        shared = getattr(kernel, "shared_size_bytes", None)  # PyCUDA's and CuPy's
        if self.task.device["type"] == "opencl":
            figures = opencl_figures(self.task.backend, kernel)
            shared, self._excess = figures["local_bytes"], excess_of(figures, instance)
        if shared is not None and self._description is not None:
            launches = self._description.launches(static_shared_bytes=shared)
            emit("detail", candidate=self.key, launches=launches)

    def note_error(self, error: BaseException) -> None:
        """As text, since its traceback holds the user's arrays."""
        excess = self._excess if self.step == "run" else ""
        self._error = errors.traceback_of(error) + _compilers_words(error) + excess

    def fail(self, error: Exception) -> None:
        """With an error that Kernel Tuner has let through."""
        self.note_error(error)
        self.fail_with(self._error)
        errors.mark_reported(error, self.key)

    def fail_with(self, text: str) -> None:
        self._emit_result({"error.txt": text})

    def _emit_result(self, files: dict[str, str], **details: Any) -> None:
        if self._output:
            files["build-output.txt" if self.step == "build" else "run-output.txt"] = self._output
        if self.was_compared:
            self.task.count_comparison()
        if self.task.guard is not None:
            rejection = guarding.Rejection("compile", self._error) if self.is_rejected else None
            self.task.guard.count(rejection)
        emit("result", files, candidate=self.key, step=self.step, **details)

    def conclude(self, result: dict[str, Any]) -> None:
        if self.is_rejected:
            self.fail_with(guarding.PREFACE + self._error)
        elif "__error__" in result:
            self.fail_with(self._error or f"Kernel Tuner marked it {result['__error__']!s}")
        else:
            self._conclude_timed(result)

    def _conclude_timed(self, result: dict[str, Any]) -> None:
        fault, files = OCLGRIND_FAULT.search(self._output), {}
        if fault is not None:
            report = self._output[fault.start() :][:_REPORT_BYTES].split("\n\n")[0]
            files["error.txt"] = f"Oclgrind reports:\n{report}\n"
        milliseconds = result.get("times") or [result["time"]]
        self._emit_result(files, run_seconds=[float(each) / 1000 for each in milliseconds])
        self.task.note_time(result["time"], fault is not None)
        if fault is None and self.was_compared and self._description is not None:
            self.task.note_right(self.key, self._description)
