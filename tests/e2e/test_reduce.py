"""`reduce`, on real bugs of TVM."""

import os
import re
import signal
import subprocess
import sys
import zipfile

import pytest
from harness import Machine, eventually, outcome

BFLOAT, UNWRITTEN, VECTOR, OVERRUN, ARGMAX, HEALTHY, ARGMAX_SCORED = range(1, 8)
WILD_READ, NEAR_READ, NEAR_WRITE, EXTERN_WRITE, HANG, FLAKY, MISSING_SYMBOL = range(1, 8)
in_compiler = pytest.mark.xdist_group("bugs-in-compiler")
in_workload = pytest.mark.xdist_group("bugs-in-workload")


def captured(tmp_path_factory, scenario):
    return Machine(tmp_path_factory.mktemp(scenario)).capture(scenario, script="compiler_bugs.py")


@pytest.fixture(scope="module")
def bugs(tmp_path_factory):
    return captured(tmp_path_factory, "in_the_compiler")


@pytest.fixture(scope="module")
def workloads(tmp_path_factory):
    return captured(tmp_path_factory, "in_the_workload")


def reduce(run, number, *options, bundle=None):
    saving = [] if bundle else ["--no-save"]
    report = run.machine.json("reduce", bundle or run.bundle, number, *saving, *options)
    assert run.machine.processes() == []
    return report, (run.machine.folder / report["file"]).read_text()


def run_script(machine, text, *runner):
    (machine.folder / "test_it.py").write_text(text)
    command = [sys.executable, *runner, "test_it.py"]
    return subprocess.run(
        command, cwd=machine.folder, env=machine.env, capture_output=True, text=True
    )


def assert_shows_the_bug(machine, script, message):
    assert len(script.splitlines()) <= 60
    assert "tvtriage" not in script
    assert message in run_script(machine, script).stderr
    mended, removed = re.subn(r".*# the step at fault\n", "", script)
    assert (removed, run_script(machine, mended).returncode) == (1, 0)


@in_compiler
def test_a_build_failure_has_its_pass_and_line_without_being_asked(bugs):
    finding = next(each for each in bugs.triage()["findings"] if each["candidates"] == [BFLOAT])
    assert finding["facts"]["pass"] == "BF16StorageLegalize"
    assert re.fullmatch(r"src/tirx/ir/stmt\.cc:\d+", finding["facts"]["source_line"])
    assert f"tvtriage reduce BUNDLE {BFLOAT}" in finding["advice"]


@in_compiler
def test_a_failing_pass_leads_the_bug_report(bugs, stranger):
    bundle = bugs.copy("bfloat.tvt")
    report, script = reduce(bugs, BFLOAT, bundle=bundle)
    assert (report["cause"], report["steps"]) == ("codegen-unsupported", ["vectorize"])
    assert report["culprit"].items() >= {"step": "vectorize", "pass": "BF16StorageLegalize"}.items()
    assert "negated" not in re.findall(r'sblock\("(\w+)', script)
    assert_shows_the_bug(stranger, script, "dtype mismatch on BufferStore")
    assert "1 failed" in run_script(stranger, script, "-m", "pytest").stdout

    assert bugs.machine.run("show", bundle, BFLOAT, "--reduced").stdout == script
    markdown = bugs.machine.run("triage", bundle, "--format", "markdown").stdout
    assert markdown.startswith("## vectorize makes BF16StorageLegalize fail")
    assert markdown.index("sch.vectorize(") < markdown.index("Expected behaviour")
    path = bugs.machine.json("export", bundle, "--redact", "rig[h]t")["path"]
    with zipfile.ZipFile(bugs.machine.folder / path) as exported:
        assert exported.read("README.md").decode().startswith("## vectorize makes")
        assert "right" not in exported.read("test_bug.py").decode()
        assert (
            "dtype mismatch" in run_script(stranger, exported.read("test_bug.py").decode()).stderr
        )


@in_compiler
def test_an_output_that_is_left_unwritten(bugs, stranger):
    bundle = bugs.copy("unwritten.tvt")
    report, script = reduce(bugs, UNWRITTEN, bundle=bundle)
    assert (report["cause"], report["steps"]) == ("wrong-result", ["reverse_compute_at"])
    assert (report["culprit"]["pass"], report["flaky"]) == (None, False)
    assert_shows_the_bug(stranger, script, "Not equal to tolerance")
    assert (
        bugs.machine.json("list", bundle, "--cause", "wrong-result")["candidates"][0]["number"]
        == UNWRITTEN
    )


@in_compiler
def test_a_pass_whose_removal_cures_it_is_the_fix(bugs):
    bundle = bugs.copy("vector.tvt")
    report, _ = reduce(bugs, VECTOR, bundle=bundle)
    assert report["steps"] == ["vectorize", "compute_at"]
    assert "CompactBufferAllocation" in report["culprit"]["cured_without"]
    findings = bugs.machine.json("triage", bundle)["findings"]
    (finding,) = (each for each in findings if each["cause"] == "wrong-result")
    assert finding["fix"] == {
        "settings": {"builder": {"disabled_passes": ["s_tir.CompactBufferAllocation"]}}
    }
    assert finding["fix_verified"]
    assert "slower" in finding["advice"]
    (attempt,) = bugs.machine.json("replay", bundle, VECTOR, "--fix")["attempts"]
    assert "check" in [each["name"] for each in attempt["steps"]]


