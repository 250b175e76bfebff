"""Real runs whose messages hide the cause, which the kernels and artifacts show."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from harness import ROOT, SCRIPTS, TOOL, Machine, gist

A14 = ("--device", "apple-a14")


def capture(machine, scenario, *arguments):
    return machine.capture(scenario, *arguments, script="devices.py")


def causes(report):
    return [finding["cause"] for finding in report["findings"]]


def written(run, number, name):
    path = run.machine.folder / Path(name).name
    path.write_bytes(run.machine.run("show", run.bundle, number, "--file", name, text=False).stdout)
    return path


@pytest.fixture(scope="module")
def metal(tmp_path_factory):
    return capture(Machine(tmp_path_factory.mktemp("metal")), "metal")


def test_the_ios_message_is_the_symptom_of_an_oversized_tile(metal, stranger):
    report = metal.triage(*A14)
    (finding,) = report["findings"]
    assert (finding["cause"], finding["symptom"]) == (
        "memory-limit-overflow",
        "device-compiler-crash",
    )
    assert (finding["facts"]["requested"], finding["facts"]["limit"]) == (53504, 32768)
    assert "apple-a14" in finding["facts"]["limit_source"]
    failed = report["candidates"]["failed"]
    assert [rule["text"] for rule in finding["attribution"]] == [
        f"in main, all {failed} failures use more than 32,768 bytes of shared memory; "
        f"none of the {12 - failed} passes does"
    ]
    assert gist(stranger.json("triage", metal.send_to(stranger, A14))) == gist(report)
    listed = metal.machine.json("list", metal.bundle, "--cause", finding["cause"], *A14)
    assert [each["number"] for each in listed["candidates"]] == finding["candidates"]


def test_without_the_devices_limit_it_stays_a_crash(metal):
    assert causes(metal.triage()) == ["device-compiler-crash"]
    other = metal.triage("--device", "sm_80")
    assert causes(other) == ["device-compiler-crash"]
    assert "do not apply to the metal target" in other["notes"][0]


def test_inspect_finds_the_tile_in_the_source_and_in_the_artifact(metal):
    number = metal.triage()["findings"][0]["candidates"][0]
    source = written(metal, number, "source/device.metal")
    windows = source.with_name("saved.txt")
    windows.write_bytes(source.read_text().replace("\n", "\r\n").encode("utf-16"))
    artifact = written(metal, number, "artifact/tvm_tmp_mod.tar")
    for path in (source, windows, artifact):
        assert metal.machine.json("inspect", path)["findings"] == []
        report = metal.machine.json("inspect", path, *A14)
        assert [kernel["shared_bytes"] for kernel in report["kernels"]] == [53504]
        assert causes(report) == ["memory-limit-overflow"]
    assert (report["machine"], report["objects"][0]["format"]) == ("AArch64", "Mach-O")


def test_diff_takes_the_nearest_pass(metal):
    number = metal.triage()["findings"][0]["candidates"][0]
    report = metal.machine.json("diff", metal.bundle, number)
    assert [each["outcome"] for each in report["candidates"]] == ["failed", "passed"]
    (decision,) = (each for each in report["decisions"] if each["differs"])
    assert (decision["name"], decision["values"][0]) == ("choice_2", 13376)
    assert report["resources"][0]["values"] == [53504, 4 * decision["values"][1]]
    text = metal.machine.run("diff", metal.bundle, number).stdout
    assert "53,504" in text
    assert "\n-  threadgroup float " in text
    assert "same in both" in metal.machine.run("diff", metal.bundle, number, number).stdout
    assert "no candidate 99" in metal.machine.refuses("diff", metal.bundle, number, 99)


def test_a_device_file_of_the_users_own(metal):
    path = metal.machine.folder / "phone.toml"
    path.write_text("max_shared_memory_per_block = 32768\n")
    (finding,) = metal.triage("--device", path)["findings"]
    assert finding["facts"]["limit_source"] == f"from {path}"
    path.write_text("\nmax_shared = 1\n")
    refuses = metal.machine.refuses
    assert f"{path}:2: unknown key 'max_shared'" in refuses(
        "triage", metal.bundle, "--device", path
    )
    assert "adreno-630" in refuses("triage", metal.bundle, "--device", "adreno")


def test_small_kernels_stay_a_compiler_crash(machine):
    run = capture(machine, "metal_small")
    assert causes(run.triage(*A14)) == ["device-compiler-crash"]
    assert "no other candidate" in machine.refuses("diff", run.bundle, 1)


def test_a_target_that_claims_too_much(machine):
    report = capture(machine, "metal_overstated").triage(*A14)
    assert causes(report) == ["target-exceeds-device", "memory-limit-overflow"]
    target = report["findings"][0]["facts"]["corrected_target"]
    assert "no VerifyGPUCode" in report["findings"][0]["advice"]
    check = "import sys, tvm; print(tvm.target.Target(sys.argv[1]).max_shared_memory_per_block)"
    assert subprocess.check_output([sys.executable, "-c", check, target]) == b"32768\n"


def test_a_device_named_at_capture_is_remembered(machine):
    run = machine.capture("metal", script="devices.py", options=A14)
    assert causes(run.triage()) == ["memory-limit-overflow"]


def test_an_empty_error_from_a_phone_that_got_this_hosts_code(machine, stranger):
    run = capture(machine, "metal_for_this_host")
    assert causes(run.triage()) == ["unknown"]
    (finding,) = run.triage(*A14)["findings"]
    assert (finding["cause"], finding["facts"]["e_machine"]) == ("relocation-format", 62)
    without_the_proof = run.send_to(stranger, (*A14, "--no-artifacts"))
    assert causes(stranger.json("triage", without_the_proof)) == ["relocation-format"]


def test_a_lost_session_is_explained_by_an_undefined_symbol(machine, farm):
    (finding,) = capture(machine, "undefined_function_on_a_server", farm.tracker).triage()[
        "findings"
    ]
    assert (finding["cause"], finding["symptom"]) == ("missing-symbol", "rpc-session-lost")
    assert (finding["facts"]["symbol"], finding["confidence"]) == ("no_such_function", "likely")


def test_healthy_kernels_above_the_targets_default_are_no_finding(machine):
    run = capture(machine, "opencl_above_the_default")
    shown = run.show(1)
    assert (
        shown["kernels"][0]["shared_bytes"] > shown["task"]["target"]["max_shared_memory_per_block"]
    )
    for options in ((), ("--device", "adreno-630")):
        report = run.triage(*options)
        assert (report["findings"], report["notes"]) == ([], [])


def test_wgsl(machine):
    run = capture(machine, "webgpu")
    (launch,) = run.show(1)["candidate"]["launches"]
    (kernel,) = machine.json("inspect", written(run, 1, "source/device.wgsl"))["kernels"]
    assert (kernel["shared_bytes"], kernel["threads"]) == (13376, launch["block"][0])


def test_capture_and_replay_ask_the_device_once_each(machine):
    packages = Path(sysconfig.get_path("purelib"))
    questions = machine.folder / "questions"
    command = ["c++", "-std=c++17", "-shared", "-fPIC", SCRIPTS / "answering_device.cpp"]
    command += [f'-DQUESTIONS="{questions}"', "-o", machine.folder / "device.so"]
    command += [f"-I{packages}/{name}/include" for name in ("tvm", "tvm_ffi")]
    command += [packages / "tvm/lib/libtvm_runtime.so", packages / "tvm_ffi/lib/libtvm_ffi.so"]
    subprocess.run(command, check=True)
    answers = {
        "device_name": "Test GPU",
        "max_shared_memory_per_block": 24576,
        "max_threads_per_block": 192,
    }
    run = capture(machine, "answering_device")
    assert answers.items() <= run.show(2)["candidate"]["device"].items()
    assert questions.read_text().split().count("3") == 1
    assert machine.json("replay", run.bundle, 1)["attempts"][0]["device"] == answers
    assert questions.read_text().split().count("3") == 2


@pytest.mark.parametrize("kind", ["cuda", "opencl"])
def test_shared_memory_agrees_with_the_compilers(machine, kind):
    if kind == "cuda" and not shutil.which("nvcc"):
        pytest.skip("needs nvcc and ptxas on PATH")
    command = [sys.executable, "-B", ROOT / "bench/kernel_judges.py", kind, "--kernels", "10"]
    done = subprocess.run(
        [*command, "--tool", TOOL], env=machine.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
