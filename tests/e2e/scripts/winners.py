"""Runs whose winners `verify` checks. Usage: winners.py SCENARIO [ARGUMENT]"""

import sys

import compiler_bugs
import kernels
import numpy as np
import tune
import tvm
import workloads
from tvm import relax, te, topi
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms


def padded_product():
    left, right, dot = compiler_bugs.product(6, 8)
    return te.create_prim_func([left, right, topi.nn.pad(dot, [0, 0], [0, 14], name="padded")])


@derived_object
class RankingRunner(ms.runner.PyRunner):
    """Each candidate is slower than the one before it, so that the ranking is known."""

    count = 0

    def run(self, inputs):
        first, self.count = self.count + 1, self.count + len(inputs)
        times = [1e-9 * number for number in range(first, self.count + 1)]
        return [ms.runner.local_runner.LocalRunnerFuture([each]) for each in times]


RUNNER = RankingRunner()


def resumed():
    """Adds a right but slow record to the work folder of `wrong_winners`."""
    RUNNER.count = 100
    space = ms.space_generator.ScheduleFn(lambda sch: None, [], [], {})
    tune.tune(padded_product(), trials=1, space=space, strategy="replay-func", runner=RUNNER)


def wrong_winners():
    """Candidates 1 and 2 meet a bug of TVM that leaves the padding unwritten, and so does 4."""

    def fused_at(level):
        return lambda sch: sch.reverse_compute_at(
            sch.get_sblock("padded"), compiler_bugs.tile(sch)[level]
        )

    def and_unrolled(sch):
        fused_at(1)(sch)
        sch.unroll(sch.get_loops(sch.get_sblock("padded"))[-1])

    def and_in_parallel(sch):
        fused_at(1)(sch)
        sch.parallel(sch.get_loops(sch.get_sblock("padded"))[0])

    def tiled(sch):
        compiler_bugs.tile(sch)

    # The task's set-up takes the first.
    schedules = iter([tiled, fused_at(1), and_unrolled, tiled, and_in_parallel])
    space = ms.space_generator.ScheduleFn(lambda sch: next(schedules)(sch), [], [], {})
    tune.tune(padded_product(), trials=4, space=space, strategy="replay-func", runner=RUNNER)
    kernels.once(workloads.matmul(), tune.CPU, runner=RUNNER)


def compile_with():
    """Prints whether the database's best kernel pads with zeros."""
    target, workload = tvm.target.Target(tune.CPU), padded_product()
    database = ms.database.JSONDatabase(work_dir=sys.argv[2], allow_missing=False)
    kernel = tvm.tirx.build(ms.tir_integration.compile_tir(database, workload, target).mod)
    arrays = [tvm.runtime.tensor(np.ones(each, "float32")) for each in ((6, 10), (10, 8), (6, 22))]
    kernel(*arrays)
    expected = np.pad(np.full((6, 8), -10), ((0, 0), (0, 14)))
    print("right" if (arrays[2].numpy() == expected).all() else "wrong")


def awkward():
    """A write past the end; right kernels that a careless check would fail; no check at all."""
    compiler_bugs.rows_past_the_end()
    x = te.placeholder((8, 512), "float16", name="x")
    scaled = topi.nn.softmax(x)
    for output in (topi.argmax(scaled, axis=1), topi.sum(x * x, axis=1), scaled):
        tune.tune(te.create_prim_func([x, output]), trials=1, runner=RUNNER)
    table, rows = te.placeholder((4, 8), name="table"), te.placeholder((16,), "int32", name="rows")
    taken = topi.take(table, rows, axis=0)
    kernels.once(te.create_prim_func([table, rows, taken]), tune.CPU)
    small = te.placeholder((8,), "float8_e5m2", name="small")
    kernels.once(te.create_prim_func([small, topi.flip(small)]), tune.CPU)


def relax_model():
    """TVM's default space rewrites the layout of constant weights."""
    chance = np.random.RandomState(0)
    x = relax.Var("x", workloads.tensor_type((1, 8, 10, 10)))
    filters, weights = (
        relax.const(chance.rand(*shape).astype("float32")) for shape in ((16, 8, 3, 3), (1024, 24))
    )
    builder = relax.BlockBuilder()
    with builder.function("main", [x]):
        with builder.dataflow():
            features = relax.op.nn.relu(relax.op.nn.conv2d(x, filters))
            scores = relax.op.matmul(relax.op.reshape(features, (1, 1024)), weights)
            output = builder.emit_output(relax.op.nn.softmax(scores))
        builder.emit_func_output(output)
    module = relax.transform.AttachAttrLayoutFreeBuffers()(
        relax.get_pipeline("zero")(builder.get())
    )
    ms.relax_integration.tune_relax(
        module,
        {},
        tvm.target.Target(tune.CPU),
        "work",
        max_trials_global=8,
        max_trials_per_task=2,
        num_trials_per_iter=2,
        builder=ms.builder.LocalBuilder(max_workers=1, initializer=tune.skip_intrinsics),
        runner=ms.runner.LocalRunner(evaluator_config=tune.QUICK),
        strategy="replay-trace",
        cost_model="random",
        seed=1,
    )


def on_opencl():
    both = kernels.binding(32, "doubled", "out")
    kernels.once(
        kernels.two_stages(), kernels.OPENCL, both, RUNNER, builder=kernels.miscompiling(both)
    )
    kernels.once(kernels.two_stages(128), kernels.OPENCL, both, RUNNER)


if __name__ == "__main__":
    tune.run_scenario(globals())
