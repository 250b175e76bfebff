"""AutoTVM, auto_scheduler and tvm.meta_schedule.

No wheel of a TVM that has them can be installed, so these replay what the hooks wrote in real runs
of TVM 0.19. With TVTRIAGE_OLD_PYTHON naming a Python that has such a TVM, they run it instead.
"""

import json
import os
import sys
import tarfile

import pytest
from harness import ROOT, Captured, outcome

OLD_PYTHON = os.environ.get("TVTRIAGE_OLD_PYTHON")
REPLAY = (
    'cd recorded; cp -R files/. "$TVTRIAGE_SPOOL/files"; '
    'for each in *.jsonl; do cat $each >>"$TVTRIAGE_SPOOL/$each"; done'
)


def capture(machine, tuner, fault):
    if OLD_PYTHON:
        command = [OLD_PYTHON, machine.copy_scripts("older_tuners.py"), tuner, fault]
    else:
        with tarfile.open(ROOT / f"fixtures/events/{tuner}-{fault}.tar.xz") as archive:
            archive.extractall(machine.folder / "recorded", filter="data")
        command = ["sh", "-c", REPLAY]
    done = machine.run("capture", "--", *command)
    return Captured(machine, done.stdout, done.stderr)


@pytest.mark.parametrize(
    ("tuner", "name", "config", "for_a_rebuild"),
    [
        ("autotvm", "AutoTVM", "tile_rows", {"task.json", "task.pickle", "builder.pickle"}),
        ("tvmc", "AutoTVM", "tile_", {"task.json", "task.pickle", "builder.pickle"}),
        ("auto_scheduler", "auto_scheduler", "c = ...", {"workload.pickle", "builder.pickle"}),
        ("meta_schedule", "MetaSchedule", "sample_perfect_tile", {"workload.json"}),
    ],
)
def test_a_healthy_run_has_the_whole_record(machine, tuner, name, config, for_a_rebuild):
    run = capture(machine, tuner, "healthy")
    report = run.triage()
    assert (report["findings"], report["notes"]) == ([], [])
    assert report["candidates"]["total"] >= 2
    for number in range(1, report["candidates"]["total"] + 1):
        shown = run.show(number)
        candidate, task = shown["candidate"], shown["task"]
        assert (candidate["outcome"], candidate["step"]) == ("passed", "run")
        assert {"build", "load", "allocate", "run"} <= set(candidate["step_seconds"])
        assert candidate["entry"] == "__tvm_main__"
        assert [each["dtype"] for each in candidate["arguments"]] == ["float32"] * 3
        assert candidate["decisions"]
        assert min(candidate["run_seconds"]) > 0
        assert config in run.part(number, "--config")
        assert "T.prim_func" in run.part(number, "--ir")
        assert "target triple" in run.part(number, "--source")
        assert "ir.json" in candidate["files"]
        assert for_a_rebuild <= set(task["files"])
        assert (task["tuner"], task["target"]["kind"]) == (name, "llvm")
        assert task["settings"]["runner"]["timeout_sec"] > 0
    (artifact,) = (file for file in candidate["files"] if file.startswith("artifact/"))
    content = machine.run("show", run.bundle, number, "--file", artifact, text=False).stdout
    inspected = machine.run("inspect", "-", "--format", "json", input=content, text=False)
    assert "__tvm_main__" in json.loads(inspected.stdout)["exports"]


@pytest.mark.parametrize("tuner", ["autotvm", "auto_scheduler", "auto_scheduler_rpc"])
def test_the_linkers_whole_message_is_kept_where_tvm_cuts_or_drops_it(machine, tuner):
    run = capture(machine, tuner, "aarch64")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["scope"]) == ("relocation-format", "setup")
    assert finding["candidates"] == [1, 2, 3]
    for number in finding["candidates"]:
        error = run.part(number, "--error")
        assert "\n...\n" not in error
        assert "Compilation error:\n/usr/bin/ld: " in error
        assert "Relocations in generic ELF (EM: 183)" in error
        assert "collect2: error: ld returned 1 exit status\n\nCommand line: " in error
        assert run.show(number)["candidate"]["step"] == "load"


