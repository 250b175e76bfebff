"""Records what the hooks write during a run of an older TVM, into fixtures/events.

Usage: record_events.py PYTHON TUNER-FAULT... [--replace OLD=NEW]...
"""

import argparse
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from harness import ROOT, SCRIPTS, TOOL
from test_older_tuners import ONLY_LOOPBACK


def record(python, name, replacements):
    with tempfile.TemporaryDirectory() as folder:
        spool = Path(folder, "spool")
        spool.mkdir()
        copy_hooks = 'cp -R "$TVTRIAGE_SPOOL/hooks" spool'
        subprocess.run([TOOL, "capture", "--", "sh", "-c", copy_hooks], cwd=folder, check=True)
        for each in ("files", "jobs", "output", "extractions", "owners"):
            (spool / each).mkdir()
        journals = [spool / "events.jsonl", spool / "logs.jsonl"]
        for journal in journals:
            journal.touch()
        shutil.copy(SCRIPTS / "older_tuners.py", folder)
        variables = {"PYTHONPATH": str(spool / "hooks"), "TOPHUB_LOCATION": "NONE"}
        variables.update(PATH="/usr/bin:/bin", HOME=folder)
        command = [*ONLY_LOOPBACK, python, "older_tuners.py", *name.split("-")]
        subprocess.run(command, cwd=folder, env=variables, check=True)
        for journal in journals:
            text = journal.read_text().replace(f'"{platform.node()}"', '"host"')
            for replacement in replacements:
                text = text.replace(*replacement.split("="))
            journal.write_text(text)
        with tarfile.open(ROOT / f"fixtures/events/{name}.tar.xz", "w:xz") as archive:
            for path in [*journals, spool / "files"]:
                archive.add(path, os.path.basename(path))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("names", nargs="+")
    parser.add_argument("--replace", action="append", default=[])
    options = parser.parse_args()
    for each in options.names:
        record(options.python, each, options.replace)
