"""One replay on a running server, start to verdict, against the same steps in Python with TVM.

Usage: .venv/bin/python bench/replay_speed.py [--tool build/tvtriage] [--pairs 10]
"""

import argparse
import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = ROOT / "tests/e2e/scripts"


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def measure(tool: Path, address: str, pairs: int) -> None:
    seconds_of(tool, "capture", "--", sys.executable, SCRIPTS / "tune.py", "healthy")
    show = [str(tool), "show", "run.tvt", "1", "--file", "artifact/tvm_tmp_mod.tar"]
    Path("kernel.tar").write_bytes(subprocess.check_output(show))
    np.save("input.npy", np.ones((32, 32), "float32"))
    ours = [tool, "replay", "run.tvt", 1, "--rpc", address, "--key", "bench"]
    theirs = [sys.executable, SCRIPTS / "python_client.py", "kernel.tar", *["input.npy"] * 3]
    theirs += ["--", "rpc", address, "bench"]
    times = [(seconds_of(*ours), seconds_of(*theirs)) for _ in range(pairs + 1)][1:]
    replay, python = (statistics.median(each) for each in zip(*times, strict=True))
    print(
        f"replay {replay * 1e3:.0f} ms, Python {python * 1e3:.0f} ms: {python / replay:.1f} times"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tool", type=Path, default=ROOT / "build/tvtriage")
    parser.add_argument("--pairs", type=int, default=10)
    options = parser.parse_args()
    tool, farm = options.tool.resolve(), [sys.executable, str(SCRIPTS / "farm.py")]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(TOPHUB_LOCATION="NONE", XDG_STATE_HOME=folder, TMPDIR=folder)
        pipe = subprocess.PIPE
        with subprocess.Popen(farm, stdin=pipe, stdout=pipe, start_new_session=True) as servers:
            try:
                assert servers.stdout is not None
                measure(tool, json.loads(servers.stdout.readline())["direct"], options.pairs)
            finally:
                os.killpg(servers.pid, signal.SIGKILL)  # TVM leaves its workers behind.


if __name__ == "__main__":
    main()
