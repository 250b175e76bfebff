import json
import shutil
import sys

import pytest
from harness import ROOT

STEPS = ["packages", "target", "codegen", "toolchain", "tracker", "handshake", "instructions"]
STEPS += ["upload", "load", "device", "limits", "launch", "result", "tuning"]
CPU = json.dumps({"kind": "llvm", "num-cores": 2})
ANDROID = json.dumps({"kind": "opencl", "host": {"kind": "llvm", "mtriple": "arm64-linux-android"}})


def fault(machine, target, *options):
    report = machine.json("doctor", "--target", target, *options, status=1)
    (step,) = (step["name"] for step in report["steps"] if not step["ok"])
    (finding,) = report["findings"]
    assert finding["advice"]
    return step, finding["cause"]


def test_a_set_up_with_a_tracker(machine, farm):
    tracker = ["--tracker", f"127.0.0.1:{farm.tracker}", "--key"]
    report = machine.json("doctor", "--target", CPU, *tracker, "board")
    assert [(step["name"], step["ok"]) for step in report["steps"]] == [(s, True) for s in STEPS]
    assert report["findings"] == []
    assert fault(machine, "llvm", *tracker, "bored") == ("tracker", "rpc-no-device")
    assert fault(machine, "llvm", "--rpc", farm.direct) == ("handshake", "rpc-no-device")
    foreign = json.dumps({"kind": "llvm", "mtriple": "aarch64-linux-gnu"})
    assert fault(machine, foreign, *tracker, "board") == ("load", "relocation-format")


def test_it_proposes_a_target_for_this_machine(machine):
    *steps, verdict, _, line = machine.run("doctor").stdout.splitlines()
    assert [each.split()[:2] for each in steps] == [[s, "ok"] for s in STEPS if s != "tracker"]
    assert verdict == "Every step works."
    assert line.startswith('target = tvm.target.Target({"kind": "llvm", ')
    assert '"num-cores": ' in line
    assert machine.processes() == []


def test_a_server_with_no_tracker(machine, farm):
    report = machine.json("doctor", "--rpc", farm.direct, "--key", "bench")
    assert report["target"]["mtriple"].endswith("-linux-gnu")


def fix_for(machine, target, step):
    report = machine.json("doctor", "--target", target, status=1)
    assert [each["name"] for each in report["steps"] if not each["ok"]] == [step]
    return report["findings"][0]


def test_a_target_on_which_tuning_dies(machine):
    assert list(fix_for(machine, "llvm", "tuning")["fix"]["target"]) == ["num-cores"]


def test_a_target_that_a_script_could_not_use(machine):
    finding = fix_for(machine, "llvm -num-cores 2", "target")
    assert finding["fix_lines"] == [f"target = tvm.target.Target({CPU})"]
    misspelt = json.dumps({"kind": "llvm", "num-cores": 2, "mcpu": "zen9"})
    assert fix_for(machine, misspelt, "target")["facts"] == {"cpu": "zen9"}


def test_what_a_plain_pip_install_gives(machine):
    machine.env["PYTHONPATH"] = str(ROOT / ".venv/newer-ffi")
    assert "pip install apache-tvm-ffi==0.1.14.post1" in fix_for(machine, CPU, "tuning")["advice"]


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
    text = machine.run("doctor", "--target", CPU, "--python", sys.executable, status=1).stdout
    assert "The packages step failed: python-dependency" in text
    assert "Install xgboost" in text
    assert "y = 2x + 1 is right" in text


def test_no_tvm_and_a_target_that_tvm_refuses(machine):
    assert fault(machine, "llvm", "--python", "/bin/false") == ("packages", "python-dependency")
    done = machine.run("doctor", "--target", "no-such-chip", status=2)
    assert done.stderr.startswith("tvtriage: --target: ")
    done = machine.run("doctor", "--target", '{"kind": "llvm", "num_cores": 2}', status=2)
    assert "did you mean 'num-cores'" in done.stderr
