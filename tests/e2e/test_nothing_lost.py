"""Kills, full disks, size limits and merges. TVTRIAGE_KILLS sets how many random kills to try."""

import contextlib
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import time

import psutil
import pytest
from harness import SCRIPTS, TOOL, eventually, steady

KILLS = int(os.environ.get("TVTRIAGE_KILLS", "4"))
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def begun(machine):
    path = machine.folder / "begun"
    return path.stat().st_size if path.exists() else 0


def assert_whole(machine):
    report = machine.json("triage", "run.tvt")
    assert report["candidates"]["total"] >= begun(machine)
    with contextlib.closing(sqlite3.connect(machine.folder / "run.tvt")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    done = machine.run("export", "run.tvt", "--all", "--no-redact", "--max-size", "1G")
    assert "damaged" not in done.stderr  # It checks every file against its hash.
    trials = [row["trial"] for row in machine.json("list", "run.tvt")["candidates"]]
    assert trials == list(range(1, len(trials) + 1))
    assert not list(machine.tmp.glob("tvtriage-*/claim"))
    return report


def victims(capture, kind):
    everyone = [capture, *capture.children(recursive=True)]
    pythons = [each for each in everyone if each.name().startswith("python")]
    return {"tvtriage": [capture], "tuner": pythons[:1], "worker": pythons[1:], "all": everyone}[
        kind
    ]


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_at_any_moment_of_a_real_run_loses_no_candidate(machine, seed):
    kind = ["tvtriage", "tuner", "worker", "all"][seed % 4]
    chance = random.Random(seed)
    command = ["python", machine.copy_scripts(), "noting_each_build"]
    with machine.start("capture", "--", *command, **QUIET) as process:
        eventually(lambda: begun(machine))
        time.sleep(chance.uniform(0, 2.5))
        with contextlib.suppress(psutil.NoSuchProcess):
            for victim in victims(psutil.Process(process.pid), kind):
                victim.kill()
        if kind == "tvtriage":  # The run goes on, and its spool must stay.
            machine.run("triage", "run.tvt")
            eventually(lambda: begun(machine) == 30)
        status = process.wait(300)
    machine.end_all()
    report = assert_whole(machine)
    assert report["incomplete"] or status >= 0


@pytest.mark.parametrize("seed", range(KILLS))
def test_a_kill_while_the_bundle_is_being_written_damages_nothing(machine, seed):
    chance = random.Random(seed)
    with machine.start("capture", "--", *steady(8000), **QUIET) as process:
        eventually(
            (machine.folder / "run.tvt-journal").exists if seed % 2 else lambda: begun(machine)
        )
        time.sleep(chance.uniform(0, 0.5))
        process.kill()
    machine.end_all()
    with machine.start("triage", "run.tvt", **QUIET) as recovery:
        time.sleep(chance.uniform(0, 0.3))
        recovery.kill()
    assert assert_whole(machine)["candidates"]["total"] <= begun(machine) + 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_tuner_leaves_its_candidates_and_what_they_had_printed(machine, number):
    command = ["python", machine.copy_scripts(), "talks_and_hangs"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "start_new_session": True}
    with machine.in_background(TOOL, "capture", "--", *command, **options) as process:
        assert b"still compiling\n" in iter(process.stdout.readline, b"")
        live = eventually(lambda: machine.json("list", "run.tvt")["candidates"])
        assert live[0]["outcome"] == "unfinished"
        assert "still writing" in machine.refuses("attach", "run.tvt", "scripts/tune.py")
        os.killpg(process.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(5)
        if process.poll() is None:  # TVM's pool goes on to the next build, and waits for it.
            os.killpg(process.pid, signal.SIGTERM)
        process.wait(60)
    machine.end_all()
    report = machine.json("triage", "run.tvt")
    assert report["incomplete"]
    assert "The run is incomplete" in report["notes"][0]
    assert (report["candidates"]["unfinished"], report["findings"]) == (2, [])
    assert "still compiling" in machine.run("show", "run.tvt", 1, "--logs").stdout


def test_a_copy_of_a_bundle_leaves_the_spool_to_the_original(machine):
    script = f"{' '.join(map(str, steady(5)))}; exec sleep 600"
    with machine.start("capture", "--", "sh", "-c", script, **QUIET) as process:
        eventually(lambda: begun(machine) == 5)
        for each in [psutil.Process(process.pid), *machine.processes()]:
            each.suspend()  # or the keeper would take over
        machine.end_all()
    shutil.copy(machine.folder / "run.tvt", machine.folder / "copy.tvt")
    machine.run("triage", "copy.tvt")
    assert list(machine.tmp.glob("tvtriage-*/claim"))
    assert assert_whole(machine)["candidates"]["total"] == 5


def test_what_a_full_disk_kept_out_is_added_once_there_is_room(machine):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))

    script = f"ulimit -f unlimited; {' '.join(map(str, steady(200)))}; exit 3"
    done = machine.run("capture", "--", "sh", "-c", script, preexec_fn=little_room, status=3)
    assert "the next command that opens it adds the rest" in done.stderr
    assert begun(machine) == 200
    assert machine.json("triage", "run.tvt")["candidates"]["total"] > 100


