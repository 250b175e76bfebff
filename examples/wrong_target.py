"""Tunes on this machine with a target that was copied from a script for a board.

Every candidate fails, and TVM exits with 0 and says only that it has no valid records.
"""

import platform

import tvm
from tune import build, matmul
from tvm.s_tir import meta_schedule as ms

board = "x86_64" if platform.machine() in ("aarch64", "arm64") else "aarch64"
target = tvm.target.Target({"kind": "llvm", "mtriple": f"{board}-linux-gnu", "num-cores": 2})

if __name__ == "__main__":
    ms.tune_tir(
        matmul(),
        target=target,
        work_dir="wrong-target",
        max_trials_global=4,
        builder=ms.builder.LocalBuilder(f_build=build, max_workers=1),
        strategy="replay-trace",
        seed=1,
    )
