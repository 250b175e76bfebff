"""Triton's real autotuner, compiler and interpreter. Only the GPU's driver is a stand-in."""

import json
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from harness import ROOT, SCRIPTS, Machine, outcome

TRITON = list(Path(sysconfig.get_path("purelib")).glob("triton*"))
OLDER_TRITON = ROOT / ".venv/older-triton"


def tuned(machine, *scenario, status=0, options=(), **variables):
    """The variables hold for the run alone."""
    before = machine.env
    machine.env = {**before, **variables}
    try:
        return machine.capture(*scenario, script="triton_runs.py", status=status, options=options)
    finally:
        machine.env = before


def interpreted(machine, *scenario, **options):
    return tuned(machine, *scenario, TRITON_INTERPRET="1", **options)


def plain(machine, *scenario):
    command = [sys.executable, SCRIPTS / "triton_runs.py", *scenario]
    return subprocess.run(
        command, cwd=machine.folder, env=machine.env, capture_output=True, text=True
    )


def passes(report):
    return sum(each["passed"] for each in report["tasks"])


def causes(report):
    return {number: each["cause"] for each in report["findings"] for number in each["candidates"]}


def replay_from_zip(run, stranger, number, *options, status=1):
    """Also runs the zip's own script, with nothing but Triton and NumPy."""
    if not (stranger.folder / "bug.zip").exists():
        run.send_to(stranger, options=options)
    words = ["replay", "bug.zip", number, "--trust", "--format", "json"]
    report = json.loads(stranger.run(*words, status=status).stdout)
    stranger.assert_agreement(report["attempts"][0], stranger.reproduce(number, only=TRITON))
    return outcome(report)


@pytest.fixture(scope="module")
def swallowed(tmp_path_factory):
    return tuned(Machine(tmp_path_factory.mktemp("alice") / "home/alice/work"), "swallowed")


@pytest.mark.xdist_group("triton")
def test_what_the_autotuner_swallows_is_named_and_replayed(swallowed, stranger):
    expected = {
        1: ("memory-limit-overflow", "load"),
        3: ("thread-limit-exceeded", "load"),
        4: ("kernel-language-error", "build"),
        5: ("device-compile-error", "build"),
    }
    report = swallowed.triage()
    assert causes(report) == {number: cause for number, (cause, _) in expected.items()}
    assert "TVM" not in json.dumps(report["findings"])
    for number, (cause, step) in expected.items():
        assert replay_from_zip(swallowed, stranger, number) == ("reproduced", cause, step)
    assert "no GPU" in swallowed.machine.run("replay", swallowed.bundle, 2, status=125).stderr


@pytest.mark.xdist_group("triton")
def test_what_is_recorded_of_a_config(swallowed):
    candidate = swallowed.show(2)["candidate"]
    assert {each["name"]: each["decision"] for each in candidate["decisions"]}["K"] == 128
    assert candidate["arguments"] == [{"dtype": "float16", "shape": [512, 512]}] * 3
    assert (candidate["launches"][0]["grid"], candidate["run_seconds"]) == ([8, 8, 1], [0.002])
    resources = json.loads(swallowed.part(2, "--file", "resources.json"))
    assert (resources["shared_bytes"], resources["registers"], resources["spills"]) == (
        65536,
        40,
        2,
    )
    assert "tt.dot" in swallowed.part(2, "--ir")
    assert ".entry matmul" in swallowed.part(2, "--source")
    diff = swallowed.machine.run("diff", swallowed.bundle, 1).stdout
    assert all(each in diff for each in ("num_stages", "196,608", "kernel.ttgir"))


@pytest.mark.xdist_group("triton")
def test_no_path_of_the_script_leaves_in_an_export(swallowed):
    assert "/home/alice/" in swallowed.part(2, "--ir")
    path = swallowed.machine.json("export", swallowed.bundle, "--all", "-o", "all.zip")["path"]
    with zipfile.ZipFile(swallowed.machine.folder / path) as archive:
        assert [name for name in archive.namelist() if b"alice" in archive.read(name)] == []
        folder = swallowed.machine.folder.parents[4].name.encode()  # pytest's own, under /tmp
        assert [name for name in archive.namelist() if folder in archive.read(name)] == []
        assert "candidates/2/source/device.ptx" in archive.namelist()


@pytest.mark.xdist_group("triton")
def test_the_fixes_work(swallowed):
    machine, bundle = swallowed.machine, swallowed.copy("fixed.tvt")
    machine.run("replay", bundle, "--fix")
    fixes = [each for each in machine.json("triage", bundle)["findings"] if each.get("fix")]
    assert [(each["fix"]["settings"]["config"], each["fix_verified"]) for each in fixes] == [
        ({"num_stages": 2}, True),
        ({"num_warps": 32}, True),
    ]


