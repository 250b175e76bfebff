"""Real MetaSchedule runs, each with one fault. Usage: tune.py SCENARIO [TRACKER_PORT]"""

import ctypes
import hashlib
import os
import signal
import sys
import tempfile
import time
from pathlib import Path
from types import ModuleType

import numpy as np
import own_functions
import tvm
import workloads
from tvm import relax
from tvm.ir.utils import derived_object
from tvm.s_tir import meta_schedule as ms

CPU = {"kind": "llvm", "num-cores": 2}
CUDA = {
    "kind": "cuda",
    "arch": "sm_80",
    "max_threads_per_block": 1024,
    "max_shared_memory_per_block": 49152,
    "thread_warp_size": 32,
    "registers_per_block": 65536,
}
CUDA_WITHOUT_TENSOR_CORES = {**CUDA, "arch": "sm_61"}
NEED_INTRINSICS = ("defaults",)
QUICK = ms.runner.EvaluatorConfig(number=2, repeat=2, min_repeat_ms=0)


def quick_builder(f_build=own_functions.quick_build, **options):
    return ms.builder.LocalBuilder(f_build=f_build, max_workers=1, **options)


def tune(workload, target=CPU, trials=2, **options):
    options.setdefault("strategy", "replay-trace")
    options.setdefault("cost_model", "random")
    options.setdefault("num_trials_per_iter", trials)
    if "builder" not in options:
        options["builder"] = quick_builder()
    if "runner" not in options:
        options["runner"] = ms.runner.LocalRunner(evaluator_config=QUICK)
    ms.tune_tir(
        workload, tvm.target.Target(target), "work", trials, num_tuning_cores=1, seed=1, **options
    )


def rpc_runner(session_timeout_sec=30, **options):
    config = ms.runner.RPCConfig("127.0.0.1", int(sys.argv[2]), "board", 1, session_timeout_sec)
    return ms.runner.RPCRunner(config, evaluator_config=QUICK, **options)


def healthy():
    tune(workloads.matmul(), trials=4, num_trials_per_iter=2)


def defaults():
    # On a busy machine the default build's imports alone can outlast the default limit.
    builder = ms.builder.LocalBuilder(max_workers=1, timeout_sec=300)
    ms.tune_tir(
        workloads.matmul(),
        tvm.target.Target(CPU),
        "work",
        2,
        num_trials_per_iter=2,
        builder=builder,
    )


def worker_cannot_import():
    del os.environ["PYTHONPATH"]
    tune(workloads.matmul())


def healthy_rpc():
    tune(workloads.matmul(), trials=3, runner=rpc_runner())


def aarch64(trials=2, **options):
    # The default rules for Arm need the tensor intrinsics.
    space = ms.space_generator.ScheduleFn(lambda _: None, [], [], {})
    target = {**CPU, "mtriple": "aarch64-linux-gnu"}
    tune(workloads.matmul(), target, trials, space=space, **options)


def aarch64_rpc():
    aarch64(runner=rpc_runner())


def missing_symbol():
    tune(workloads.calling("no_such_function"))


def segfault():
    tune(workloads.calling("raise", signal.SIGSEGV.value))


def segfault_rpc():
    tune(workloads.calling("raise", signal.SIGSEGV.value), trials=1, runner=rpc_runner())


def hang():
    tune(workloads.calling("sleep", 600), trials=1, runner=ms.runner.LocalRunner(timeout_sec=3))


def hang_rpc():
    tune(workloads.calling("sleep", 600), trials=1, runner=rpc_runner(session_timeout_sec=3))


def slow():
    once = ms.runner.EvaluatorConfig(number=1, repeat=1, min_repeat_ms=0)
    tune(workloads.calling("sleep", 2), runner=ms.runner.LocalRunner(600, once))


def shared_memory(builder=None):
    space = ms.space_generator.ScheduleFn(workloads.cache_in_shared_memory, [], [], {})
    builder = builder or quick_builder(own_functions.build_with_nvcc)
    tune(workloads.wide_sum(), CUDA, trials=1, space=space, builder=builder)


