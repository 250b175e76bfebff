"""The device's side of the story, from real servers on loopback."""

import gzip
import re
import signal
import subprocess
import sys

import pytest
from harness import SCRIPTS, TOOL, eventually


def board(machine, farm, name):
    return machine.in_background(sys.executable, SCRIPTS / "board.py", farm.tracker, name)


def wait_for_boards(machine, *names):
    for path in (machine.folder / f"{name}.log" for name in names):
        eventually(lambda path=path: path.exists() and "bind to" in path.read_text())


def follow(name, *files):
    return ["--remote-log", f"{name}=tail -F {' '.join(files)}"]


def logs_of(run, number):
    contents = run.show(number, "--logs")["contents"]
    return {name[5:-4]: text for name, text in contents.items() if name.startswith("logs/")}


def speakers(text):
    """The kernels whose words the log gives as surely this candidate's."""
    return {int(n) for n in re.findall(r"(?m)^(?!\[shared\]).*words of kernel (\d+)", text)}


def assert_crashes(run, numbers):
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["symptom"]) == ("worker-crash", "rpc-session-lost")
    assert finding["candidates"] == numbers
    assert finding["evidence"][0]["where"] == f"candidate {numbers[0]}, device log"
    return finding


def test_last_words_reach_the_right_candidate_though_the_server_comes_and_goes(machine, farm):
    options = [*follow("plain", "a.log"), *follow("logcat", "a.logcat")]
    # As `adb logcat` does when the cable is pulled: it ends, then prints its whole buffer again.
    options += ["--remote-log", "flaky=timeout 2 tail -n +1 -F a.log"]
    with board(machine, farm, "a"):
        wait_for_boards(machine, "a")
        run = machine.capture("one_server", farm.tracker, script="remote.py", options=options)
    assert not [each for each in machine.processes() if each.name() == "tail"]
    assert "Its clock reads UTC+01:00, 3." in " ".join(run.stderr.split())
    assert "SIGABRT" not in str(assert_crashes(run, [4]))

    saved = (machine.folder / "a.logcat").read_text()
    (machine.folder / "saved.txt.gz").write_bytes(
        gzip.compress(saved.replace("\n", "\r\n").encode("utf-16"))
    )
    (log,) = machine.json("attach", run.bundle, "saved.txt.gz")["logs"]
    assert (log["time_zone"], round(log["clock_seconds"])) == ("+01:00", 3603)
    for number in range(1, 9):
        logs = logs_of(run, number)
        assert {name: speakers(text) for name, text in logs.items()} == {
            key: {number} for key in ["flaky", "logcat", "plain", "saved.txt"]
        }
        assert ("last words" in logs["logcat"]) == (number == 4)
        assert re.search(r"(?m)^\[other process\] .* in a game$", logs["logcat"])
        assert logs["flaky"].count("load_module") == 1
    assert "last words of kernel 4" in run.part(4, "--logs")
    machine.run("replay", run.bundle, 1)  # The logs have broken no seal.


def test_two_servers_at_once_never_lend_a_line_to_the_wrong_candidate(machine, farm):
    options = [*follow("a", "a.log"), *follow("b", "b.log"), *follow("both", "a.log", "b.log")]
    options += [*follow("phone_a", "a.logcat"), *follow("phone_b", "b.logcat")]
    options += ["--remote-log", "mixed=tail -q -F a.log b.log"]
    with board(machine, farm, "a"), board(machine, farm, "b"):
        wait_for_boards(machine, "a", "b")
        run = machine.capture("two_servers", farm.tracker, script="remote.py", options=options)
    assert_crashes(run, [9, 16])
    for name in "ab":
        assert "words of kernel" in (machine.folder / f"{name}.log").read_text()
    phones = ""
    for number in range(1, 25):
        logs = logs_of(run, number)
        assert all(speakers(text) <= {number} for text in logs.values()), logs
        assert sum("words of kernel" in logs.get(name, "") for name in "ab") == 1
        assert speakers(logs.get("a", "") + logs.get("b", "")) == {number}
        assert speakers(logs["both"]) == {number}
        assert f"words of kernel {number}:" in logs["mixed"]
        phones += logs.get("phone_a", "") + logs.get("phone_b", "")
    # With no ports, and servers in step, some sessions cannot be told apart.
    assert "words of kernel" in phones