@pytest.mark.parametrize(
    ("scenario", "status", "cause", "step"),
    [
        ("tensor_memory", 0, "memory-limit-overflow", "load"),
        ("registers", 0, "memory-limit-overflow", "build"),
        ("ends range", 1, "kernel-language-error", "build"),
        ("ends huge", 1, "kernel-language-error", "build"),
        ("ends short_dot", 1, "kernel-language-error", "build"),
        ("ends fp8", 1, "kernel-language-error", "build"),
        ("ends warps", 1, "kernel-language-error", "build"),
        ("ends clusters", 1, "kernel-language-error", "build"),
        ("ends cast", 1, "codegen-unsupported", "build"),
        ("ends odd_clusters", 1, "compiler-internal-error", "build"),
    ],
)
def test_other_failures(machine, stranger, scenario, status, cause, step):
    run = tuned(machine, *scenario.split(), status=status)
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["candidates"]) == (cause, [1 + status])
    assert replay_from_zip(run, stranger, 1 + status) == ("reproduced", cause, step)


def test_an_abort_is_named_and_a_second_run_skips_it(machine, stranger):
    run = tuned(machine, "ends", "assembly", status=-signal.SIGABRT)
    assert "LLVM ERROR" in run.stderr.partition("tvtriage:")[0]
    assert "LLVM ERROR" in run.part(2, "--logs")
    (finding,) = run.triage()["findings"]
    assert finding["candidates"] == [2]
    assert replay_from_zip(run, stranger, 2) == ("reproduced", finding["cause"], "build")
    for earlier in ("first.tvt", "second.tvt"):  # The latest bundle is enough.
        shutil.move(run.bundle, machine.folder / earlier)
        run = tuned(machine, "ends", "assembly", options=["--skip", earlier])
        assert "--skip leaves out candidate 2" in run.stderr
        assert "FAULT=assembly" in run.stderr
        assert (run.triage()["status"], passes(run.triage())) == ("healthy", 2)


def test_the_guard_keeps_a_run_going(machine):
    run = tuned(machine, "ends", "range", "warps", "clusters", options=["--guard"])
    assert run.stdout.startswith("best: BLOCK: 64, FAULT: , num_warps: 4, num_ctas: 1")
    report = run.triage()
    assert (report["status"], sorted(causes(report))) == ("healthy", [2, 3, 4])
    assert "3 that failed to compile" in report["notes"][0]


def test_reduce_gives_the_one_change_that_matters_and_the_pass(machine):
    run = tuned(machine, "ends", "cast", status=1)
    report = machine.json("reduce", run.bundle, 2)
    assert report["steps"] == ["FAULT"]
    assert report["culprit"]["pass"] == "ConvertTritonGPUToLLVM"
    script = machine.folder / report["file"]
    for text, status in [(script.read_text(), 1), (script.read_text().replace("'cast'", "''"), 0)]:
        script.write_text(text)
        done = subprocess.run([sys.executable, script], env=machine.env, capture_output=True)
        assert done.returncode == status, done.stderr


def test_the_rule_that_separates_the_failures(machine):
    (finding,) = tuned(machine, "stages").triage()["findings"]
    assert finding["candidates"] == [5, 6, 10, 11, 12]
    assert "shared_bytes" in json.dumps(finding["attribution"])


def test_a_loop_of_the_scripts_own(machine, stranger):
    run = tuned(machine, "own_loop")
    assert run.stdout == plain(machine, "own_loop").stdout == "no room for 256\nlaunches: 10\n"
    report = run.triage()
    assert (passes(report), causes(report)) == (2, {2: "memory-limit-overflow"})
    assert run.show(3)["candidate"]["launches"][0]["grid"] == [8, 8, 1]
    assert replay_from_zip(run, stranger, 2) == ("reproduced", "memory-limit-overflow", "load")


def test_nothing_of_ours_runs_in_a_timed_or_tuned_launch(machine):
    run = tuned(machine, "frames_in_launches")
    assert run.stdout == plain(machine, "frames_in_launches").stdout == "calls: [] launches: 8\n"
    assert passes(run.triage()) == 3


def test_all_that_a_kernel_reaches_is_saved(machine, stranger):
    run = tuned(machine, "reaching")
    assert replay_from_zip(run, stranger, 3) == ("reproduced", "kernel-language-error", "build")
    launch = json.loads(run.part(1, "--file", "launch.json"))
    assert (launch["arguments"]["EVEN"], launch["storages"][0]["alignment"]) == ("True", 4)


def test_indices_are_replayed_but_exported_only_if_asked(machine):
    run = interpreted(machine, "reaching_evenly", options=["--check"])
    assert run.stdout == "result: [-571. -565.]\n"
    assert run.triage()["notes"] == ["--check compared the results of 2 configs."]
    assert outcome(run.replay(1, "--check"))[0] == "passed"
    for options, is_there in [((), False), (("--weights",), True)]:
        path = machine.json("export", run.bundle, "--all", *options)["path"]
        with zipfile.ZipFile(machine.folder / path) as archive:
            assert any(b"987745" in archive.read(name) for name in archive.namelist()) == is_there


