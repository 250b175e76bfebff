"""What clusters and their users do to a bundle and its spool."""

import contextlib
import errno
import json
import os
import resource
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time

import pytest
from harness import ROOT, SCRIPTS, TOOL, eventually, steady

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
OWN_NODE = ["unshare", "-pf" if os.geteuid() == 0 else "-rpf", "--mount-proc"]


def shell(*words):
    return shlex.join(map(str, words))


def total(machine, name="run.tvt"):
    return machine.json("triage", name)["candidates"]["total"]


def has_begun(machine, count=1):
    return (machine.folder / "begun").exists() and (
        machine.folder / "begun"
    ).stat().st_size >= count


def leave_hot_journal(path):
    """As a writer does that is killed halfway through a transaction."""
    script = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.executescript("PRAGMA cache_size = 2; BEGIN; DELETE FROM candidates; DELETE FROM blobs")
os._exit(0)"""
    subprocess.run([sys.executable, "-c", script, path], check=True)
    assert path.with_name(path.name + "-journal").stat().st_size > 100_000


@pytest.mark.parametrize("successor", [None, "capture", "merge", "copy"])
def test_a_journal_goes_only_into_its_own_file(machine, successor):
    machine.run("capture", "--", *steady(300))
    machine.run("capture", "-o", "other.tvt", "--", *steady(20))
    bundle = machine.folder / "run.tvt"
    leave_hot_journal(bundle)
    if successor:
        bundle.unlink()
    if successor == "capture":
        machine.run("capture", "--", *steady(20))
    elif successor == "merge":
        machine.run("merge", "other.tvt", "-o", "run.tvt")
    elif successor == "copy":
        shutil.copy(machine.folder / "other.tvt", bundle)
    report = machine.json("triage", "run.tvt")
    assert (report["candidates"]["total"], report["notes"]) == (20 if successor else 300, [])


def test_merges_into_one_file_take_turns(machine):
    for job in range(4):
        machine.run("capture", "-o", f"{job}.tvt", "--", *steady(300))
    merges = [machine.start("merge", f"{job}.tvt", "-o", "all.tvt", **QUIET) for job in range(4)]
    assert [merge.wait(120) for merge in merges] == [0] * 4
    assert total(machine, "all.tvt") == 1200
    assert not list(machine.folder.glob(".*"))


def test_more_inputs_than_descriptors(machine):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))

    for job in range(30):
        machine.run("capture", "-o", f"{job}.tvt", "--", *steady(1))
    machine.run("merge", *machine.folder.glob("*.tvt"), preexec_fn=few_descriptors)
    assert total(machine, "all.tvt") == 30


def test_another_node_may_read_a_live_bundle_but_not_change_it(machine):
    (machine.folder / "server.log").write_text("a line\n")
    script = f"{shell(*steady(50))}; until [ -e go ]; do sleep 0.05; done"
    with machine.in_background(
        *OWN_NODE, TOOL, "capture", "--", "sh", "-c", script, **QUIET
    ) as job:
        eventually(lambda: has_begun(machine) and total(machine) == 50)
        assert " on " in machine.refuses("attach", "run.tvt", "server.log")
        assert "still writing" in machine.refuses("merge", "run.tvt", "-o", "run.tvt")
        (machine.folder / "go").touch()
        assert job.wait(60) == 0
    machine.run("attach", "run.tvt", "server.log")
    assert machine.run("show", "run.tvt", "--logs").stdout.endswith("a line\n")


def test_the_lock_of_a_node_that_has_died_expires(machine):
    machine.run("capture", "--", *steady(5))
    entry = machine.folder / ".run.tvt.lock/1 77 1 elsewhere node9 1"
    entry.mkdir(parents=True)
    assert (
        "process 77 on node9" in machine.run("attach", "run.tvt", "-", input="a", status=2).stderr
    )
    os.utime(entry, (time.time() - 61,) * 2)
    machine.run("attach", "run.tvt", "-", input="a\n")
    assert not entry.parent.exists()


@pytest.mark.parametrize("error", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks(machine, no_locks, error):
    machine.env |= {"LD_PRELOAD": no_locks, "NO_LOCKS": str(error)}
    with machine.start("capture", "--", *steady(600, 0.003), **QUIET) as capture:
        eventually(lambda: has_begun(machine))
        while capture.poll() is None:
            assert machine.run("triage", "run.tvt").stderr == ""
    machine.run("attach", "run.tvt", "-", input="a line\n")
    machine.run("merge", "run.tvt")
    leave_hot_journal(machine.folder / "all.tvt")
    assert total(machine, "all.tvt") == 600


def test_a_reader_that_keeps_its_lock_costs_nothing(machine):
    script = f"touch begun; until [ -e go ]; do sleep 0.05; done; {shell(*steady(200))}"
    with machine.start("capture", "--", "sh", "-c", script, **QUIET) as capture:
        eventually(lambda: has_begun(machine, 0))
        with contextlib.closing(sqlite3.connect(machine.folder / "run.tvt")) as reader:
            reader.executescript("BEGIN; SELECT * FROM runs")
            (machine.folder / "go").touch()
            assert capture.wait(60) == 0
            report = machine.json("triage", "run.tvt")
    assert (report["candidates"]["total"], report["incomplete"]) == (200, False)


def test_a_full_disk_as_a_task_begins_loses_nothing(machine):
    tune = f"cat /dev/zero >disk/fill; sleep 1; {shell(*steady(50))}; sleep 1; rm disk/fill"
    script = '"$TOOL" capture -o disk/run.tvt -- sh -c "$0"; cp disk/run.tvt .'
    assert "wait in" in machine.with_small_disk("disk", "8m", "sh", "-c", script, tune).stderr
    report = machine.json("triage", "run.tvt")
    assert (report["candidates"]["total"], report["incomplete"]) == (50, False)


HOOKED = """
import os, subprocess, sys, time
from tvtriage.events import emit
def tune(numbers, artifact=b""):
    for number in numbers:
        emit("candidate", {"artifact/a": artifact}, candidate=number, task_key=1)
        emit("result", candidate=number)
