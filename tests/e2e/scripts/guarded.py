"""Runs that end early or waste their trials without --guard. Usage: guarded.py SCENARIO"""

import sys

import compiler_bugs
import devices
import tune
import workloads
from tvm import te, topi
from tvm.s_tir import meta_schedule as ms


def some_end_the_run():
    """TVM's loop_partition gives an argmax malformed IR, which feature extraction raises on."""
    left, right, dot = compiler_bugs.product(6, 8)

    def spaces(sch):
        compiler_bugs.tile(sch)
        rows, columns = sch.get_loops(sch.get_sblock("dot_red_temp"))
        sch.split(columns, sch.sample_perfect_tile(columns, 3))
        broken = sch.copy()
        broken.loop_partition(rows, [2, None])
        return [sch, broken]

    tune.tune(
        te.create_prim_func([left, right, topi.argmax(dot, axis=1)]),
        trials=6,
        space=ms.space_generator.ScheduleFn(spaces, [], [], {}),
        cost_model=tune.ScoringModel(ms.feature_extractor.PerStoreFeature()),
        strategy=ms.search_strategy.EvolutionarySearch(
            population_size=32, init_min_unmeasured=16, genetic_num_iters=1
        ),
    )


def outer_block_only():
    """As the advice for thread-extent-mismatch says."""

    def f(sch):
        blocks, threads = sch.split(sch.fuse(*sch.get_loops(sch.get_sblock("row"))), [None, 2])
        sch.bind(blocks, "blockIdx.x")
        sch.bind(threads, "threadIdx.x")

    tune.tune(
        workloads.guarded_reduction(),
        tune.CUDA_WITHOUT_TENSOR_CORES,
        space=ms.space_generator.ScheduleFn(f, [], [], {}),
        cost_model="xgb",
        runner=tune.InstantRunner(),
    )


def guard_breaks():
    def fail(*_):
        raise OSError("no room")

    (limits,) = (each for name, each in sys.modules.items() if name.endswith(".device_limits"))
    limits.excess_in = fail
    tune.healthy()


def evolving():
    strategy = ms.search_strategy.EvolutionarySearch(
        population_size=16, init_min_unmeasured=8, genetic_num_iters=1
    )
    tune.tune(workloads.matmul(), trials=4, strategy=strategy, runner=tune.InstantRunner())


if __name__ == "__main__":
    tune.run_scenario({**vars(tune), **vars(devices), **globals()})
