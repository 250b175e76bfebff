"""Reduces the failures of seeded random schedules, and checks that none slips to another bug.

Usage: .venv/bin/python bench/reduce_quality.py [--failures N] [--schedules N]
"""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
TOOL = os.environ.get("TVTRIAGE", str(ROOT / "build/tvtriage"))


def ask(folder: str, *words: object) -> Any:
    command = [TOOL, *map(str, words), "--format", "json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True).stdout)


def run_script(folder: str, text: str) -> tuple[int, float]:
    Path(folder, "alone.py").write_text(text)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "alone.py"], cwd=folder, capture_output=True)
    return done.returncode, time.perf_counter() - start


def has_slipped(folder: str, number: int, report: Any) -> bool:
    """Against the trace, and against the pass and line that capture saw."""
    shown = ask(folder, "show", "run.tvt", number)
    trace = ask(folder, "show", "run.tvt", number, "--config")["contents"]["trace.py"]
    if any(f"sch.{step}(" not in trace for step in report["steps"]):
        return True
    if shown["candidate"]["outcome"] != "failed":
        return False
    facts, culprit = shown["findings"][0]["facts"], report["culprit"]
    return any(facts[key] != culprit[key] for key in ("pass", "source_line") if key in facts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failures", type=int, default=30)
    parser.add_argument("--schedules", type=int, default=120)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        script = [
            sys.executable,
            str(ROOT / "bench/random_schedules.py"),
            "1",
            str(options.schedules),
        ]
        subprocess.run(
            [TOOL, "capture", "--", *script], cwd=folder, capture_output=True, check=True
        )
        steps, slips, unmended, seconds, ratios = [], 0, 0, [], []
        for number in range(1, ask(folder, "triage", "run.tvt")["candidates"]["total"] + 1):
            start = time.perf_counter()
            report = ask(folder, "reduce", "run.tvt", number, "--no-save", "--jobs", 1)
            if not report["file"]:
                continue
            seconds.append(time.perf_counter() - start)
            text = Path(folder, report["file"]).read_text()
            status, fresh = run_script(folder, text)
            steps.append(len(report["steps"]))
            slips += status == 0 or has_slipped(folder, number, report)
            unmended += run_script(folder, re.sub(r".*# the step at fault\n", "", text))[0] != 0
            ratios.append(fresh / (report["seconds_in_tries"] / report["tries"]))
            print(
                f"{number:4} {seconds[-1]:5.1f} s {report['steps']} {report['title'][:70]}",
                flush=True,
            )
            if len(steps) == options.failures:
                break
    print(f"{len(steps)} failures: {slips} slipped, and {unmended} fail without the culprit step")
    print(f"Median: {statistics.median(steps)} steps, in {statistics.median(seconds):.1f} s")
    print(f"A try is {statistics.median(ratios):.1f} times faster than a fresh process")


if __name__ == "__main__":
    main()
