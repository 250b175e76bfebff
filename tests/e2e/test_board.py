"""A real foreign device: TVM's AArch64 wheel on a Cortex-A53 under QEMU."""

import json
import shutil
import subprocess
import sys
import sysconfig
from types import SimpleNamespace

import pytest
from fixing import Script, pretend_gpu
from harness import ROOT, SCRIPTS, Machine, eventually

BOARD = ROOT / ".board"
CPU = {"kind": "llvm", "num-cores": 2}
ARM = {**CPU, "mtriple": "aarch64-linux-gnu"}
NEOVERSE = {**ARM, "mcpu": "neoverse-v1"}
TRACKER = """
import sys
from tvm import rpc
from tvm.rpc.tracker import Tracker
tracker = Tracker("127.0.0.1", 19190, 19900, silent=True, reuse_addr=False)
print(tracker.port, flush=True)
for _ in sys.stdin:
    queues = rpc.connect_tracker("127.0.0.1", tracker.port).summary()["queue_info"]
    print(sum(each["free"] for each in queues.values()), flush=True)
"""
TILED = {
    "workload": "workloads.long_sum()",
    "space": "ms.space_generator.ScheduleFn(workloads.tiling([836]), [], [], {})",
}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    host = Machine(tmp_path_factory.mktemp("board"))
    variables = {"PYTHONHOME": BOARD / "root/usr", "PYTHONPATH": BOARD / "packages"}
    variables["CXX"] = "aarch64-linux-gnu-g++"
    if shutil.which("nvcc"):
        gpu = pretend_gpu(host.folder / "gpu", BOARD / "packages", variables["CXX"])
        variables["LD_LIBRARY_PATH"] = gpu
    qemu = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", BOARD / "root"]
    qemu += [word for name, value in variables.items() for word in ("-E", f"{name}={value}")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with host.in_background(sys.executable, "-c", TRACKER, **pipes) as tracker:
        port = int(tracker.stdout.readline())
        server = [BOARD / "root/usr/bin/python3", SCRIPTS / "arm_board.py", port]
        with host.in_background(*qemu, *server) as emulator:

            def is_free():
                assert emulator.poll() is None
                tracker.stdin.write(b"\n")
                return int(tracker.stdout.readline()) > 0

            eventually(is_free, 600)
            config = {"tracker_host": "'127.0.0.1'", "tracker_port": port, "tracker_key": "'pi4'"}
            yield SimpleNamespace(
                config={**config, "session_timeout_sec": 120},
                options=["--tracker", f"127.0.0.1:{port}", "--key", "pi4", "--timeout", 120],
            )


@pytest.fixture
def gpu_machine(machine):
    packages = sysconfig.get_path("purelib")
    machine.env["LD_LIBRARY_PATH"] = pretend_gpu(machine.folder / "gpu", packages)
    machine.env["TVM_CUDA_COMPILE_MODE"] = "nvcc"
    return machine


def first(report):
    return report["findings"][0]


def test_objects_for_the_host_sent_to_the_board(machine, board):
    script = Script(machine, CPU, RPCConfig=board.config)
    finding = first(script.tune())
    assert finding["fix"] == {"target": {"mtriple": "aarch64-linux-gnu"}}
    assert "the device is aarch64-linux-gnu" in finding["advice"]
    script.verify()
    script.assert_cured()


def test_instructions_that_the_board_lacks(machine, board):
    script = Script(machine, NEOVERSE, 'workloads.matmul(32, "float16")', RPCConfig=board.config)
    finding = first(script.tune())
    assert (finding["cause"], "fix" in finding) == ("rpc-session-lost", False)
    finding = script.verify()
    assert (finding["cause"], finding["fix"]["target"]["mcpu"]) == ("target-mismatch", None)
    assert {"fullfp16", "dotprod", "sve"} <= set(finding["facts"]["lacks"].split(", "))
    script.assert_cured()


def test_a_cross_compiler_that_is_not_named(machine, board):
    export = "own_functions.export_library"
    script = Script(machine, ARM, RPCConfig=board.config, LocalBuilder={"f_export": export})
    assert first(script.tune())["fix"]["environment"]["CXX"].endswith("aarch64-linux-gnu-g++")
    script.verify()
    script.assert_cured()


def test_an_ndk_that_is_not_named(machine, board):
    compiler = (
        machine.folder / "ndk/toolchains/llvm/prebuilt/linux/bin/aarch64-linux-android24-clang++"
    )
    compiler.parent.mkdir(parents=True)
    compiler.symlink_to(shutil.which("aarch64-linux-gnu-g++"))
    machine.env["ANDROID_NDK_HOME"] = str(machine.folder / "ndk")
    machine.env.pop("TVM_NDK_CC", None)
    target, builder = (
        {**CPU, "mtriple": "aarch64-linux-android"},
        {"f_export": "own_functions.export_with_ndk"},
    )
    script = Script(machine, target, RPCConfig=board.config, LocalBuilder=builder)
    assert first(script.tune())["fix"] == {"environment": {"TVM_NDK_CC": str(compiler)}}
    script.verify()
    script.assert_cured()


def test_a_gpu_target_with_no_host(gpu_machine, board):
    script = Script(gpu_machine, {"kind": "cuda", "arch": "sm_86"}, RPCConfig=board.config, **TILED)
    host = {"kind": "llvm", "mtriple": "aarch64-linux-gnu"}
    assert first(script.tune())["fix"] == {"target": {"host": host}}
    script.verify()
    script.assert_cured()


def test_a_cuda_architecture_that_is_ignored_and_then_wrong(gpu_machine, board):
    gpu_machine.env["NO_GPU"] = "1"
    target = {"kind": "cuda", "arch": "sm_90", "host": ARM}
    script = Script(gpu_machine, target, RPCConfig=board.config, **TILED)
    assert first(script.tune())["fix"] == {"settings": {"builder": {"in_target_scope": True}}}
    script.paste()
    assert first(script.tune())["fix"] == {"target": {"arch": "sm_86"}}
    script.verify()
    script.assert_cured()


def doctors_fault(machine, board, target):
    report = machine.json("doctor", "--target", json.dumps(target), *board.options, status=1)
    (step,) = (each["name"] for each in report["steps"] if not each["ok"])
    return step, first(report)["cause"], first(report)["fix"]["target"]


def test_doctor_refuses_what_the_board_cannot_run(machine, board):
    step, cause, fix = doctors_fault(machine, board, NEOVERSE)
    assert (step, cause, fix["mcpu"]) == ("instructions", "target-mismatch", None)
    wanted = ("load", "relocation-format", {"mtriple": "aarch64-linux-gnu"})
    assert doctors_fault(machine, board, CPU) == wanted
    assert doctors_fault(machine, board, {**CPU, "mtriple": "armv7l-linux-gnueabihf"}) == wanted


def test_doctor_proposes_the_boards_target(machine, board):
    """The pretend GPU computes nothing, which doctor must notice."""
    has_gpu = bool(shutil.which("nvcc"))
    machine.env["TVM_CUDA_COMPILE_MODE"] = "nvcc"
    report = machine.json("doctor", *board.options, status=int(has_gpu))
    cpu = report["target"].get("host", report["target"])
    assert (cpu["mtriple"], cpu["mattr"]) == ("aarch64-linux-gnu", ["+crc"])
    assert report["target"].get("arch") == ("sm_86" if has_gpu else None)
    report = machine.json("doctor", "--target", json.dumps({**cpu, "num-cores": 4}), *board.options)
    assert report["steps"][-1]["detail"] == "MetaSchedule measured 2 candidates"
