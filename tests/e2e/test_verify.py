"""`verify` and `capture --check`, on real runs whose winners are wrong."""

import json
import shutil
import subprocess
import sys

import pytest
from harness import SCRIPTS, Machine

pytestmark = pytest.mark.xdist_group("verify")
RECORDS, WORKLOADS = "database_tuning_record.json", "database_workload.json"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("winners")).capture("wrong_winners", script="winners.py")


def rows(report):
    return [
        (each["winner"], each["checked"], each["wrong"], each["best"]) for each in report["tasks"]
    ]


def compiled_with(machine, folder):
    command = [sys.executable, SCRIPTS / "winners.py", "compile_with", folder]
    done = subprocess.run(command, cwd=machine.folder, env=machine.env, capture_output=True)
    return done.stdout.decode().strip() or done.stderr.decode()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.json")}


def copy_of_work(run, machine):
    return shutil.copytree(run.machine.folder / "work", machine.folder / "work")


def test_a_work_folder_alone_gives_a_database_that_compiles_right(run, machine):
    work = copy_of_work(run, machine)
    before = contents(work)
    report = machine.json("verify", "work", "-o", "checked", status=1)
    assert rows(report) == [("wrong", 3, [1, 2], 3), ("right", 1, [], 5)]
    assert report["tasks"][0]["seconds"] > report["tasks"][0]["recorded_seconds"]
    (finding,) = report["findings"]
    assert (finding["cause"], finding["candidates"]) == ("wrong-result", [1, 2])
    assert contents(work) == before
    assert compiled_with(machine, "work") == "wrong"
    assert compiled_with(machine, "checked") == "right"
    assert "is there already" in machine.refuses("verify", "work", "-o", "checked")
    assert "is there already" in machine.refuses("verify", "work", "-o", "work")
    assert machine.processes() == []


def test_the_text_names_the_wrong_and_the_lucky(run):
    text = run.machine.run("verify", "work", "--top", 9, status=1).stdout
    assert "wrong: 1-2, 4; now " in text
    assert "The winner is wrong in 1 of 2 tasks." in text
    assert "tvtriage verify work -o checked" in text


def test_a_bundle_gives_the_same_and_stays_as_it_was(run, machine):
    bundle = run.copy("verified.tvt")
    report = run.machine.json("verify", bundle, "-o", machine.folder / "checked", status=1)
    assert rows(report) == [("wrong", 3, [1, 2], 3), ("right", 1, [], 5)]
    assert bundle.read_bytes() == run.bundle.read_bytes()
    assert compiled_with(machine, "checked") == "right"
    (finding,) = run.machine.json("triage", bundle)["findings"]
    assert (finding["cause"], finding["candidates"]) == ("wrong-result", [1, 2])


def test_bad_lines_are_named_and_the_rest_is_checked(run, machine):
    work = copy_of_work(run, machine)
    records = (work / RECORDS).read_text().splitlines()
    orphan = json.dumps([7, json.loads(records[0])[1]])
    lines = [records[0][:50], records[2], "", records[4]]
    (work / RECORDS).write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    report = machine.json("verify", "work", "-o", "checked")
    assert report["notes"] == [f"Skipped work/{RECORDS}:1: it is not a whole record."]
    assert [each["winner"] for each in report["tasks"]] == ["right", "right"]
    assert compiled_with(machine, "checked") == "right"

    (work / RECORDS).write_text("\n".join([records[2], orphan, orphan]))
    done = machine.run("verify", "work", "-o", "partly", status=125)
    assert done.stderr.count("its workload, number 7, is not there") == 1
    assert "no record for workload 7" in " ".join(done.stdout.split())
    assert "Compile with" not in done.stdout


def test_no_database_is_written_if_nothing_was_checked(run, machine):
    copy_of_work(run, machine)
    text = machine.run("verify", "work", "-o", "checked", "--python", "/none", status=125).stdout
    assert "there is no file /none" in text
    assert "No database was written" in text
    assert contents(machine.folder / "checked") == {}


def test_a_faster_record_of_an_earlier_run_is_not_passed_over(run, machine):
    copy_of_work(run, machine)
    resumed = machine.capture("resumed", script="winners.py", options=["--check"])
    assert "Every task" not in resumed.stderr
    assert f"`tvtriage verify {machine.folder}/work` checks" in " ".join(resumed.stderr.split())


def test_what_is_refused(run, machine):
    assert "neither a bundle nor a work folder" in machine.refuses("verify", "tmp")
    work = copy_of_work(run, machine)
    (work / RECORDS).write_text("")
    assert "Every task" not in machine.run("verify", "work", status=125).stdout
    (work / WORKLOADS).unlink()
    assert WORKLOADS in machine.refuses("verify", "work")
    assert "--trust" in machine.run("verify", run.bundle, "--no-save", status=125).stdout


def test_over_a_pool(run, pool):
    tracker = ["--tracker", pool.tracker, "--key", "board", "--jobs", 2]
    for given in (run.bundle, "work"):
        report = run.machine.json("verify", given, *tracker, "--no-save", status=1)
        assert rows(report) == [("wrong", 3, [1, 2], 3), ("right", 1, [], 5)]


def test_on_a_driver(machine):
    run = machine.capture("on_opencl", script="winners.py")
    report = machine.json("verify", run.bundle, "--opencl", status=1)
    assert rows(report) == [("wrong", 1, [1], None), ("right", 1, [], 2)]
    assert "--opencl" in machine.run("verify", run.bundle, "--no-save", status=125).stdout


def test_a_healthy_run_says_that_it_was_not_checked_until_it_is(run, machine):
    hint = "Results were not checked; `tvtriage verify run.tvt` does that."
    assert hint in run.stderr
    assert hint in run.machine.run("triage", "run.tvt").stdout
    checked = machine.capture("healthy", options=["--check"])
    assert "Every task's winner is right." in checked.stderr
    assert "not checked" not in checked.stderr + machine.run("triage", "run.tvt").stdout


def test_check_after_a_capture_finds_an_overrun_and_raises_no_false_alarm(machine):
    run = machine.capture("awkward", script="winners.py", options=["--check", "--format", "json"])
    report = json.loads(run.stderr.splitlines()[-1])
    assert [each["winner"] for each in report["verified"]] == ["wrong", *["right"] * 4, "unchecked"]
    assert "float8_e5m2" in report["verified"][-1]["reason"]
    (finding,) = report["findings"]
    assert (finding["cause"], finding["candidates"]) == ("illegal-memory-access", [1])


def test_every_task_of_a_model_with_packed_weights_is_checked(machine):
    run = machine.capture("relax_model", script="winners.py")
    for given in ("work", run.bundle):
        tasks = machine.json("verify", given, "--top", 2)["tasks"]
        names = " ".join(each["name"] for each in tasks)
        assert all(each in names for each in ("conv2d", "matmul", "softmax"))
    packed = [
        each["name"] for each in tasks if "layout_rewrite_preproc" in run.part(each["best"], "--ir")
    ]
    assert len(packed) == 2
