"""Runs whose kernels have faults that only a replay shows. Usage: kernels.py SCENARIO"""

import signal
from pathlib import Path

import own_functions
import tune
import tvm
import workloads
from devices import Phone
from tvm import te, tirx
from tvm.s_tir import meta_schedule as ms
from tvm.script import tirx as T  # noqa: N812

OPENCL = {"kind": "opencl", "host": "llvm"}


def once(workload, target, schedule=lambda _: None, runner=None, **options):
    space = ms.space_generator.ScheduleFn(schedule, [], [], {})
    tune.tune(workload, target, 1, space=space, runner=runner or tune.InstantRunner(), **options)


def binding(threads, *blocks, scope=None):
    def apply(schedule):
        for name in blocks:
            loop = schedule.get_loops(schedule.get_sblock(name))[0]
            outer, inner = schedule.split(loop, [None, threads])
            schedule.bind(outer, "blockIdx.x")
            schedule.bind(inner, "threadIdx.x")
        if scope:
            schedule.compute_at(schedule.cache_read(schedule.get_sblock(name), 0, scope), outer)

    return apply


def two_stages(size=64, wrong_at=None):
    """The kernels take the arguments in another order than the function does."""
    z = te.placeholder((size,), "int32", name="z")
    a = te.placeholder((size,), name="a")
    doubled = te.compute((size,), lambda i: a[i] * 2, name="doubled")

    def element(i):
        value = doubled[size - 1 - i] + z[i].astype("float32")
        return value if wrong_at is None else tirx.if_then_else(i == wrong_at, value + 1, value)

    return te.create_prim_func([z, a, te.compute((size,), element, name="out")])


def stray_store():
    @T.prim_func(s_tir=True)
    def main(a: T.Buffer((64,), "float32"), b: T.Buffer((64,), "float32")):
        for i in range(64):
            with T.sblock("out"):
                index = T.axis.spatial(64, i)
                b[index + 1] = a[index]

    return main


def miscompiling(schedule=lambda _: None):
    def build(_, target, params):
        wrong = tvm.s_tir.Schedule(two_stages(wrong_at=37))
        schedule(wrong)
        return own_functions.quick_build(wrong.mod, target, params)

    return tune.quick_builder(build)


def opencl():
    both = binding(32, "doubled", "out")
    once(two_stages(), OPENCL, both)
    once(workloads.long_sum(), OPENCL, workloads.tiling([13376]), Phone(8192))
    once(two_stages(8192), OPENCL, binding(8192, "doubled", "out"), Phone(-1, "RPCError: "))
    once(stray_store(), OPENCL, binding(32, "out"))
    once(two_stages(), OPENCL, both, builder=miscompiling(both))


def cuda():
    once(two_stages(), tune.CUDA, binding(32, "doubled", "out", scope="shared.dyn"))
    tune.shared_memory()


def summing(term, dtype="float32", size=8192):
    a = te.placeholder((size,), dtype, name="a")
    k = te.reduce_axis((0, size), name="k")
    return te.create_prim_func(
        [a, te.compute((1,), lambda _: te.sum(term(a[k]), axis=k), name="out")]
    )


def sums():
    def in_parts(schedule):
        k = schedule.get_loops(schedule.get_sblock("out"))[-1]
        schedule.rfactor(schedule.split(k, [None, 64])[1], 0)

    def build_another(_, target, params):
        return own_functions.quick_build(summing(tirx.sqrt), target, params)

    once(summing(lambda x: x * x, "float16"), tune.CPU, in_parts)
    once(summing(tirx.log), tune.CPU, builder=tune.quick_builder(build_another))


def aarch64_quickly():
    tune.tune(workloads.matmul(), {**tune.CPU, "mtriple": "aarch64-linux-gnu"}, 1, space=tiles())


def tiles():
    def apply(schedule):
        rows = schedule.get_loops(schedule.get_sblock("c"))[0]
        schedule.split(rows, schedule.sample_perfect_tile(rows, 2))

    return ms.space_generator.ScheduleFn(apply, [], [], {})


def obeying(command, then=lambda status: status):
    """Adds to its input what a shell command returns."""
    x = te.placeholder((1,), "int32", name="x")
    status = then(tirx.call_extern("int32", "system", command))
    return te.create_prim_func([x, te.compute((1,), lambda i: x[i] + status, name="y")])


def crashing(status):
    number = tirx.Select(status == 0, 0, signal.SIGSEGV.value)
    return tirx.call_extern("int32", "raise", number)


def cpu():
    sessions = Path("sessions").resolve()
    third = f"echo $PPID >>{sessions}; test $(($(sort -u {sessions} | wc -l) % 3)) != 0"
    lost = Phone(-1, "Check failed: code == RPCCode::kReturn: code=kShutdown")
    once(two_stages(), tune.CPU, builder=miscompiling())
    once(obeying(third, crashing), tune.CPU, runner=lost)
    once(obeying("false", crashing), tune.CPU, runner=lost)
    once(obeying('test -z "$BROKEN_DEVICE"'), tune.CPU)


if __name__ == "__main__":
    tune.run_scenario(globals())
