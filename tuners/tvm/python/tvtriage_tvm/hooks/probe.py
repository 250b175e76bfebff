"""Run by capture after the tuner has died in feature extraction: finds the candidates that did it.

Usage: python -m THIS_MODULE BATCH.json
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import pickle
import resource
import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

from tvtriage.events import emit

from .. import tvm_api
from .proposals import Candidate

_CULPRIT_LIMIT = 8


class Batch:
    def __init__(self, saved: dict[str, Any]) -> None:
        self.task: str = saved["task"]
        self.recipes: list[dict[str, str]] = saved["candidates"]
        self._ms = importlib.import_module(saved["module"])
        self._scheduling = tvm_api.first_module("tvm.s_tir", "tvm.tir")
        self._extractor, self._workload, target = pickle.loads(Path(saved["tools"]).read_bytes())
        if not any("tensorize" in recipe.get("trace", "") for recipe in self.recipes):
            # TuneContext would import every tensor intrinsic, which is slow.
            name = f"{self._scheduling.__name__}.tensor_intrin"
            sys.modules.setdefault(name, ModuleType(name))
        self._context = self._ms.TuneContext(self._workload, target=target, num_threads=1)

    def proposal(self, index: int) -> Any:
        recipe, s_tir = self.recipes[index], self._scheduling
        if "ir" in recipe:
            schedule = s_tir.Schedule(sys.modules["tvm.ir"].load_json(recipe["ir"]))
        else:
            schedule = s_tir.Schedule(self._workload)
            script = "tvm.script.tirx" if "tvm.tirx" in sys.modules else "tvm.script.tir"
            names = {"s_tir": s_tir, "tir": s_tir, "T": importlib.import_module(script)}
            exec(recipe["trace"], names)
            names["apply_trace"](schedule)
        args_info = self._ms.arg_info.ArgInfo.from_entry_func(schedule.mod)
        return self._ms.MeasureCandidate(schedule, args_info)

    def extract_each(self, start: int, progress: int) -> None:
        """The file `progress` holds a candidate's index only while its features are extracted."""
        for index in range(start, len(self.recipes)):
            try:
                proposal = self.proposal(index)
                os.ftruncate(2, 0)
                os.pwrite(progress, b"%d" % index, 0)
                self._extractor.extract_from(self._context, [proposal])
            except Exception:  # Only a death is looked for.
                pass
            os.ftruncate(progress, 0)

    def blame_next(self, start: int) -> int | None:
        with tempfile.TemporaryFile() as progress, tempfile.TemporaryFile("a+b") as output:
            child = os.fork()
            if child == 0:
                os.dup2(output.fileno(), 2)
                self.extract_each(start, progress.fileno())
                os._exit(0)
            status = os.waitpid(child, 0)[1]
            in_hand = progress.read()
            output.seek(0)
            last_words = output.read(1024 * 1024)
        if not in_hand:
            return None
        index = int(in_hand)
        key = self.recipes[index].get("candidate")
        if key is None:
            proposal = self.proposal(index)
            key = Candidate(self.task, proposal.sch.mod, proposal).key
        code = -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
        error = b"The tuner died while the cost model extracted this candidate's features.\n"
        emit(
            "result",
            {"error.txt": error + last_words},
            candidate=key,
            step="cost-model",
            return_code=code,
        )
        return index


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(OSError):
        # If the tuner ran out of memory, so may this. Linux then kills it before anything else.
        Path("/proc/self/oom_score_adj").write_text("1000")
    saved = json.loads(Path(sys.argv[1]).read_bytes())
    sys.path[:] = saved["path"]
    batch = Batch(saved)
    start = 0
    for _ in range(_CULPRIT_LIMIT):
        culprit = batch.blame_next(start)
        if culprit is None:
            return
        start = culprit + 1
    if start < len(batch.recipes):
        emit("gap", text=f"candidates that crash the cost model after the first {_CULPRIT_LIMIT}")


if __name__ == "__main__":
    main()
