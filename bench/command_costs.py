"""Gives each command's processor time on a large bundle, against that of `triage`, and its memory.

Usage: command_costs.py BUNDLE [--rounds N] [--memory-cap MB] [--only NAME...]
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path


def cost_of(command: list[str], cap: int | None) -> tuple[float, float]:
    """In seconds and megabytes."""

    def limit_memory() -> None:
        if cap:
            resource.setrlimit(resource.RLIMIT_DATA, (cap * 10**6, cap * 10**6))

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=limit_memory) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command[1]} exited with {process.returncode}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory-cap", type=int, metavar="MB")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--tvtriage", default=str(Path(__file__).parents[1] / "build/tvtriage"))
    options = parser.parse_args()
    tool, bundle = options.tvtriage, options.bundle
    report = json.loads(subprocess.check_output([tool, "triage", bundle, "--format", "json"]))
    failure = str(report["findings"][0]["candidates"][-1])
    del report
    with tempfile.TemporaryDirectory() as folder:
        exported, merged = Path(folder, "bug.zip"), Path(folder, "all.tvt")
        commands = {
            "list": ["list", bundle],
            "list-json": ["list", bundle, "--format", "json"],
            "diff": ["diff", bundle, failure],
            "html": ["triage", bundle, "--format", "html"],
            "export": ["export", bundle, "-o", str(exported)],
            "show-zip": ["show", str(exported), failure],
            "merge": ["merge", bundle, "-o", str(merged)],
        }
        for name in options.only or commands:
            pairs = []
            for _ in range(options.rounds):
                {"export": exported, "merge": merged}.get(name, Path(folder, "none")).unlink(True)
                words = (["triage", bundle], commands[name])
                pairs.append([cost_of([tool, *each], options.memory_cap) for each in words])
            base, seconds = (min(pair[side][0] for pair in pairs) for side in (0, 1))
            size = f", a zip of {exported.stat().st_size / 1e6:.1f} MB" if name == "export" else ""
            print(
                f"{name:<10} {seconds / base:5.2f} times triage ({seconds:.2f} s and {base:.2f} s),"
                f" {pairs[0][1][1]:.0f} MB{size}",
                flush=True,
            )


if __name__ == "__main__":
    main()
