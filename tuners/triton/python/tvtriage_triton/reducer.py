"""For `reduce`: sets a config that fails to compile or load back towards one that passed.

A step is one argument in which the two differ. The state lists the steps that are left.
"""

from __future__ import annotations

import inspect
import json
import re
import tempfile
import textwrap
from pathlib import Path
from typing import Any, Callable

import triton

from tvtriage.adapter import Case
from tvtriage.own_stderr import StderrCopy
from tvtriage.reducing import Reducer, Reduction, Variant

from . import compiler, offline
from .launch import Launch, import_file, use_empty_cache


def _without_annotations(source: str) -> str:
    return re.sub(r": (?:Any|int|str)( = )?| -> \w+", lambda found: "=" if found[1] else "", source)


def _marking_stages(original: Any, mark: Callable[[str, str], None]) -> Any:
    """So that even an abort is known to come from one stage."""

    def marked(name: str, stage: Any) -> Any:
        def take(*args: Any) -> Any:
            mark("build", f"make_{name}")
            return stage(*args)

        return take

    def add_stages(backend: Any, stages: dict[str, Any], *args: Any) -> None:
        original(backend, stages, *args)
        stages.update({name: marked(name, stage) for name, stage in stages.items()})

    return add_stages


class ConfigReducer(Reducer):
    def __init__(self, case: Case, launch: Launch) -> None:
        self._launch = launch
        self._passing = launch.arguments
        if case.has("nearest_pass/launch.json"):
            other = json.loads(case.text("nearest_pass/launch.json"))
            if other["positional"] == launch.positional:
                self._passing = other["arguments"]
                # The later of the two also has any function that only the other is given.
                launch.source = max(launch.source, case.text("nearest_pass/kernel.py"), key=len)
        self.reductions = [Reduction("steps", len, self._set_back, in_chunks=True)]

    @staticmethod
    def _set_back(state: list[str], places: range) -> list[str]:
        return [name for place, name in enumerate(state) if place not in places]

    def first_variants(self) -> list[Variant]:
        own, passing = self._launch.arguments, self._passing
        variant = self.variant_of([n for n in {**own, **passing} if own.get(n) != passing.get(n)])
        variant.note = (
            "Each step is an argument in which it differs from the nearest config that passed."
            if variant.steps
            else "No config of its task passed, so there is none to compare it with."
        )
        return [variant]

    def variant_of(self, state: list[str]) -> Variant:
        return Variant(state, self.final_script(state, [], None), [len(state)], list(state))

    def run(self, path: str, mark: Callable[[str, str], None], _disabled: list[str]) -> None:
        use_empty_cache()
        test = import_file(path).test_bug
        for backend in compiler.backend_classes():
            backend.add_stages = _marking_stages(backend.add_stages, mark)
        mark("build", "")
        stderr = StderrCopy(Path(tempfile.mkdtemp(), "stderr"))
        try:
            test()
        except triton.OutOfResources:
            mark("load", "")
            raise
        except Exception as error:
            name = compiler.failed_pass(error, stderr.finish())
            if name:
                mark("build", name)
            raise
        finally:
            stderr.finish()

    def _argument_lines(self, state: list[str], culprit: int | None) -> list[str]:
        own, lines = self._launch.arguments, []
        for place, name in enumerate({**own, **self._passing}):
            text = (own if name in state else self._passing).get(name)
            if text is None:
                continue
            line = f"{text}," if place < self._launch.positional else f"{name}={text},"
            if name in state:
                was = f"{name}={self._passing[name]}" if name in self._passing else f"no {name}"
                line += f"  # the config that passed has {was}"
            if culprit is not None and name == state[culprit]:
                line += "; this is the step at fault"
            lines.append(line)
        return lines

    def final_script(self, state: list[str], heading: list[str], culprit: int | None) -> str:
        launch = self._launch
        comment = [line for each in heading for line in textwrap.wrap(each, 96)]
        pointers = ", ".join(f"Pointer{each!r}" for each in launch.pointer_arguments())
        driver = (compiler.triton_target(launch.target), launch.shared_bytes, launch.threads)
        body = [
            f"triton.runtime.driver.set_active(AbsentGpu{driver!r})",
            f"tensors = [{pointers}]",
            f"compiled = {launch.kernel}.warmup(",
            *(f"    {line}" for line in [*self._argument_lines(state, culprit), "grid=(1,),"]),
            ")",
            "compiled._init_handles()",
        ]
        classes = (offline.Dtype, offline.Pointer, offline.AbsentGpu)
        parts = [
            "".join(f"# {line}\n" for line in comment) + launch.source,
            *(_without_annotations(inspect.getsource(each)) for each in classes),
            "def test_bug():\n" + "".join(f"    {line}\n" for line in body),
            'if __name__ == "__main__":\n    test_bug()\n',
        ]
        return "\n\n".join(parts)


def reducer(case: Case, **_: Any) -> Reducer | None:
    """A fault at run time depends on the grid too, which is known only for whole configs."""
    launch = Launch.of(case)
    is_compiled = launch.target and launch.target != compiler.INTERPRETER
    return ConfigReducer(case, launch) if is_compiled and launch.failed_before_launch else None
