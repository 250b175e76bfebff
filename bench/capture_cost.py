"""Times real MetaSchedule runs with and without capture, in pairs, and sizes the bundle."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

TOOL = os.environ.get("TVTRIAGE", str(Path(__file__).resolve().parents[1] / "build/tvtriage"))
TUNE = """
import sys, tvm
from tvm import te
from tvm.s_tir import meta_schedule as ms

a, b = (te.placeholder((128, 128), name=name) for name in "ab")
k = te.reduce_axis((0, 128), name="k")
c = te.compute((128, 128), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="c")
target = tvm.target.Target({"kind": "llvm", "num-cores": 2})
options, build = {}, None
if "evolutionary" not in sys.argv[2]:
    options = {"strategy": "replay-trace", "cost_model": "random"}
if "lean" in sys.argv[2]:
    sys.modules["tvm.s_tir.tensor_intrin"] = type(sys)("tensor_intrin")
    build = lambda module, target, _: tvm.tirx.build(module, target=target)
builder = ms.builder.LocalBuilder(timeout_sec=300, f_build=build)
ms.tune_tir(te.create_prim_func([a, b, c]), target, "work", int(sys.argv[1]), builder=builder,
            num_tuning_cores=1, seed=1, **options)
"""


def timed(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def size_ratio(folder: Path) -> float:
    """Against the same files and the manifest, as `export` lays them out."""
    subprocess.run(
        [TOOL, "export", "run.tvt", "--all", "--no-redact", "--max-size", "9G"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(folder / "bug.zip") as archive:
        archive.extractall(folder / "plain")
    script = "tar --sort=name -c plain | zstd -3"
    packed = len(subprocess.check_output(["sh", "-c", script], cwd=folder))
    size = (folder / "run.tvt").stat().st_size
    print(f"bundle {size:,} bytes, tar | zstd -3 {packed:,}")
    return size / packed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=256)
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument(
        "--run",
        choices=["replay", "lean", "evolutionary", "lean-evolutionary"],
        default="replay",
        help="replay-trace; that without each build worker's slow imports; or TVM's default search",
    )
    parser.add_argument("--guard", action="store_true", help="capture with the guard")
    options = parser.parse_args()
    os.environ["TOPHUB_LOCATION"] = "NONE"
    tune = [sys.executable, "-c", TUNE, str(options.trials), options.run]
    commands = {
        "plain": tune,
        "captured": [str(TOOL), "capture", *["--guard"] * options.guard, "--", *tune],
    }
    ratios, costs, sizes = [], [], []
    for pair in range(options.pairs):
        seconds = {}
        for name in sorted(commands, reverse=pair % 2 == 0):
            with tempfile.TemporaryDirectory() as folder:
                seconds[name] = timed(commands[name], folder)
                if name == "captured":
                    sizes.append(size_ratio(Path(folder)))
        print(f"plain {seconds['plain']:.1f} s, captured {seconds['captured']:.1f} s", flush=True)
        ratios.append(seconds["captured"] / seconds["plain"])
        costs.append((seconds["captured"] - seconds["plain"]) / options.trials * 1000)
    print(f"time: {statistics.median(ratios):.3f} ({min(ratios):.3f} to {max(ratios):.3f})")
    print(f"for each candidate: {statistics.median(costs):.1f} ms")
    print(f"size: {statistics.median(sizes):.2f}")


if __name__ == "__main__":
    main()
