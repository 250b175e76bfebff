"""Compares the verdicts of `verify` with NumPy's, on real candidates and on planted faults.

Usage: .venv/bin/python bench/verify_quality.py llvm|opencl [--each N]
"""

from __future__ import annotations

import argparse
import collections
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
TOOL = os.environ.get("TVTRIAGE", str(ROOT / "build/tvtriage"))
JUDGES: dict[str, Callable[..., Any]] = {
    "matmul": np.matmul,
    "squares": lambda x: (x * x).sum(1),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True),
}
# Of the mean size of a result. A sum of 768 terms in 16 bits is far from exact.
TOLERANCES = {"float32": 1e-4, "float16": 0.2, "bfloat16": 0.7, "int8": 0}


def ask(folder: str, *words: object) -> Any:
    command = [TOOL, *map(str, words), "--format", "json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)


def numpy_finds_right(folder: Path, number: int, task: str) -> bool:
    """A kernel that wrote past its output has left no tensors."""
    name, dtype = task.split()
    arrays = [np.load(path) for path in sorted(folder.glob(f"{number}-output-*.npy"))]
    if not arrays:
        return False
    *inputs, output = (
        (each.view(ml_dtypes.bfloat16) if each.dtype == "uint16" else each).astype("float64")
        for each in arrays
    )
    if name == "argmax":  # Any of the largest will do.
        places = output.astype(int).clip(0, inputs[0].shape[1] - 1)
        return bool(
            (places == output).all()
            and (inputs[0][range(len(places)), places] == inputs[0].max(1)).all()
        )
    expected = JUDGES[name](*inputs)
    return bool(np.abs(output - expected).max() <= TOLERANCES[dtype] * np.abs(expected).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["llvm", "opencl"])
    parser.add_argument("--each", type=int, default=36, help="candidates for each task")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        script = [
            sys.executable,
            str(ROOT / "bench/judged_run.py"),
            options.target,
            str(options.each),
        ]
        subprocess.run(
            [TOOL, "capture", "--", *script], cwd=folder, capture_output=True, check=True
        )
        device = ["--opencl"] * (options.target == "opencl")
        report = ask(folder, "verify", "run.tvt", "--top", options.each, "--dump", "dump", *device)
        counts: collections.Counter[tuple[str, ...]] = collections.Counter()
        for task in report["tasks"]:
            rows = ask(folder, "list", "run.tvt", "--task", task["name"])["candidates"]
            numbers = [each["number"] for each in rows if each["outcome"] == "passed"]
            print(
                task["name"],
                len(numbers),
                "built,",
                task["checked"],
                "checked",
                task.get("reason", ""),
            )
            for number in numbers if task["checked"] == len(numbers) else ():
                is_right = numpy_finds_right(Path(folder, "dump"), number, task["name"])
                verdicts = (
                    "planted" if number % 8 == 0 else "as built",
                    "NumPy: right" if is_right else "NumPy: wrong",
                    "verify: wrong" if number in task["wrong"] else "verify: right",
                )
                counts[verdicts] += 1
                if is_right == (number in task["wrong"]):
                    print("  they disagree on", number, verdicts)
    for words, count in sorted(counts.items()):
        print(f"{count:5}", *words, sep="  ")


if __name__ == "__main__":
    main()
