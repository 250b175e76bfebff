"""However a run is started, it is recorded and proposes what it would have."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest
from harness import ROOT

TUNE = "import sys, tune; sys.argv[1:] = ['no_scheduler']; tune.run_scenario(vars(tune))"
FILES = {
    "run.sh": "set -e\ncd scripts\npython tune.py no_scheduler\n",
    "Makefile": "all:\n\tcd scripts && python -m tune no_scheduler\n",
    "scripts/several.py": f"""
import multiprocessing
def work(): {TUNE}
if __name__ == "__main__":
    children = [multiprocessing.get_context(way).Process(target=work) for way in ("fork", "spawn")]
    for child in children: child.start()
    for child in children: child.join()
""",
    "scripts/notebook.py": f"""
from jupyter_client import KernelManager
manager = KernelManager(ip="127.0.0.1")
manager.start_kernel(cwd="scripts")
client = manager.client()
client.start_channels()
client.wait_for_ready(120)
client.execute_interactive({TUNE!r}, timeout=300)
client.execute_interactive("a_typo")
manager.shutdown_kernel()
""",
}


def assert_recorded(machine, count, bundle="run.tvt"):
    report = machine.json("triage", bundle)
    assert (report["findings"], report["notes"]) == ([], [])
    rows = machine.json("list", bundle)["candidates"]
    assert [row["outcome"] for row in rows] == ["passed"] * count
    for number in range(1, count + 1):  # Only a worker with the hooks gives this.
        assert "target triple" in machine.run("show", bundle, number, "--source").stdout


@pytest.mark.parametrize(
    ("command", "count"),
    [
        ("sh run.sh", 1),
        ("make", 1),
        ("python scripts/several.py", 2),
        ("python scripts/notebook.py", 1),
    ],
)
def test_the_hooks_reach_the_tuner_through(machine, command, count):
    machine.copy_scripts()
    for name, text in FILES.items():
        (machine.folder / name).write_text(text)
    machine.run("capture", "--", *command.split())
    assert_recorded(machine, count)


def test_an_activated_environment_with_its_own_sitecustomize(machine):
    venv.create(machine.folder / "env", symlinks=True)
    (packages,) = (machine.folder / "env").glob("lib/*/site-packages")
    (packages / "tvm.pth").write_text(sysconfig.get_path("purelib"))
    (machine.folder / "mine").mkdir()
    (machine.folder / "mine/sitecustomize.py").write_text("open('customised', 'w').close()")
    machine.env["PYTHONPATH"] = str(machine.folder / "mine")
    script = f". env/bin/activate; python {machine.copy_scripts()} no_scheduler"
    machine.run("capture", "--", "sh", "-c", script)
    assert_recorded(machine, 1)
    assert (machine.folder / "customised").exists()
    assert "/env/bin/" in machine.json("show", "run.tvt", 1)["task"]["settings"]["python"]


def test_captures_at_once_in_one_folder_keep_apart(machine):
    words = ["capture", "--", "python", machine.copy_scripts(), "no_scheduler"]
    for process in [machine.start(*words), machine.start(*words)]:
        assert process.wait(300) == 0
    assert_recorded(machine, 1, "run.tvt")
    assert_recorded(machine, 1, "run-2.tvt")


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("-I", "-I"),
        ("-X utf8 -uE", "-E"),
        ("-W error::ImportWarning", None),
        ("-Wignore::ImportWarning", None),
    ],
)
def test_an_isolated_python_is_named_before_it_runs(machine, options, warning):
    code = "import sys; print('running', file=sys.stderr)"
    done = machine.run("capture", "--", sys.executable, *options.split(), "-c", code, "-I")
    assert done.stderr.startswith(f"tvtriage: python {warning} keeps" if warning else "running")


def test_a_seeded_run_proposes_the_same_candidates_and_times_them_with_no_hook(machine, stranger):
    script = stranger.copy_scripts()
    options = {"cwd": stranger.folder, "env": stranger.env, "check": True}
    subprocess.run([sys.executable, script, "profiled_timing"], **options)
    run = machine.capture("profiled_timing")
    assert run.triage()["findings"] == []
    captured = [record[0] for record in run.database()]
    shutil.copytree(stranger.folder / "work", machine.folder / "work", dirs_exist_ok=True)
    assert captured == [record[0] for record in run.database()]
    assert len(set(map(json.dumps, captured))) > 4


def test_any_tuner_can_write_events_as_the_manual_shows(machine):
    example = ROOT / "examples/own_tuner.py"
    (shown,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/formats.md").read_text(), re.S)
    assert shown == example.read_text()
    machine.run("capture", "--", sys.executable, "-I", example)
    report = machine.json("triage", "run.tvt")
    assert (report["candidates"]["total"], report["notes"]) == (2, [])
    assert [(f["cause"], f["candidates"]) for f in report["findings"]] == [("out-of-memory", [2])]
    assert machine.run("show", "run.tvt", 2, "--config").stdout == "tile=64\n"
