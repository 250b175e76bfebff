"""Runs of the tuners that TVM had up to 0.19. Usage: older_tuners.py TUNER FAULT [PORT]

With no port, a tracker and a server are started here, as AutoTVM's LocalRunner would, but on
loopback.
"""

import random
import signal
import sys

import numpy as np
import tvm
from tvm import auto_scheduler, autotvm, rpc, te
from tvm.rpc.tracker import Tracker

HOST = "127.0.0.1"
PORTS = {"port": 19190, "port_end": 19900, "silent": True}
TRIALS = 3
TARGETS = {"aarch64": "llvm -mtriple=aarch64-linux-gnu"}

tuner_name, fault = sys.argv[1:3]
target = tvm.target.Target(TARGETS.get(fault, "llvm -num-cores=2"))


def matmul(size, fault):
    a = te.placeholder((size, size), name="a")
    b = te.placeholder((size, size), name="b")
    k = te.reduce_axis((0, size), name="k")
    extras = {
        "segfault": tvm.tir.call_extern("int32", "raise", signal.SIGSEGV.value),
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


def device():
    """The tracker's port, and what must stay alive."""
    if len(sys.argv) > 3:
        return int(sys.argv[3]), None
    tracker = Tracker(HOST, **PORTS)
    server = rpc.Server(HOST, key="board", tracker_addr=(HOST, tracker.port), **PORTS)
    return tracker.port, (tracker, server)


class SmallGpu(autotvm.measure.measure.Runner):
    """Stands in for a GPU, of which only the limits matter here."""

    def get_build_kwargs(self):
        return {"checks": {"gpu": {"max_threads_per_block": 1}}}

    def run(self, _inputs, builds):
        passed = autotvm.MeasureResult((0.001,), 0, 0, 0)
        return [each if isinstance(each, autotvm.MeasureResult) else passed for each in builds]


def run_autotvm():
    autotvm.template("matmul")(tiled_matmul)
    if fault == "gpu":
        task, runner = autotvm.task.create("matmul", (16, fault), "opencl"), SmallGpu()
    else:
        port, _alive = device()
        task = autotvm.task.create("matmul", (16, fault), target)
        runner = autotvm.RPCRunner("board", HOST, port, n_parallel=1, timeout=20, repeat=1)
    builder = autotvm.LocalBuilder(timeout=120, n_parallel=TRIALS, do_fork=True)
    tuner = (
        autotvm.tuner.GridSearchTuner(task) if fault == "gpu" else autotvm.tuner.RandomTuner(task)
    )
    tuner.tune(
        1 if fault in ("segfault", "missing_symbol") else TRIALS,
        autotvm.measure_option(builder, runner),
        callbacks=[autotvm.callback.log_to_file("records.json")],
    )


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
    port, _alive = device()
    run_auto_scheduler(auto_scheduler.RPCRunner("board", HOST, port, timeout=60))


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
    import onnx
    from tvm.driver.tvmc.main import _main

    x, y = (onnx.helper.make_tensor_value_info(name, 1, (1, 16)) for name in "xy")
    weights = onnx.numpy_helper.from_array(np.ones((16, 16), "float32"), "w")
    node = onnx.helper.make_node("Gemm", ["x", "w"], ["y"], transB=1)
    graph = onnx.helper.make_graph([node], "dense", [x], [y], [weights])
    onnx.save(onnx.helper.make_model(graph), "model.onnx")
    port, _alive = device()
    words = f"tune model.onnx -o records.json --rpc-tracker {HOST}:{port} --rpc-key board"
    options = "--trials 2 --parallel 1 --timeout 60 --tuner random --min-repeat-ms 0"
    _main([*words.split(), *options.split(), "--target", TARGETS.get(fault, "llvm")])


if __name__ == "__main__":
    random.seed(1)
    np.random.seed(1)
    globals()[f"run_{tuner_name}"]()
