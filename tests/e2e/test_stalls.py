"""Runs that stand still, with real TVM and a real tracker."""

import json
import socket
import zipfile

import psutil
from harness import eventually

STOP = ["--fail-fast", "--stall", "4"]


def capture_until_stopped(machine, scenario, *arguments, options=STOP):
    """The exit status depends on where the interrupt finds TVM."""
    command = ["python", machine.copy_scripts("verdicts.py"), scenario, *arguments]
    with (machine.folder / "stderr").open("w") as stderr:
        process = machine.start("capture", *options, "--", *command, stdout=stderr, stderr=stderr)
        assert process.wait(300) != 0
    eventually(lambda: not machine.processes())
    report = machine.json("triage", "run.tvt", "--fail-on", "any", status=1)
    assert report["status"] == "failures"
    return (machine.folder / "stderr").read_text(), report["findings"]


def test_a_mistyped_key_is_named_with_those_that_exist_and_with_no_option(machine, farm):
    log = machine.folder / "stderr"
    command = ["python", machine.copy_scripts("verdicts.py"), "mistyped_key", farm.tracker]
    with log.open("w") as stderr:
        process = machine.start(
            "capture", "--", *command, stdout=stderr, stderr=stderr, start_new_session=True
        )
        try:
            eventually(lambda: "Stack" in log.read_text())
            live = machine.json("triage", "run.tvt")
        finally:
            for each in psutil.Process(process.pid).children(recursive=True):
                each.terminate()
            process.wait()
    said = " ".join(log.read_text().split())
    assert said.count("tvtriage: the run has waited for the tracker for 3") == 1
    assert "the run goes on" in said
    assert "in request" in said
    for report in (live, machine.json("triage", "run.tvt", "--fail-on", "setup", status=1)):
        first = report["findings"][0]
        assert (first["cause"], first["facts"]["key"]) == ("rpc-no-device", "baord")
        assert "has board (1 server, 1 free)" in first["evidence"][0]["text"]
        assert "candidate 1 in connect" in first["evidence"][1]["text"]
        assert "one that exists (board)" in first["advice"]


def test_a_pool_whose_last_server_died(machine, farm):
    log = machine.folder / "stderr"
    command = ["python", machine.copy_scripts("verdicts.py"), "on_the_board", farm.tracker]
    with log.open("w") as stderr:
        process = machine.start("capture", *STOP, "--", *command, stdout=stderr, stderr=stderr)
        eventually((machine.folder / "served").exists)
        farm.kill_tracked()
        (machine.folder / "served").unlink()
        process.wait(300)
    (finding,) = machine.json("triage", "run.tvt")["findings"]
    assert finding["cause"] == "rpc-no-device"
    assert finding["advice"].startswith("The last server with the key `board` has left")


def test_a_tracker_that_cannot_be_reached(machine):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        said, (finding,) = capture_until_stopped(machine, "mistyped_key", port)
    assert "stopping the run" in said
    assert finding["cause"] == "rpc-connection-failed"
    assert finding["facts"] == {"address": f"127.0.0.1:{port}"}


def test_a_runner_that_outlives_its_own_limit(machine):
    said, (finding,) = capture_until_stopped(machine, "runner_outlives_its_limit")
    assert "candidate 1 has held its worker (process " in said
    assert (finding["cause"], finding["candidates"]) == ("run-timeout", [1])
    assert (
        "limit of 2 s and did not stop, in deadlock_with_the_interpreter_lock ("
        in finding["evidence"][0]["text"]
    )
    assert "Kill that worker" in finding["advice"]


def test_killing_the_stuck_worker_lets_the_run_go_on_as_advised(machine):
    log = machine.folder / "stderr"
    command = ["python", machine.copy_scripts("verdicts.py"), "runner_outlives_its_limit"]
    options = ["--stall", "4", "--format", "json"]

    def stall():
        lines = [line for line in log.read_text().splitlines() if '"past-limit"' in line]
        return lines and json.loads(lines[0])["stall"]

    with log.open("w") as stderr:
        process = machine.start("capture", *options, "--", *command, stdout=stderr, stderr=stderr)
        psutil.Process(eventually(stall)["process"]).kill()
        assert process.wait(300) == 0
    (finding,) = machine.json("triage", "run.tvt")["findings"]
    assert (finding["cause"], finding["candidates"]) == ("run-timeout", [1])


def test_a_tuner_that_is_stuck_before_its_first_candidate(machine):
    said, (finding,) = capture_until_stopped(machine, "stuck_in_the_search")
    assert "nothing has moved for" in said
    assert (finding["cause"], finding["scope"]) == ("stalled", "setup")
    assert "in wait_for_ever (verdicts.py:" in finding["evidence"][1]["text"]
    assert "in stuck_in_the_search" in machine.run("show", "run.tvt", "--error").stdout
    machine.run("export", "run.tvt")
    assert "wait_for_ever" in zipfile.ZipFile(machine.folder / "bug.zip").read("README.md").decode()


def test_a_slow_but_healthy_run_gets_no_warning(machine):
    run = machine.capture("slow_but_healthy", script="verdicts.py", options=STOP)
    assert run.triage()["status"] == "healthy"
    assert run.triage()["notes"] == []


def test_a_stall_that_ends_is_only_a_note(machine):
    script = """
import json, os, sys, time
def emit(**event):
    open(os.environ["TVTRIAGE_SPOOL"] + "/events.jsonl", "a").write(json.dumps(event) + "\\n")
emit(event="task", task_key=1)
emit(event="candidate", candidate=1, task_key=1)
emit(event="step", candidate=1, step="run")
while "nothing has moved" not in open("stderr").read():
    time.sleep(0.1)
emit(event="result", candidate=1)
"""
    with (machine.folder / "stderr").open("w") as stderr:
        command = ["capture", "--stall", "1", "--", "python", "-c", script]
        assert machine.start(*command, stderr=stderr).wait(120) == 0
    assert "candidate 1 in run" in (machine.folder / "stderr").read_text()
    report = machine.json("triage", "run.tvt")
    assert report["status"] == "healthy"
    assert "and then went on" in report["notes"][0]


def test_a_time_out_tells_an_import_from_a_slow_build(machine):
    run = machine.capture("default_build_with_little_time", script="verdicts.py")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["facts"]["importing"]) == ("build-timeout", "tensor_intrin")
    assert "`initializer` that imports it" in finding["advice"]
    assert "in default_build" in run.part(1, "--error")


def test_an_import_in_the_initializer_does_not_count_against_the_limit(machine):
    run = machine.capture("slow_import_in_an_initializer", script="verdicts.py")
    assert run.triage()["status"] == "healthy"
