import socket

from harness import eventually

WARNING = "a whole batch failed for one set-up cause"


def test_fail_fast_stops_a_hopeless_run_cleanly(machine):
    run = machine.capture(
        "long_and_hopeless", script="devices.py", options=["--fail-fast"], status=1
    )
    assert run.stderr.count(WARNING) == 1
    assert "cleaned up" in run.stdout
    report = run.triage()
    assert [finding["cause"] for finding in report["findings"]] == ["missing-symbol"]
    assert report["notes"] == ["--fail-fast stopped the run."]
    eventually(lambda: not machine.processes())


def test_fail_fast_leaves_a_run_with_faulty_candidates_alone(machine):
    run = machine.capture("segfault", options=["--fail-fast"])
    assert WARNING not in run.stderr


def test_a_device_that_goes_away_is_reported_once_while_the_run_goes_on(machine, farm):
    log = machine.folder / "stderr"
    with socket.socket() as closed, log.open("w") as stderr:
        closed.bind(("127.0.0.1", 0))
        command = ["python", machine.copy_scripts("devices.py"), "tracker_goes_away"]
        process = machine.start(
            "capture",
            "--",
            *command,
            farm.tracker,
            closed.getsockname()[1],
            stderr=stderr,
            stdout=stderr,
        )
        try:
            eventually(lambda: WARNING in log.read_text() or process.poll() is not None)
        finally:
            (machine.folder / "warned").touch()
            status = process.wait()
    assert status == 0
    assert log.read_text().count(WARNING) == 1
    report = machine.json("triage", "run.tvt")
    assert [(each["cause"], each["candidates"]) for each in report["findings"]] == [
        ("rpc-connection-failed", [3, 4, 5, 6])
    ]
