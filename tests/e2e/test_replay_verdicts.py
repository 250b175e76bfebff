"""--check, --repeat and --rebuild, and what triage makes of saved attempts."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import Machine, outcome

MISCOMPILED, FLAKY, CRASHING, PICKY = range(1, 5)
pytestmark = pytest.mark.xdist_group("verdicts")


@pytest.fixture(scope="module")
def faults(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("faults")).capture("cpu", script="kernels.py")


def test_a_miscompiled_artifact_fails_the_check_and_triage_then_knows(faults):
    machine, bundle = faults.machine, faults.copy("checked.tvt")
    report = machine.json("replay", bundle, MISCOMPILED, "--check", status=1)
    assert outcome(report) == ("different-failure", "wrong-result", "check")
    assert "at index [37]: " in report["attempts"][0]["error"]
    assert "(1 of 64 elements, tolerance 0.001)" in report["attempts"][0]["error"]
    triage = machine.json("triage", bundle)
    assert triage["candidates"]["failed"] == 3
    assert {each["cause"]: each["candidates"] for each in triage["findings"]} == {
        "rpc-session-lost": [FLAKY, CRASHING],
        "wrong-result": [MISCOMPILED],
    }
    words = ["replay", bundle, "--cause", "wrong-result"]
    assert outcome(machine.json(*words, status=1))[1] == "wrong-result"
    assert outcome(machine.json(*words, "--check", "--tolerance", 5)) == ("passed", None, "time")
    assert machine.json("triage", bundle)["candidates"]["failed"] == 2


def test_a_poor_reference_is_no_fault_and_one_of_no_numbers_hides_none(machine):
    report = machine.capture("sums", script="kernels.py").replay(1, 2, "--check", status=1)
    assert [attempt["cause"] for attempt in report["attempts"]] == [None, "wrong-result"]


def test_a_server_that_fails_in_the_upload_reproduces_nothing(faults, faulty_server):
    words = [CRASHING, "--rpc", faulty_server, "--key", "kill-upload", "--repeat", 2]
    report = faults.replay(*words, status=1)
    assert (report["verdict"], report["recurrence"]) == ("different-failure", [])


def test_repeats_tell_one_crash_in_three_from_one_that_always_recurs(faults):
    machine, bundle = faults.machine, faults.copy("repeated.tvt")
    report = machine.json("replay", bundle, "--failed", "--repeat", 3, "--jobs", 2, status=1)
    assert [
        (each["candidate"], each["pattern"], each["failures"]) for each in report["recurrence"]
    ] == [
        (FLAKY, "flaky", 1),
        (CRASHING, "always", 3),
    ]
    assert (report["verdict"], report["findings"][0]["count"]) == ("reproduced", 2)
    (finding,) = machine.json("triage", bundle)["findings"]
    assert (finding["cause"], finding["symptom"]) == ("worker-crash", "rpc-session-lost")
    assert finding["recurrence"] == report["recurrence"]
    assert f"{FLAKY}: flaky" in machine.run("triage", bundle).stdout


def test_a_failure_that_is_tied_to_one_device(faults, pool):
    words = [PICKY, "--check", "--repeat", 8, "--tracker", pool.tracker, "--key", "board"]
    (recurrence,) = faults.replay(*words, status=1)["recurrence"]
    assert (recurrence["pattern"], recurrence["devices"]) == ("device", [pool.second])


def test_attempts_go_beside_a_bundle_that_cannot_change_and_into_its_export(faults, healthy):
    machine = faults.machine
    machine.run("export", faults.bundle, CRASHING, "-o", "bug.zip")
    read_only = faults.copy("read-only.tvt")
    read_only.chmod(0o444)
    for path in (machine.folder / "bug.zip", read_only):
        before = path.read_bytes()
        assert f"{path}.attempts.jsonl" in machine.run("replay", path, CRASHING, status=1).stderr
        assert path.read_bytes() == before
        again = machine.json("export", path, CRASHING, "-o", "again.zip")["path"]
        for each in (path, again):
            assert machine.json("show", each, CRASHING)["findings"][0]["cause"] == "worker-crash"
    read_only.unlink()
    shutil.copy(healthy.bundle, read_only)  # Another run takes its name.
    assert machine.json("triage", read_only)["findings"] == []


def test_nothing_to_replay_and_bad_choices(healthy):
    machine = healthy.machine
    assert machine.refuses("replay", healthy.bundle, "--failed", status=0).endswith(
        "no candidate failed"
    )
    for words, reason in (
        ([], "N, --failed, --cause or --fix is required"),
        (["--cause", "gremlins"], "gremlins"),
        ([1, "--failed"], "excludes"),
        ([1, "--opencl", "--rpc", "127.0.0.1:1"], "excludes"),
        ([1, "--tracker", "2"], "'2' is not HOST:PORT"),
        ([1, "--repeat", 0], "--repeat"),
    ):
        assert reason in machine.refuses("replay", healthy.bundle, *words)


def test_a_foreign_candidate_passes_once_it_is_rebuilt_for_this_machine(machine):
    run = machine.capture("aarch64_quickly", script="kernels.py")
    assert outcome(run.replay(1, "--rebuild", status=1)) == (
        "reproduced",
        "relocation-format",
        "load",
    )
    report = machine.json("replay", run.bundle, 1, "--target", "llvm -num-cores=2", "--check")
    assert outcome(report) == ("passed", None, "time")
    (attempt,) = report["attempts"]
    assert attempt["rebuilt_from"] == "trace.json on workload.json"
    assert [each["what"] for each in attempt["differences"]] == ["target"]
    assert run.triage()["findings"][0]["cause"] == "relocation-format"
    # For git bisect, another failure is a commit to skip.
    machine.env["CXX"] = "no-such-g++"
    assert outcome(run.replay(1, "--rebuild", status=125))[:2] == (
        "different-failure",
        "toolchain-missing",
    )


def test_each_stored_form_is_tried(healthy, machine):
    bundle = shutil.copy(healthy.bundle, machine.folder)
    for spoilt, form in (
        ("workload.json", "trace.json on workload.py"),
        ("trace.json", "ir.json"),
        ("ir.json", "ir.py"),
        ("ir.py", None),
    ):
        with closing(sqlite3.connect(bundle)) as database, database:
            other = "(SELECT blob FROM files WHERE name = 'trace.py')"
            database.execute(f"UPDATE files SET blob = {other} WHERE name = ?", [spoilt])
        words = ["replay", bundle, 1, "--rebuild", "--trust", "--format", "json"]
        (attempt,) = json.loads(machine.run(*words, status=0 if form else 125).stdout)["attempts"]
        assert attempt["rebuilt_from"] == form
    assert "cannot load the IR" in attempt["reason"]
