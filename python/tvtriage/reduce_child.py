"""The replay child's side of `reduce`. replay/reduce/trials.cpp asks for these."""

from __future__ import annotations

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from .isolation import forked, result_or_none
from .reducing import Reducer, Variant
from .steps import error_text


class ReduceRequests:
    def __init__(self, reducer: Reducer, folder: Path) -> None:
        self._reducer = reducer
        self._path = folder / "test_bug.py"

    def _saved(self, script: str) -> str:
        self._path.write_text(script, encoding="utf-8")
        return str(self._path)

    def reductions(self) -> list[dict[str, Any]]:
        return [
            {"name": each.name, "in_chunks": each.in_chunks} for each in self._reducer.reductions
        ]

    def first_variants(self) -> list[Variant]:
        return self._reducer.first_variants()

    def count(self, reduction: int, state: Any) -> int:
        return self._reducer.reductions[reduction].count(state)

    def simpler(self, reduction: int, state: Any, start: int, stop: int, seconds: float) -> Any:
        def make() -> Variant | None:
            changed = self._reducer.reductions[reduction].apply(state, range(start, stop))
            return None if changed is None else self._reducer.variant_of(changed)

        return result_or_none(make, seconds)

    def try_script(self, script: str, disabled: list[str], seconds: float) -> dict[str, Any]:
        path = self._saved(script)
        with tempfile.TemporaryFile() as progress:

            def mark(step: str, compiler_pass: str) -> None:
                os.pwrite(
                    progress.fileno(), json.dumps([step, compiler_pass]).ljust(400).encode(), 0
                )

            def run() -> str:
                try:
                    self._reducer.run(path, mark, disabled)
                except Exception as error:
                    return error_text(error)
                return ""

            mark("", "")
            done = forked(run, seconds)
            step, compiler_pass = json.loads(progress.read())
        failure = {"error": done.result or "", "output": done.output, "ending": done.ending}
        return {"step": step, "pass": compiler_pass, **failure}

    def explain(self, script: str, seconds: float) -> Any:
        path = self._saved(script)
        return result_or_none(lambda: self._reducer.explain(path), seconds)

    def candidate_files(self, script: str, seconds: float) -> Any:
        path = self._saved(script)
        return result_or_none(lambda: self._reducer.candidate_files(path), seconds)

    def final_script(self, state: Any, heading: list[str], culprit: int | None) -> str:
        return self._reducer.final_script(state, heading, culprit)
