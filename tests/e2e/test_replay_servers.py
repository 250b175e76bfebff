"""Replay through trackers and proxies, over a pool, and on servers that go wrong."""

import json
import os
import pty
import resource
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from harness import SCRIPTS, outcome

ARTIFACT = "artifact/tvm_tmp_mod.tar"


def save_artifact(run, path):
    path.write_bytes(run.machine.run("show", run.bundle, 1, "--file", ARTIFACT, text=False).stdout)


def test_outputs_equal_those_of_tvms_own_client(healthy, machine, pool, farm):
    save_artifact(healthy, machine.folder / "kernel.tar")
    inputs = [f"1-input-{number}.npy" for number in range(3)]
    for place in (
        ("rpc", farm.direct, "bench"),
        ("rpc", pool.proxy, "phone"),
        ("tracker", pool.tracker, "board"),
        ("tracker", pool.tracker, "phone"),
    ):
        kind, address, key = place
        report = healthy.replay(
            1, f"--{kind}", address, "--key", key, "--check", "--dump", machine.folder
        )
        assert outcome(report) == ("passed", None, "time")
        client = [sys.executable, SCRIPTS / "python_client.py", "kernel.tar", *inputs, "--", *place]
        subprocess.run(client, cwd=machine.folder, env=machine.env, check=True, timeout=120)
        a, b, _ = (np.load(machine.folder / name) for name in inputs)
        ours = np.load(machine.folder / "1-output-2.npy")
        assert np.array_equal(ours, np.load(machine.folder / "python-2.npy"))
        assert np.array_equal(ours, a @ b)


def test_a_trackers_keys_its_defaults_and_a_busy_pool(machine, farm):
    run = machine.capture("healthy_rpc", farm.tracker)
    tracker = f"127.0.0.1:{farm.tracker}"
    (attempt,) = run.replay(1)["attempts"]
    assert attempt["where"].startswith("this machine")
    assert f"--tracker {tracker} --key board" in attempt["notes"][-1]
    assert (
        run.replay(1, "--tracker", tracker)["attempts"][0]["where"] == f"127.0.0.1:{farm.tracked}"
    )

    assert "TVM_TRACKER_HOST" in machine.refuses("replay", run.bundle, 1, "--tracker")
    machine.env.update(TVM_TRACKER_HOST="127.0.0.1", TVM_TRACKER_PORT=str(farm.tracker))
    assert run.replay(1, "--tracker")["verdict"] == "passed"
    machine.env["TVM_TRACKER_KEY"] = "bored"
    report = run.replay(1, "--tracker", status=125)
    assert outcome(report) == ("not-run", "rpc-no-device", "connect")
    assert (
        "no server with the key 'bored'; it has board (1 server" in report["attempts"][0]["reason"]
    )
    line = machine.refuses("replay", run.bundle, 1, "--tracker", farm.direct, status=125)
    assert "not a TVM tracker" in line

    hold = f"from tvm import rpc; s = rpc.connect_tracker('127.0.0.1', {farm.tracker})"
    hold += ".request('board'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with machine.in_background(sys.executable, "-c", hold, **pipes) as holder:
        holder.stdout.readline()
        report = run.replay(1, 2, "--key", "board", "--wait", 0.5, status=125)
        for attempt in report["attempts"]:
            assert (
                "no free 'board' for 0.5 s (--wait); it has board (1 server, 0 free"
                in attempt["reason"]
            )
        doctor = machine.json(
            "doctor", "--target", "llvm", "--key", "board", "--wait", 0.5, status=1
        )
        assert (doctor["steps"][-1]["name"], doctor["findings"][0]["cause"]) == (
            "tracker",
            "rpc-no-device",
        )