def cuda_runtime_rejects_source():
    """With a CUDA runtime, TVM compiles inside code generation. This stands in for that."""

    def reject(*_):
        raise RuntimeError("the pretend compiler says no")

    def register():
        tvm.register_global_func("ffi.Module.create.cuda", reject, override=True)
        tvm.register_global_func("tvm_callback_cuda_postproc", lambda code, _: code + "// mine\n")

    shared_memory(quick_builder(initializer=register))


def thread_extents():
    tune(workloads.guarded_reduction(), CUDA_WITHOUT_TENSOR_CORES, cost_model="xgb")


def noting_each_build():
    """Notes each candidate in the file `begun`, as its build begins."""

    def build(*arguments):
        with open("begun", "a") as begun:
            begun.write(".")
        return own_functions.quick_build(*arguments)

    space = ms.space_generator.ScheduleFn(lambda _: None, [], [], {})
    tune(
        workloads.matmul(),
        trials=30,
        num_trials_per_iter=30,
        space=space,
        builder=quick_builder(build),
    )


def talks_and_hangs():
    def build(*_):
        print("still compiling")
        time.sleep(600)

    tune(workloads.matmul(), builder=quick_builder(build, timeout_sec=600))


def profiled_timing():
    """Fails if any code of the hooks runs while a kernel is being timed."""

    def evaluate(*arguments):
        files = set()
        ms.runner.local_runner.default_run_evaluator(*arguments)  # The first call imports.
        sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
        seconds = ms.runner.local_runner.default_run_evaluator(*arguments)
        sys.setprofile(None)
        assert any("runtime/module.py" in file for file in files)
        assert not [file for file in files if "/hooks/tvtriage/" in file]
        return seconds

    runner = ms.runner.LocalRunner(evaluator_config=QUICK, f_run_evaluator=evaluate)
    tune(workloads.matmul(), trials=8, num_trials_per_iter=4, runner=runner)


def build_hangs():
    def build(*_):
        print("still compiling")
        time.sleep(600)

    tune(workloads.matmul(), trials=1, builder=quick_builder(build, timeout_sec=2))


def odd_error():
    def build(*_):
        print("to stdout")
        print("to stderr \x1b[2J", file=sys.stderr)
        raise ValueError(f"gremlin {os.getpid()}{time.time_ns()} in {tempfile.mkdtemp()}")

    tune(workloads.matmul(), builder=quick_builder(build))


def own_export():
    """The kernel needs a library that the runner's initializer loads."""

    def export(module):
        path = Path(tempfile.mkdtemp(), "my kernel.so")
        module.export_library(str(path))
        Path("exported.sha256").write_text(hashlib.sha256(path.read_bytes()).hexdigest())
        return str(path)

    def load_library():
        ctypes.CDLL("libzstd.so.1", ctypes.RTLD_GLOBAL)

    runner = ms.runner.LocalRunner(evaluator_config=QUICK, initializer=load_library)
    builder = quick_builder(f_export=export)
    tune(workloads.calling("ZSTD_versionNumber"), trials=1, builder=builder, runner=runner)


def toolchain_variable():
    def build(*_):
        raise ValueError(f"no {os.environ['TVM_NDK_CC']} for level {own_functions.OPT_LEVEL}")

    os.environ["TVM_NDK_CC"] = "clang-for-phones"
    tune(workloads.matmul(), trials=1, builder=quick_builder(build))


def symbol_only_in_the_run():
    """The kernel crashes inside a library that replay does not have."""
    os.environ["LD_PRELOAD"] = "libzstd.so.1"
    tune(workloads.calling("ZSTD_freeCCtx", 8), trials=1)


def passes_on_a_board():
    aarch64(trials=1, runner=InstantRunner())


def rewritten_weights():
    """The kernel takes its second argument in another shape than the workload does."""

    def tile(schedule):
        block = schedule.get_sblock("c")
        i, j, k = schedule.get_loops(block)
        outer, inner = schedule.split(j, [None, 8])
        schedule.reorder(outer, i, k, inner)

    space = ms.space_generator.ScheduleFn(tile, [], [ms.postproc.RewriteLayout()], {})
    workload = workloads.matmul().with_attr("layout_free_buffers", [1])
    builder = ms.builder.LocalBuilder(max_workers=1, initializer=skip_intrinsics)
    tune(workload, trials=1, space=space, builder=builder)


