import json
import shutil
import sys

import pytest

STEPS = ["packages", "codegen", "toolchain", "tracker", "handshake", "upload", "load", "device"]
STEPS += ["limits", "launch", "result"]
ANDROID = json.dumps({"kind": "opencl", "host": {"kind": "llvm", "mtriple": "arm64-linux-android"}})


def fault(machine, target, *options):
    report = machine.json("doctor", "--target", target, *options, status=1)
    (step,) = (step["name"] for step in report["steps"] if not step["ok"])
    (finding,) = report["findings"]
    assert finding["advice"]
    return step, finding["cause"]


def test_a_set_up_with_a_tracker(machine, farm):
    tracker = ["--tracker", f"127.0.0.1:{farm.tracker}", "--key"]
    report = machine.json("doctor", "--target", "llvm", *tracker, "board")
    assert [(step["name"], step["ok"]) for step in report["steps"]] == [(s, True) for s in STEPS]
    assert report["findings"] == []
    assert fault(machine, "llvm", *tracker, "bored") == ("tracker", "rpc-no-device")
    assert fault(machine, "llvm", "--rpc", farm.direct) == ("handshake", "rpc-no-device")
    foreign = "llvm -mtriple=aarch64-linux-gnu"
    assert fault(machine, foreign, *tracker, "board") == ("load", "relocation-format")


def test_this_machine_alone(machine):
    lines = machine.run("doctor", "--target", "llvm").stdout.splitlines()
    assert [line.split()[:2] for line in lines[:-1]] == [[s, "ok"] for s in STEPS if s != "tracker"]
    assert lines[-1] == "Every step works."
    assert machine.processes() == []


def test_a_server_that_dies_during_upload(machine, faulty_server):
    options = ["--rpc", faulty_server, "--key", "kill-upload"]
    assert fault(machine, "llvm", *options) == ("upload", "rpc-session-lost")


@pytest.mark.parametrize(
    ("target", "variables", "cause"),
    [
        ("llvm", {"CXX": "no-such-g++"}, "toolchain-missing"),
        (ANDROID, {}, "toolchain-missing"),
        (ANDROID, {"TVM_NDK_CC": shutil.which("g++")}, "relocation-format"),
    ],
)
def test_a_missing_or_wrong_toolchain(machine, target, variables, cause):
    machine.env.pop("TVM_NDK_CC", None)
    machine.env.update(variables)
    assert fault(machine, target) == ("toolchain", cause)


def test_a_back_end_that_this_tvm_lacks(machine):
    assert fault(machine, "vulkan") == ("codegen", "backend-not-enabled")


def test_a_missing_package_does_not_hide_the_other_steps(machine):
    (machine.folder / "xgboost.py").write_text("raise ImportError(\"No module named 'xgboost'\")")
    machine.env["PYTHONPATH"] = str(machine.folder)
    text = machine.run("doctor", "--target", "llvm", "--python", sys.executable, status=1).stdout
    assert "The packages step failed: python-dependency" in text
    assert "Install xgboost" in text
    assert "y = 2x + 1 is right" in text


def test_no_tvm_and_a_target_that_tvm_refuses(machine):
    assert fault(machine, "llvm", "--python", "/bin/false") == ("packages", "python-dependency")
    done = machine.run("doctor", "--target", "no-such-chip", status=2)
    assert done.stderr.startswith("tvtriage: --target: ")
