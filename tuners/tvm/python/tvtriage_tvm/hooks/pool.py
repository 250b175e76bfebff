"""The tuner's side of TVM's workers: each job's output, and how its worker ended."""

from __future__ import annotations

import collections
import contextlib
import os
import subprocess
import threading
from pathlib import Path
from typing import Any, Callable, Hashable

from tvtriage import FOLDER, SPOOL, errors
from tvtriage.events import emit
from tvtriage.output import Tap, Transcript
from tvtriage.patching import Arguments, Observation, Outcome, guarded, observe, report_gap

from .. import tvm_api
from . import jobs
from .jobs import Job


class Order:
    """A job that the tuner is about to hand out. `read` fills in the rest from what it returns."""

    def __init__(self, job: Job, read: Callable[[Order, Any], None] | None = None) -> None:
        self.job = job
        self.read = read
        self.error: str | None = None
        self.run_seconds: Any = None


_expected: dict[Hashable, collections.deque[Order]] = {}
_expected_lock = threading.Lock()
_hooked_pools: list[str] = []


def identity(argument: Any) -> Hashable:
    if isinstance(argument, list) and argument:  # auto_scheduler's serialised input
        argument = argument[0]
    if isinstance(argument, str):
        return str(argument)
    if isinstance(argument, tuple) and hasattr(argument, "config"):  # AutoTVM's MeasureInput
        return id(argument)
    return tvm_api.address_of(argument)


def expect(argument: Any, order: Order) -> None:
    """The next job that is given `argument` is this one."""
    if not _hooked_pools:
        report_gap("hooking the worker pool failed (this TVM has no popen_pool that capture knows)")
    with _expected_lock:
        _expected.setdefault(identity(argument), collections.deque()).append(order)


def forget(argument: Any) -> None:
    with _expected_lock:
        _expected.pop(identity(argument), None)


def _claim(arguments: Any) -> Order | None:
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


class _Watch:
    """The state of one PopenWorker, which outlives the processes that it starts."""

    def __init__(self) -> None:
        self.order: Order | None = None  # None: not working for the tuner
        self.sending = False  # `send` calls itself and `recv` to run an initializer
        self.timeout: float | None = None
        self.pid: int | None = None
        self.return_code: int | None = None
        self.transcript = Transcript()
        self.taps: list[Tap] = []

    @staticmethod
    def of(worker: Any) -> _Watch:
        watch: _Watch = vars(worker).get("_tvtriage") or _Watch()
        worker._tvtriage = watch
        return watch

    def begin(self, order: Order, timeout: float | None) -> None:
        self.order, self.timeout, self.return_code = order, timeout, None
        if self.pid is not None:
            jobs.assign(self.pid, order.job)
        if order.job.candidate:
            name = f"{order.job.candidate} {_output_name(order.job)}"
            self.transcript.spare_copy = Path(SPOOL, "output", name)
            self.announce_step()

    def announce_step(self) -> None:
        """A worker that has yet to start is announced again once it has a process."""
        if self.order is not None and self.order.job.candidate:
            job = self.order.job
            emit(
                "step",
                candidate=job.candidate,
                step=job.first_step,
                process=self.pid,
                in_worker=True,
            )

    def end(self, outcome: Outcome) -> None:
        order, self.order = self.order, None
        for tap in self.taps:
            tap.drain()
        output = self.transcript.take()
        if self.pid is not None:
            jobs.release(self.pid)
        if order is not None and order.job.candidate:
            self._report(order, outcome, output)
        elif isinstance(outcome.error, ChildProcessError):
            # A worker died in TVM's start-up check. The script may yet catch this and go on.
            errors.attach_last_words(outcome.error, output, self.return_code)

    def _report(self, order: Order, outcome: Outcome, output: bytes) -> None:
        whole_error = None if self.pid is None else jobs.take_error(self.pid)
        interrupted = outcome.error is not None and not isinstance(outcome.error, Exception)
        if isinstance(outcome.error, Exception):
            order.error = str(outcome.error) or type(outcome.error).__name__
        elif order.read is not None and not interrupted:
            order.read(order, outcome.value)
            if order.error is not None:
                order.error = whole_error or order.error
        files: dict[str, str | bytes] = {_output_name(order.job): output} if output else {}
        if order.error is not None:
            files["error.txt"] = order.error
        # The pool's own time-out has no message; one raised in the worker has its traceback.
        timed_out = isinstance(outcome.error, TimeoutError) and not outcome.error.args
        emit(
            "detail" if interrupted else "job",
            files,
            candidate=order.job.candidate,
            return_code=self.return_code,
            timeout_seconds=self.timeout if timed_out else None,
            run_seconds=order.run_seconds,
        )

    def tap(self, destination: int | None) -> int:
        self.taps.append(Tap(destination, self.transcript))
        return self.taps[-1].writer