def relax_model():
    x = relax.Var("x", workloads.tensor_type((16, 16)))
    builder = relax.BlockBuilder()
    with builder.function("main", [x]):
        builder.emit_func_output(builder.emit(relax.op.exp(relax.op.matmul(x, x))))
    ms.relax_integration.tune_relax(
        relax.transform.LegalizeOps()(builder.get()),
        {},
        tvm.target.Target(CPU),
        "work",
        max_trials_global=4,
        max_trials_per_task=2,
        num_trials_per_iter=2,
        builder=quick_builder(),
        runner=ms.runner.LocalRunner(evaluator_config=QUICK),
        strategy="replay-trace",
        cost_model="random",
    )


@derived_object
class RefusingBuilder(ms.builder.PyBuilder):
    def build(self, inputs):
        return [ms.builder.BuilderResult(None, "the farm is closed") for _ in inputs]


@derived_object
class InstantRunner(ms.runner.PyRunner):
    def run(self, inputs):
        return [ms.runner.local_runner.LocalRunnerFuture([0.001]) for _ in inputs]


def own_builder():
    tune(workloads.matmul(), builder=RefusingBuilder(), runner=InstantRunner())


def no_scheduler():
    module = tvm.IRModule({"main": workloads.matmul()})
    (built,) = quick_builder().build([ms.builder.BuilderInput(module, tvm.target.Target(CPU))])
    arguments = ms.arg_info.ArgInfo.from_entry_func(module)
    ms.runner.LocalRunner().run([ms.runner.RunnerInput(built.artifact_path, "cpu", arguments)])


@derived_object
class CrashingExtractor(ms.feature_extractor.PyFeatureExtractor):
    """Dies on candidates that TVM has unrolled; no fault of TVM's own is known to do so."""

    def extract_from(self, _context, candidates):
        if any("pragma_auto_unroll_max_step" in each.sch.mod.script() for each in candidates):
            ctypes.string_at(0)
        return [tvm.runtime.tensor(np.ones((1, 4))) for _ in candidates]


def cost_model_crash():
    model = ms.cost_model.XGBModel(extractor=CrashingExtractor())
    tune(workloads.matmul(), trials=8, cost_model=model, runner=InstantRunner())


@derived_object
class KilledExtractor(ms.feature_extractor.PyFeatureExtractor):
    """As when memory runs out on a whole batch."""

    def extract_from(self, _context, candidates):
        if len(candidates) > 1:
            os.kill(os.getpid(), signal.SIGKILL)
        return [tvm.runtime.tensor(np.ones((1, 4)))]


def cost_model_killed():
    model = ms.cost_model.XGBModel(extractor=KilledExtractor())
    tune(workloads.matmul(), cost_model=model, runner=InstantRunner())


@derived_object
class ScoringModel(ms.cost_model.PyCostModel):
    """Extracts features from the first prediction on, as XGBModel does after 100 trials."""

    def __init__(self, extractor):
        self.extractor = extractor

    def update(self, context, candidates, results):
        pass

    def predict(self, context, candidates):
        return np.ones(len(self.extractor.extract_from(context, candidates)))


def search(workload, target, extractor):
    strategy = ms.search_strategy.EvolutionarySearch(population_size=8, init_min_unmeasured=4)
    tune(
        workload,
        target,
        strategy=strategy,
        cost_model=ScoringModel(extractor),
        runner=InstantRunner(),
    )


def unmeasured_extents():
    search(
        workloads.guarded_reduction(),
        CUDA_WITHOUT_TENSOR_CORES,
        ms.feature_extractor.PerStoreFeature(),
    )


def unmeasured_crash():
    search(workloads.matmul(), CPU, CrashingExtractor())


def skip_intrinsics():
    """Importing them takes ten times as long as the rest of a scenario."""
    sys.modules["tvm.s_tir.tensor_intrin"] = ModuleType("tensor_intrin")


def run_scenario(scenarios):
    # For TVM's workers. As in many real scripts, it replaces what capture had put there.
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parent)
    if sys.argv[1] not in NEED_INTRINSICS:
        skip_intrinsics()
    scenarios[sys.argv[1]]()


if __name__ == "__main__":
    run_scenario(globals())