"""


def test_the_hooks_hold_their_events_while_the_spools_own_disk_is_full(machine):
    script = """
os.system("cat /dev/zero >tmp/fill; sleep 1.5")
emit("task", task_key=1, name="held")
tune(range(5))
os.system("rm tmp/fill; sleep 1.5")
tune(range(5, 9))"""
    machine.with_small_disk("tmp", "8m", TOOL, "capture", "--", "python", "-c", HOOKED + script)
    report = machine.json("triage", "run.tvt")
    assert [(task["name"], task["passed"]) for task in report["tasks"]] == [("held", 9)]
    assert "s into the run, while the temporary disk was nearly full" in report["notes"][1]


def test_the_hooks_leave_room_for_the_run_when_nobody_reads(machine):
    script = """
import psutil
spool = os.environ["TVTRIAGE_SPOOL"]
for each in [*psutil.Process().parent().children(), psutil.Process().parent()]:
    if each.pid != os.getpid():
        each.kill()
os.utime(spool + "/claim", (0, 0))
emit("task", task_key=1)
tune(range(100), os.urandom(200_000))
open("tmp/own-file", "wb").write(bytes(3_000_000))
print("room")"""
    wait = '"$TOOL" capture -- python -c "$0" | cat'
    assert (
        machine.with_small_disk("tmp", "8m", "sh", "-c", wait, HOOKED + script).stdout == "room\n"
    )


def test_a_lost_announcement_does_not_cost_the_task(machine):
    events = [
        {"event": "candidate", "candidate": 1, "task_key": "t"},
        {"event": "result", "candidate": 1, "files": {"error.txt": {"path": "gone"}}},
    ]
    report = machine.capture_events(events).triage()
    assert report["candidates"]["failed"] == 1
    assert "the task 't', whose announcement is missing" in report["notes"][0]


@pytest.mark.parametrize("removed", ["", "/kept/events.jsonl", "/events.jsonl", "/hooks"])
def test_recording_goes_on_after_a_cleaner_has_been_at_the_spool(machine, removed):
    script = f"""
