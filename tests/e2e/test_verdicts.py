"""Every run ends in a true status, with a summary by task."""

import json
import signal
import statistics
import zipfile

import pytest
from harness import ROOT, Machine

EXAMPLE = ROOT / "fixtures/bundles/v1.tvt"
OWN_TUNER = """
import json, os, signal, sys
def emit(**event):
    open(os.environ["TVTRIAGE_SPOOL"] + "/events.jsonl", "a").write(json.dumps(event) + "\\n")
def propose(number):
    emit(event="candidate", candidate=number, task_key=1, files={"config.txt": f"tile={number}"})
emit(event="task", task_key=1, name="gemm")
propose(1)
emit(event="result", candidate=1, run_seconds=[0.5])
"""
pytestmark = pytest.mark.xdist_group("verdicts")


def capture_own(machine, rest, status=0, shell=False):
    (machine.folder / "own.py").write_text(OWN_TUNER + rest)
    command = ["sh", "-c", "python own.py; exit $?"] if shell else ["python", "own.py"]
    done = machine.run("capture", "--", *command, status=status)
    return done.stderr, machine.json("triage", "run.tvt")


def readme_of(machine, name="bug.zip"):
    return zipfile.ZipFile(machine.folder / name).read("README.md").decode()


@pytest.fixture(scope="module")
def six(tmp_path_factory):
    return Machine(tmp_path_factory.mktemp("six")).capture("six_tasks", script="verdicts.py")


def test_a_healthy_run_of_six_tasks_gives_each_winner(six):
    report = six.triage("--fail-on", "any", "--fail-on", "inconclusive", "--fail-on", "empty-task")
    assert report["status"] == "healthy"
    assert [(task["total"], task["passed"]) for task in report["tasks"]] == [(3, 3)] * 6
    rows = six.machine.json("list", six.bundle)["candidates"]
    for task in report["tasks"]:
        times = {
            row["number"]: statistics.mean(row["run_seconds"])
            for row in rows
            if row["task_name"] == task["name"]
        }
        assert task["best"]["candidate"] == min(times, key=times.get)
        assert task["best"]["seconds"] == pytest.approx(min(times.values()))
        assert task["name"] in six.stderr
    assert "Status: healthy." in six.stderr
    assert "Wall time" in six.stderr


def test_the_wall_time_adds_up(six):
    run, uses = six.show(1)["run"], six.triage()["wall_seconds"]
    assert sum(uses.values()) == pytest.approx(run["ended"] - run["started"], abs=0.01)
    # One worker does one thing at a time, so no steps overlap.
    rows = six.machine.json("list", six.bundle)["candidates"]
    built = sum(row["step_seconds"]["build"] for row in rows)
    assert uses["build"] == pytest.approx(built, abs=0.05)
    assert min(uses["search"], uses["running"], uses["other"]) > 0


def test_the_work_folder_gives_the_same_tasks(six):
    def table(report):
        return sorted((task["name"], task["passed"]) for task in report["tasks"])

    from_logs = six.machine.json("triage", "work")
    assert from_logs["status"] == "healthy"
    assert table(from_logs) == table(six.triage())
    best = {task["name"]: task["best"]["seconds"] for task in from_logs["tasks"]}
    for task in six.triage()["tasks"]:
        assert best[task["name"]] == pytest.approx(task["best"]["seconds"], abs=1e-10)


def test_list_by_task_and_by_time(six):
    def numbers(*options):
        return [
            row["number"] for row in six.machine.json("list", six.bundle, *options)["candidates"]
        ]

    tasks = {task["name"]: task["best"]["candidate"] for task in six.triage()["tasks"]}
    assert numbers("--best") == list(tasks.values())
    assert numbers("--best", "--task", "matmul16") == [tasks["matmul16"]]
    assert numbers("--task", "48", "--sort", "time")[0] == tasks["matmul48"]
    rows = six.machine.json("list", six.bundle, "--sort", "build")["candidates"]
    builds = [row["step_seconds"]["build"] for row in rows]
    assert builds == sorted(builds, reverse=True)
    assert "it has matmul12, matmul16" in six.machine.refuses("list", six.bundle, "--task", "conv")


