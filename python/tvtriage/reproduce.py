"""Repeats a candidate of this zip, with the code that `tvtriage replay` uses.

The status is 0 if it passes, 1 if it fails, and 125 if it could not be tried. A crash ends this
process in the same way, so a debugger sees it.
"""

from __future__ import annotations

import argparse
import contextlib
import faulthandler
import gc
import json
import os
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any, Iterator

from . import FOLDER
from .adapter import Case, NoCodeError, NoMoreStepsError, NotRunError, Program
from .steps import Steps, error_text

_NOT_TRIED = 125
_STEPS = ("build", "connect", "upload", "load", "allocate", "run", "check", "time")
_ZIP = Path(FOLDER)


def _read(name: str) -> Any:
    return json.loads((_ZIP / name).read_bytes())


def _give_up_connecting() -> None:
    print("It could not be tried: the server does not answer", file=sys.stderr, flush=True)
    os._exit(_NOT_TRIED)


class Reproduction:
    def __init__(self, candidate: Any, task: Any, options: argparse.Namespace) -> None:
        self._candidate = candidate
        self._files = _ZIP / f"candidates/{candidate['number']}"
        self._checks = options.check or self._failed_a_check()
        self._step = ""
        self._lacks_device = False
        plan = _read("tvtriage/tasks.json").get(str(task["id"]))
        if plan is None:
            raise NoCodeError("the zip has no adapter for its task")
        self._limits: dict[str, float] = plan["limits"]
        artifacts = sorted(self._files.glob("artifact/*"))
        program = Program(
            # A copy, since a loader may write beside it.
            artifact=str(shutil.copy(artifacts[0], tempfile.mkdtemp())) if artifacts else "",
            entry=candidate.get("entry") or "",
            arguments=candidate["arguments"],
            device_type=task["device_type"],
            target=task["target"],
            launches=candidate.get("launches") or [],
            version=plan["version"],
        )
        folders = {"task": _ZIP / f"tasks/{task['id']}", "candidate": self._files}
        self._case = Case(plan["tuner"], task, folders, program, server=options.server)
        self._steps = Steps(self._case)
        for name, value in self._case.settings.get("variables", {}).items():
            if name not in os.environ:
                self._case.notes.append(f"{name} is not set here; the run's value was: {value}")

    def _failed_a_check(self) -> bool:
        """Then only a check can show its failure."""
        ends = [(self._candidate["step"], self._candidate["outcome"] == "passed")]
        for path in self._files.glob("attempts/*.json"):
            for attempt in json.loads(path.read_bytes()):
                ends += [(step["name"], step["ok"]) for step in attempt["steps"]]
        return ("check", False) in ends

    @contextlib.contextmanager
    def _taking(self, step: str) -> Iterator[None]:
        while self._case.notes:
            print(f"Note: {self._case.notes.pop(0)}")
        self._step = step
        print(f"Step: {step}", flush=True)
        faulthandler.dump_traceback_later(self._limits[step], exit=True)
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _repeat_stage(self, stage: str) -> None:
        obstacle = None
        try:
            self._steps.prepare_stage(stage)
        except NotRunError as error:
            if self._case.rebuild or stage != "build" or self._steps.is_from_source:
                raise
            # A rebuild goes without the run's own functions, and may fail in the same way.
            obstacle, self._case.rebuild = error, True
            self._steps.prepare_stage(stage)
        if self._case.form:
            print(f"From {self._case.form}")
        with self._taking(stage):
            self._steps.run_stage()
        if obstacle is not None:
            raise NotRunError(f"it builds, but not as in the run: {obstacle}")

    def _expectation(self) -> Any:
        return self._steps.expect(seed=0) if self._checks else None

    def _run_program(self, expected: Any) -> None:
        self._steps.prepare_runner()
        runner = self._steps.runner
        with self._taking("connect"):
            # A silent server is no failure of the candidate, so this comes before the step's limit.
            timer = threading.Timer(0.9 * self._limits["connect"], _give_up_connecting)
            timer.start()
            try:
                runner.connect()
            finally:
                timer.cancel()
            self._lacks_device = True  # An error in finding the device says the same.
            with contextlib.suppress(Exception):
                self._lacks_device = runner.find_device() is None
        with self._taking("upload"):
            runner.upload()
        with self._taking("load"):
            runner.load()
        with self._taking("allocate"):
            runner.allocate([each.copy() for each in expected.inputs] if expected else None)
        with self._taking("run"):
            runner.launch()
        if expected:
            with self._taking("check"):
                expected.compare(runner.outputs())
        with self._taking("time"):
            runner.time()

    def _fault_of_this_place(self) -> str:
        """Why the failure just seen says nothing of the candidate. Empty if it does."""
        recorded = self._candidate["step"] if self._candidate["outcome"] != "passed" else "time"
        if self._step == "connect":
            return "it could not connect"
        if self._step == recorded or recorded not in _STEPS:
            return ""
        if self._step == "build":
            return self._case.doubt
        if self._lacks_device:
            return "there is no device for it here"
        timed = self._candidate.get("step_seconds") or {}
        if recorded == "run" and "run" in timed and "load" not in timed:
            return ""  # This tuner loads a kernel as part of running it.
        if self._step in ("upload", "load") and _STEPS.index(self._step) < _STEPS.index(recorded):
            return f"the {self._step} step fails here, and the run got past it"
        return ""

    def run(self) -> int:
        title, version = self._steps.manifest["title"], self._steps.start()["version"]
        print(f"Candidate {self._candidate['number']}, with {title} {version}", flush=True)
        recorded = self._candidate["step"]
        try:
            if self._steps.is_from_source:
                # First, since the reference runs in a fork, which cannot share a GPU.
                expected = self._expectation()
                self._repeat_stage("build")
                self._run_program(expected)
            elif recorded == "cost-model" or (
                recorded == "build" and not self._case.program.artifact
            ):
                self._repeat_stage(recorded)
            else:
                if not self._case.program.artifact:
                    self._case.rebuild = True
                    self._repeat_stage("build")
                self._run_program(self._expectation())
        except NoMoreStepsError as end:
            print(end)
        except NotRunError:
            raise
        except Exception as error:
            print(error_text(error).rstrip(), file=sys.stderr)
            if self._fault_of_this_place():
                raise NotRunError(self._fault_of_this_place()) from None
            print(f"It failed in the {self._step} step.")
            return 1
        print("It did not fail.")
        return 0


