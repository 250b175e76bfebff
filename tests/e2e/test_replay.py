"""Trust, servers, and what replay says when it cannot try."""

import os
import pty
import shutil
import socket
import sqlite3
import subprocess
import venv
from contextlib import closing

from harness import eventually


def test_ones_own_capture_needs_no_trust_and_shows_each_step(healthy):
    lines = healthy.machine.run("replay", healthy.bundle, 1).stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:7]] == [
        [step, "ok"] for step in ("connect", "upload", "load", "allocate", "run", "time")
    ]
    assert lines[-1].startswith("passed: ")
    assert "s per run; the run recorded " in lines[-1]


def test_a_strangers_bundle_is_not_run(healthy, stranger):
    assert "--trust" in stranger.refuses("replay", healthy.bundle, 1, status=125)
    assert stranger.json("replay", healthy.bundle, 1, status=125)["verdict"] == "not-run"


def test_ones_own_bundle_is_not_run_once_it_has_been_altered(healthy, machine):
    altered = shutil.copy(healthy.bundle, machine.folder)
    with closing(sqlite3.connect(altered)) as database:
        database.executescript(
            "UPDATE tasks SET record = json_set(record, '$.settings.python', '/bin/false')"
        )
    assert "--trust" in healthy.machine.refuses("replay", altered, 1, status=125)


def test_the_prompt_takes_only_yes(healthy, stranger):
    for answer, status in ((b"\n", 125), (b"y\n", 0)):
        ours, theirs = pty.openpty()
        with stranger.start("replay", healthy.bundle, 1, stdin=theirs, stderr=theirs) as process:
            asked = b""
            while b"[y/N]" not in asked:
                asked += os.read(ours, 1024)
            os.write(ours, answer)
            assert process.wait(120) == status
        os.close(ours)
        os.close(theirs)


def test_without_tvm_nothing_is_tried(healthy, tmp_path):
    words = ("replay", healthy.bundle, 1, "--python")
    line = healthy.machine.refuses(*words, "/nonexistent/python", status=125)
    assert line.endswith("there is no file /nonexistent/python")
    venv.create(tmp_path / "bare")
    line = healthy.machine.refuses(*words, tmp_path / "bare/bin/python", status=125)
    assert "no Python with TVM" in line


def test_a_server_that_is_unreachable_or_silent(healthy):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{port.getsockname()[1]}"
        words = ("replay", healthy.bundle, 1, "--rpc", address, "--timeout", 0.5)
        line = healthy.machine.refuses(*words, status=125)
        assert line.endswith(f"cannot connect to {address}: Connection refused")
        port.listen()
        assert "no answer within 0.5 s" in healthy.machine.refuses(*words, status=125)


def test_a_wrong_key(healthy, farm):
    line = healthy.machine.refuses("replay", healthy.bundle, 1, "--rpc", farm.direct, status=125)
    assert "refused the key" in line


def test_a_crash_on_a_server_is_explained_by_a_local_replay(machine, farm):
    run = machine.capture("segfault_rpc", farm.tracker)
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], run.show(1)["candidate"]["step"]) == ("rpc-session-lost", "run")
    report = machine.json("replay", run.bundle, 1, status=1)
    assert (report["verdict"], report["findings"][0]["facts"]) == (
        "reproduced",
        {"signal": "SIGSEGV"},
    )


def test_a_hang_on_a_server(machine, farm):
    run = machine.capture("hang_rpc", farm.tracker)
    assert [finding["cause"] for finding in run.triage()["findings"]] == ["run-timeout"]
    report = machine.json("replay", run.bundle, 1, "--rpc", farm.direct, "--key", "bench", status=1)
    assert (report["verdict"], report["findings"][0]["cause"]) == ("reproduced", "run-timeout")


def test_a_servers_linker_error(machine, farm):
    run = machine.capture("aarch64_rpc", farm.tracker)
    assert run.show(1)["candidate"]["step"] == "load"
    report = machine.json(
        "replay", run.bundle, 1, 2, "--rpc", farm.direct, "--key", "bench", status=1
    )
    assert (report["verdict"], report["findings"][0]["candidates"]) == ("reproduced", [1, 2])
    assert report["findings"][0]["facts"]["e_machine"] == 183


def test_a_slow_kernel_differs_under_a_short_limit_and_dies_with_replay(machine):
    run = machine.capture("slow")
    report = machine.json("replay", run.bundle, 1, "--timeout", 2, status=1)
    assert (report["verdict"], report["findings"][0]["cause"]) == (
        "different-failure",
        "run-timeout",
    )

    with machine.start("replay", run.bundle, 1, stdout=subprocess.PIPE) as process:
        while b"allocate" not in process.stdout.readline():
            assert process.poll() is None
        process.kill()
    eventually(lambda: machine.processes() == [], seconds=5)
    assert list(machine.tmp.glob("tvtriage-*")) == []


def test_a_fault_of_the_replays_own_is_not_the_recorded_crash(machine):
    run = machine.capture("symbol_only_in_the_run")
    assert run.triage()["findings"][0]["facts"] == {"signal": "SIGSEGV"}
    report = machine.json("replay", run.bundle, 1, status=1)
    assert report["findings"][0]["cause"] == "missing-symbol"
    assert report["verdict"] == "different-failure"


def test_a_healthy_kernel_for_another_machine_is_not_run(machine):
    run = machine.capture("passes_on_a_board")
    report = machine.json("replay", run.bundle, 1, status=125)
    assert report["findings"] == []
    assert "built for AArch64" in report["attempts"][0]["reason"]


def test_the_runs_toolchain_variables_and_only_the_values_that_its_code_names(machine, stranger):
    run = machine.capture("toolchain_variable")
    pickled = machine.run("show", run.bundle, 1, "--file", "builder.pickle", text=False).stdout
    assert b"OPT_LEVEL" in pickled
    assert b"not for the bug report" not in pickled
    report = machine.json("replay", run.bundle, 1, status=1)
    assert report["verdict"] == "reproduced"
    assert "no clang-for-phones for level 2" in report["attempts"][0]["error"]
    report = stranger.json("replay", run.send_to(stranger), 1, "--trust", status=1)
    assert report["verdict"] == "different-failure"
    assert any("TVM_NDK_CC" in note for note in report["attempts"][0]["notes"])


def test_a_candidate_left_out_of_an_export_needs_no_trust_to_say_so(healthy, machine):
    machine.run("export", healthy.bundle, 1, "-o", "one.zip")
    assert "export run.tvt 2" in machine.refuses("replay", "one.zip", 2, status=125)


def test_another_thread_count_or_temporary_folder_is_a_difference(healthy, stranger):
    stranger.env["TVM_NUM_THREADS"] = "1"
    (attempt,) = stranger.json("replay", healthy.bundle, 1, "--trust", "--no-save")["attempts"]
    now = {each["what"]: each["now"] for each in attempt["differences"]}
    assert now.items() >= {"TVM_NUM_THREADS": "1", "temporary folder": str(stranger.tmp)}.items()