@pytest.mark.parametrize("step", ["upload", "load", "allocate", "run", "time"])
@pytest.mark.parametrize("fault", ["kill", "stall", "cut", "oversized", "endless", "garbled"])
def test_a_fault_of_the_server_gives_its_cause_and_step(healthy, faulty_server, fault, step):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (100 * 2**20,) * 2)

    waits = fault in ("stall", "endless")
    words = ["replay", healthy.bundle, 1, "--rpc", faulty_server, "--key", f"{fault}-{step}"]
    words += ["--no-save", "--timeout", 2 if waits else 60]
    report = healthy.machine.json(*words, status=1, preexec_fn=limit_memory)
    cause = "run-timeout" if waits else "rpc-session-lost"
    assert outcome(report) == ("different-failure", cause, step)


@pytest.mark.parametrize(
    ("fault", "reason"), [("kill", "TVM 0.6 or earlier"), ("stall", "no answer within 1 s")]
)
def test_a_server_that_fails_after_the_handshake(healthy, faulty_server, fault, reason):
    words = ["--rpc", faulty_server, "--key", f"{fault}-connect", "--timeout", 1]
    report = healthy.replay(1, *words, status=125)
    assert outcome(report) == ("not-run", "rpc-connection-failed", "connect")
    assert reason in report["attempts"][0]["reason"]


@pytest.mark.parametrize("option", ["--rpc", "--tracker"])
def test_a_server_that_is_not_tvm(healthy, option):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with listener.accept()[0] as client:
                client.sendall(b"SSH-2.0-OpenSSH_9.2\r\n")
                client.recv(100)

        threading.Thread(target=answer).start()
        report = healthy.replay(1, option, f"127.0.0.1:{listener.getsockname()[1]}", status=125)
    assert outcome(report) == ("not-run", "rpc-connection-failed", "connect")
    assert "it is not a TVM" in report["attempts"][0]["reason"]


def test_servers_that_offer_less(healthy, faulty_server):
    assert healthy.replay(1, "--rpc", faulty_server, "--key", "hexagon")["verdict"] == "passed"
    (attempt,) = healthy.replay(1, "--rpc", faulty_server, "--key", "app", status=125)["attempts"]
    assert "the server does not link" in attempt["reason"]


def test_a_hundred_candidates_outlive_one_of_two_servers(healthy, machine, pool):
    save_artifact(healthy, machine.folder / "kernel")
    record = healthy.show(1)
    events = [{"event": "task", "task_key": 1, "settings": record["task"]["settings"]}]
    for number in range(100):
        files = {ARTIFACT: {"path": f"kernel{number}"}, "error.txt": "TimeoutError"}
        arguments = record["candidate"]["arguments"]
        events.append({"event": "candidate", "candidate": str(number), "task_key": 1})
        events.append(
            {"event": "result", "candidate": str(number), "arguments": arguments, "files": files}
        )
    write = 'for n in $(seq 0 99); do cp kernel "$TVTRIAGE_SPOOL/files/kernel$n"; done;'
    write += 'cat >>"$TVTRIAGE_SPOOL/events.jsonl"'
    machine.run("capture", "--", "sh", "-c", write, input="\n".join(map(json.dumps, events)) + "\n")

    terminal, theirs = pty.openpty()
    words = [
        "replay",
        "run.tvt",
        "--failed",
        "--jobs",
        2,
        "--tracker",
        pool.tracker,
        "--key",
        "board",
    ]
    with machine.start(*words, stdout=subprocess.PIPE, stderr=theirs, text=True) as process:
        lines = [process.stdout.readline() for _ in range(20)]
        pool.kill_second()
        assert b"] Replayed " in os.read(terminal, 65536)
        threading.Thread(
            target=lambda: [os.read(terminal, 65536) for _ in range(500)], daemon=True
        ).start()
        lines += process.stdout.readlines()
    assert (process.returncode, lines[-1]) == (0, "100 candidates: 100 passed\n")
    assert sorted(int(line.split()[0]) for line in lines[:100]) == list(range(1, 101))

    def saved(number):
        shown = machine.json("show", "run.tvt", number)["candidate"]["files"]
        (name,) = (name for name in shown if name.startswith("attempts/"))
        (attempt,) = json.loads(machine.run("show", "run.tvt", number, "--file", name).stdout)
        return attempt["where"]

    assert pool.second in {saved(number) for number in range(1, 11)}
    assert pool.second not in {saved(number) for number in range(91, 101)}
