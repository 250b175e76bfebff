"""Times Triton with and without capture, in pairs: a tuning run, and the launch of a tuned kernel.

The driver is the tests' stand-in, so no time goes on a GPU, which would flatter both ratios. The
two runs of a pair go side by side, since a shared machine's speed varies by more than they differ.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOL = os.environ.get("TVTRIAGE", str(ROOT / "build/tvtriage"))
TUNE = """
import itertools
from triton_runs import tiles, tune_matmul

space = itertools.product((32, 64, 128), (32, 64, 128), (32, 64), (2, 3, 4))
tune_matmul(86, *[tiles(m, n, k, num_stages=s) for m, n, k, s in space][:50])
"""
LAUNCH = """
import timeit
from triton_runs import autotune, block, copy, devices, use_gpu, zeros

use_gpu(86)
x, tuned = zeros(100), autotune([block(32), block(64)], ["size"])(copy)
launch = lambda: tuned[(4,)](x, x, 100)
times = timeit.repeat(launch, devices.launches.clear, number=200, repeat=200)
print(min(times) / 200)
"""


def run(script: str, is_captured: bool) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        variables = {"PYTHONPATH": str(ROOT / "tests/e2e/scripts"), "TRITON_CACHE_DIR": folder}
        command = [*[TOOL, "capture", "--"] * is_captured, sys.executable, "-c", script]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, check=True
        )
        return time.perf_counter() - start, done.stdout.decode()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3)
    pairs = parser.parse_args().pairs
    for name, script in (("Tuning 50 configs", TUNE), ("A tuned launch", LAUNCH)):
        ratios = []
        for _ in range(pairs):
            with ThreadPoolExecutor() as pool:
                runs = list(pool.map(run, [script, script], [False, True]))
            seconds = [whole if script is TUNE else float(printed) for whole, printed in runs]
            print(f"  plain {seconds[0]:.4g} s, captured {seconds[1]:.4g} s", flush=True)
            ratios.append(seconds[1] / seconds[0])
        print(f"{name}: {statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})")


if __name__ == "__main__":
    main()
