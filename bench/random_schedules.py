"""Tunes small workloads with seeded random schedules, many of which meet bugs of TVM.

Usage: python bench/random_schedules.py FIRST_SEED COUNT
"""

from __future__ import annotations

import contextlib
import functools
import os
import random
import sys
import types
from collections.abc import Callable
from typing import Any

sys.modules.setdefault("tvm.s_tir.tensor_intrin", types.ModuleType("tensor_intrin"))

import tvm  # noqa: E402
from tvm import te, topi  # noqa: E402
from tvm.ir.utils import derived_object  # noqa: E402
from tvm.s_tir import meta_schedule as ms  # noqa: E402

STEPS = 14


def workload(chance: random.Random) -> Any:
    rows, inner, columns = (chance.choice([6, 10, 12, 16]) for _ in range(3))
    dtype = chance.choice(["float32"] * 4 + ["bfloat16"])
    a, b = te.placeholder((rows, inner), dtype, "a"), te.placeholder((inner, columns), dtype, "b")
    product = topi.matmul(topi.negative(a), b)
    last: Callable[[], Any] = chance.choice(
        [
            lambda: topi.nn.pad(product, [0, 1], [0, 9]),
            lambda: topi.argmax(product, axis=1),
            lambda: topi.sum(topi.nn.relu(product), axis=0),
            lambda: topi.multiply(topi.add(product, product), product),
        ]
    )
    return te.create_prim_func([a, b, last()])


def take_step(schedule: Any, chance: random.Random) -> None:
    blocks = schedule.get_child_blocks(schedule.get_sblock("root"))
    block, other = chance.choice(blocks), chance.choice(blocks)
    loops = schedule.get_loops(block)
    at = chance.randrange(len(loops))
    loop, factor = loops[at], chance.choice([2, 3, 4, 5])
    steps: list[Callable[[], Any]] = [
        *[lambda: schedule.split(loop, [None, factor])] * 3,
        lambda: schedule.fuse(*loops[at : at + 2]),
        lambda: schedule.reorder(*chance.sample(list(loops), 2)),
        lambda: schedule.vectorize(loops[-1]),
        lambda: schedule.unroll(loop),
        lambda: schedule.compute_at(other, loop),
        lambda: schedule.reverse_compute_at(other, loop),
        lambda: schedule.compute_inline(block),
        lambda: schedule.cache_read(block, 0, "global"),
        lambda: schedule.cache_write(block, 0, "global"),
        lambda: schedule.rfactor(loop, 0),
        lambda: schedule.decompose_reduction(block, loop),
        lambda: schedule.loop_partition(loop, [factor, None]),
    ]
    chance.choice(steps)()


def schedule_at_random(seed: int, schedule: Any) -> Any:
    chance, taken = random.Random(seed), 0
    for _ in range(10 * STEPS):
        trial = schedule.copy()
        with contextlib.suppress(Exception):
            take_step(trial, chance)
            schedule, taken = trial, taken + 1
        if taken == STEPS:
            break
    return schedule


def survives(seed: int, function: Any) -> bool:
    """Some primitives crash the process."""
    child = os.fork()
    if child == 0:
        os.close(2)
        schedule_at_random(seed, tvm.s_tir.Schedule(function))
        os._exit(0)
    return os.waitpid(child, 0)[1] == 0


def main() -> None:
    first, count = map(int, sys.argv[1:])
    target = tvm.target.Target({"kind": "llvm", "num-cores": 2})
    tasks = []
    for seed in range(first, first + count):
        function = workload(random.Random(seed))
        if survives(seed, function):
            space = ms.space_generator.ScheduleFn(
                functools.partial(schedule_at_random, seed), [], [], {}
            )
            tasks.append(
                ms.TuneContext(
                    function,
                    target=target,
                    space_generator=space,
                    search_strategy="replay-trace",
                    task_name=f"seed_{seed}",
                    num_threads=1,
                )
            )

    # A kernel that damages the heap could hang a real runner, so none is run here.
    def run(_self: Any, inputs: list[Any]) -> list[Any]:
        methods = {"done": lambda _: True, "result": lambda _: ms.runner.RunnerResult([1.0], None)}
        future = derived_object(type("Done", (ms.runner.PyRunnerFuture,), methods))
        return [future() for _ in inputs]

    os.mkdir("work")
    ms.tune_tasks(
        tasks=tasks,
        task_weights=[1.0] * len(tasks),
        work_dir="work",
        max_trials_global=len(tasks),
        max_trials_per_task=1,
        num_trials_per_iter=1,
        builder=ms.builder.LocalBuilder(
            max_workers=1, f_build=lambda mod, target, _: tvm.tirx.build(mod, target=target)
        ),
        runner=derived_object(type("NoRunner", (ms.runner.PyRunner,), {"run": run}))(),
        cost_model="random",
        task_scheduler="round-robin",
    )


if __name__ == "__main__":
    main()