def test_the_server_that_autotvm_starts_gives_its_last_words(machine):
    run = capture(machine, "autotvm", "missing_symbol")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["facts"]["symbol"]) == ("missing-symbol", "no_such_function")
    assert "undefined symbol: no_such_function" in run.part(1, "--logs")


def test_a_local_crash_in_auto_scheduler_has_its_signal(machine):
    (finding,) = capture(machine, "auto_scheduler", "segfault").triage()["findings"]
    assert (finding["cause"], finding["facts"]["signal"]) == ("worker-crash", "SIGSEGV")


def test_a_rejected_gpu_kernel_says_why_and_a_built_one_has_its_launch(machine):
    run = capture(machine, "autotvm", "gpu")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["candidates"]) == ("tuner-rejected", [2, 3])
    assert "threads per block (4) is greater than the allowed" in run.part(3, "--error")
    (launch,) = run.show(1)["candidate"]["launches"]
    assert (launch["grid"], launch["block"]) == ([16, 1, 1], [1, 1, 1])
    assert f"__kernel void {launch['kernel']}(" in run.part(1, "--source")
    assert "tile_rows[1]" in machine.run("diff", run.bundle, 3).stdout
    machine.run("export", run.bundle)
    assert "no code for candidate 2; README.md has its error" in machine.reproduce().stderr


def test_a_later_tvm_is_not_handed_the_artifact_and_rebuilds_it(machine):
    run = capture(machine, "meta_schedule", "healthy")
    report = run.replay(1, "--python", sys.executable, status=125)
    assert outcome(report) == ("not-run", "rpc-version-mismatch", "connect")
    assert "pass --rebuild" in report["attempts"][0]["reason"]
    (attempt,) = run.replay(1, "--python", sys.executable, "--rebuild", "--check")["attempts"]
    assert attempt["rebuilt_from"].endswith("respelt")
    assert attempt["differences"][0]["recorded"] == run.show(1)["task"]["settings"]["tvm_version"]


def test_a_config_is_rebuilt_only_by_a_tvm_that_has_its_tuner(machine):
    run = capture(machine, "autotvm", "healthy")
    (attempt,) = run.replay(1, "--python", sys.executable, "--rebuild", status=125)["attempts"]
    assert "in any form (config.json: No module named 'tvm.autotvm'; " in attempt["reason"]


if OLD_PYTHON:

    @pytest.mark.parametrize("tuner", ["meta_schedule", "autotvm", "auto_scheduler"])
    def test_the_older_tvm_replays_and_rebuilds_its_own(machine, tuner):
        run = capture(machine, tuner, "aarch64")
        own = [1, "--python", OLD_PYTHON]
        assert outcome(run.replay(*own, status=1)) == ("reproduced", "relocation-format", "load")
        report = run.replay(*own, "--target", "llvm", "--check")
        assert outcome(report) == ("passed", None, "time")
        assert report["attempts"][0]["rebuilt_from"].startswith(("config.json", "trace.json"))


def test_a_gpu_kernel_runs_on_the_driver(machine):
    assert outcome(capture(machine, "autotvm", "gpu").replay(1, "--opencl")) == (
        "passed",
        None,
        "time",
    )


def test_an_unknown_tvm_runs_on_and_the_summary_names_the_missing_hooks(machine):
    files = {
        "tvm/__init__.py": "__version__ = '9'\ndef get_global_func(*_, **__): pass\n",
        "tvm/autotvm/measure/measure_methods.py": "class LocalBuilder: pass\n",
    }
    for name, text in files.items():
        (machine.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.folder / name).write_text(text)
    code = "import tvm.autotvm.measure.measure_methods; print('tuned')"
    done = machine.run("capture", "--", sys.executable, "-c", code)
    assert done.stdout == "tuned\n"
    assert "Not recorded: hooking LocalBuilder.build failed" in done.stderr
    assert "RPCRunner" in done.stderr
