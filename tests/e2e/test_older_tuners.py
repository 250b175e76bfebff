"""AutoTVM, auto_scheduler, tvm.meta_schedule and `tvmc tune`, on a TVM that has them.

That is the one that scripts/setup-older-tvm installs, unless TVTRIAGE_OLD_PYTHON names another.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import OLD_PYTHON, SCRIPTS, TOOL, Captured, Machine, gist, outcome

# AutoTVM's LocalRunner serves code execution on every address. A user's PATH may lack ip.
ONLY_LOOPBACK = [
    *("unshare", "-n" if os.geteuid() == 0 else "-rn", "sh", "-c"),
    *('PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"', "sh"),
]

pytestmark = pytest.mark.xdist_group("older-tvm")


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """Captures a run when a test first asks for it. Tests only read it."""
    assert shutil.which(OLD_PYTHON), f"{OLD_PYTHON} is missing; run scripts/setup --dev"

    @functools.cache
    def capture(tuner, fault):
        machine = Machine(tmp_path_factory.mktemp(f"{tuner}-{fault}"))
        script = machine.copy_scripts("older_tuners.py")
        done = machine.run("capture", "--", *ONLY_LOOPBACK, OLD_PYTHON, script, tuner, fault)
        shutil.rmtree(machine.folder / "scripts")
        return Captured(machine, done.stdout, done.stderr)

    return capture


def run_on(machine, *command):
    return subprocess.run(
        command, cwd=machine.folder, env=machine.env, capture_output=True, text=True, timeout=300
    )


def reproduce(machine):
    shutil.unpack_archive(machine.folder / "bug.zip", machine.folder / "bug")
    return run_on(machine, OLD_PYTHON, "bug/reproduce.py")


@pytest.mark.parametrize(
    ("tuner", "name", "config", "for_a_rebuild"),
    [
        ("autotvm", "AutoTVM", "tile_rows", {"task.json", "task.pickle", "builder.pickle"}),
        ("tvmc", "AutoTVM", "tile_", {"task.json", "task.pickle", "builder.pickle"}),
        ("auto_scheduler", "auto_scheduler", "c = ...", {"workload.pickle", "builder.pickle"}),
        ("meta_schedule", "MetaSchedule", "sample_perfect_tile", {"workload.json"}),
    ],
)
def test_a_healthy_run_has_the_whole_record(live, machine, tuner, name, config, for_a_rebuild):
    run = live(tuner, "healthy")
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
def test_the_linkers_whole_message_is_kept_where_tvm_cuts_or_drops_it(live, tuner):
    run = live(tuner, "aarch64")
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


def test_the_server_that_autotvm_starts_gives_its_last_words(live):
    run = live("autotvm_local", "missing_symbol")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["facts"]["symbol"]) == ("missing-symbol", "no_such_function")
    assert "undefined symbol: no_such_function" in run.part(1, "--logs")
    (attempt,) = run.replay(1, "--python", OLD_PYTHON, status=1)["attempts"]
    assert not re.search("--tracker|--rpc", str(attempt["notes"]))  # Its server was its own.


def test_a_local_crash_in_auto_scheduler_has_its_signal(live):
    (finding,) = live("auto_scheduler", "segfault").triage()["findings"]
    assert (finding["cause"], finding["facts"]["signal"]) == ("worker-crash", "SIGSEGV")


def test_a_rejected_gpu_kernel_says_why_and_a_built_one_has_its_launch(live, stranger):
    run = live("autotvm", "gpu")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["candidates"]) == ("tuner-rejected", [2, 3])
    assert "threads per block (4) is greater than the allowed" in run.part(3, "--error")
    (launch,) = run.show(1)["candidate"]["launches"]
    assert (launch["grid"], launch["block"]) == ([16, 1, 1], [1, 1, 1])
    assert f"__kernel void {launch['kernel']}(" in run.part(1, "--source")
    assert "tile_rows[1]" in run.machine.run("diff", run.bundle, 3).stdout
    run.send_to(stranger, options=())
    assert "InstantiationError: Skipped because of invalid gpu kernel" in reproduce(stranger).stderr
    # A later TVM loads neither its config nor its IR.
    assert "no code for candidate 2; README.md has its error" in stranger.reproduce().stderr


def test_a_later_tvm_is_not_handed_the_artifact_and_rebuilds_it(live):
    run = live("meta_schedule", "healthy")
    report = run.replay(1, "--python", sys.executable, status=125)
    assert outcome(report) == ("not-run", "rpc-version-mismatch", "connect")
    assert "pass --rebuild" in report["attempts"][0]["reason"]
    (attempt,) = run.replay(1, "--python", sys.executable, "--rebuild", "--check")["attempts"]
    assert attempt["rebuilt_from"].endswith("respelt")
    assert attempt["differences"][0]["recorded"] == run.show(1)["task"]["settings"]["tvm_version"]


def test_a_config_is_rebuilt_only_by_a_tvm_that_has_its_tuner(live):
    run = live("autotvm", "healthy")
    (attempt,) = run.replay(1, "--python", sys.executable, "--rebuild", status=125)["attempts"]
    assert "in any form (config.json: No module named 'tvm.autotvm'; " in attempt["reason"]


@pytest.mark.parametrize("tuner", ["meta_schedule", "autotvm", "auto_scheduler"])
def test_the_older_tvm_replays_and_rebuilds_its_own(live, tuner):
    run = live(tuner, "aarch64")
    own = [1, "--python", OLD_PYTHON]
    assert outcome(run.replay(*own, status=1)) == ("reproduced", "relocation-format", "load")
    report = run.replay(*own, "--target", "llvm", "--check")
    assert outcome(report) == ("passed", None, "time")
    assert report["attempts"][0]["rebuilt_from"].startswith(("config.json", "trace.json"))


@pytest.mark.parametrize("tuner", ["meta_schedule", "autotvm", "auto_scheduler"])
def test_an_export_reproduces_with_the_older_tvm_alone(live, stranger, tuner):
    run = live(tuner, "aarch64")
    sent = run.send_to(stranger, options=())
    assert gist(stranger.json("triage", sent)) == gist(run.triage())
    done = reproduce(stranger)
    assert done.returncode == 1
    assert "Relocations in generic ELF (EM: 183)" in done.stderr


@pytest.mark.parametrize(
    ("fault", "place", "expected"),
    [
        ("healthy", ["--tracker", "{tracker}"], ("passed", None, "time")),
        ("aarch64", ["--rpc", "{server}"], ("reproduced", "relocation-format", "load")),
    ],
)
def test_replay_speaks_the_older_servers_dialect(live, fault, place, expected):
    run = live("autotvm", fault)
    servers = [*ONLY_LOOPBACK, OLD_PYTHON, SCRIPTS / "older_tuners.py", "beside_servers"]
    replay = [TOOL, "replay", "run.tvt", "1", *place, "--no-save", "--format", "json"]
    done = run_on(run.machine, *servers, *replay)
    assert done.stdout, done.stderr
    assert outcome(json.loads(done.stdout)) == expected


def test_reduce_gives_the_nearest_config_that_passes(live):
    run = live("autotvm", "gpu")
    report = run.machine.json("reduce", run.bundle, 3)
    assert (report["file"], report["culprit"]["step"]) == (None, None)
    assert report["culprit"]["pass"]
    assert "tile_rows" in str(report["nearest_pass"])
    assert "no steps to take away" in report["notes"][0]


def test_reduce_writes_a_script_in_the_older_tvms_spelling(live):
    run = live("meta_schedule", "wild_read")
    report = run.machine.json("reduce", run.bundle, 1, "--no-save", "--budget", 10)
    assert (report["cause"], report["steps"]) == ("worker-crash", [])
    assert run_on(run.machine, OLD_PYTHON, report["file"]).returncode == -11


def test_a_gpu_kernel_runs_on_the_driver(live):
    assert outcome(live("autotvm", "gpu").replay(1, "--opencl")) == ("passed", None, "time")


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


@pytest.mark.parametrize("tuner", ["autotvm", "auto_scheduler_rpc"])
def test_a_wait_for_a_key_that_no_server_has_is_a_stall(machine, tuner):
    script = [OLD_PYTHON, machine.copy_scripts("older_tuners.py"), tuner, "other_key"]
    run_on(machine, *ONLY_LOOPBACK, TOOL, "capture", "--stall", "3", "--fail-fast", "--", *script)
    first = machine.json("triage", "run.tvt")["findings"][0]
    assert (first["cause"], first["facts"]["key"]) == ("rpc-no-device", "board")
    assert "one that exists (phone)" in first["advice"]
    assert first["fix_lines"] == ['key="phone",  # in RPCRunner(...)']


@pytest.mark.parametrize("tuner", ["autotvm", "auto_scheduler"])
def test_winners_are_verified_from_a_bundle(live, tuner):
    run = live(tuner, "healthy")
    (task,) = run.machine.json("verify", run.bundle, "--no-save")["tasks"]
    assert (task["checked"], task["best"]) == (1, run.triage()["tasks"][0]["best"]["candidate"])
    assert "cannot write this tuner's" in run.machine.refuses("verify", run.bundle, "-o", "new")


def test_the_guard_keeps_a_large_metal_kernel_from_the_phone(machine):
    script = [OLD_PYTHON, machine.copy_scripts("older_tuners.py"), "autotvm_for_a_phone", "none"]
    machine.run("capture", "--guard", "--device", "apple-a14", "--", *ONLY_LOOPBACK, *script)
    report = machine.json("triage", "run.tvt")
    assert report["notes"][0].startswith("The guard rejected 1 of 3 samples")
    assert [(each["scope"], each["candidates"]) for each in report["findings"]] == [
        ("expected", [2])
    ]
