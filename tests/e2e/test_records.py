"""What capture keeps of each kind of MetaSchedule run."""

import hashlib
import json
import os
import platform
import signal
import subprocess
import sys

import tvm
from harness import eventually


def test_a_passing_candidate_is_recorded_whole(healthy):
    report = healthy.show(3)
    candidate, task = report["candidate"], report["task"]
    trace, seconds, target, _ = healthy.database()[2]
    assert (candidate["trial"], candidate["outcome"], candidate["entry"]) == (3, "passed", "main")
    assert [round(s, 12) for s in candidate["run_seconds"]] == [round(s, 12) for s in seconds]
    assert [[d["instruction"], d["decision"]] for d in candidate["decisions"]] == trace[1]
    assert candidate["arguments"] == [{"dtype": "float32", "shape": [32, 32]}] * 3
    assert candidate["device"] == {"type": "cpu", "host": platform.node()}
    assert set(candidate["step_seconds"]) == {"build", "load", "allocate", "run"}
    assert (task["name"], task["target"]) == ("main", target)
    assert "sample_perfect_tile" in healthy.part(3, "--config")
    assert "define " in healthy.part(3, "--source")


def test_the_stored_trace_and_workload_give_the_stored_ir(healthy):
    schedule = tvm.s_tir.Schedule(tvm.ir.load_json(healthy.part(2, "--file", "workload.json")))
    trace = json.loads(healthy.part(2, "--file", "trace.json"))
    tvm.s_tir.Trace.apply_json_to_schedule(trace, schedule)
    stored = tvm.ir.load_json(healthy.part(2, "--file", "ir.json"))
    tvm.ir.assert_structural_equal(schedule.mod, stored)
    assert healthy.part(2, "--ir").strip() == stored.script().strip()


def test_the_run_is_described_once(healthy):
    run = healthy.show(1)["run"]
    environment = run["environment"]
    assert (run["command"], run["ending"]) == (
        ["python", "scripts/tune.py", "healthy"],
        {"exit_code": 0},
    )
    assert environment["tvm"]["version"] == tvm.__version__
    assert "llvm" in environment["tvm"]["code_generators"]
    assert environment["python"]["version"] == platform.python_version()
    assert environment["host"]["machine"] == platform.machine()
    compiler = environment["compilers"]["host"]
    assert subprocess.check_output([compiler["path"], "--version"], text=True).startswith(
        compiler["version"]
    )
    assert "HOME" not in environment["variables"]
    assert run["gaps"] == []


def test_capture_leaves_only_the_bundle(healthy):
    assert [path.name for path in healthy.machine.folder.glob("run.tvt*")] == ["run.tvt"]
    assert list(healthy.machine.tmp.glob("tvtriage-*")) == []


def test_the_same_seed_gives_the_same_candidates_without_capture(healthy, machine):
    command = [sys.executable, machine.copy_scripts(), "healthy"]
    subprocess.run(command, cwd=machine.folder, env=machine.env, check=True, capture_output=True)
    lines = (machine.folder / "work/database_tuning_record.json").read_text().splitlines()
    assert [json.loads(line)[1][0] for line in lines] == [each[0] for each in healthy.database()]


def test_a_relax_model_has_a_task_for_each_operator(machine):
    run = machine.capture("relax_model")
    listed = machine.json("list", run.bundle)["candidates"]
    assert len(listed) == len(run.database()) == 4
    assert {(c["task_name"], c["trial"], c["outcome"]) for c in listed} == {
        (name, trial, "passed") for name in ("matmul", "tir_exp") for trial in (1, 2)
    }


def test_a_custom_export_is_kept_byte_for_byte_and_replays_with_the_initializer(machine):
    run = machine.capture("own_export")
    artifact = machine.run("show", run.bundle, 1, "--file", "artifact/my_kernel.so", text=False)
    assert (
        hashlib.sha256(artifact.stdout).hexdigest()
        == (machine.folder / "exported.sha256").read_text()
    )
    assert "def export(module)" in run.part(1, "--file", "builder.py")
    assert machine.json("replay", run.bundle, 1)["verdict"] == "passed"


