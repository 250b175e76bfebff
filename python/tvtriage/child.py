"""Serves tvtriage's requests, as the child process of `replay` or `doctor`.

Its one argument is a folder with the bundle's files. Descriptor 3 is a socket to
tvtriage. Each line that comes on it is a JSON object, whose `do` names a method of `Child` and
whose other keys are that method's arguments. Each gets a `Reply` in return.
"""

from __future__ import annotations

import dataclasses
import importlib
import json
import os
import platform
import sys
from pathlib import Path
from typing import Any, Iterator

from . import environment
from .adapter import (
    BadTargetError,
    Case,
    NoMoreStepsError,
    NotRunError,
    Program,
    Server,
    StepFailedError,
)
from .events import plain
from .steps import Steps, error_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check import Expectation

_CHANNEL = 3
_OWNERS = ("task", "candidate", "nearest_pass")  # of a case's files


@dataclasses.dataclass
class Reply:
    """PythonReply in replay/python_child.h reads it."""

    error: str | None = None
    not_run: str | None = None
    proof: str = ""
    bad_target: str | None = None
    notes: list[str] = dataclasses.field(default_factory=list)
    version: str = ""
    llvm: str = ""
    form: str = ""
    doubt: str = ""
    target: Any = None
    program: Program | None = None
    device: dict[str, Any] | None = None
    seconds: list[float] = dataclasses.field(default_factory=list)
    detail: str = ""
    has_no_more_steps: bool = False
    facts: Any = None


