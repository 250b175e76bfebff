"""One run, with a task for each kind of fault that `reduce` and `--locate` are for.

Those of the schedules are real bugs of TVM 0.27. Usage: compiler_bugs.py SCENARIO
"""

import contextlib
from pathlib import Path

import kernels
import tune
from kernels import once
from tvm import te, tirx, topi
from tvm.s_tir import meta_schedule as ms


def product(rows, columns, dtype="float32"):
    """Two stages that have no part in the faults."""
    left = te.placeholder((rows, 10), dtype, name="left")
    right = te.placeholder((10, columns), dtype, name="right")
    negated = te.compute((rows, 10), lambda r, c: -left[r, c], name="negated")
    k = te.reduce_axis((0, 10), name="k")
    total = te.compute(
        (rows, columns), lambda r, c: te.sum(negated[r, k] * right[k, c], axis=k), name="dot"
    )
    return left, right, total


def tile(schedule):
    """Gives the loops of `dot`."""
    block = schedule.get_sblock("dot")
    rows, columns, k = schedule.get_loops(block)
    r0, r1 = schedule.split(rows, schedule.sample_perfect_tile(rows, 2, decision=[3, 2]))
    c0, c1 = schedule.split(columns, schedule.sample_perfect_tile(columns, 2, decision=[2, 4]))
    schedule.reorder(r0, c0, k, r1, c1)
    schedule.compute_at(schedule.get_sblock("negated"), r0)
    schedule.unroll(r1)
    return r0, c0, k, r1, c1


def vector_of_bfloat16():
    once(
        te.create_prim_func(product(6, 8, "bfloat16")),
        tune.CPU,
        lambda sch: sch.vectorize(tile(sch)[-1]),
    )


def padding_left_unwritten():
    left, right, dot = product(6, 8)

    def schedule(sch):
        sch.reverse_compute_at(sch.get_sblock("padded"), tile(sch)[1])

    once(
        te.create_prim_func([left, right, topi.nn.pad(dot, [0, 0], [0, 14], name="padded")]),
        tune.CPU,
        schedule,
    )


def producer_in_a_vector():
    left, right, dot = product(6, 8)
    half = te.compute((6, 8), lambda r, c: dot[r, c] / 2, name="half")
    square = te.compute((6, 8), lambda r, c: half[r, c] * half[r, c], name="square")

    def schedule(sch):
        tile(sch)
        lanes = sch.split(sch.get_loops(sch.get_sblock("square"))[1], [None, 4])[1]
        sch.vectorize(lanes)
        sch.compute_at(sch.get_sblock("half"), lanes)

    once(te.create_prim_func([left, right, square]), tune.CPU, schedule)


def rows_past_the_end():
    def schedule(sch):
        rows, _, k = sch.get_loops(sch.get_sblock("dot"))
        sch.compute_inline(sch.get_sblock("negated"))
        sch.split(rows, [None, 4])
        sch.rfactor(sch.split(k, [None, 5])[0], 0)

    once(te.create_prim_func(product(6, 8)), tune.CPU, schedule)


def argmax_in_two_parts(**options):
    left, right, dot = product(6, 8)

    def schedule(sch):
        tile(sch)
        sch.loop_partition(sch.get_loops(sch.get_sblock("dot_red_temp"))[0], [2, None])

    once(
        te.create_prim_func([left, right, topi.argmax(dot, axis=1)]), tune.CPU, schedule, **options
    )


def argmax_in_the_cost_model():
    model = tune.ScoringModel(ms.feature_extractor.PerStoreFeature())
    search = ms.search_strategy.EvolutionarySearch(population_size=1, init_min_unmeasured=1)
    with contextlib.suppress(RuntimeError):
        argmax_in_two_parts(cost_model=model, strategy=search)


def elementwise(value, size=10):
    x = te.placeholder((size,), name="x")
    return te.create_prim_func([x, te.compute((size,), lambda i: value(x, i), name="y")])


def halve(schedule):
    schedule.split(schedule.get_loops(schedule.get_sblock("y"))[0], [None, 2])


def in_the_compiler():
    vector_of_bfloat16()
    padding_left_unwritten()
    producer_in_a_vector()
    rows_past_the_end()
    argmax_in_two_parts()
    once(te.create_prim_func(product(6, 8)), tune.CPU, lambda sch: sch.parallel(tile(sch)[0]))
    argmax_in_the_cost_model()


def in_the_workload():
    def calling(*call):
        return lambda x, i: x[i] + tirx.call_extern("int32", *call).astype("float32")

    def filling(x, i):
        start = tirx.call_intrin("handle", "tirx.address_of", x[0])
        return tirx.call_extern("int32", "bzero", start, tirx.const(8192, "int64")).astype(
            "float32"
        )

    count = Path("count").resolve()
    every_other = f"echo $PPID >>{count}; test $(($(sort -u {count} | wc -l) % 2)) = 1"
    runner = ms.runner.LocalRunner(timeout_sec=2)
    once(elementwise(lambda x, i: x[i.astype("int64") << 40]), tune.CPU, halve, runner)
    once(elementwise(lambda x, i: x[i + 1]), tune.CPU, halve)
    once(kernels.stray_store(), tune.CPU)
    once(elementwise(filling, 16), tune.CPU)
    once(elementwise(calling("sleep", 600), 2), tune.CPU, runner=runner)
    once(kernels.obeying(every_other, kernels.crashing), tune.CPU)
    once(elementwise(calling("no_such_function")), tune.CPU, runner=runner)


if __name__ == "__main__":
    tune.run_scenario(globals())