@in_compiler
def test_a_write_past_the_end_with_little_time(bugs, stranger):
    report, script = reduce(bugs, OVERRUN, "--budget", 0.001)
    assert (report["finished"], len(report["steps"])) == (False, 4)
    assert "the kernel writes outside `dot`" in run_script(stranger, script).stderr
    facts = bugs.replay(OVERRUN, "--locate", status=1)["findings"][0]["facts"]
    assert facts == {"access": "write", "buffer": "dot", "block": "dot"}


@in_compiler
def test_malformed_ir_in_the_cost_model(bugs, stranger):
    rows = bugs.machine.json("list", bugs.bundle, "--cause", "invalid-schedule")["candidates"]
    assert {ARGMAX, ARGMAX_SCORED} <= {each["number"] for each in rows}
    assert outcome(bugs.replay(ARGMAX_SCORED, status=1)) == (
        "reproduced",
        "invalid-schedule",
        "cost-model",
    )
    report, script = reduce(bugs, ARGMAX_SCORED, "--jobs", 1)
    assert (report["steps"], report["culprit"]["pass"]) == (
        ["loop_partition"],
        "CompactBufferAllocation",
    )
    assert "multiple definitions" in report["culprit"]["malformed"]
    assert "fix" not in report
    assert_shows_the_bug(stranger, script, "Trying to update var")


@in_compiler
def test_ctrl_c_keeps_the_best_so_far(bugs, stranger):
    bundle, path = bugs.copy("stopped.tvt"), bugs.machine.folder / "stopped.py"
    with bugs.machine.start(
        "reduce", bundle, UNWRITTEN, "-o", path, stdout=subprocess.PIPE
    ) as process:
        eventually(lambda: path.exists() and path.stat().st_size > 0)
        os.kill(process.pid, signal.SIGINT)
        assert b"It was interrupted" in process.stdout.read()
    assert process.returncode == -signal.SIGINT
    eventually(
        lambda: not bugs.machine.processes() and not list(bugs.machine.tmp.glob("tvtriage-*"))
    )
    assert bugs.machine.run("show", bundle, UNWRITTEN, "--reduced").stdout == path.read_text()
    assert "Not equal to tolerance" in run_script(stranger, path.read_text()).stderr


@in_compiler
def test_what_is_refused(bugs, stranger):
    refuses = bugs.machine.refuses
    assert "its result is right" in refuses(
        "reduce", bugs.bundle, HEALTHY, "-o", "no.py", status=125
    )
    assert not (bugs.machine.folder / "no.py").exists()
    assert "--trust" in stranger.refuses("reduce", bugs.bundle, BFLOAT, status=125)
    assert "no candidate 99" in refuses("reduce", bugs.bundle, 99)
    assert "No such" in refuses("reduce", bugs.bundle, BFLOAT, "-o", "nowhere/test.py")
    assert "has not been reduced" in refuses("show", bugs.bundle, BFLOAT, "--reduced")


@in_workload
@pytest.mark.parametrize(
    ("number", "facts"),
    [
        (WILD_READ, {"access": "read", "buffer": "x", "block": "y"}),
        (NEAR_READ, {"access": "read", "buffer": "x", "block": "y"}),
        (NEAR_WRITE, {"access": "write", "buffer": "b", "block": "out"}),
        (EXTERN_WRITE, {"access": "write", "buffer": "x"}),
    ],
)
def test_locate_names_the_buffer(workloads, number, facts):
    (finding,) = workloads.replay(number, "--locate", status=1)["findings"]
    assert (finding["cause"], finding["facts"]) == ("illegal-memory-access", facts)
    assert ("The workload itself" in finding["advice"]) == (number != EXTERN_WRITE)


@in_compiler
def test_locate_finds_nothing_in_a_sound_kernel(bugs):
    (attempt,) = bugs.replay(HEALTHY, "--locate")["attempts"]
    assert "Its IR stays in bounds. The built kernel touches no guard page" in attempt["notes"][0]


@in_workload
def test_a_crash_of_the_workload_itself(workloads, stranger):
    report, script = reduce(workloads, WILD_READ)
    assert (report["cause"], report["steps"], report["culprit"]["step"]) == (
        "worker-crash",
        [],
        None,
    )
    assert run_script(stranger, script).returncode == -signal.SIGSEGV


@in_workload
def test_a_hang(workloads, stranger):
    report, script = reduce(workloads, HANG)
    assert (report["cause"], report["title"]) == (
        "run-timeout",
        "This workload makes the kernel hang",
    )
    assert run_script(stranger, script).returncode == -signal.SIGALRM


@in_workload
def test_a_failure_that_comes_and_goes(workloads):
    assert reduce(workloads, FLAKY, "--jobs", 1, "--budget", 0.001)[0]["flaky"]


@in_workload
def test_a_fault_of_the_set_up_is_refused_with_its_cure(workloads):
    line = workloads.machine.refuses("reduce", workloads.bundle, MISSING_SYMBOL, status=125)
    assert "missing-symbol is a fault of the set-up" in line
    assert "check its spelling" in line
