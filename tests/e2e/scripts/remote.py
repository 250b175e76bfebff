"""Runs that reach a device over RPC. Usage: remote.py SCENARIO ADDRESS_OR_PORT"""

import signal
import sys
from pathlib import Path

import numpy as np
import tune
import tvm
import workloads
from tvm import rpc, te, tirx
from tvm.ir.utils import derived_object
from tvm.rpc.tracker import Tracker
from tvm.s_tir import meta_schedule as ms

ONCE = ms.runner.EvaluatorConfig(number=1, repeat=1, min_repeat_ms=0)


def speaking(number, crashes):
    """A kernel that says which it is."""
    words = tirx.call_extern("int32", "herror", f"{'last ' * crashes}words of kernel {number}")
    # As an argument, so that the words come first.
    then = tirx.call_extern("int32", "raise", signal.SIGSEGV.value if crashes else 0, words)
    x = te.placeholder((2,), "int32", name="x")
    y = te.compute((2,), lambda i: x[i] + then, name="y")
    return tvm.tirx.build(te.create_prim_func([x, y]), target="llvm")


def tune_speakers(port, trials, crashing, servers=1):
    def build(*_):
        with Path("built").open("a") as built:
            number = built.tell() + built.write(".")
        return speaking(number, number in crashing)

    config = ms.runner.RPCConfig("127.0.0.1", port, "phone", 1, 120)
    runner = ms.runner.RPCRunner(config, evaluator_config=ONCE, max_workers=servers)
    space = ms.space_generator.ScheduleFn(lambda _: None, [], [], {})
    builder = tune.quick_builder(build, timeout_sec=300)
    tune.tune(
        workloads.calling("abs", 1), trials=trials, builder=builder, runner=runner, space=space
    )


def one_server():
    tune_speakers(int(sys.argv[2]), 8, {4})


def two_servers():
    tune_speakers(int(sys.argv[2]), 24, {9, 16}, servers=2)


def short():
    tune_speakers(int(sys.argv[2]), 3, {3})


def own_server():
    ports = {"port": 19190, "port_end": 19900, "silent": True, "reuse_addr": False}
    tracker = Tracker("127.0.0.1", **ports)
    server = rpc.Server("127.0.0.1", key="phone", tracker_addr=("127.0.0.1", tracker.port), **ports)
    tune_speakers(tracker.port, 3, {3})
    server.terminate()


def connect():
    host, port = sys.argv[2].split(":")
    return rpc.connect(host, int(port), "bench")


def call(remote, path, how):
    remote.upload(path)
    module = remote.load_module(Path(path).name)
    how(module, [tvm.runtime.tensor(np.ones(2, "int32"), remote.cpu()) for _ in range(2)])


def no_tuner():
    remote = connect()
    for number in (1, 2, 3):
        speaking(number, crashes=number == 3).export_library(f"kernel_{number}.tar")
    call(remote, "kernel_1.tar", lambda m, args: m.time_evaluator("main", remote.cpu())(*args))
    call(remote, "kernel_2.tar", lambda module, args: module(*args))
    remote.upload(bytearray(b"no library"), "broken.so")
    try:
        remote.load_module("broken.so")
    except RuntimeError:
        print("went on")
    call(remote, "kernel_3.tar", lambda module, args: module["main"](*args))


def two_modules():
    remote, modules = connect(), []
    for number in (1, 2):
        speaking(number, crashes=number == 1).export_library(f"kernel_{number}.tar")
        remote.upload(f"kernel_{number}.tar")
        modules.append(remote.load_module(f"kernel_{number}.tar"))
    modules[0]["main"](*[tvm.runtime.tensor(np.ones(2, "int32"), remote.cpu()) for _ in range(2)])


@derived_object
class OwnRunner(ms.runner.PyRunner):
    def run(self, inputs):
        for each in inputs:
            call(connect(), each.artifact_path, lambda module, args: module(*args))
        return [ms.runner.local_runner.LocalRunnerFuture([0.001]) for _ in inputs]


def own_runner():
    space = ms.space_generator.ScheduleFn(lambda _: None, [], [], {})
    tune.tune(workloads.calling("abs", 1), runner=OwnRunner(), space=space)


if __name__ == "__main__":
    tune.run_scenario(globals())