def test_check_finds_a_wrong_winner_and_an_overrun(machine, stranger):
    run = interpreted(machine, "interpreted", "wrong", "overrun", options=["--check"])
    assert "FAULT: wrong" in run.stdout
    report = run.triage()
    assert causes(report) == {2: "wrong-result", 3: "illegal-memory-access"}
    assert "a wrong config was the fastest" in report["notes"][0]
    assert replay_from_zip(run, stranger, 2) == ("reproduced", "wrong-result", "check")
    assert replay_from_zip(run, stranger, 3) == ("reproduced", "illegal-memory-access", "run")
    (task,) = machine.json("verify", run.bundle, status=1)["tasks"]
    assert (task["wrong"], task["best"]) == ([2], 1)


def test_under_the_guard_a_wrong_config_cannot_win(machine, stranger):
    unchecked = interpreted(stranger, "interpreted", "wrong")
    assert "`tvtriage capture --check` does that" in unchecked.stderr
    assert "no reference" in stranger.run("verify", unchecked.bundle, status=125).stdout
    run = interpreted(machine, "interpreted", "overrun", "wrong", options=["--check", "--guard"])
    assert run.stdout.startswith("best: BLOCK: 32, FAULT: ,")
    assert run.triage()["status"] == "failures"


def test_two_configs_that_disagree_are_both_in_doubt(machine):
    (finding,) = interpreted(machine, "tie", options=["--check", "--guard"]).triage()["findings"]
    assert (finding["confidence"], finding["candidates"]) == ("possible", [1, 2])


def test_a_majority_that_does_less_work_does_not_win(machine):
    run = interpreted(machine, "one_block", options=["--check", "--guard"])
    assert run.stdout.startswith("best: BLOCK: 128")
    (finding,) = run.triage()["findings"]
    assert (finding["confidence"], finding["count"]) == ("possible", 4)


def test_a_loop_in_several_processes_is_one_task(machine):
    (task,) = interpreted(machine, "forked_loop").triage()["tasks"]
    assert (task["name"], task["passed"]) == ("copy(100)", 2)


def test_a_crash_in_the_interpreter(machine, stranger):
    run = interpreted(machine, "interpreted", "far", status=-signal.SIGSEGV)
    assert replay_from_zip(run, stranger, 2) == ("reproduced", "worker-crash", "run")


def test_a_hang_is_replayed_and_skipped(machine, stranger):
    options = ["--stall", 1, "--fail-fast"]
    run = interpreted(machine, "interpreted", "hang", status=-signal.SIGINT, options=options)
    assert [each["cause"] for each in run.triage()["findings"]] == ["stalled"]
    report = stranger.json(
        "replay", run.send_to(stranger, ["2"]), 2, "--trust", "--timeout", 3, status=1
    )
    assert outcome(report) == ("reproduced", "run-timeout", "run")
    shutil.move(run.bundle, machine.folder / "hung.tvt")
    again = interpreted(machine, "interpreted", "hang", options=["--skip", "hung.tvt"])
    assert "FAULT=hang, num_warps=4, num_ctas=1, num_stages=3: it hung" in again.stderr
    assert passes(again.triage()) == 3


def test_the_oldest_triton(machine, stranger):
    assert (OLDER_TRITON / "triton").exists(), "run scripts/setup --dev"
    run = tuned(machine, "too_much_shared_memory", PYTHONPATH=str(OLDER_TRITON))
    assert causes(run.triage()) == {1: "memory-limit-overflow"}
    (attempt,) = json.loads(
        machine.run("replay", run.bundle, 1, "--format", "json", status=1).stdout
    )["attempts"]
    assert (attempt["verdict"], "Triton 3.1.0" in attempt["where"]) == ("reproduced", True)
    # Its interpreter stores nothing under NumPy 2.
    (older_numpy,) = ROOT.glob(".venv-older-tvm/lib/python3*/site-packages")
    options = {"PYTHONPATH": f"{OLDER_TRITON}:{older_numpy}", "options": ["--check"]}
    assert causes(interpreted(stranger, "interpreted", "wrong", **options).triage()) == {
        2: "wrong-result"
    }


def test_doctor(machine):
    steps = machine.json("doctor", "--tuner", "triton", "--target", "sm_90", status=1)["steps"]
    assert [each["name"] for each in steps if not each["ok"]] == ["device"]
    assert (
        "sm_90" in machine.run("doctor", "--tuner", "triton", "--target", "llvm", status=2).stderr
    )
    assert "triton" in machine.refuses("doctor", "--tuner", "none")
    machine.env["TRITON_INTERPRET"] = "1"
    assert "y = 2x + 1 is right" in machine.run("doctor", "--tuner", "triton").stdout
