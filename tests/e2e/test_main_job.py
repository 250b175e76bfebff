"""For each fault: capture a real run, triage it, export it, and replay the zip somewhere else."""

import json
import shutil
import zipfile

import pytest
from harness import gist

ALL_STEPS = ["connect", "upload", "load", "allocate", "run", "time"]


def triage_here_and_there(run, stranger):
    report = run.triage()
    assert report["notes"] in ([], ["The command exited with status 1."])
    assert gist(stranger.json("triage", run.send_to(stranger, ()))) == gist(report)
    for finding in report["findings"]:
        assert finding["cause"] in run.stderr
        assert finding["advice"]
    return report


def replay(stranger, number, *options, status):
    report = stranger.json("replay", "bug.zip", number, "--trust", *options, status=status)
    assert stranger.processes() == []
    assert list(stranger.tmp.iterdir()) == []
    return report


def assert_reproduced(stranger, finding, step):
    with zipfile.ZipFile(stranger.folder / "bug.zip") as archive:
        (example,) = json.loads(archive.read("examples.json"))
    report = replay(stranger, example, status=1)
    assert report["verdict"] == "reproduced"
    (again,) = report["findings"]
    assert (again["cause"], again["facts"]) == (finding["cause"], finding["facts"])
    last = report["attempts"][0]["steps"][-1]
    assert (last["name"], last["ok"]) == (step, False)


def assert_passed(report):
    assert (report["verdict"], report["findings"]) == ("passed", [])
    (attempt,) = report["attempts"]
    assert [(step["name"], step["ok"]) for step in attempt["steps"]] == [
        (s, True) for s in ALL_STEPS
    ]
    assert attempt["run_seconds"]
    assert all(seconds > 0 for seconds in attempt["run_seconds"])


def assert_healthy(run, report):
    assert report["findings"] == []
    assert report["candidates"]["total"] == len(run.database()) > 0
    assert report["candidates"]["failed"] == report["candidates"]["unfinished"] == 0


def test_healthy_matmul(healthy, stranger):
    assert_healthy(healthy, triage_here_and_there(healthy, stranger))
    assert_passed(replay(stranger, 1, status=0))


def test_healthy_matmul_with_every_default(machine, stranger):
    run = machine.capture("defaults")
    assert_healthy(run, triage_here_and_there(run, stranger))
    assert_passed(replay(stranger, 1, status=0))


def test_healthy_matmul_through_a_tracker(machine, stranger, farm):
    run = machine.capture("healthy_rpc", farm.tracker)
    assert_healthy(run, triage_here_and_there(run, stranger))
    candidate = run.show(2)["candidate"]
    assert candidate["device"] == {
        "type": "cpu",
        "key": "board",
        "address": f"127.0.0.1:{farm.tracked}",
    }
    assert set(candidate["step_seconds"]) == {"build", *ALL_STEPS} - {"time"}
    assert_passed(replay(stranger, 1, status=0))
    stranger.env["PATH"] = "/nonexistent"  # A replay on a server needs no TVM here.
    assert_passed(replay(stranger, 1, "--rpc", farm.direct, "--key", "bench", status=0))


def test_aarch64_target_on_this_machine(machine, stranger):
    (finding,) = triage_here_and_there(machine.capture("aarch64"), stranger)["findings"]
    assert (finding["cause"], finding["scope"]) == ("relocation-format", "setup")
    assert (finding["facts"]["e_machine"], finding["candidates"]) == (183, [1, 2])
    assert_reproduced(stranger, finding, "load")
    assert "(EM: 183)" in stranger.reproduce().stderr


def test_undefined_function(machine, stranger):
    run = machine.capture("missing_symbol")
    (finding,) = triage_here_and_there(run, stranger)["findings"]
    assert (finding["cause"], finding["symptom"]) == ("missing-symbol", "worker-crash")
    assert (finding["facts"]["symbol"], finding["count"]) == ("no_such_function", 2)
    assert run.show(1)["candidate"]["worker"] == {"exit_code": 127}
    assert "Subprocess terminated" in run.part(1, "--error")
    assert "symbol lookup error" in run.part(2, "--logs")
    assert "symbol lookup error" not in run.stderr.partition("tvtriage: ")[0]
    assert_reproduced(stranger, finding, "run")


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc and ptxas on PATH")
def test_cuda_kernel_over_the_shared_memory_limit(machine, stranger):
    run = machine.capture("shared_memory")
    (finding,) = triage_here_and_there(run, stranger)["findings"]
    assert finding["cause"] == "memory-limit-overflow"
    assert (finding["facts"]["requested"], finding["facts"]["limit"]) == (53504, 49152)
    assert "__shared__" in run.part(1, "--source")
    assert_reproduced(stranger, finding, "build")
    assert "uses too much shared data" in stranger.reproduce(also=["cloudpickle"]).stderr


def test_thread_extents_that_differ(machine, stranger):
    run = machine.capture("thread_extents", status=1)
    (finding,) = triage_here_and_there(run, stranger)["findings"]
    assert (finding["cause"], finding["candidates"]) == ("thread-extent-mismatch", [1, 2])
    assert finding["facts"]["axis"] in ("threadIdx.x", "blockIdx.x")
    first, second = finding["facts"]["extents"]
    assert f"two loops with extent {first} and {second}" in run.part(1, "--error")
    assert_reproduced(stranger, finding, "cost-model")
    assert "two loops with extent" in stranger.reproduce().stderr


def test_segfault(machine, stranger):
    run = machine.capture("segfault")
    (finding,) = triage_here_and_there(run, stranger)["findings"]
    assert (finding["cause"], finding["facts"]) == ("worker-crash", {"signal": "SIGSEGV"})
    assert finding["candidates"] == [1, 2]
    assert run.show(2)["candidate"]["step"] == "run"
    assert_reproduced(stranger, finding, "run")


def test_hang(machine, stranger):
    run = machine.capture("hang")
    (finding,) = triage_here_and_there(run, stranger)["findings"]
    assert (finding["cause"], finding["facts"]) == ("run-timeout", {"seconds": 3})
    assert machine.processes() == []
    assert_reproduced(stranger, finding, "run")


def test_build_that_hangs(machine, stranger):
    run = machine.capture("build_hangs")
    (finding,) = triage_here_and_there(run, stranger)["findings"]
    assert (finding["cause"], finding["facts"]) == ("build-timeout", {"seconds": 2})
    assert run.part(1, "--logs").endswith("still compiling\n")
    assert_reproduced(stranger, finding, "build")


def test_error_that_no_signature_knows(machine, stranger):
    (finding,) = triage_here_and_there(machine.capture("odd_error"), stranger)["findings"]
    assert (finding["cause"], finding["candidates"]) == ("unknown", [1, 2])
    assert finding["evidence"][0]["text"].startswith("ValueError: gremlin")
    assert_reproduced(stranger, finding, "build")
