"""Builds candidates from TVM's own search spaces, and plants a fault in every eighth.

Usage: python bench/judged_run.py llvm|opencl CANDIDATES_FOR_EACH_TASK
"""

from __future__ import annotations

import os
import random
import re
import sys
from collections.abc import Iterator
from typing import Any

import sampled_kernels
import tvm
from tvm import te, topi
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms

TARGETS = {
    "llvm": {"kind": "llvm", "num-cores": 2},
    "opencl": {"kind": "opencl", "max_shared_memory_per_block": 32768, "host": "llvm"},
}


def workloads(dtype: str) -> Iterator[tuple[str, Any]]:
    wide = "int32" if dtype == "int8" else dtype
    yield "matmul", sampled_kernels.matmul(16, 24, 96, dtype, dtype, wide)
    x = te.placeholder((12, 768), dtype, name="x")
    k = te.reduce_axis((0, 768), name="k")
    squares = te.compute((12,), lambda i: te.sum(x[i, k].astype(wide) * x[i, k].astype(wide), k))
    yield "squares", te.create_prim_func([x, squares])
    yield "argmax", te.create_prim_func([x, topi.argmax(x, axis=1)])
    if dtype != "int8":
        yield "softmax", te.create_prim_func([x, topi.nn.softmax(x)])


def with_fault(module: Any, chance: random.Random) -> Any:
    """One store is skipped in a part of its iterations, or goes to the wrong place or sign."""
    lines = module.script().splitlines()
    stores = [n for n, line in enumerate(lines) if re.match(r" +\w+\[.*\] = ", line)]
    indent, place, value = re.findall(r"( +)(.*?\]) = (.*)", lines[stores[-1]])[0]
    index = re.findall(r"\bv\w+", place)[0]
    lines[stores[-1]] = indent + chance.choice(
        [
            f"if {index} != 5: {place} = {value}",
            f"{place} = T.if_then_else({index} == 5, {value} + {value}, {value})",
            f"{place.replace(index, f'({index} + 1)', 1)} = {value}",
        ]
    )
    return tvm.script.from_source("\n".join(lines), {"T": tvm.script.tirx, "I": tvm.script.ir})


def build(module: Any, target: Any, _params: Any) -> Any:
    with open("built", "a") as built:
        number = built.tell() + built.write(".")
    if number % 8 == 0:
        module = with_fault(module, random.Random(number))
    return tvm.tirx.build(module, target=target)


def main() -> None:
    target, each = tvm.target.Target(TARGETS[sys.argv[1]]), int(sys.argv[2])
    # OpenCL has no bfloat16, and PoCL no float16.
    dtypes = ["float32", "int8"] + ["float16", "bfloat16"] * (sys.argv[1] == "llvm")
    tasks = [
        ms.TuneContext(
            function,
            target=target,
            space_generator="post-order-apply",
            search_strategy="replay-trace",
            task_name=f"{name} {dtype}",
            rand_state=1,
            num_threads=1,
        )
        for dtype in dtypes
        for name, function in workloads(dtype)
    ]

    def run(_self: Any, inputs: list[Any]) -> list[Any]:
        return [ms.runner.local_runner.LocalRunnerFuture([1.0]) for _ in inputs]

    os.mkdir("work")
    ms.tune_tasks(
        tasks=tasks,
        task_weights=[1.0] * len(tasks),
        work_dir="work",
        max_trials_global=each * len(tasks),
        max_trials_per_task=each,
        num_trials_per_iter=each,
        builder=ms.builder.LocalBuilder(max_workers=1, timeout_sec=120, f_build=build),
        runner=derived_object(type("NoRunner", (ms.runner.PyRunner,), {"run": run}))(),
        cost_model="random",
        task_scheduler="round-robin",
    )


if __name__ == "__main__":
    main()