def test_decisions_are_named_for_what_they_are(six):
    labels = [decision["label"] for decision in six.show(1)["candidate"]["decisions"]]
    assert labels == ["c.i.factor", "c.j.factor", "c.k.factor", "unroll_step"]
    names = {
        row["name"]: row["label"] for row in six.machine.json("diff", six.bundle, 1)["decisions"]
    }
    assert (names["tile_2[0]"], names["choice_1"]) == ("c.j.factor[0]", "unroll_step")


def test_replay_gives_the_recorded_time_beside_its_own(six):
    (attempt,) = six.replay(1)["attempts"]
    assert attempt["recorded_run_seconds"] == six.show(1)["candidate"]["run_seconds"]
    assert "; the run recorded " in six.machine.run("replay", six.bundle, 1, "--no-save").stdout


def test_a_task_that_fails_wholly_and_one_with_no_trials_are_named(machine):
    run = machine.capture("three_tasks", script="verdicts.py")
    assert "Nothing passed in b. No trials went to c." in run.stderr
    report = machine.json("triage", "run.tvt", "--fail-on", "empty-task", status=1)
    assert [(task["name"], task["total"], task["causes"]) for task in report["tasks"]] == [
        ("a", 4, {}),
        ("b", 4, {"worker-crash": 4}),
        ("c", 0, {}),
    ]
    assert report["findings"][0]["tasks"] == ["b"]


def test_a_crash_in_tvms_own_process_has_a_culprit(machine):
    run = machine.capture("crash_in_the_tuner", script="verdicts.py", status=-signal.SIGSEGV)
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["candidates"]) == ("worker-crash", [3])
    assert "in its own process" in finding["advice"]
    assert run.replay(3, status=1)["verdict"] == "reproduced"


@pytest.mark.parametrize("shell", [False, True])
@pytest.mark.parametrize("step", ["", "emit(event='step', candidate=2, step='run')"])
def test_a_tuner_that_dies_inside_a_candidate(machine, shell, step):
    rest = f"propose(2)\n{step}\nos.kill(os.getpid(), signal.SIGSEGV)"
    _, report = capture_own(
        machine, rest, 128 + signal.SIGSEGV if shell else -signal.SIGSEGV, shell
    )
    (finding,) = report["findings"]
    assert (finding["cause"], finding["candidates"]) == ("worker-crash", [2])
    assert finding["evidence"][0]["text"] == "the tuner was killed by SIGSEGV"
    machine.run("export", "run.tvt")
    assert machine.run("show", "bug.zip", 2, "--config").stdout == "tile=2\n"


def test_no_culprit_is_guessed_among_steps_that_run_at_once(machine):
    rest = """
for number in (2, 3):
    propose(number)
    emit(event="step", candidate=number, step="run")
os.kill(os.getpid(), signal.SIGSEGV)"""
    _, report = capture_own(machine, rest, -signal.SIGSEGV)
    assert [(each["cause"], each["count"]) for each in report["findings"]] == [("worker-crash", 0)]