def _output_name(job: Job) -> str:
    return "build-output.txt" if job.first_step == "build" else "run-output.txt"


def _watch_send(arguments: Arguments) -> Observation:
    watch = _Watch.of(arguments["self"])
    if watch.sending:
        return
    order = _claim(arguments.get("args", ()))
    if order is None and "meta_schedule" not in getattr(arguments["fn"], "__module__", ""):
        return
    with guarded("announcing a job"):
        watch.begin(order or Order(Job("")), arguments.get("timeout"))
    watch.sending = True
    outcome = yield
    watch.sending = False
    if outcome.error is not None:
        watch.end(outcome)


def _watch_receive(arguments: Arguments) -> Observation:
    watch = _Watch.of(arguments["self"])
    if watch.order is not None and not watch.sending:
        watch.end((yield))


def _keep_hooks_on_path() -> None:
    """Scripts set PYTHONPATH for their workers, and drop our entry in doing so."""
    path = os.environ.get("PYTHONPATH", "")
    if FOLDER not in path.split(os.pathsep):
        os.environ["PYTHONPATH"] = FOLDER + (os.pathsep + path if path else "")


def _tap_streams(worker: Any, watch: _Watch) -> None:
    stdout, stderr = worker._stdout, worker._stderr
    if stdout is None:
        together = stderr is None and os.path.sameopenfile(1, 2)
        worker._stdout = watch.tap(1)
        if together:
            worker._stderr = subprocess.STDOUT
            return
    if stderr in (None, subprocess.DEVNULL):
        worker._stderr = watch.tap(2 if stderr is None else None)


def _watch_start(arguments: Arguments) -> Observation:
    worker = arguments["self"]
    watch = _Watch.of(worker)
    _keep_hooks_on_path()
    if watch.order is None or worker._proc is not None:
        return
    streams = {name: value for name, value in vars(worker).items() if name.startswith("_std")}
    watch.taps = []
    with guarded("copying a worker's output"):
        _tap_streams(worker, watch)
    outcome = yield
    for name, value in streams.items():
        setattr(worker, name, value)
    for tap in watch.taps:
        os.close(tap.writer)
    if outcome.error is None:
        watch.pid = pid = arguments["self"]._proc.pid
        jobs.assign(pid, watch.order.job)
        watch.announce_step()


def _watch_death(arguments: Arguments) -> Observation:
    """TVM is about to SIGKILL the worker, which would hide a status that is on its way."""
    watch, process = _Watch.of(arguments["self"]), arguments["self"]._proc
    if watch.order is not None and process is not None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            watch.return_code = process.wait(5)
    yield


def attach(popen_pool: Any) -> None:
    worker = popen_pool.PopenWorker
    if worker.__module__ != popen_pool.__name__:  # an old name that only points to the new one
        return
    _hooked_pools.append(popen_pool.__name__)
    observe(worker, "send", _watch_send)
    observe(worker, "recv", _watch_receive)
    observe(worker, "_start", _watch_start)
    observe(worker, "_child_process_error", _watch_death)
