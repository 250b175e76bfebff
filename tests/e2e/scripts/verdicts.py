"""Real MetaSchedule runs that hang, die or leave tasks empty. Usage: verdicts.py SCENARIO [PORT]"""

import ctypes
import signal
import sys
import time
from pathlib import Path

import numpy as np
import own_functions
import tune
import tvm
import workloads
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms

ONCE = ms.runner.EvaluatorConfig(number=1, repeat=1, min_repeat_ms=0)


def through_tracker(key, **options):
    config = ms.runner.RPCConfig("127.0.0.1", int(sys.argv[2]), key, 1, 30)
    return ms.runner.RPCRunner(config, evaluator_config=ONCE, max_workers=1, **options)


def mistyped_key():
    tune.tune(workloads.matmul(), runner=through_tracker("baord"))


def on_the_board():
    """Creates `served` after the first batch, and goes on once that is removed."""

    def build(*arguments):
        if Path("built").exists():
            Path("served").touch()
            while Path("served").exists():
                time.sleep(0.05)
        Path("built").touch()
        return own_functions.quick_build(*arguments)

    builder = tune.quick_builder(build, timeout_sec=300)
    tune.tune(
        workloads.matmul(), num_trials_per_iter=1, builder=builder, runner=through_tracker("board")
    )


def deadlock_with_the_interpreter_lock(*_):
    """As when TVM's handler for a fault inside malloc calls malloc, so that no timer can run."""
    mutex = ctypes.create_string_buffer(64)
    for _ in range(2):
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)


def runner_outlives_its_limit():
    runner = ms.runner.LocalRunner(2, f_run_evaluator=deadlock_with_the_interpreter_lock)
    tune.tune(workloads.matmul(), trials=1, runner=runner)


def stuck_in_the_search():
    def wait_for_ever(_):
        time.sleep(600)

    tune.tune(workloads.matmul(), space=ms.space_generator.ScheduleFn(wait_for_ever, [], [], {}))


def slow_but_healthy():
    tune.tune(workloads.calling("sleep", 4), trials=1, runner=ms.runner.LocalRunner(600, ONCE))


def default_build_with_little_time():
    builder = ms.builder.LocalBuilder(max_workers=1, timeout_sec=2)
    tune.tune(workloads.matmul(), trials=1, builder=builder)


def slow_import_in_an_initializer():
    """As the advice for `default_build_with_little_time` says, with an import that takes less."""
    Path("slow_module.py").write_text("import time\ntime.sleep(4)\n")

    def import_it():
        sys.path.append(".")
        __import__("slow_module")

    def build(*arguments):
        import_it()
        return own_functions.quick_build(*arguments)

    builder = tune.quick_builder(build, timeout_sec=3, initializer=import_it)
    tune.tune(workloads.matmul(), trials=1, builder=builder)


@derived_object
class InProcessRunner(ms.runner.PyRunner):
    def run(self, inputs):
        return [ms.runner.local_runner.LocalRunnerFuture(self.measure(each)) for each in inputs]

    def measure(self, given):
        module = tvm.runtime.load_module(str(given.artifact_path))
        tensors = [tvm.runtime.tensor(np.zeros(a.shape, str(a.dtype))) for a in given.args_info]
        return list(module.time_evaluator("main", tvm.cpu(), number=1)(*tensors).results)


def tune_tasks(functions, trials, per_task, runner=None):
    ms.tune_tir(
        tvm.IRModule(functions),
        tvm.target.Target(tune.CPU),
        "work",
        trials,
        max_trials_per_task=per_task,
        num_trials_per_iter=per_task,
        builder=tune.quick_builder(),
        runner=runner or ms.runner.LocalRunner(evaluator_config=tune.QUICK),
        strategy="replay-trace",
        cost_model="random",
        task_scheduler="round-robin",
        seed=1,
    )


def crash_in_the_tuner():
    crashing = workloads.calling("raise", signal.SIGSEGV.value)
    tune_tasks({"first": workloads.matmul(), "second": crashing}, 4, 2, InProcessRunner())


def three_tasks():
    """The trials run out before the last task."""
    broken = workloads.calling("raise", signal.SIGSEGV.value)
    tune_tasks({"a": workloads.matmul(), "b": broken, "c": workloads.matmul(16)}, 8, 4)


def six_tasks():
    sizes = (8, 12, 16, 24, 32, 48)
    tune_tasks({f"matmul{size}": workloads.matmul(size) for size in sizes}, 18, 3)


tune.run_scenario(globals())