@pytest.mark.parametrize(
    ("rest", "status", "cause", "verdict"),
    [
        ("", 0, None, "healthy"),
        ("propose(2)", 0, None, "inconclusive"),
        ("emit(event='gap', text='a result')", 0, None, "inconclusive"),
        ("signal.signal(2, signal.SIG_DFL); os.kill(os.getpid(), 2)", -2, None, "inconclusive"),
        ("raise KeyboardInterrupt", -2, None, "inconclusive"),
        (
            "propose(2); emit(event='result', candidate=2, return_code=-11)",
            *(0, "worker-crash", "failures"),
        ),
        ("sys.exit(3)", 3, "command-failed", "failures"),
        ("os.kill(os.getpid(), 9)", -9, "command-failed", "failures"),
        ("{}[3]", 1, "unknown", "failures"),
    ],
)
def test_how_the_command_ends_decides_too(machine, rest, status, cause, verdict):
    said, report = capture_own(machine, rest, status)
    assert [finding["cause"] for finding in report["findings"]] == ([cause] if cause else [])
    assert report["status"] == verdict
    for form in ("text", "markdown", "html"):
        assert f"Status: {verdict}." in machine.run("triage", "run.tvt", "--format", form).stdout
    assert f"Status: {verdict}." in said
    machine.run("triage", "run.tvt", "--fail-on", "any", status=int(verdict == "failures"))
    both = ["--fail-on", "inconclusive", "--fail-on", "any"]
    machine.run("triage", *both, "run.tvt", status=int(verdict != "healthy"))


def test_a_script_that_crashes_gets_its_own_error_and_no_lecture(machine):
    script = "import tvm\nraise KeyError('batch_size')"
    said = machine.run("capture", "--", "python", "-c", script, status=1).stderr
    summary = said[said.index("tvtriage: ") :]
    assert "KeyError: 'batch_size'" in summary
    assert "trials" not in summary
    assert "`tvtriage show run.tvt --error`" in " ".join(summary.split())
    assert machine.run("show", "run.tvt", "--error").stdout.endswith("KeyError: 'batch_size'\n")


def test_an_error_in_a_helper_that_the_command_survives_is_no_failure(machine):
    _, report = capture_own(machine, "os.system(sys.executable + ' -c 1/0')")
    assert report["status"] == "healthy"


def test_a_tuner_without_batches_is_warned_that_everything_fails(machine):
    rest = """
import time
for number in range(2, 3000):
    propose(number)
    emit(event="result", candidate=number, files={"error.txt": "the plan is void"})
    time.sleep(0.02)"""
    (machine.folder / "own.py").write_text(OWN_TUNER + rest)
    command = ["capture", "--fail-fast", "--format", "json", "--", "python", "own.py"]
    lines = machine.run(*command, status=-signal.SIGINT).stderr.splitlines()
    (warning,) = (json.loads(line) for line in lines if "early_warning" in line)
    assert warning["early_warning"]["cause"] == "unknown"


def test_a_bundle_that_lost_records_is_no_all_clear(machine):
    events = [{"event": "task", "task_key": 1}]
    for number in range(400):
        events.append({"event": "candidate", "candidate": number, "task_key": 1})
        events.append({"event": "result", "candidate": number})
    whole = machine.capture_events(events).bundle.read_bytes()
    (machine.folder / "cut.tvt").write_bytes(whole[: len(whole) * 8 // 10])
    report = machine.json("triage", "cut.tvt", "--fail-on", "any", status=1)
    assert [finding["cause"] for finding in report["findings"]] == ["records-lost"]


def test_a_report_is_about_the_candidate_or_cause_that_was_named(machine):
    machine.run("export", EXAMPLE, 5)
    markdown = ["triage", EXAMPLE, "--format", "markdown"]
    for text in (readme_of(machine), machine.run(*markdown, "--candidate", 5).stdout):
        assert "## The process died" in text
        assert "build and run candidate 5," in text
        assert "[candidate 5, exit status]" in text
    by_cause = machine.run(*markdown, "--cause", "worker-crash").stdout
    assert by_cause.startswith("## The process died")
    assert "fast_gelu" not in by_cause
    machine.run("export", EXAMPLE, 8, "-o", "pass.zip")
    assert "## Candidate 8 passed" in readme_of(machine, "pass.zip")
    assert "safe to ignore" not in machine.run(*markdown, "--candidate", 8).stdout
    assert "no finding has the cause" in machine.refuses(*markdown, "--cause", "stalled")
