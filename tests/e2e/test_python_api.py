"""`import tvtriage`, from a script and from a notebook."""

import json
import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from harness import ROOT, SCRIPTS, TOOL, eventually

LEAVES_NO_TRACE = """
import os, sys, triton, triton_runs, tvtriage

def state():
    owners = [triton.compiler, triton.runtime.autotuner.Autotuner, triton_runs.copy]
    owners += [each.compiler for each in triton.backends.backends.values()]
    functions = [{name: id(value) for name, value in vars(each).items()} for each in owners]
    own = sorted(name for name in sys.modules if name.startswith("tvtriage"))
    files = os.listdir("/proc/self/fd")
    return functions, own, files, dict(os.environ), list(sys.meta_path), list(sys.path)

tvtriage.capture, triton_runs.healthy()
before = state()
with tvtriage.capture("run.tvt") as first:
    triton_runs.copy[(1,)](triton_runs.zeros(8), triton_runs.zeros(8), 8, 16)
assert state() == before
try:
    with tvtriage.capture("run.tvt") as second:
        triton_runs.ends("warps")
except AssertionError:
    pass
with tvtriage.capture("run.tvt", guard=True) as third:
    triton_runs.ends("warps")
assert state() == before
triton_runs.healthy()
for each in (first, second, third):
    report = each.triage()
    causes = [finding.cause for finding in report.findings]
    print("=", each.path.name, report.status, report.candidates.total, causes)
"""


@pytest.fixture
def user(machine):
    installed = machine.folder / "site-packages"
    shutil.copytree(ROOT / "python/tvtriage", installed / "tvtriage")
    machine.env.update(TVTRIAGE=TOOL, PYTHONPATH=f"{installed}:{SCRIPTS}")
    return machine


def python(machine, code, *before, status=0):
    done = subprocess.run(
        [*before, sys.executable, "-c", code],
        cwd=machine.folder,
        env=machine.env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def test_a_notebook_tunes_and_shows_the_report(user):
    cells = [
        "import tune, tvm, tvtriage\nfrom tvm.s_tir import meta_schedule as ms",
        "hooked = lambda: hasattr(ms.TuneContext.__init__, '__wrapped__')\n"
        "with tvtriage.capture('run.tvt') as run:\n    assert hooked()\n    tune.segfault()\n"
        "assert not hooked()",
        "tvtriage.triage('run.tvt')",
        "import pandas\nsorted(set(pandas.DataFrame(tvtriage.candidates(run)).cause.dropna()))",
        "tvtriage.replay(run, 1).verdict",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(each) for each in cells])
    nbformat.write(notebook, user.folder / "tune.ipynb")
    command = ["jupyter", "execute", "--inplace", "tune.ipynb"]  # Its kernel listens on loopback.
    subprocess.run(command, cwd=user.folder, env=user.env, check=True, timeout=600)

    _, tuning, report, rows, verdict = nbformat.read(user.folder / "tune.ipynb", 4).cells
    assert "worker-crash" in "".join(each.get("text", "") for each in tuning.outputs)
    page = report.outputs[-1].data["text/html"]
    assert page.startswith("<iframe") and "SIGSEGV" in page and "<script" not in page
    assert rows.outputs[-1].data["text/plain"] == "['worker-crash']"
    assert verdict.outputs[-1].data["text/plain"] == "'reproduced'"
    shown = user.json("show", "run.tvt", 1)
    assert "source/host.ll" in shown["candidate"]["files"]  # So its workers had the hooks too.


def test_a_capture_leaves_the_process_as_it_found_it(user):
    lines = [line for line in python(user, LEAVES_NO_TRACE).stdout.splitlines() if line[0] == "="]
    assert lines == [
        "= run.tvt healthy 1 []",
        "= run-2.tvt failures 2 ['kernel-language-error']",
        "= run-3.tvt healthy 3 ['kernel-language-error']",
    ]
    assert user.processes() == []


EMITS = """
import os, tvtriage
tvtriage.emit("task", task_key="before")
with tvtriage.capture("inner.tvt") as run:
    tvtriage.emit("task", task_key=1, name="mine")
    for tile, files in [(16, {}), (64, {"error.txt": "CUDA_ERROR_OUT_OF_MEMORY"})]:
        decisions = [{"name": "step", "decision": tile}]
        tvtriage.emit("candidate", candidate=tile, task_key=1, decisions=decisions)
        tvtriage.emit("result", files, candidate=tile, run_seconds=[] if files else [1, 3])
    print(run.path.name)
"""


