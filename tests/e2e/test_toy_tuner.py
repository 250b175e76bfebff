"""A tuner that is one folder, tests/tuners/toy, and tasks whose tuner has no folder."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from harness import ROOT, SCRIPTS, outcome

TOY = ROOT / "tests/tuners/toy"
TUNE = [sys.executable, "-c", "import toytune; toytune.tune()"]
GOOD, UNEVEN, TOO_LARGE, WRONG = range(1, 5)


@pytest.fixture
def toy_user(machine):
    (machine.folder / "site").mkdir()
    shutil.copy(SCRIPTS / "toytune.py", machine.folder / "site")
    machine.env["PYTHONPATH"] = str(machine.folder / "site")
    return machine


def test_it_does_the_whole_job_and_never_names_tvm(toy_user):
    machine, said = toy_user, []

    def tvtriage(command, *words, status=0):
        done = machine.run(command, "--tuners", TOY, *words, status=status)
        said.append(done.stdout + done.stderr)
        return done.stdout

    def report(*words, status=0):
        tvtriage(*words, status=status)
        return json.loads(tvtriage(*words, "--format", "json", status=status))

    assert tvtriage("capture", "--", *TUNE) == "tuned\n"
    findings = {each["cause"]: each for each in report("triage", "run.tvt")["findings"]}
    assert {cause: each["candidates"] for cause, each in findings.items()} == {
        "uneven-tile": [UNEVEN],
        "out-of-memory": [TOO_LARGE],
    }
    assert findings["uneven-tile"]["facts"] == {"tile": 3}
    assert "scratchpad" in findings["out-of-memory"]["advice"]
    assert "bug/reproduce.py" in tvtriage("triage", "run.tvt", "--format", "markdown")
    shown = report("show", "run.tvt", UNEVEN)
    assert shown["run"]["environment"]["toytune"]["version"] == "1.2"
    assert tvtriage("show", "run.tvt", UNEVEN, "--config") == "tile = 3\n"

    for words, status, expected in (
        ([GOOD], 0, ("passed", None, "time")),
        ([GOOD, "--rebuild", "--check"], 0, ("passed", None, "time")),
        ([UNEVEN], 1, ("reproduced", "uneven-tile", "build")),
        ([TOO_LARGE], 1, ("reproduced", "out-of-memory", "run")),
        ([WRONG], 0, ("passed", None, "time")),
        ([WRONG, "--check"], 1, ("different-failure", "wrong-result", "check")),
        ([GOOD, "--rpc", "127.0.0.1:1"], 125, ("not-run", None, None)),
    ):
        assert outcome(report("replay", "run.tvt", *words, status=status)) == expected

    tvtriage("export", "run.tvt", "--all")
    with zipfile.ZipFile(machine.folder / "bug.zip") as archive:
        said += [name + archive.read(name).decode("latin-1") for name in archive.namelist()]
    for number in (GOOD, UNEVEN, TOO_LARGE, WRONG):
        words = ["replay", "bug.zip", number, "--no-save"]
        (attempt,) = report(*words, status=int(number != GOOD))["attempts"]
        done = machine.reproduce(number, only=[SCRIPTS / "toytune.py"])
        machine.assert_agreement(attempt, done)
        said.append(done.stdout + done.stderr)

    # The test's own folder is named after it.
    lines = "\n".join(said).replace(str(machine.folder.parent), "").splitlines()
    assert "\n".join(line for line in lines if "tvm" in line.lower()) == ""


@pytest.mark.parametrize("fault", ["def attach(:", "raise SystemExit(3)", "attach = None"])
def test_a_broken_adapter_leaves_the_run_alone(toy_user, tmp_path, fault):
    broken = shutil.copytree(TOY, tmp_path / "toy")
    (broken / "python/toy_adapter.py").write_text(fault)
    (broken / "python/numpy.py").write_text("raise SystemExit('this hides a package')")
    done = toy_user.run("capture", "--tuners", broken, "--", *TUNE)
    assert done.stdout == "tuned\n"
    assert "Not recorded: hooking toytune failed" in done.stderr


def test_a_python_that_imports_no_tuner_loads_only_the_import_hook(machine):
    command = [sys.executable, "-c", "import sys; print(*sys.modules)"]
    alone = subprocess.check_output(command, env=machine.env, text=True).split()
    captured = machine.run("capture", "--tuners", TOY, "--", *command).stdout.split()
    small = {"__future__", "sitecustomize", "atexit", "faulthandler", "fcntl"}
    assert set(captured) - set(alone) - small == {
        "tvtriage",
        "tvtriage.import_hook",
    }


def test_a_tuner_without_a_folder_gets_no_adapter_and_no_script(machine):
    files = {"kernel.txt": "y = 2x", "error.txt": "OSError: m.so: undefined symbol: f"}
    run = machine.capture_events(
        [
            {"event": "task", "task_key": 1, "tuner": "mine"},
            {"event": "candidate", "candidate": 1, "task_key": 1},
            {"event": "result", "candidate": 1, "files": files},
        ]
    )
    assert "the tuner 'mine' has no adapter" in machine.refuses("replay", run.bundle, 1, status=125)
    machine.run("export", run.bundle)
    with zipfile.ZipFile(machine.folder / "bug.zip") as archive:
        assert [name for name in archive.namelist() if name.endswith(".py")] == []
        assert b"reproduce.py" not in archive.read("README.md")
    assert "reproduce.py" not in machine.run("triage", run.bundle, "--format", "markdown").stdout


@pytest.mark.parametrize("name", ["artifact/tvm_tmp_mod.tar", "ir.json"])
def test_what_is_plainly_tvms_is_replayed_whatever_its_tuner_is_called(healthy, machine, name):
    content = healthy.machine.run("show", healthy.bundle, 1, "--file", name, text=False).stdout
    (machine.folder / "code").write_bytes(content)
    shown = healthy.show(1)
    details = {"arguments": shown["candidate"]["arguments"], "files": {name: {"path": "code"}}}
    events = [
        {"event": "task", "task_key": 1, "tuner": "mine", "target": shown["task"]["target"]},
        {"event": "candidate", "candidate": 1, "task_key": 1},
        {"event": "result", "candidate": 1, **details},
    ]
    write = 'cp code "$TVTRIAGE_SPOOL/files"; cat >>"$TVTRIAGE_SPOOL/events.jsonl"'
    machine.run("capture", "--", "sh", "-c", write, input="\n".join(map(json.dumps, events)) + "\n")
    options = ["--rebuild"] if name == "ir.json" else []
    assert outcome(machine.json("replay", "run.tvt", 1, *options)) == ("passed", None, "time")
    machine.run("export", "run.tvt")
    assert machine.reproduce().returncode == 0


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("[hooks]", "[hook]", "tuner.toml:7: unknown key 'hook'"),
        ('["TOY_FLAGS"]', '"TOY_FLAGS"', "tuner.toml:4: 'variables' must be a list"),
        ("toytune = ", "toytune.core = ", "tuner.toml:8: a key with a dot in it needs quotes"),
        ('module = "toytune"', "", "'module' is missing"),
    ],
)
def test_a_mistake_in_the_manifest_is_named(machine, tmp_path, right, wrong, reason):
    manifest = shutil.copytree(TOY, tmp_path / "toy") / "tuner.toml"
    manifest.write_text(manifest.read_text().replace(right, wrong))
    assert reason in machine.refuses("explain", "--tuners", manifest.parent)


def test_a_reader_without_the_folder_is_told_to_pass_it(toy_user):
    toy_user.env["TOY_FLAGS"] = "-O9"
    toy_user.run("capture", "--tuners", TOY, "--", *TUNE)
    del toy_user.env["TOY_FLAGS"]
    toy_user.run("export", "--tuners", TOY, "run.tvt")
    assert "folder 'toy'. Pass it with --tuners" in toy_user.json("triage", "bug.zip")["notes"][0]
    assert "with `--tuners`" in (toy_user.unpacked() / "README.md").read_text()
    done = toy_user.reproduce(only=[SCRIPTS / "toytune.py"])
    assert "TOY_FLAGS is not set here; the run's value was: -O9" in done.stdout


def test_a_pass_that_a_replay_shows_to_be_wrong_is_no_pass_in_any_command(toy_user):
    toy_user.env["TVTRIAGE_TUNERS"] = str(TOY)
    toy_user.run("capture", "--", *TUNE)
    toy_user.run("replay", "run.tvt", WRONG, "--check", status=1)
    assert toy_user.json("diff", "run.tvt", TOO_LARGE)["candidates"][1]["number"] == GOOD
    assert "failed      wrong-result in a replay" in toy_user.run("list", "run.tvt").stdout
