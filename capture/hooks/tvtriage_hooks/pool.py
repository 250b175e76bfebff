"""The tuner's side of TVM's worker pool: each job's output, and how its worker ended."""

from __future__ import annotations

import collections
import contextlib
import os
import subprocess
import threading
from typing import Any, Hashable

from . import HOOKS_FOLDER, environment, jobs
from .jobs import Job
from .output import Tap, Transcript
from .patching import Arguments, Observation, Outcome, guarded, observe
from .spool import emit

_expected: dict[Hashable, collections.deque[Job]] = {}
_expected_lock = threading.Lock()


def identity(argument: Any) -> Hashable:
    """A path by its text and a TVM object by its address, since its `==` may be structural."""
    if isinstance(argument, str):
        return str(argument)
    return argument.__chandle__() if hasattr(type(argument), "__chandle__") else None


def expect(argument: Any, job: Job) -> None:
    """The next pool job that is given `argument` is `job`."""
    with _expected_lock:
        _expected.setdefault(identity(argument), collections.deque()).append(job)


def forget(argument: Any) -> None:
    with _expected_lock:
        _expected.pop(identity(argument), None)


def _claim(arguments: tuple[Any, ...]) -> Job | None:
    if len(arguments) == 1 and isinstance(arguments[0], tuple):
        arguments = arguments[0]
    with _expected_lock:
        for key in map(identity, arguments):
            waiting = _expected.get(key)
            if waiting:
                if len(waiting) == 1:
                    del _expected[key]
                return waiting.popleft()
    return None


class _Slot(threading.local):
    """A pool gives each of its threads one worker, which it restarts when need be."""

    def __init__(self) -> None:
        self.job: Job | None = None  # None: not working for the tuner
        self.pid: int | None = None
        self.return_code: int | None = None
        self.transcript = Transcript()
        self.taps: list[Tap] = []


_slot = _Slot()


def _watch_job(arguments: Arguments) -> Observation:
    job = _claim(arguments["args"])
    if job is None and "meta_schedule" not in getattr(arguments["fn"], "__module__", ""):
        return
    _slot.job = job or Job("")
    _slot.return_code = None
    with guarded("announcing a job"):
        if _slot.pid is not None:
            jobs.assign(_slot.pid, _slot.job)
        if job:
            emit("step", candidate=job.candidate, step=job.first_step)
    outcome = yield
    _slot.job = None
    for tap in _slot.taps:
        tap.drain()
    output = _slot.transcript.take()
    if _slot.pid is not None:
        jobs.release(_slot.pid)
    if job:
        _report(job, outcome, output, arguments["self"]._timeout)
    elif isinstance(outcome.error, ChildProcessError):
        # A worker died in TVM's start-up check. The script may yet catch this and go on.
        environment.attach_last_words(outcome.error, output, _slot.return_code)


def _report(job: Job, outcome: Outcome, output: bytes, timeout: float | None) -> None:
    is_build = job.first_step == "build"
    files: dict[str, str | bytes] = {}
    fields: dict[str, Any] = {"return_code": _slot.return_code}
    if output:
        files["build-output.txt" if is_build else "run-output.txt"] = output
    if outcome.error is not None:
        files["error.txt"] = str(outcome.error) or type(outcome.error).__name__
        # The pool's own time-out has no message; one raised in the worker has its traceback.
        if isinstance(outcome.error, TimeoutError) and not outcome.error.args:
            fields["timeout_seconds"] = timeout
    elif not is_build:
        fields["run_seconds"] = outcome.value
    emit("job", files, candidate=job.candidate, **fields)


def _keep_hooks_on_path() -> None:
    """Scripts set PYTHONPATH for their workers, and drop our entry in doing so."""
    path = os.environ.get("PYTHONPATH", "")
    if HOOKS_FOLDER not in path.split(os.pathsep):
        os.environ["PYTHONPATH"] = HOOKS_FOLDER + (os.pathsep + path if path else "")


def _tap(destination: int | None) -> int:
    _slot.taps.append(Tap(destination, _slot.transcript))
    return _slot.taps[-1].writer


def _tap_streams(worker: Any) -> None:
    stdout, stderr = worker._stdout, worker._stderr
    if stdout is None:
        together = stderr is None and os.path.sameopenfile(1, 2)
        worker._stdout = _tap(1)
        if together:
            worker._stderr = subprocess.STDOUT
            return
    if stderr in (None, subprocess.DEVNULL):
        worker._stderr = _tap(2 if stderr is None else None)


def _watch_start(arguments: Arguments) -> Observation:
    worker, job = arguments["self"], _slot.job
    if job is None or worker._proc is not None:
        return
    _keep_hooks_on_path()
    streams = worker._stdout, worker._stderr
    _slot.taps = []
    with guarded("copying a worker's output"):
        _tap_streams(worker)
    outcome = yield
    worker._stdout, worker._stderr = streams
    for tap in _slot.taps:
        os.close(tap.writer)
    if outcome.error is None:
        _slot.pid = pid = arguments["self"]._proc.pid
        jobs.assign(pid, job)


def _watch_death(arguments: Arguments) -> Observation:
    """TVM is about to SIGKILL the worker, which would hide a status that is on its way."""
    process = arguments["self"]._proc
    if _slot.job is not None and process is not None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            _slot.return_code = process.wait(5)
    yield


def attach(popen_pool: Any) -> None:
    observe(popen_pool.PopenPoolExecutor, "_worker_run", _watch_job)
    observe(popen_pool.PopenWorker, "_start", _watch_start)
    observe(popen_pool.PopenWorker, "_child_process_error", _watch_death)