def test_events_go_to_whichever_capture_is_running(user):
    assert python(user, EMITS).stdout == "inner.tvt\n"
    assert [each["name"] for each in user.json("triage", "inner.tvt")["tasks"]] == ["mine"]
    assert python(user, EMITS, TOOL, "capture", "--").stdout == "run.tvt\n"
    assert user.json("triage", "run.tvt")["findings"][0]["cause"] == "out-of-memory"
    rows = "import json, tvtriage; print(json.dumps(tvtriage.candidates('inner.tvt')))"
    passed, failed = json.loads(python(user, rows).stdout)
    assert (passed["seconds"], passed["decision_step"], failed["cause"]) == (2, 16, "out-of-memory")


def test_what_a_tuner_would_naturally_pass_to_emit_is_not_lost(user):
    code = """
import numpy as np, tvtriage
results = [
    dict(run_seconds=np.array([1, 3], "float32")),
    dict(run_seconds=np.float32(4), eror="misspelt"),
    dict(error="CUDA_ERROR_OUT_OF_MEMORY"),
    dict(error=MemoryError("std::bad_alloc")),
    dict(run_seconds=[np.inf]),
]
with tvtriage.capture() as run:
    tvtriage.emit("task", task_key=1)
    for number, result in zip(np.arange(5), results):
        tvtriage.emit("candidate", candidate=number, task_key=1)
        tvtriage.emit("result", candidate=number, **result)
print(*(each["cause"] or each["seconds"] for each in tvtriage.candidates(run)))
"""
    done = python(user, code)
    assert done.stdout.split() == ["2.0", "4.0", "out-of-memory", "out-of-memory", "unknown"]
    assert "`eror`" in done.stderr


def test_emit_knows_the_keys_that_the_manual_lists(user):
    tables = re.search(r"(?s)\| `event` \|.*?## Bundles", (ROOT / "docs/formats.md").read_text())[0]
    rows = [line.split("|")[1:-1] for line in tables.splitlines() if line.startswith("| `")]
    cells = [cell for row in rows for cell in (row[2:] if len(row) == 4 else row[:1])]
    listed = set(re.findall(r"`(\w+)`", " ".join(cells))) - {"files"}
    known = python(user, "from tvtriage.client.emitting import KEYS; print(*KEYS)").stdout
    assert set(known.split()) == listed | {"time"}


def test_a_blocks_traceback_starts_in_the_users_code(user):
    python(user, "import tvtriage\nwith tvtriage.capture():\n    1 / 0", status=1)
    page = user.run("triage", "run.tvt", "--format", "markdown").stdout
    assert "ZeroDivisionError" in page and "late_hooks" not in page and "capturing" not in page


@pytest.mark.parametrize(
    ("ending", "status", "causes"),
    [
        ("raise MemoryError('std::bad_alloc')", 1, ["out-of-memory"]),
        ("raise KeyboardInterrupt", -2, []),
        ("os._exit(3)", 3, ["command-failed"]),
    ],
)
def test_a_block_that_does_not_reach_its_end_is_never_healthy(user, ending, status, causes):
    code = f"""import os, tvtriage
with tvtriage.capture():
    tvtriage.emit("task", task_key=1)
    tvtriage.emit("candidate", candidate=1, task_key=1)
    {ending}"""
    python(user, code, status=status)
    report = eventually(lambda: not user.processes() and user.json("triage", "run.tvt"))
    assert [each["cause"] for each in report["findings"]] == causes
    assert report["status"] != "healthy"


def test_each_command_gives_its_json_with_attributes(user, healthy):
    shutil.copy(healthy.bundle, user.folder / "-odd name.tvt")
    code = """
import tvtriage
bundle = "-odd name.tvt"
report = tvtriage.triage(bundle, fail_on=["any", "inconclusive"])
assert (report.status, report.exit_status) == ("healthy", 0)
assert (report.findings, report.reason) == ([], None)
assert report.tasks[0].best.candidate == tvtriage.candidates(bundle, best=True)[0]["number"]
assert "Status: healthy" in str(report)
assert tvtriage.replay(bundle, 1).exit_status == 125
assert tvtriage.verify(bundle, trust=True, no_save=True).tasks[0].winner == "right"
assert "right" in tvtriage.reduce(bundle, 1, trust=True).reason
assert tvtriage.triage(tvtriage.export(bundle, "-o.zip").path).candidates == report.candidates
assert tvtriage.verify(tvtriage.export(bundle).path, trust=True).tasks[0].winner == "right"
assert tvtriage.export(bundle, numbers=2, dry_run=True).exit_status == 0
for call in (
    lambda: tvtriage.triage("none.tvt"),
    tvtriage.capture(stall="soon").__enter__,
    tvtriage.capture(fail_fast=True).__enter__,
    lambda: tvtriage.triage(bundle, format="html"),
):
    try:
        call()
    except tvtriage.Error as error:
        print(error)
"""
    missing, refused, unfit, form = python(user, code).stdout.splitlines()
    assert "none.tvt" in missing and "fail_fast" in unfit and "html()" in form
    assert "--stall" in refused and "before the command" not in refused
