"""Runs the commands of the walk-through, as `scripts/demo` does, and then those of the README."""

import shlex
import subprocess
import sys

import pytest
from harness import ROOT, Machine
from manual import commands_in

pytestmark = pytest.mark.xdist_group("demo")
GUIDE, README = ROOT / "docs/guide.md", ROOT / "README.md"


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A user in the demo's folder, with what each command printed as `said`."""
    user = Machine(tmp_path_factory.mktemp("demo"))
    user.folder /= "demo"
    done = subprocess.run(
        [ROOT / "scripts/demo", user.folder], env=user.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    user.said = dict(each.split("\n", 1) for each in done.stdout.split("\n$ ")[1:])
    return user


def test_the_demo_runs_every_command_of_the_walk_through(demo):
    assert list(demo.said) == commands_in(GUIDE)


def test_a_failure_is_explained_fixed_and_verified(demo):
    assert (
        "relocation-format" in demo.said["tvtriage capture -o target.tvt -- python wrong_target.py"]
    )
    assert "Verified" in demo.said["tvtriage replay target.tvt --fix"]
    assert "Every step works" in demo.said["tvtriage doctor"]


def test_two_bugs_that_tvm_reports_alike_are_told_apart(demo):
    assert (
        demo.run("show", "run.tvt", 1, "--error").stdout
        == demo.run("show", "run.tvt", 4, "--error").stdout
    )
    crashed = demo.json("list", "run.tvt", "--cause", "worker-crash")["candidates"]
    assert [(each["number"], each["task_name"]) for each in crashed] == [
        (5, "gather"),
        (6, "gather"),
    ]
    assert "reads outside `x`, in block `y`" in demo.said["tvtriage replay run.tvt 4 --locate"]
    assert "illegal-memory-access" in demo.said["tvtriage triage run.tvt --all"]
    demo.run("triage", "run.tvt", "--fail-on", "setup", status=1)


def test_a_wrong_winner_is_caught_and_reduced(demo):
    assert (
        "Status: healthy" in demo.said["tvtriage capture -o winner.tvt -- python wrong_winner.py"]
    )
    assert "The winner is wrong" in demo.said["tvtriage verify winner.tvt -o checked"]
    assert "gives a wrong result" in demo.said["tvtriage reduce winner.tvt 5 -o test_bug.py"]
    done = subprocess.run([sys.executable, "test_bug.py"], cwd=demo.folder, capture_output=True)
    assert b"AssertionError" in done.stderr
    assert (demo.unpacked() / "test_bug.py").exists()


def test_the_readme_shows_real_commands_and_real_output(demo):
    others = [each for each in commands_in(README) if each not in demo.said]
    assert others[:3] == ["scripts/demo", "scripts/test", "scripts/test --quick"]
    for command in others[3:]:
        assert demo.run(*shlex.split(command)[1:]).stdout
    printed = " ".join(demo.said["tvtriage capture -- python tune.py"].split())
    shown = README.read_text().partition("```text\n")[2].partition("```")[0]
    for piece in shown.replace("...", "\n").splitlines():
        assert " ".join(piece.split()) in printed