def test_a_silent_server_that_the_tuner_starts_needs_no_flag(machine):
    run = machine.capture("own_server", script="remote.py")
    assert assert_crashes(run, [3])["facts"] == {"signal": "SIGSEGV"}
    assert [speakers(run.part(number, "--logs")) for number in (1, 2, 3)] == [{1}, {2}, {3}]
    assert "last words of kernel 3" in run.stderr


def test_a_capture_around_the_server_merges_with_the_tuners(machine, stranger, farm):
    server = [sys.executable, "-m", "tvm.exec.rpc_server", "--host", "127.0.0.1", "--key", "phone"]
    server += ["--port", 19900, "--port-end", 19999, "--tracker", f"127.0.0.1:{farm.tracker}"]
    with (
        (stranger.folder / "printed").open("w") as printed,
        stranger.in_background(TOOL, "capture", "--", *server, stderr=printed) as process,
    ):
        run = machine.capture("short", farm.tracker, script="remote.py")
        eventually(lambda: "SIGSEGV" in stranger.run("show", "run.tvt", "--logs").stdout)
        process.send_signal(signal.SIGTERM)
        process.wait(60)
    for left in stranger.processes():  # TVM's server leaves its worker behind.
        left.kill()
    printed = (stranger.folder / "printed").read_text()
    assert "last words of kernel 3" in printed
    assert "this looks like a server" in printed
    assert run.triage()["findings"][0]["cause"] == "rpc-session-lost"

    machine.run("merge", stranger.folder / "run.tvt", "-o", run.bundle)
    assert assert_crashes(run, [3])["facts"] == {"signal": "SIGSEGV"}
    assert [speakers(run.part(number, "--logs")) for number in (1, 2, 3)] == [{1}, {2}, {3}]


def test_each_upload_of_a_script_with_no_tuner_is_a_candidate(machine, farm):
    run = machine.capture("no_tuner", farm.direct, script="remote.py", status=1)
    assert run.stdout == "went on\n"
    rows = machine.json("list", run.bundle)["candidates"]
    assert [(row["outcome"], row["step"]) for row in rows] == [
        ("passed", "run"),
        ("passed", "run"),
        ("failed", "load"),
        ("failed", "run"),
    ]
    assert rows[0]["run_seconds"]
    assert rows[3]["cause"] == "rpc-session-lost"
    assert sum(finding["count"] > 0 for finding in run.triage()["findings"]) == 2
    assert len(run.triage()["findings"]) == 2
    assert "words of kernel 2" in run.part(2, "--source")
    assert run.part(3, "--file", "artifact/broken.so") == "no library"
    assert machine.json("replay", run.bundle, 2)["verdict"] == "passed"


def test_the_uploads_of_a_runner_of_the_users_own_are_its_candidates(machine, farm):
    run = machine.capture("own_runner", farm.direct, script="remote.py")
    assert run.triage()["candidates"]["total"] == 2
    for number in (1, 2):
        candidate = run.show(number)["candidate"]
        assert (candidate["run_seconds"], candidate["device"]["address"]) == ([0.001], farm.direct)


