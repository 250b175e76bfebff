"""Replay straight on PoCL, Oclgrind and nvcc, with no TVM on the path."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tomllib
from harness import ROOT, SCRIPTS, TOOL, Machine, outcome

GOOD, TOO_MUCH_MEMORY, TOO_MANY_THREADS, STRAY_STORE, MISCOMPILED = range(1, 6)
pytestmark = pytest.mark.xdist_group("drivers")


@pytest.fixture(scope="module")
def opencl(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("opencl")).capture("opencl", script="kernels.py")


@pytest.fixture
def without_tvm(stranger):
    nvcc = shutil.which("nvcc")
    stranger.env["PATH"] = "/usr/bin:/bin" + (f":{Path(nvcc).resolve().parent}" if nvcc else "")
    stranger.env["OCL_ICD_VENDORS"] = "/etc/OpenCL/vendors/pocl.icd"
    return stranger


def on_oclgrind(machine, bundle, number):
    words = ["oclgrind", "--local-mem-size", 32768, TOOL, "replay", bundle, number, "--opencl"]
    words += ["--trust", "--format", "json"]
    done = subprocess.run(list(map(str, words)), env=machine.env, capture_output=True, timeout=300)
    return json.loads(done.stdout)


def test_a_good_kernel_passes_with_the_drivers_figures(opencl, without_tvm):
    text = without_tvm.run("replay", opencl.bundle, GOOD, "--opencl", "--trust", "--no-save").stdout
    assert "main_kernel_1: 0 of " in text
    assert "TVM: was 0." in text
    assert text.splitlines()[-1].startswith("passed: ")
    assert outcome(on_oclgrind(without_tvm, opencl.copy("good.tvt"), GOOD)) == (
        "passed",
        None,
        "time",
    )


def test_buffers_reach_the_right_kernels_and_a_miscompiled_one_is_found(opencl):
    report = opencl.replay(GOOD, MISCOMPILED, "--opencl", "--check", status=1)
    assert [attempt["cause"] for attempt in report["attempts"]] == [None, "wrong-result"]
    assert report["findings"][0]["facts"] == {"argument": 2, "index": "[37]"}
    assert outcome(opencl.replay(GOOD, "--opencl", "--rebuild", "--check")) == (
        "passed",
        None,
        "time",
    )


def test_too_much_memory_for_oclgrind_explains_the_compiler_crash(opencl, without_tvm):
    bundle = opencl.copy("memory.tvt")
    assert opencl.replay(TOO_MUCH_MEMORY, "--opencl")["verdict"] == "passed"
    report = on_oclgrind(without_tvm, bundle, TOO_MUCH_MEMORY)
    assert outcome(report) == ("reproduced", "memory-limit-overflow", "run")
    assert report["findings"][0]["facts"].items() >= {"requested": 53504, "limit": 32768}.items()
    assert "CL_OUT_OF_RESOURCES" in report["attempts"][0]["error"]
    finding = without_tvm.json("triage", bundle)["findings"][0]
    assert (finding["cause"], finding["symptom"]) == (
        "memory-limit-overflow",
        "device-compiler-crash",
    )
    assert finding["confidence"] == "possible"  # The run's device was another.


def test_too_many_work_items(opencl, without_tvm):
    words = ["replay", opencl.bundle, TOO_MANY_THREADS, "--opencl", "--trust", "--no-save"]
    report = without_tvm.json(*words, status=1)
    assert outcome(report) == ("different-failure", "thread-limit-exceeded", "run")
    assert report["findings"][0]["facts"]["requested"] == 8192
    assert "CL_INVALID_WORK_" in report["attempts"][0]["error"]


def test_a_store_out_of_bounds(opencl, without_tvm):
    bundle = opencl.copy("stray.tvt")
    on_pocl = without_tvm.json("replay", bundle, STRAY_STORE, "--opencl", "--trust", status=1)
    assert "wrote outside argument 1, at byte 256 of 256" in on_pocl["attempts"][0]["error"]
    for report in (on_pocl, on_oclgrind(without_tvm, bundle, STRAY_STORE)):
        assert outcome(report) == ("different-failure", "illegal-memory-access", "run")
    rows = without_tvm.json("list", bundle, "--cause", "illegal-memory-access")["candidates"]
    assert [row["number"] for row in rows] == [STRAY_STORE]


def test_locate_starts_oclgrind_to_name_the_buffer(opencl, without_tvm):
    words = ["replay", opencl.bundle, STRAY_STORE, "--opencl", "--locate", "--trust", "--no-save"]
    (finding,) = without_tvm.json(*words, status=1)["findings"]
    assert finding["facts"] == {"access": "write", "buffer": "b"}


def test_reduce_tries_each_variant_on_the_driver(opencl):
    words = ["reduce", opencl.bundle, STRAY_STORE, "--no-save"]
    assert "pass --rpc" in opencl.machine.refuses(*words, status=125)
    report = opencl.machine.json(*words, "--opencl", "--budget", 10)
    assert report["cause"] == "illegal-memory-access"
    assert "has not been run" in report["notes"][-1]


def test_what_a_driver_cannot_try(opencl, healthy, without_tvm):
    assert "no OpenCL source" in healthy.machine.refuses(
        "replay", healthy.bundle, 1, "--opencl", status=125
    )
    without_tvm.env["OCL_ICD_VENDORS"] = str(without_tvm.tmp)
    report = without_tvm.json("replay", opencl.bundle, GOOD, "--opencl", "--trust", status=125)
    assert outcome(report) == ("not-run", "device-unavailable", "connect")


def test_a_deadline_ends_the_driver(opencl):
    report = opencl.replay(GOOD, "--opencl", "--timeout", 0.001, status=125)
    assert "ran past its limit" in report["attempts"][0]["reason"]
    assert opencl.machine.processes() == []


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc and ptxas on PATH")
def test_cuda(machine, without_tvm):
    run = machine.capture("cuda", script="kernels.py")
    without_tvm.env["CUDA_VISIBLE_DEVICES"] = ""

    def replay(number, status):
        return without_tvm.json("replay", run.bundle, number, "--cuda", "--trust", status=status)

    report = replay(2, 1)
    assert outcome(report) == ("reproduced", "memory-limit-overflow", "build")
    assert report["findings"][0]["facts"].items() >= {"requested": 53504, "limit": 49152}.items()
    (attempt,) = replay(1, 125)["attempts"]
    assert attempt["reason"].startswith("nothing was launched: it compiles for sm_80, but ")
    assert "ptxas info" in attempt["build_log"]
    assert {each["name"]: each["shared_bytes"] for each in attempt["kernels"]} == {
        "main_kernel": 0,
        "main_kernel_1": 128,
    }

    headers = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "include")
    build = ["c++", "-shared", "-fPIC", f"-I{headers}", SCRIPTS / "pretend_cuda.cpp"]
    subprocess.run([*build, "-o", machine.folder / "libcuda.so.1"], check=True)
    launches = machine.folder / "launches"
    without_tvm.env.update(LD_LIBRARY_PATH=str(machine.folder), LAUNCHES=str(launches))
    (attempt,) = replay(1, 0)["attempts"]
    assert attempt["notes"] == ["Compiled for this GPU's sm_86; the run's target was sm_80."]
    assert launches.read_text().splitlines()[:2] == [
        "main_kernel 2,1,1 32,1,1 0: 1 3",
        "main_kernel_1 2,1,1 32,1,1 128: 3 2",
    ]
    without_tvm.env["FAULTY_GPU"] = "1"
    assert outcome(replay(1, 1)) == ("different-failure", "illegal-memory-access", "run")
    del without_tvm.env["FAULTY_GPU"]

    def asked_of_driver(**launch):
        launches.unlink()
        (without_tvm.folder / "run.tvt").unlink(missing_ok=True)
        without_tvm.capture_events(cuda_candidate(0, **launch))
        without_tvm.run("replay", "run.tvt", 1, "--cuda")
        return launches.read_text().splitlines()

    assert "opts in" not in asked_of_driver(dynamic_shared_bytes=49151)
    assert "opts in" in asked_of_driver(dynamic_shared_bytes=49152)
    assert "32 blocks of 8, clusters of 2 by 1" in asked_of_driver(cluster=[2, 1, 1])
    assert "large clusters" in asked_of_driver(cluster=[16, 1, 1])
    assert "32 blocks of 8, cooperative" in asked_of_driver(cooperative=True)


def with_static_memory(size):
    shared = f"__shared__ char s[{size}]; s[*a] = *b; __syncthreads(); *b = s[*b];" if size else ""
    dynamic = "extern __shared__ char d[];"
    return f'extern "C" __global__ void k(int* a, int* b) {{ {dynamic} {shared} }}'


def cuda_candidate(static_bytes, error=None, **launch):
    parameters = [{"argument": 0}, {"argument": 1}]
    launch.update(kernel="k", grid=[32, 1, 1], block=[8, 1, 1], parameters=parameters)
    candidate = {"event": "candidate", "candidate": 1, "task_key": 1, "launches": [launch]}
    candidate["arguments"] = [{"dtype": "int32", "shape": [8]}] * 2
    files = {"error.txt": error} if error else {}
    return [
        {"event": "task", "task_key": 1, "target": {"kind": "cuda"}, "device_type": "cuda"},
        {**candidate, "files": {"source/device.cu": with_static_memory(static_bytes)}},
        {"event": "result", "candidate": 1, "step": "run", "files": files},
    ]


def test_static_and_dynamic_memory_that_need_an_opt_in_which_tvm_leaves_out(machine):
    error = "CUDALaunch Error: CUDA_ERROR_INVALID_VALUE"
    events = cuda_candidate(32768, error, dynamic_shared_bytes=32768)
    (finding,) = machine.capture_events(events).triage("--device", "sm_80")["findings"]
    assert finding["cause"] == "memory-limit-overflow"
    assert finding["facts"].items() >= {"requested": 65536, "limit": 49152}.items()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc and ptxas on PATH")
def test_the_tables_static_limits_are_those_of_ptxas(machine):
    table = tomllib.loads((ROOT / "triage/inspection/devices.toml").read_text())
    known = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    (machine.folder / "k.cu").write_text(with_static_memory(1 << 20))
    subprocess.run(["nvcc", "-ptx", "k.cu"], cwd=machine.folder, check=True)
    assert set(known) <= set(table)
    for name in known:
        form = name + "a" * (int(name[3:]) >= 90)
        words = ["ptxas", f"-arch={form}", "k.ptx"]
        said = subprocess.run(words, cwd=machine.folder, capture_output=True, text=True).stderr
        assert f"{table[name]['max_static_shared_memory_per_block']:#x} max" in said, name
