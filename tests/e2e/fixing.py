"""A user's tuning script, and that user pasting into it what tvtriage prints."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import SCRIPTS

SCRIPT = """
import sys, types

def skip_intrinsics():
    sys.modules["tvm.s_tir.tensor_intrin"] = types.ModuleType("tensor_intrin")

skip_intrinsics()
import own_functions, tvm, workloads
from tvm.s_tir import meta_schedule as ms

{target}
{pasted}
once = ms.runner.EvaluatorConfig(number=1, repeat=1, min_repeat_ms=0)
builder = ms.builder.LocalBuilder({LocalBuilder})
runner = {runner}
ms.tune_tir({workload}, target, "work", {trials}, num_trials_per_iter={trials}, builder=builder,
    runner=runner, space={space}, strategy="replay-trace", cost_model="random", seed=1)
"""
UNSCHEDULED = "ms.space_generator.ScheduleFn(lambda _: None, [], [], {})"


class Script:
    def __init__(self, machine, target, workload="workloads.matmul()", **parts):
        """`parts` has more of the script, and the keywords of TVM's classes, as Python."""
        self.machine = machine
        self.calls = {
            "LocalBuilder": {"max_workers": "1", "initializer": "skip_intrinsics"},
            "LocalRunner": {"evaluator_config": "once"},
            "RPCConfig": {},
            "RPCRunner": {"evaluator_config": "once", "max_workers": "1"},
        }
        for name, keywords in self.calls.items():
            keywords.update(parts.pop(name, {}))
        self.parts = {"space": UNSCHEDULED, "trials": 1, "pasted": "", **parts}
        self.parts.update(target=f"target = tvm.target.Target({target!r})", workload=workload)
        shutil.copytree(SCRIPTS, machine.folder, dirs_exist_ok=True)
        machine.env["PYTHONPATH"] = str(machine.folder)

    def tune(self, *options, status=0):
        calls = {
            name: ", ".join(f"{key}={value}" for key, value in keywords.items())
            for name, keywords in self.calls.items()
        }
        runner = "ms.runner.LocalRunner({LocalRunner})"
        if calls["RPCConfig"]:
            runner = "ms.runner.RPCRunner(config := ms.runner.RPCConfig({RPCConfig}), {RPCRunner})"
        parts = {"runner": runner.format(**calls), **calls, **self.parts}
        (self.machine.folder / "script.py").write_text(SCRIPT.format(**parts))
        (self.machine.folder / "run.tvt").unlink(missing_ok=True)
        self.machine.run("capture", *options, "--", "python", "script.py", status=status)
        return self.triage()

    def triage(self):
        return self.machine.json("triage", "run.tvt")

    def paste(self):
        """The lines under the first `Fix`: keywords go into their calls, and the rest on top."""
        text = self.machine.run("triage", "run.tvt").stdout
        printed = re.search(r"(?s)\n  Fix .*?\n(.*?)(?:\n  [A-Z]|\n\n|\Z)", text)
        assert printed, text
        for line in printed[1].splitlines():
            if keyword := re.fullmatch(r"(\w+)=(.*),  # in (\w+)\(\.\.\.\)", line):
                self.calls[keyword[3]][keyword[1]] = keyword[2]
            elif line.startswith("target = "):
                self.parts["target"] = line
            else:
                self.parts["pasted"] += line + "\n"

    def verify(self):
        """Runs the command that triage offers."""
        text = self.machine.run("triage", "run.tvt").stdout
        offered = re.search(
            r"tvtriage (replay \S+ --fix(?: --cause [\w-]+)?)", " ".join(text.split())
        )
        assert offered, text
        self.machine.run(*offered[1].split())
        assert "Verified" in self.machine.run("triage", "run.tvt").stdout
        return next(each for each in self.triage()["findings"] if each.get("fix_verified"))

    def assert_cured(self, *options):
        self.paste()
        report = self.tune(*options)
        assert (report["status"], report["findings"]) == ("healthy", [])


def pretend_gpu(folder, packages, compiler="g++"):
    """Makes the libraries with which TVM's own CUDA runtime sees a GPU that runs nothing."""
    nvcc = shutil.which("nvcc") or pytest.skip("nvcc is not installed")
    folder.mkdir(parents=True)
    runtime = Path(packages, "tvm/lib/libtvm_runtime_cuda.so")
    symbols = subprocess.check_output(["nm", "-Du", runtime], text=True)
    sources = [SCRIPTS / "pretend_cuda.cpp", SCRIPTS / "pretend_cudart.cpp"]
    written = "".join(each.read_text() for each in sources)
    unused = [each for each in re.findall(r" (cu\w+)", symbols) if f" {each}(" not in written]
    build = [
        compiler,
        "-std=c++17",
        "-shared",
        "-fPIC",
        f"-I{Path(nvcc).resolve().parents[1]}/include",
    ]
    for name, source, options in (
        ("libcuda.so.1", sources[0], []),
        (
            "libcudart.so.13",
            sources[1],
            [f"-Wl,--defsym={each}=cudaGetLastError" for each in unused],
        ),
    ):
        naming = f"-Wl,-soname,{name}" + (",--default-symver" if options else "")
        subprocess.run([*build, source, naming, *options, "-o", folder / name], check=True)
    return str(folder)
