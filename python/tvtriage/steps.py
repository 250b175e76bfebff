"""Takes a case through its tuner's adapter. The replay child and reproduce.py both use this."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import os
import sys
import traceback
from typing import Any, Callable, Iterator

from . import tuners
from .adapter import BadTargetError, Case, NotRunError, Runner, StepFailedError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .check import Expectation


def error_text(error: Exception) -> str:
    """What a failed step reports."""
    if isinstance(error, StepFailedError):
        return str(error)
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


@contextlib.contextmanager
def _preparing() -> Iterator[None]:
    """An error outside a step is not the candidate's."""
    try:
        yield
    except (NotRunError, BadTargetError):
        raise
    except Exception as error:
        raise NotRunError(f"{sys.executable}: {type(error).__name__}: {error}") from error


class Steps:
    """What raises NotRunError could not be tried. Any other error is a step's failure."""

    runner: Runner
    _stage: Callable[[], Any]

    def __init__(self, case: Case, earlier: Steps | None = None) -> None:
        """`earlier` is of the last case, whose reference serves again if its task is the same."""
        is_same_task = earlier is not None and earlier.case.task == case.task
        self._expected: Expectation | None = earlier._expected if earlier and is_same_task else None
        self.case: Case = case
        self.program = case.program
        self.manifest = tuners.manifest(case.tuner)
        self.is_from_source = bool(self.manifest.get("replay", {}).get("from_source"))

    @property
    def adapter(self) -> Any:
        return tuners.load(self.case.tuner, self.manifest["adapter"])

    def function(self, name: str) -> Any:
        if not hasattr(self.adapter, name):
            raise NotRunError(f"the adapter of {self.manifest['title']} has no `{name}`")
        return getattr(self.adapter, name)

    def import_tuner(self) -> dict[str, Any]:
        """Gives its `version`, and whatever its adapter adds."""
        os.environ.update(self.case.settings.get("import_variables", {}))
        module = importlib.import_module(self.manifest["module"])
        return {"version": tuners.version_of(module), **getattr(self.adapter, "describe", dict)()}

    @_preparing()
    def start(self) -> dict[str, Any]:
        return self.import_tuner()

    @_preparing()
    def prepare_stage(self, stage: str) -> None:
        """Loads what "build" or "cost-model" needs, so that none of it counts against the step."""
        self._stage = self.function(stage.replace("-", "_"))(self.case)

    def run_stage(self) -> bool:
        """Whether it has built a program."""
        built = self._stage()
        if built is not None:
            self.program = dataclasses.replace(built, version=self.import_tuner()["version"])
        return built is not None

    @_preparing()
    def prepare_runner(self) -> None:
        self.runner = self.function("run")(self.case, self.program)
        if self.case.server and not self.runner.can_use_server:
            raise NotRunError(f"{self.manifest['title']} cannot run it on a server")

    @_preparing()
    def expect(self, seed: int) -> Expectation:
        from .check import Expectation

        getattr(self.adapter, "require_checkable", lambda _: None)(self.case)
        taken = self.program.arguments
        if not taken:
            raise NotRunError("the bundle does not have its arguments' shapes")
        unpacked = getattr(self.adapter, "unpacked_arguments", lambda _: None)(self.case)
        if self._expected is None or self._expected.workload_arguments != (unpacked or taken):
            reference = functools.partial(self.function("reference"), self.case)
            recorded = getattr(self.adapter, "recorded_inputs", lambda _: None)(self.case)
            self._expected = Expectation(unpacked or taken, reference, seed, recorded)
        if unpacked is None:
            return self._expected
        packed = self.function("pack")(self.case, self._expected.inputs, taken)
        return self._expected.with_packed(taken, packed)
