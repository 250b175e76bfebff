"""Brings a recorded launch back: its kernel, the driver for its target, and its arguments."""

from __future__ import annotations

import dataclasses
import json
import os
import sys
import tempfile
import types
from pathlib import Path
from typing import Any

import triton

from tvtriage.adapter import Case, NotRunError

from . import compiler
from .offline import AbsentGpu, Pointer

INDEX_TYPES = ("int32", "int64", "uint32", "uint64")
_NO_LIMIT = 1 << 40


def import_file(path: str | Path) -> types.ModuleType:
    """Triton reads a kernel's source from its file."""
    module = sys.modules[Path(path).stem] = types.ModuleType(Path(path).stem)
    module.__file__ = str(path)
    exec(compile(Path(path).read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module


def use_empty_cache() -> None:
    """So that everything is compiled again, and the user's own cache stays as it is."""
    os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()


@dataclasses.dataclass
class Launch:
    """All that a replay needs. Its JSON is the program that a build hands on."""

    source: str
    kernel: str
    arguments: dict[str, str]  # Python expressions, in which `tensors[N]` is a tensor
    positional: int  # how many of them are passed without their names
    tensors: list[dict[str, Any]]
    storages: list[dict[str, int]]
    target: dict[str, Any] = dataclasses.field(default_factory=dict)
    grid: list[int] | None = None
    values: dict[str, list[int]] = dataclasses.field(default_factory=dict)  # by tensor number
    shared_bytes: int = _NO_LIMIT
    threads: int = 1024
    failed_before_launch: bool = False  # in the run
    stays_within_tensors: bool = False  # The right configs wrote nothing between or beside them.

    @staticmethod
    def of(case: Case) -> Launch:
        def stored(name: str) -> Any:
            path = f"candidate/{name}.json"
            return json.loads(case.text(path)) if case.has(path) else {}

        launch = Launch(
            case.text("candidate/kernel.py"),
            **json.loads(case.text("candidate/launch.json")),
            target=case.task["target"],
            values=stored("values").get("tensor_values", {}),
        )
        resources, changes = stored("resources"), case.settings.get("config", {})
        launch.grid = next((each.get("grid") for each in case.program.launches), None)
        launch.shared_bytes = case.settings.get("shared_memory_limit", _NO_LIMIT)
        launch.failed_before_launch = not resources or "exceeds" in resources
        launch.stays_within_tensors = stored("reference").get("stays_within_tensors", False)
        if not changes:  # This limit depends on the kernel's registers.
            launch.threads = resources.get("most_threads", launch.threads)
        launch.arguments.update({name: repr(value) for name, value in changes.items()})
        return launch

    def for_target(self, target: dict[str, Any]) -> Launch:
        """The limits of any other GPU than the run's are not known."""
        if target == self.target:
            return self
        return dataclasses.replace(self, target=target, shared_bytes=_NO_LIMIT, threads=1024)

    @property
    def lacks_values(self) -> bool:
        numbers = [n for n, each in enumerate(self.tensors) if each["dtype"] in INDEX_TYPES]
        return any(str(number) not in self.values for number in numbers)

    def saved(self) -> Path:
        path = Path(tempfile.mkdtemp(), "launch.json")
        path.write_text(json.dumps(dataclasses.asdict(self)))
        return path

    def pointer_arguments(self) -> list[tuple[str, int, int]]:
        """Those of a Pointer for each tensor."""
        pairs = [(each, self.storages[each["storage"]]) for each in self.tensors]
        return [(t["dtype"], (s["alignment"] + t["offset"]) % 16, s["bytes"]) for t, s in pairs]


class LoadedLaunch:
    """It uses this machine's GPU if that is of the recorded kind."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self.is_interpreted = launch.target == compiler.INTERPRETER
        self.has_device = self.is_interpreted or self._choose_driver()
        use_empty_cache()
        path = Path(tempfile.mkdtemp(), "recorded_kernel.py")
        path.write_text(launch.source, encoding="utf-8")
        self._module = import_file(path)
        self.kernel = getattr(self._module, launch.kernel)
        self._for_compiler = self.call([Pointer(*each) for each in launch.pointer_arguments()])

    def _choose_driver(self) -> bool:
        launch, driver = self.launch, triton.runtime.driver
        try:
            # A run that found no driver has no target, and its replay must look for one too.
            if not launch.target or compiler.active_target() == launch.target:
                return not isinstance(driver.active, AbsentGpu)
        except Exception:
            pass
        target = compiler.triton_target(launch.target)
        driver.set_active(AbsentGpu(target, launch.shared_bytes, launch.threads))
        return False

    def call(self, tensors: list[Any]) -> tuple[list[Any], dict[str, Any]]:
        scope = {**vars(self._module), "tensors": tensors}
        try:
            values = [(name, eval(text, scope)) for name, text in self.launch.arguments.items()]
        except (NameError, SyntaxError) as error:
            raise NotRunError(f"capture could not save one of its arguments: {error}") from None
        count = self.launch.positional
        return [value for _, value in values[:count]], dict(values[count:])

    def compile(self) -> Any:
        """None for the interpreter."""
        if self.is_interpreted:
            return None
        args, kwargs = self._for_compiler
        return self.kernel.run(*args, grid=(1,), warmup=True, **kwargs)
