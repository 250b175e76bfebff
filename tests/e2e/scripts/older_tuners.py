"""Runs of the tuners that TVM had up to 0.19.

Usage: older_tuners.py TUNER FAULT
       older_tuners.py beside_servers COMMAND...

AutoTVM's LocalRunner listens on every address, so this runs only where loopback is the only one.
"""

import random
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import tvm
from tvm import auto_scheduler, autotvm, rpc, te
from tvm.rpc.tracker import Tracker

HOST = "127.0.0.1"
PORTS = {"port": 19190, "port_end": 19900, "silent": True}
TRIALS = 3
TARGETS = {"aarch64": "llvm -mtriple=aarch64-linux-gnu"}
DENSE = """#[version = "0.0.5"]
def @main(%x: Tensor[(1, 16), float32], %w: Tensor[(16, 16), float32]) {
  nn.dense(%x, %w, units=16)
}
"""

tuner_name, fault = sys.argv[1:3]
target = tvm.target.Target(TARGETS.get(fault, "llvm -num-cores=2"))


def matmul(size, fault):
    a = te.placeholder((size, size), name="a")
    b = te.placeholder((size, size), name="b")
    k = te.reduce_axis((0, size), name="k")
    extras = {
        "segfault": tvm.tir.call_extern("int32", "raise", signal.SIGSEGV.value),
        "wild_read": a[tvm.tir.const(1 << 40, "int64"), 0],
        "missing_symbol": tvm.tir.call_extern("int32", "no_such_function"),
    }
    extra = extras.get(fault, 0)
    c = te.compute((size, size), lambda i, j: te.sum(a[i, k] * b[k, j] + extra, axis=k), name="c")
    return [a, b, c]


def tiled_matmul(size, fault):
    a, b, c = matmul(size, fault)
    schedule, config = te.create_schedule(c.op), autotvm.get_config()
    rows, columns = schedule[c].op.axis
    config.define_split("tile_rows", rows, num_outputs=2)
    config.add_flop(2 * size**3)
    config.define_knob("unroll", [0, 1])
    outer, inner = config["tile_rows"].apply(schedule, c, rows)
    if fault == "gpu":
        schedule[c].bind(outer, te.thread_axis("blockIdx.x"))
        schedule[c].bind(inner, te.thread_axis("threadIdx.x"))
    elif config["unroll"].val:
        schedule[c].unroll(columns)
    return schedule, [a, b, c]


def devices():
    """A tracker and its servers, which end when they are dropped."""
    tracker = Tracker(HOST, **PORTS)
    # After a failed load these tuners hold the session until it times out, so each gets its own.
    count = TRIALS if fault == "aarch64" else 1
    key = "phone" if fault == "other_key" else "board"
    options = {"key": key, "tracker_addr": (HOST, tracker.port), **PORTS}
    return tracker, [rpc.Server(HOST, **options) for _ in range(count)]


class SmallGpu(autotvm.measure.measure.Runner):
    """Stands in for a GPU, of which only the limits matter here."""

    def get_build_kwargs(self):
        return {"checks": {"gpu": {"max_threads_per_block": 1}}}

    def run(self, _inputs, builds):
        passed = autotvm.MeasureResult((0.001,), 0, 0, 0)
        return [each if isinstance(each, autotvm.MeasureResult) else passed for each in builds]


def run_autotvm(runner=None):
    autotvm.template("matmul")(tiled_matmul)
    task = autotvm.task.create("matmul", (16, fault), "opencl" if fault == "gpu" else target)
    if fault == "gpu":
        runner = SmallGpu()
    elif runner is None:
        tracker, _servers = devices()
        runner = autotvm.RPCRunner("board", HOST, tracker.port, n_parallel=1, timeout=20, repeat=1)
    builder = autotvm.LocalBuilder(timeout=120, n_parallel=TRIALS, do_fork=True)
    tuner = (
        autotvm.tuner.GridSearchTuner(task) if fault == "gpu" else autotvm.tuner.RandomTuner(task)
    )
    tuner.tune(
        1 if fault in ("segfault", "missing_symbol") else TRIALS,
        autotvm.measure_option(builder, runner),
        callbacks=[autotvm.callback.log_to_file("records.json")],
    )


