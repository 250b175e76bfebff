"""Captures 100,000 candidates, as events made from a small real bundle, and times the commands.

Each copy's sources and error differ, as a real run's would. Usage: large_run.py BUNDLE [OPTION...],
where the options, such as --device, go to `triage` and `show`.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

TOOL = str(Path(__file__).resolve().parents[1] / "build/tvtriage")
DETAILS = ("decisions", "arguments", "entry", "launches", "device", "run_seconds", "step")


def write_events(export: str, count: int) -> None:
    spool = Path(os.environ["TVTRIAGE_SPOOL"])
    journal = (spool / "events.jsonl").open("ab", buffering=0)
    archive = zipfile.ZipFile(export)
    manifest = json.loads(archive.read("manifest.json"))
    contents = {name: archive.read(name) for name in archive.namelist()}

    def emit(event: str, **fields: Any) -> None:
        journal.write(json.dumps({"event": event, "time": time.time(), **fields}).encode() + b"\n")

    for task in manifest["tasks"]:
        emit("task", **{**task, "task_key": task["id"], "files": {}})
    for number in range(count):
        model = manifest["candidates"][number % len(manifest["candidates"])]
        files: dict[str, Any] = {}
        for name in model["files"]:
            content = contents[f"candidates/{model['number']}/{name}"]
            if name.startswith("artifact/"):
                (spool / "files" / str(number)).write_bytes(content)
                files[name] = {"path": str(number)}
            else:
                files[name] = content.decode(errors="replace") + f"\n// /tmp/tmp{number:08}\n"
        error = {"error.txt": files.pop("error.txt")} if "error.txt" in files else {}
        emit("candidate", candidate=number, task_key=model["task"], files=files)
        emit("result", candidate=number, files=error, **{key: model[key] for key in DETAILS})
        while number % 100 == 0 and os.fstat(journal.fileno()).st_blocks > 1_000_000:
            time.sleep(0.05)  # Lets capture catch up, where the system frees what it has read.


def least_seconds(command: list[str]) -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start

    return min(once() for _ in range(5))


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Its own, which `wait4` would not tell from its command's."""
    peak = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) if line.startswith("VmHWM") else peak
        time.sleep(0.01)
    return peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("--candidates", type=int, default=100_000)
    parser.add_argument("--keep", help="where to leave the large bundle")
    parser.add_argument("--write-events", action="store_true", help=argparse.SUPPRESS)
    options, others = parser.parse_known_args()
    if options.write_events:
        write_events(options.bundle, options.candidates)
        return
    with tempfile.TemporaryDirectory() as folder:
        export, large = f"{folder}/small.zip", options.keep or f"{folder}/large.tvt"
        subprocess.check_output(
            [
                TOOL,
                "export",
                options.bundle,
                "--all",
                "--no-redact",
                "--max-size",
                "9G",
                "-o",
                export,
            ]
        )
        writer = [sys.executable, __file__, export, f"--candidates={options.candidates}"]
        capture = [TOOL, "capture", *others, "-o", large, "--", *writer, "--write-events"]
        start = time.perf_counter()
        with subprocess.Popen(capture) as process:
            memory = peak_megabytes(process)
        print(f"capture: {memory:.0f} MB of memory, {time.perf_counter() - start:.0f} s")
        listed = subprocess.check_output([TOOL, "triage", large, "--format", "json", *others])
        findings = json.loads(listed)["findings"]
        shown = str(findings[0]["candidates"][-1] if findings else options.candidates)
        reading = least_seconds(["cksum", large])
        for words in (["triage", large], ["show", large, shown]):
            seconds = least_seconds([TOOL, *words, *others])
            print(f"{words[0]}: {seconds * 1000:.0f} ms, {seconds / reading:.2f} of `cksum`")


if __name__ == "__main__":
    main()