emit("task", task_key=1)
tune(range(3))
os.system('rm -rf "$TVTRIAGE_SPOOL{removed}"')
while not os.path.exists(os.environ["TVTRIAGE_SPOOL"] + "/hooks/sitecustomize.py"):
    time.sleep(0.05)
time.sleep(1.2)
subprocess.run([sys.executable, "-c", {HOOKED!r} + "tune(range(3, 6))"], check=True)"""
    machine.run("capture", "--", "python", "-c", HOOKED + script)
    report = machine.json("triage", "run.tvt")
    assert report["tasks"][0]["passed"] == 6
    assert any("removed the spool's" in note for note in report["notes"]) == (removed != "/hooks")
    assert not list(machine.tmp.iterdir())


@pytest.mark.parametrize("tunes_first", [False, True])
def test_a_launcher_that_starts_its_tuners_in_the_background(machine, tunes_first):
    first = 'python -c "$0"; ' if tunes_first else ""
    later = f"(until [ -e go ]; do sleep 0.05; done; {shell(*steady(5))}) >log 2>&1 &"
    own = HOOKED + "emit('task', task_key=1); tune([-1])"
    said = machine.run("capture", "--", "sh", "-c", first + later, own).stderr
    assert "the command has left" in said
    assert machine.json("triage", "run.tvt")["incomplete"] != tunes_first
    (machine.folder / "go").touch()
    eventually(lambda: not machine.processes())
    assert not list(machine.tmp.iterdir())
    report = machine.json("triage", "run.tvt")
    assert (report["candidates"]["total"], report["incomplete"]) == (5 + tunes_first, False)


def test_a_daemon_that_the_run_starts_keeps_nothing_open(machine):
    script = f"setsid sleep 600 >log 2>&1 & {shell(*steady(3))}"
    assert "has left" not in machine.run("capture", "--", "sh", "-c", script).stderr
    assert not list(machine.tmp.iterdir())
    machine.end_all()


def test_recording_goes_on_when_capture_is_killed(machine):
    script = f"kill -KILL $PPID; {shell(*steady(200))}"
    machine.run("capture", "--", "sh", "-c", script, status=-signal.SIGKILL)
    eventually(lambda: not machine.processes())
    assert not list(machine.tmp.iterdir())
    assert total(machine) == 200


def test_a_signal_after_the_command_leaves_the_rest_to_the_background(machine):
    script = f"kill -STOP $PPID; {shell(*steady(40_000))}; exit 3"
    with machine.start("capture", "--", "sh", "-c", script, **QUIET) as capture:
        eventually(lambda: has_begun(machine, 40_000))
        eventually(lambda: not any(each.name() == "python" for each in machine.processes()))
        capture.send_signal(signal.SIGCONT)
        eventually(lambda: list(machine.tmp.glob("*/ending")))
        capture.terminate()
        assert capture.wait(60) == 3
    eventually(lambda: not machine.processes())
    report = machine.json("triage", "run.tvt")
    assert report["candidates"]["total"] == 40_000
    assert report["notes"] == ["The command exited with status 3."]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("command", ["merge", "export"])
def test_a_signal_leaves_no_temporary_folder(machine, command, number):
    machine.run("capture", "--", *steady(1))
    before = set(machine.folder.rglob("*"))
    with machine.start(command, "-", stdin=subprocess.PIPE, **QUIET) as process:
        process.stdin.write((machine.folder / "run.tvt").read_bytes() + bytes(300_000))
        process.stdin.flush()
        eventually(lambda: list(machine.tmp.iterdir()))
        process.send_signal(number)
        assert process.wait(60) == -number
    assert set(machine.folder.rglob("*")) == before


def test_a_bundle_that_is_cut_gives_every_record_that_is_in_the_file(machine):
    machine.run("capture", "--", *steady(3000))
    whole = (machine.folder / "run.tvt").read_bytes()
    for percent in (30, 60, 90, 99):
        part = whole[: len(whole) * percent // 100 // 4096 * 4096]
        (machine.folder / "cut.tvt").write_bytes(part)
        with contextlib.closing(sqlite3.connect(machine.folder / "run.tvt")) as database:
            records = database.execute("SELECT id, record FROM candidates").fetchall()
        in_file = {number for number, record in records[::7] if record.encode() in part}
        rows = machine.json("list", "cut.tvt")["candidates"]
        assert in_file <= {row["number"] for row in rows if row["outcome"] != "unfinished"}
    assert len(in_file) > 300
    machine.run("merge", "cut.tvt", "run.tvt", "-o", "mended.tvt")
    assert machine.json("triage", "mended.tvt") == machine.json("triage", "run.tvt")


def test_only_as_much_of_a_folder_is_cut_as_must_be_and_never_the_deciding_line(machine):
    work = machine.folder / "work"
    work.mkdir()
    for task in range(300):
        (work / f"task_{task}.log").write_text("Initializing Task\n")
    noise = "".join(f"{os.urandom(20).hex()}\n" for _ in range(20_000))
    error = "OSError: libcudart.so.12: cannot open shared object file: No such file or directory\n"
    (work / "tune.log").write_text(noise + error + noise)
    assert machine.json("export", "work")["left_out"] == []
    cut = machine.json("export", "work", "--max-size", "200k", "-o", "cut.zip")["left_out"]
    assert cut == ["the middle of tune.log: to fit 200 kB"]
    assert machine.json("triage", "cut.zip")["findings"][0]["cause"] == "missing-library"


def test_a_run_too_large_for_its_zip_keeps_its_counts_causes_and_winner(machine):
    events = [{"event": "task", "task_key": 1}]
    for number in range(8000):
        digits = int.from_bytes(os.urandom(6), "big")
        decisions = [{"name": "tile", "decision": [digits % 97, digits % 89, digits % 83]}]
        error = {"error.txt": "CUDA_ERROR_OUT_OF_MEMORY"} if number % 4 == 0 else {}
        events += [
            {"event": "candidate", "candidate": number, "task_key": 1, "decisions": decisions},
            {
                "event": "result",
                "candidate": number,
                "files": error,
                "run_seconds": [digits / 1e17],
            },
        ]
    whole = machine.capture_events(events).triage()
    for size, left_out in (("200k", "the moments"), ("90k", "their decisions")):
        report = machine.json("export", "run.tvt", "--max-size", size, "-o", f"{size}.zip")
        assert left_out in report["left_out"][-1]
        assert machine.json("triage", report["path"])["tasks"] == whole["tasks"]
    machine.run("merge", "90k.zip", "run.tvt")
    assert machine.json("show", "all.tvt", 7999)["candidate"]["decisions"]


def test_soak(machine, no_locks):
    """TVTRIAGE_SOAK sets the rounds, as FIRST-LAST."""
    shutil.copy(SCRIPTS / "toytune.py", machine.folder)
    machine.env["PYTHONPATH"] = str(machine.folder)
    rounds = os.environ.get("TVTRIAGE_SOAK", "1-6").split("-")
    soak = [sys.executable, SCRIPTS / "soak.py", ROOT / "tests/tuners/toy", no_locks, *rounds]
    done = machine.with_small_disk("shared", "16m", *soak)
    assert json.loads(done.stdout)["rounds"] == int(rounds[1]) - int(rounds[0]) + 1
    print(done.stdout)