class Child:
    _steps: Steps
    _example: Iterator[tuple[str, Program | None]]

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._expected: Expectation | None = None

    def take_case(self, program: dict[str, Any], **fields: Any) -> None:
        folders = {owner: self._folder / "files" / owner for owner in _OWNERS}
        case = Case(folders=folders, program=Program(**program), **fields)
        self._steps = Steps(case, getattr(self, "_steps", None))

    def prepare(self, step: str) -> Reply:
        about, case = self._steps.start(), self._steps.case
        if step == "run":
            self._steps.prepare_runner()
        else:
            self._steps.prepare_stage(step)
        return Reply(
            notes=case.notes, form=case.form, doubt=case.doubt, target=case.chosen_target, **about
        )

    def stage(self) -> Reply:
        return Reply(program=self._steps.program if self._steps.run_stage() else None)

    # The steps of a run. `tensors` is the folder of a check's files, or empty.

    def connect(self) -> None:
        self._steps.runner.connect()

    def find_device(self) -> Reply:
        return Reply(device=self._steps.runner.find_device())

    def upload(self) -> None:
        self._steps.runner.upload()

    def load(self) -> None:
        self._steps.runner.load()

    def allocate(self, tensors: str) -> None:
        inputs = None
        if tensors:
            from .tensors import read_files

            inputs = read_files(Path(tensors), "input", self._steps.program.arguments)
        self._steps.runner.allocate(inputs)

    def run(self) -> None:
        self._steps.runner.launch()

    def check(self, tensors: str) -> None:
        from .tensors import write_files

        write_files(Path(tensors), "output", self._steps.runner.outputs())

    def time(self) -> Reply:
        return Reply(seconds=self._steps.runner.time())

    # The two halves of a check, between which any back end runs the kernel.

    def expect(self, seed: int) -> None:
        self._steps.start()
        self._publish(self._steps.expect(seed))

    def compare(self, tolerance: float | None, dump_stem: str) -> None:
        from .tensors import read_files

        assert self._expected is not None
        outputs = read_files(self._folder, "output", self._expected.arguments)
        self._expected.compare(outputs, tolerance, dump_stem)

    def _publish(self, expected: Expectation) -> None:
        from .tensors import write_files

        self._expected = expected
        write_files(self._folder, "input", expected.inputs)

    def verify(self, **options: Any) -> Reply:
        from .verifying import verify

        about = self._steps.start()
        return Reply(facts=verify(self._steps, **options), **about)

    def survey_device(self, server: Server | None) -> Reply:
        self._steps.start()
        return Reply(facts=self._steps.function("survey_device")(self._steps.case, server))

    def locate(self, seconds: float) -> Reply:
        """Its facts say whether a stray access was found."""
        about = self._steps.start()
        try:
            return Reply(
                detail=self._steps.function("locate")(self._steps.case, seconds), facts=False
            )
        except StepFailedError as access:
            return Reply(detail=str(access), facts=True, **about)

    def failing_pass(self, seconds: float) -> Reply:
        self._steps.start()
        find = getattr(self._steps.adapter, "failing_pass", lambda *_: "")
        return Reply(detail=find(self._steps.case, seconds))

    def begin_reducing(self, **options: Any) -> Reply:
        """Its facts say whether the adapter can reduce this candidate."""
        from .reduce_child import ReduceRequests

        about = self._steps.start()
        make = getattr(self._steps.adapter, "reducer", None)
        reducer = make and make(self._steps.case, **options)
        if reducer:
            self._reducing = ReduceRequests(reducer, self._folder)
        return Reply(facts=reducer is not None, **about)

    def reduce(self, request: str, arguments: dict[str, Any]) -> Reply:
        return Reply(facts=getattr(self._reducing, request)(**arguments))

    # The steps of `doctor` that no replay has.

    def import_tuner(self) -> Reply:
        about = self._steps.import_tuner()
        detail = f"{self._steps.manifest['title']} {about['version']}, "
        detail += f"Python {platform.python_version()} ({sys.executable})"
        details: dict[str, Any] = getattr(self._steps.adapter, "describe_installation", dict)()
        facts = environment.describe(self._steps.case.tuner, **details)
        return Reply(detail=detail, facts=facts, **about)

    def read_target(self, text: str) -> Reply:
        self._steps.case.target = text
        target, claims = self._steps.function("read_target")(self._steps.case)
        return Reply(target=target, facts={"claims_instructions": claims})

    def check_target(self) -> None:
        self._steps.function("check_target")(self._steps.case)

    def tune_example(self, server: Server | None) -> Reply:
        return Reply(detail=self._steps.function("tune_example")(self._steps.case, server))

    def import_packages(self) -> None:
        for package in self._steps.manifest.get("doctor", {}).get("imports", []):
            importlib.import_module(package)

    def begin_example(self, loads_here: bool) -> Reply:
        self._example = self._steps.function("example")(self._steps.case, loads_here)
        return self.continue_example()

    def continue_example(self) -> Reply:
        detail, program = next(self._example)
        if program is not None:
            self._steps.program = program
        return Reply(detail=detail, program=program)

    def expect_example(self) -> None:
        from .check import Expectation

        arguments = self._steps.program.arguments
        self._publish(Expectation(arguments, lambda _, inputs: [inputs[0], 2 * inputs[0] + 1]))


def _answer(child: Child, request: dict[str, Any]) -> Reply:
    try:
        return getattr(child, request.pop("do"))(**request) or Reply()
    except NotRunError as obstacle:
        return Reply(not_run=str(obstacle), proof=obstacle.proof)
    except NoMoreStepsError as end:
        return Reply(notes=[str(end)], has_no_more_steps=True)
    except BadTargetError as error:
        return Reply(bad_target=str(error))
    except Exception as error:
        return Reply(error=error_text(error))


def main() -> None:
    os.set_inheritable(_CHANNEL, False)  # Or a linker that outlived us would hide our death.
    child = Child(Path(sys.argv[1]))
    with open(_CHANNEL, "rb", closefd=False) as requests, open(_CHANNEL, "wb") as replies:
        for line in requests:
            reply = plain(dataclasses.asdict(_answer(child, json.loads(line))))
            replies.write(json.dumps(reply, ensure_ascii=False).encode("utf-8", "replace") + b"\n")
            replies.flush()
