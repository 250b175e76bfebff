"""Tunes a padded matrix product with TVM's default rules. Nothing fails, and the winner is wrong.

A bug in TVM 0.27 lets some schedules leave the padding unwritten, which makes them the fastest.
"""

import tvm
from tune import build
from tvm import te, topi
from tvm.s_tir import meta_schedule as ms

a, b = te.placeholder((12, 8), name="a"), te.placeholder((8, 16), name="b")
padded = topi.nn.pad(topi.matmul(a, b), [0, 0], [0, 2000], 1.0)

if __name__ == "__main__":
    ms.tune_tir(
        te.create_prim_func([a, b, padded]),
        target=tvm.target.Target({"kind": "llvm", "num-cores": 2}),
        work_dir="work",
        max_trials_global=6,
        builder=ms.builder.LocalBuilder(f_build=build, max_workers=1),
        strategy="replay-trace",
        num_tuning_cores=1,
        seed=3,
    )