def kept(machine):
    """The numbers of the passes and of the failures that still have their IR."""
    with contextlib.closing(sqlite3.connect(machine.folder / "run.tvt")) as database:
        rows = database.execute("SELECT owner FROM files WHERE name = 'ir.py'").fetchall()
    return [n for (n,) in rows if n % 5], [n for (n,) in rows if n % 5 == 0]


def test_max_size_drops_the_files_of_passes_first_and_says_so(machine):
    done = machine.run("capture", "--max-size", "2M", "--", *steady(1000))
    assert (machine.folder / "run.tvt").stat().st_size <= 2_000_000
    passes, failures = kept(machine)
    assert (len(failures), passes[0], passes[-1]) == (200, 1, 999)
    note = f"To fit --max-size 2 MB, the files of {800 - len(passes)} passing candidates were"
    assert note in " ".join(done.stderr.split())
    assert assert_whole(machine)["findings"][0]["count"] == 200


def test_max_size_never_drops_an_error(machine):
    done = machine.run("capture", "--max-size", "100k", "--", *steady(1000))
    assert kept(machine) == ([1], [5])
    assert "and then the code of 199 that failed" in " ".join(done.stderr.split())
    assert assert_whole(machine)["findings"][0]["count"] == 200


def test_merging_joins_hosts_without_duplicates_and_twice_changes_nothing(machine, healthy):
    machine.run("capture", "-o", "other.tvt", "--", *steady(5))
    machine.run("export", healthy.bundle, 1, "--no-redact", "-o", "part.zip")
    inputs = ["part.zip", "other.tvt", healthy.bundle, "other.tvt"]
    report = machine.json("merge", *inputs, "-o", "all.tvt")
    assert (report["runs"], report["candidates"], report["duplicates"]) == (2, 9, 9)
    before = (machine.folder / "all.tvt").read_bytes()
    for again in (inputs, inputs[::-1], ["all.tvt"]):
        assert not machine.json("merge", *again, "-o", "all.tvt")["changed"]
    assert (machine.folder / "all.tvt").read_bytes() == before
    assert machine.json("merge", "all.tvt", *inputs, "-o", "more.tvt")["candidates"] == 9

    assert machine.json("triage", "all.tvt")["findings"][0]["candidates"] == [9]
    origin = machine.json("show", "all.tvt", 9)["candidate"]["origin"]
    assert origin == {"bundle": "other.tvt", "number": 5}
    assert machine.run("show", "all.tvt", 4, "--source").stdout == healthy.part(4, "--source")
    healthy.machine.run("replay", machine.folder / "all.tvt", 4)  # Its seal still holds.


def test_merge_takes_the_first_format_and_overwrites_no_other_file(machine):
    old = SCRIPTS.parents[2] / "fixtures/bundles"
    report = machine.json("merge", old / "v1.tvt", old / "v1.zip")
    assert report["runs"] == 1
    assert machine.json("triage", "all.tvt") == machine.json("triage", old / "v1.tvt")
    (machine.folder / "notes.txt").write_text("precious")
    assert "is not a .tvt" in machine.refuses("merge", "all.tvt", "-o", "notes.txt")
    assert (machine.folder / "notes.txt").read_text() == "precious"


def test_a_tuner_that_outlives_the_command_keeps_its_spool(machine):
    os.mkfifo(machine.folder / "go")
    tuner = f"read line <go; exec {' '.join(map(str, steady(5)))}"
    script = f'sh -c "{tuner}" >/dev/null 2>&1 & touch "$TVTRIAGE_SPOOL/owners/$!"'
    assert "has left a tuner running" in machine.run("capture", "--", "sh", "-c", script).stderr
    machine.run("merge", "run.tvt", "-o", "early.tvt")
    assert "still writing" in machine.refuses("merge", "early.tvt", "-o", "run.tvt")
    (machine.folder / "go").write_text("now\n")
    eventually(lambda: machine.processes() == [])
    report = assert_whole(machine)
    assert (report["candidates"]["total"], report["incomplete"]) == (5, False)
    machine.run("merge", "run.tvt", "-o", "early.tvt")
    assert machine.json("triage", "early.tvt") == report


def test_merging_keeps_the_longer_copy_of_a_log_and_both_of_two_that_differ(machine):
    machine.run("capture", "-o", "a.tvt", "--", "true")
    for name, text in {"b.tvt": "one\ntwo\n", "c.tvt": "other\n", "a.tvt": "one\n"}.items():
        if name != "a.tvt":
            shutil.copy(machine.folder / "a.tvt", machine.folder / name)
        machine.run("attach", name, "-", input=text)
    assert machine.json("merge", "a.tvt", "b.tvt", "c.tvt")["changed"]
    assert not machine.json("merge", "c.tvt", "b.tvt", "a.tvt")["changed"]
    lines = machine.json("show", "all.tvt", "--logs")["lines"]
    assert sorted((line["source"], line["text"]) for line in lines) == [
        ("pasted", "one"),
        ("pasted", "two"),
        ("pasted-2", "other"),
    ]


def test_max_size_drops_device_logs_before_the_code_of_failures(machine):
    noise = "a=head -c 2000000 /dev/urandom | base64; exec sleep 600"
    done = machine.run("capture", "--max-size", "1M", "--remote-log", noise, "--", *steady(50))
    assert (machine.folder / "run.tvt").stat().st_size <= 1_000_000
    assert "then the oldest device logs" in " ".join(done.stderr.split())
    assert len(kept(machine)[1]) == 10
