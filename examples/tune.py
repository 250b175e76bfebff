"""An ordinary MetaSchedule script with two bugs in it. It knows nothing of tvtriage.

It tunes three small operators for this CPU. `matmul` is sound. `activate` calls a function that
no library defines, and `gather` reads far outside its input. TVM exits with 0, and its logs say
"Subprocess terminated" for every candidate of both.
"""

import sys

import tvm
from tvm import te, tirx
from tvm.s_tir import meta_schedule as ms

SIZE = 64


def matmul() -> tirx.PrimFunc:
    a = te.placeholder((SIZE, SIZE), name="a")
    b = te.placeholder((SIZE, SIZE), name="b")
    k = te.reduce_axis((0, SIZE), name="k")
    c = te.compute((SIZE, SIZE), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="c")
    return te.create_prim_func([a, b, c])


def activate() -> tirx.PrimFunc:
    x = te.placeholder((SIZE,), name="x")
    y = te.compute((SIZE,), lambda i: tirx.call_pure_extern("float32", "fast_gelu", x[i]), name="y")
    return te.create_prim_func([x, y])


def gather() -> tirx.PrimFunc:
    x = te.placeholder((SIZE,), name="x")
    wrong_stride = tirx.const(1 << 44, "int64")
    y = te.compute((SIZE,), lambda i: x[i.astype("int64") * wrong_stride], name="y")
    return te.create_prim_func([x, y])


def build(module: tvm.IRModule, target: tvm.target.Target, _params: object) -> tvm.runtime.Module:
    """Quicker than the default, which first imports every tensor intrinsic."""
    return tvm.tirx.build(module, target=target)


def main() -> None:
    ms.tune_tir(
        tvm.IRModule({"matmul": matmul(), "activate": activate(), "gather": gather()}),
        target=tvm.target.Target({"kind": "llvm", "num-cores": 2}),
        work_dir=sys.argv[1] if len(sys.argv) > 1 else "tuning-logs",
        max_trials_global=9,
        max_trials_per_task=3,
        num_trials_per_iter=3,
        builder=ms.builder.LocalBuilder(f_build=build, max_workers=2),
        strategy="replay-trace",
        task_scheduler="round-robin",
        seed=1,
    )


if __name__ == "__main__":
    main()