def _parse_arguments(examples: list[int]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("number", type=int, nargs="?", default=examples[0], help=f"of {examples}")
    parser.add_argument("--rpc", metavar="HOST:PORT", help="run on this server")
    parser.add_argument("--key", default="", help="the server's key")
    parser.add_argument("--check", action="store_true", help="compare its output with a reference")
    options = parser.parse_args()
    host, _, port = (options.rpc or "").rpartition(":")
    if options.rpc and not (host and port.isdigit()):
        parser.error(f"'{options.rpc}' is not HOST:PORT")
    options.server = (host.strip("[]"), int(port), options.key) if options.rpc else None
    return options


def main() -> int:
    examples, manifest = _read("examples.json"), _read("manifest.json")
    options = _parse_arguments(examples)
    candidates = {each["number"]: each for each in manifest["candidates"]}
    tasks = {each["id"]: each for each in manifest["tasks"]}
    faulthandler.enable()
    with tempfile.TemporaryDirectory() as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        try:
            if options.number not in candidates:
                raise NoCodeError("the zip does not have it")
            candidate = candidates[options.number]
            return Reproduction(candidate, tasks[candidate["task"]], options).run()
        except NotRunError as obstacle:
            print(f"It could not be tried: {obstacle}", file=sys.stderr)
            if isinstance(obstacle, NoCodeError):
                others = [number for number in examples if number != options.number]
                advice = f"try one of {others}" if others else "README.md has its error"
                print(
                    f"This Python has no code for candidate {options.number}; {advice}",
                    file=sys.stderr,
                )
            return _NOT_TRIED
        finally:
            gc.collect()  # so that temporary files are closed while their folder is still there