def test_cuda_source_and_launch_survive_a_compiler_that_fails(machine):
    run = machine.capture("cuda_runtime_rejects_source")
    assert run.part(1, "--file", "source/device.cu").endswith("// mine\n")
    assert "the pretend compiler says no" in run.part(1, "--error")
    assert run.show(1)["candidate"]["launches"] == [
        {
            "kernel": "main_kernel",
            "grid": [2, 1, 1],
            "block": [32, 1, 1],
            "dynamic_shared_bytes": 0,
            "parameters": [{"argument": 0}, {"argument": 1}],
        }
    ]


def test_worker_output_is_kept_and_still_reaches_the_user(machine):
    run = machine.capture("odd_error")
    assert run.stdout.count("to stdout\n") == run.stderr.count("to stderr \x1b[2J\n") == 2
    for number in (1, 2):
        assert sorted(run.part(number, "--logs").splitlines()) == ["to stderr \x1b[2J", "to stdout"]
    if sys.version_info >= (3, 11):
        assert "/hooks/tvtriage/" not in run.part(1, "--error")


def test_a_builder_of_the_users_own(machine):
    run = machine.capture("own_builder")
    assert run.part(2, "--error") == "the farm is closed\n"
    assert "sample_perfect_tile" in run.part(2, "--config")
    assert machine.json("replay", run.bundle, 2, status=1)["verdict"] == "reproduced"


def test_a_script_that_calls_builder_and_runner_itself(machine):
    run = machine.capture("no_scheduler")
    assert run.triage()["candidates"] == {"total": 1, "failed": 0, "unfinished": 0, "unreported": 0}
    assert machine.json("replay", run.bundle, 1)["verdict"] == "passed"


def test_candidates_that_crash_the_cost_model_are_told_from_the_rest(machine):
    run = machine.capture("cost_model_crash", status=-signal.SIGSEGV)
    (finding,) = run.triage()["findings"]
    unrolled = [n for n in range(1, 9) if "pragma_auto_unroll_max_step" in run.part(n, "--ir")]
    assert 0 < len(unrolled) < 8
    assert (finding["cause"], finding["facts"]) == ("worker-crash", {"signal": "SIGSEGV"})
    assert finding["candidates"] == unrolled
    assert machine.json("replay", run.bundle, unrolled[0], status=1)["verdict"] == "reproduced"


def test_a_candidate_that_crashes_the_cost_model_before_it_is_measured(machine):
    run = machine.capture("unmeasured_crash", status=-signal.SIGSEGV)
    (finding,) = run.triage()["findings"]
    assert finding["count"] > 0
    for number in finding["candidates"]:
        candidate = run.show(number, "--ir")
        assert (candidate["candidate"]["step"], candidate["candidate"]["trial"]) == (
            "cost-model",
            None,
        )
        assert "pragma_auto_unroll_max_step" in candidate["contents"]["ir.py"]


def test_a_candidate_that_the_cost_model_rejects_before_it_is_measured(machine):
    run = machine.capture("unmeasured_extents", status=1)
    findings = run.triage()["findings"]
    assert {finding["cause"] for finding in findings} == {"thread-extent-mismatch"}
    assert run.show(1)["candidate"]["trial"] is None
    assert machine.json("replay", run.bundle, 1, status=1)["verdict"] == "reproduced"


def test_a_worker_that_dies_before_the_first_candidate_leaves_its_last_words(machine):
    report = machine.capture("worker_cannot_import", status=1).triage()
    (finding,) = report["findings"]
    assert (finding["scope"], finding["count"], finding["symptom"]) == ("setup", 0, "worker-crash")
    assert "No module named 'own_functions'" in finding["evidence"][0]["text"]


def test_ctrl_c_leaves_candidates_unfinished_not_failed(machine):
    words = ["capture", "--", "python", machine.copy_scripts(), "slow"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with machine.start(*words, start_new_session=True, **quiet) as process:

        def is_running_a_kernel():
            if not (machine.folder / "work").exists():
                return False
            return "run" in [c["step"] for c in machine.json("list", "run.tvt")["candidates"]]

        eventually(is_running_a_kernel)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(120) != 0
    report = machine.json("triage", "run.tvt")
    assert (report["candidates"], report["findings"]) == (
        {"total": 2, "failed": 0, "unfinished": 2, "unreported": 0},
        [],
    )


def test_a_tuner_killed_in_the_cost_model_by_no_one_candidate(machine):
    notes = machine.capture("cost_model_killed", status=-9).triage()["notes"]
    assert any("died while extracting features" in note for note in notes)
