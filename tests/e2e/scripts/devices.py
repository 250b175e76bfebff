"""Real MetaSchedule runs for devices that this machine lacks. Usage: devices.py SCENARIO [PORT]"""

import ctypes
import re
import sys
import tarfile
import time
from pathlib import Path

import tune
import tvm.rpc
import workloads
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms

APPLE = {"kind": "llvm", "mtriple": "arm64-apple-darwin"}
METAL = {"kind": "metal", "host": APPLE}
IOS_MESSAGE = "Compiler encountered an internal error"


@derived_object
class Phone(ms.runner.PyRunner):
    """Answers with `message` alone if a kernel's tile has more than `floats`."""

    def __init__(self, floats, message=IOS_MESSAGE):
        self.floats, self.message = floats, message

    def answer(self, path):
        with tarfile.open(path) as archive:
            content = b"".join(archive.extractfile(member).read() for member in archive)
        tile = re.search(rb"(?:threadgroup|__local) float \w+\[(\d+)", content)
        if (int(tile[1]) if tile else 0) > self.floats:
            return ms.runner.local_runner.LocalRunnerFuture(error_message=self.message)
        return ms.runner.local_runner.LocalRunnerFuture([0.001])

    def run(self, inputs):
        return [self.answer(each.artifact_path) for each in inputs]


def tune_tiles(target, tiles, runner, trials=12):
    space = ms.space_generator.ScheduleFn(workloads.tiling(tiles), [], [], {})
    tune.tune(workloads.long_sum(), target, trials, space=space, runner=runner)


def metal():
    tune_tiles(METAL, [836, 3344, 13376], Phone(8192))


def metal_small():
    tune_tiles(METAL, [836, 3344], Phone(0), trials=4)


def metal_overstated():
    tune_tiles({**METAL, "max_shared_memory_per_block": 65536}, [13376], Phone(8192), trials=2)


def metal_for_this_host():
    tune_tiles({**METAL, "host": "llvm"}, [836], Phone(0, "RPCError: "), trials=2)


def opencl_above_the_default():
    tune_tiles({"kind": "opencl", "host": "llvm"}, [6688], Phone(8192), trials=2)


def webgpu():
    tune_tiles({"kind": "webgpu", "host": "llvm"}, [3344], Phone(8192), trials=1)


def answering_device():
    library = str(Path("device.so").resolve())
    space = ms.space_generator.ScheduleFn(lambda _: None, [], [], {})
    builder = tune.quick_builder()
    target = {**tune.CPU, "target_device_type": 12}
    run = ms.runner.LocalRunner._cls.run

    def on_the_device(self, inputs):
        return run(
            self, [ms.runner.RunnerInput(i.artifact_path, "ext_dev", i.args_info) for i in inputs]
        )

    ms.runner.LocalRunner._cls.run = on_the_device
    runner = ms.runner.LocalRunner(
        evaluator_config=tune.QUICK, initializer=lambda: ctypes.CDLL(library) and None
    )
    tune.tune(workloads.matmul(), target, space=space, builder=builder, runner=runner)


def undefined_function_on_a_server():
    tune.tune(workloads.calling("no_such_function"), trials=1, runner=tune.rpc_runner())


def long_and_hopeless():
    space = ms.space_generator.ScheduleFn(lambda _: None, [], [], {})
    try:
        tune.tune(
            workloads.calling("no_such_function"), trials=10**6, num_trials_per_iter=2, space=space
        )
    except (KeyboardInterrupt, RuntimeError):  # TVM turns the first into the second.
        print("cleaned up")
        sys.exit(1)


def tracker_goes_away():
    """After the first batch, the runner turns to a port on which nothing listens."""

    def give_up_quickly():
        tvm.rpc.base.connect_with_retry.__defaults__ = (0, 0)

    runner = tune.rpc_runner(initializer=give_up_quickly)

    @derived_object
    class Unplug(ms.measure_callback.PyMeasureCallback):
        def apply(self, *_):
            runner._inst.rpc_config = runner._inst.rpc_config._replace(
                tracker_port=int(sys.argv[3])
            )

    callbacks = [*ms.measure_callback.MeasureCallback.create("default"), Unplug()]
    tune.tune(
        workloads.matmul(),
        trials=6,
        num_trials_per_iter=2,
        runner=runner,
        measure_callbacks=callbacks,
    )
    while not Path("warned").exists():
        time.sleep(0.05)


if __name__ == "__main__":
    tune.run_scenario(globals())
