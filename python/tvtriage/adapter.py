"""What a tuner's adapter is given and gives back. docs/extending.md lists its functions."""

from __future__ import annotations

import dataclasses
import pickle
import platform
import time
from pathlib import Path
from typing import Any, Callable, Dict

from .isolation import survives

# As in a candidate's record: {"dtype": "float32", "shape": [32, 32]}.
Argument = Dict[str, Any]
# The `host`, `port` and `key` of a server, and `is_tracker` if they are a tracker's.
Server = Dict[str, Any]


class NotRunError(Exception):
    """The replay could not be tried, which says nothing about the candidate.

    For a fault of the set-up, `proof` is a name that a signature claims under `proofs`.
    """

    def __init__(self, reason: str, proof: str = "") -> None:
        super().__init__(reason)
        self.proof = proof


class NoCodeError(NotRunError):
    """No stored form of the code loads."""


class NoMoreStepsError(Exception):
    """A runner can go no further, but is past where the run failed. Its text is a note."""


class StepFailedError(Exception):
    """A failure whose text is the whole error, so that no traceback is added."""


class BadTargetError(Exception):
    """The tuner does not accept the target that `doctor` was given."""


@dataclasses.dataclass
class Program:
    """Code that can be run: the stored one, or a new build."""

    artifact: str = ""  # a path
    entry: str = ""
    arguments: list[Argument] = dataclasses.field(default_factory=list)
    device_type: int = 1  # DLPack's number
    target: Any = None
    launches: list[Any] = dataclasses.field(default_factory=list)
    sources: dict[str, str] = dataclasses.field(default_factory=dict)  # by their names in a bundle
    version: str = ""  # of the tuner that built it


@dataclasses.dataclass
class Case:
    """One candidate. Its files have names such as "task/workload.py" and "candidate/ir.py"."""

    tuner: str  # the id of its folder
    task: dict[str, Any]
    folders: dict[str, Path]  # of "task" and "candidate", and for a reducer "nearest_pass"
    program: Program
    target: str = ""  # --target
    rebuild: bool = False
    resample: bool = False  # each build is of a new candidate of the task
    server: tuple[str, int, str] | None = None  # the host, port and key given to reproduce.py

    # The adapter may fill these in, for the report.
    notes: list[str] = dataclasses.field(default_factory=list)
    form: str = ""  # the stored form that it loaded
    chosen_target: Any = None  # that it will build for
    doubt: str = ""  # why a new failure to build would say nothing of the candidate

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.task["settings"])

    def path(self, name: str) -> Path:
        owner, _, rest = name.partition("/")
        return self.folders[owner] / rest

    def has(self, name: str) -> bool:
        return self.path(name).exists()

    def text(self, name: str) -> str:
        if not self.has(name):
            raise NoCodeError(f"the bundle does not have {name.partition('/')[2]}")
        return self.path(name).read_text(encoding="utf-8")

    def built(self, artifact: str | Path, **changes: Any) -> Program:
        """The stored program, with a new artifact and whatever else the build has changed."""
        return dataclasses.replace(self.program, artifact=str(artifact), **changes)

    def unpickle(self, stem: str, what: str) -> dict[str, Any]:
        """What `portable.saved` stored in the task. `what` names it in messages."""
        if not self.has(f"task/{stem}.pickle"):
            raise NotRunError(
                f"the run's own {what} is not in the bundle (capture could not save it, or "
                "export left it out); --rebuild goes without it"
            )
        # Pickled functions are byte code, which crashes any other release of Python.
        recorded = self.settings.get("python_version", "").split(".")[:2]
        if recorded != list(platform.python_version_tuple()[:2]):
            version = ".".join(recorded)
            raise NotRunError(f"the run's own {what} needs Python {version}; pass --python")
        return dict(pickle.loads(self.path(f"task/{stem}.pickle").read_bytes()))

    def load_first(self, loaders: dict[str, Callable[[], Any]], failure: str) -> Any:
        """The first of these stored forms that loads. `failure` begins the message if none does."""
        reasons = []
        for form, load in loaders.items():
            if not survives(load):
                reasons.append(f"{form}: loading it crashed the process")
                continue
            try:
                loaded = load()
            except Exception as error:
                lines = [line for line in str(error).splitlines() if line.strip()]
                reasons.append(f"{form}: {(lines or [type(error).__name__])[0][:300]}")
                continue
            self.form = form
            return loaded
        raise NoCodeError(f"{failure}, in any form ({'; '.join(reasons)})")


class Runner:
    """Runs one program, a step at a time. An adapter overrides `load` and `launch` at least.

    The other steps suit a kernel that works on NumPy arrays in this process.
    """

    can_use_server = False

    def __init__(self, case: Case, program: Program) -> None:
        self.case = case
        self.program = program
        self.arrays: list[Any] = []

    def connect(self) -> None:
        pass

    def find_device(self) -> dict[str, Any] | None:
        """The device's name and limits, as far as they are known. None if there is no device."""
        return {}

    def upload(self) -> None:
        pass

    def load(self) -> None:
        raise NotImplementedError

    def allocate(self, inputs: list[Any] | None) -> None:
        """`inputs` has an array for each argument. With None, any contents will do."""
        from .tensors import seeded_inputs

        self.arrays = seeded_inputs(self.program.arguments) if inputs is None else inputs

    def launch(self) -> None:
        """Runs the kernel once, and waits for it."""
        raise NotImplementedError

    def outputs(self) -> list[Any]:
        """An array of what each argument now holds."""
        return self.arrays

    def time(self) -> list[float]:
        """Seconds per run, one for each repeat."""
        start = time.perf_counter()
        self.launch()
        return [time.perf_counter() - start]