def test_libraries_with_names_of_their_own_need_no_clock(machine):
    names = ["tmp_func_0123456789abcdef", "tmp_func_aaaabbbbccccdddd", "tmp_func_ffff000011112222"]
    events = [{"event": "task", "task_key": 1}]
    for name in reversed(names):
        files = {f"artifact/{name}.dylib": name, "error.txt": "RPCError: "}
        events.append({"event": "candidate", "candidate": name, "task_key": 1})
        events.append({"event": "result", "candidate": name, "files": files})
    run = machine.capture_events(events)
    log = ""
    for name, message in zip(
        names, ["XPC_ERROR_CONNECTION_INTERRUPTED", "fine", "ok"], strict=True
    ):
        for text in ("Connecting to the proxy server..", f"Load module from /t/{name}.dylib ..."):
            log += f"**2020-01-01 10:00:00.100000-0800 app[5:6] {text}**\n"
        log += f"**2020-01-01 10:00:01.100000-0800 app[5:6] Compiler failed with {message}**\n"
    machine.run("attach", run.bundle, "-", input=log)
    rows = machine.json("list", run.bundle)["candidates"]
    assert [row["cause"] for row in rows] == ["unknown", "unknown", "device-compiler-crash"]

    before = machine.run("show", run.bundle, "--logs").stdout
    machine.run("attach", run.bundle, "-", input=log)
    machine.run("attach", run.bundle, "-", input=log + "one more line\n")
    assert machine.run("show", run.bundle, "--logs").stdout == before + "one more line\n"


def test_a_server_that_is_not_python_has_its_output_kept_and_passed_on(machine):
    server = machine.folder / "tvm_rpc"
    server.write_text("#!/bin/sh\necho out; echo 'Connection success 127.0.0.1:5' >&2; exit 4\n")
    server.chmod(0o755)
    done = machine.run("capture", "--", server, status=4)
    assert done.stdout == "out\n"
    assert done.stderr.startswith("Connection success")
    assert "Log output: 2 lines in 1 session" in done.stderr


def test_a_command_whose_output_is_logged_outlives_a_killed_capture(machine):
    script = "kill -KILL $PPID; sleep 0.5; echo one; sleep 0.2; echo two >&2; echo three"
    done = machine.run("capture", "--log-output", "--", "sh", "-c", script, status=-signal.SIGKILL)
    assert (done.stdout, done.stderr) == ("one\nthree\n", "two\n")


def test_of_two_loaded_modules_the_one_that_was_called_is_blamed(machine, farm):
    run = machine.capture("two_modules", farm.direct, script="remote.py", status=1)
    rows = machine.json("list", run.bundle)["candidates"]
    assert [row["outcome"] for row in rows] == ["failed", "passed"]


def test_a_log_command_that_fails_is_named_and_the_run_goes_on(machine):
    done = machine.run("capture", "--remote-log", "phone=no-such-adb", "--", "sleep", "1")
    assert done.stderr.count("the command of the log 'phone' exited with status 127") == 1
    assert machine.run("show", "run.tvt", "--logs").stdout.count("not found") == 1


def test_a_log_command_does_not_outlive_a_killed_capture(machine):
    words = ["capture", "--remote-log", "a=touch up; exec sleep 600", "--", "cat"]
    with machine.start(*words, stdin=subprocess.PIPE) as process:
        eventually((machine.folder / "up").exists)
        process.kill()
    eventually(lambda: machine.processes() == [])


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["capture", "--remote-log", "adb logcat", "--", "true"], "expected NAME=COMMAND"),
        (["capture", "--remote-log", "../a=b", "--", "true"], "expected NAME=COMMAND"),
        (["capture", *["--remote-log", "a=b"] * 2, "--", "true"], "'a' is given twice"),
        (["capture", "--max-size", "big", "--", "true"], "'big' is not a size"),
        (["attach", "run.tvt", "good.txt", "missing.txt"], "missing.txt: No such file"),
        (["attach", "run.tvt", "run.tvt"], "a bundle, not a log"),
        (["attach", "bug.zip", "good.txt"], "an archive cannot be changed"),
        (["show", "run.tvt"], "N is required"),
    ],
)
def test_bad_usage_is_named_and_changes_nothing(machine, words, reason):
    machine.run("capture", "--", "true")
    machine.run("export", "run.tvt")
    (machine.folder / "good.txt").write_text("a line\n")
    before = (machine.folder / "run.tvt").read_bytes()
    assert reason in machine.refuses(*words)
    assert (machine.folder / "run.tvt").read_bytes() == before
    assert not (machine.folder / "run-2.tvt").exists()