class Phone(SmallGpu):
    """AutoTVM asks a Metal device for no limits."""

    def get_build_kwargs(self):
        return {"checks": {}}


def staged_sum():
    a = te.placeholder((13376,), name="a")
    k = te.reduce_axis((0, 13376), name="k")
    total = te.compute((32,), lambda i: te.sum(a[k] * i, axis=k), name="total")
    schedule, config = te.create_schedule(total.op), autotvm.get_config()
    config.define_knob("tile", [836, 13376, 3344])
    config.add_flop(1)
    staged = schedule.cache_read(a, "shared", [total])
    schedule[total].bind(total.op.axis[0], te.thread_axis("threadIdx.x"))
    schedule[staged].compute_at(schedule[total], schedule[total].split(k, config["tile"].val)[0])
    return schedule, [a, total]


def run_autotvm_for_a_phone():
    autotvm.template("staged_sum")(staged_sum)
    task = autotvm.task.create("staged_sum", (), "metal")
    builder = autotvm.LocalBuilder(timeout=120, n_parallel=TRIALS, do_fork=True)
    option = autotvm.measure_option(builder, Phone())
    autotvm.tuner.GridSearchTuner(task).tune(TRIALS, option)


def run_autotvm_local():
    run_autotvm(autotvm.LocalRunner(timeout=20, repeat=1))


def run_auto_scheduler(runner=None):
    task = auto_scheduler.SearchTask(
        auto_scheduler.register_workload(matmul), (16, fault), target=target
    )
    options = auto_scheduler.TuningOptions(
        num_measure_trials=TRIALS,
        builder=auto_scheduler.LocalBuilder(timeout=120, n_parallel=1),
        runner=runner or auto_scheduler.LocalRunner(timeout=60, min_repeat_ms=0),
        measure_callbacks=[auto_scheduler.RecordToFile("records.json")],
    )
    search = {"sample_init_min_population": 4, "evolutionary_search_population": 8}
    search["evolutionary_search_num_iters"] = 1
    task.tune(options, auto_scheduler.SketchPolicy(task, params=search, seed=1, verbose=0))


def run_auto_scheduler_rpc():
    tracker, _servers = devices()
    run_auto_scheduler(auto_scheduler.RPCRunner("board", HOST, tracker.port, timeout=60))


def run_meta_schedule():
    from tvm import meta_schedule as ms

    def build(module, target, _params):  # The default first imports every tensor intrinsic.
        return tvm.build(module, target=target)

    ms.tune_tir(
        te.create_prim_func(matmul(16, fault)),
        tvm.target.Target(f"{target} -num-cores=2" if fault in TARGETS else target),
        "work",
        TRIALS,
        num_trials_per_iter=TRIALS,
        builder=ms.builder.LocalBuilder(max_workers=1, timeout_sec=120, f_build=build),
        strategy="replay-trace",
        cost_model="random",
        num_tuning_cores=1,
        seed=1,
    )


def run_tvmc():
    from tvm.driver.tvmc.main import _main

    Path("model.relay").write_text(DENSE)
    words = "tune model.relay -o records.json --input-shapes x:[1,16]"
    options = "--trials 2 --parallel 1 --timeout 60 --tuner random --min-repeat-ms 0"
    sys.exit(_main([*words.split(), *options.split(), "--target", TARGETS.get(fault, "llvm")]))


def run_beside_servers():
    """Runs the command with the addresses in place of {tracker} and {server}."""
    tracker, _servers = devices()
    server = rpc.Server(HOST, **PORTS)
    # A server registers in the background, and replay refuses a key that the tracker lacks.
    rpc.connect_tracker(HOST, tracker.port).request("board")
    addresses = {"tracker": f"{HOST}:{tracker.port}", "server": f"{HOST}:{server.port}"}
    sys.exit(subprocess.call([word.format(**addresses) for word in sys.argv[2:]]))


if __name__ == "__main__":
    if [name for name, link in psutil.net_if_stats().items() if link.isup] != ["lo"]:
        sys.exit("Run this in a network namespace with only loopback.")
    random.seed(1)
    np.random.seed(1)
    globals()[f"run_{tuner_name}"]()
