"""Kernel Tuner's real wheel, on PoCL, Oclgrind, g++ and nvcc."""

import json
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from harness import Captured, gist, outcome
from packaging.requirements import Requirement

SCRIPT = "kernel_tuner_runs.py"
FAULTY = 2  # the candidate with tile=4


@pytest.fixture(autouse=True)
def frugal_drivers(machine, stranger, tmp_path_factory):
    """PoCL would compile each kernel anew in every home, and spin on all cores in a hang."""
    cache = str(tmp_path_factory.getbasetemp() / "pocl")
    for each in (machine, stranger):
        each.env.update(POCL_CACHE_DIR=cache, POCL_MAX_PTHREAD_COUNT="1", OPENBLAS_NUM_THREADS="1")


def tune(machine, *arguments, status=0, options=(), under=(), output="run.tvt"):
    command = [*under, "python", machine.copy_scripts(SCRIPT), *arguments]
    done = machine.run("capture", "-o", output, *options, "--", *command, status=status)
    for folder in ("scripts", "headers"):
        shutil.rmtree(machine.folder / folder)
    return Captured(machine, done.stdout, done.stderr)


def causes(report):
    return [(each["cause"], each["candidates"]) for each in report["findings"]]


def counts(report):
    return report["candidates"]["total"], report["candidates"]["failed"]


def replay(machine, bundle, *options):
    """Of the faulty candidate, which must fail."""
    words = ["replay", bundle, FAULTY, "--trust", "--no-save", "--format", "json", *options]
    return outcome(json.loads(machine.run(*words, status=1).stdout))


def installed_for(*names):
    """What `pip install` of these puts into site-packages, but for NumPy."""
    wanted, seen, paths = list(names), {"numpy"}, set()
    while wanted:
        name = wanted.pop()
        if name not in seen:
            seen.add(name)
            paths |= {each.parts[0] for each in metadata.files(name)}
            for each in map(Requirement, metadata.requires(name) or ()):
                if each.marker is None or each.marker.evaluate({"extra": ""}):
                    wanted.append(each.name)
    return [Path(sysconfig.get_path("purelib"), each) for each in paths - {"..", "__pycache__"}]


def python(machine, *words):
    return subprocess.run(
        [sys.executable, *words],
        cwd=machine.folder,
        env=machine.env,
        capture_output=True,
        text=True,
    )


RECIPES = {
    "opencl undeclared": (1, "device-compile-error", "build"),
    "c undeclared": (1, "device-compile-error", "build"),
    "opencl undefined": (1, "missing-symbol", "build"),
    "c undefined": (1, "missing-symbol", "build"),
    "opencl wrong answer": (1, "wrong-result", "check"),
    "c wrong answer": (1, "wrong-result", "check"),
    "opencl crash": (-signal.SIGSEGV, "worker-crash", "run"),
    "c crash": (-signal.SIGSEGV, "worker-crash", "run"),
    "opencl group": (0, "thread-limit-exceeded", "run"),
    "opencl huge-local": (-signal.SIGABRT, "memory-limit-overflow", "run"),
    "opencl local oclgrind": (0, "memory-limit-overflow", "run"),
    "opencl overrun oclgrind": (0, "illegal-memory-access", "run"),
    "nvcc local": (0, "memory-limit-overflow", "build"),
    "cuda local": (0, "memory-limit-overflow", "build"),
}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_failure_is_named_and_repeated_from_the_zip(machine, stranger, recipe):
    status, cause, step = RECIPES[recipe]
    under = ["oclgrind"] * ("oclgrind" in recipe)
    run = tune(machine, *recipe.split(), status=status, under=under)
    report = run.triage()
    assert causes(report) == [(cause, [FAULTY])]
    assert not re.search("TVM|f_export|mtriple", report["findings"][0]["advice"])

    zipped = run.send_to(stranger, options=())
    assert gist(stranger.json("triage", zipped)) == gist(report)
    assert replay(stranger, zipped) == ("reproduced", cause, step)
    packages = installed_for("kernel-tuner", *["pyopencl"] * ("opencl" in recipe))
    done = stranger.reproduce(FAULTY, only=packages)
    assert done.returncode == (status if status < 0 else 1), done.stderr
    assert re.findall("Step: (.*)", done.stdout)[-1] == step


@pytest.mark.parametrize("backend", ["opencl", "c"])
def test_a_hang_is_pinned_replayed_and_skipped(machine, stranger, backend):
    command = ["python", machine.copy_scripts(SCRIPT), backend, "hang"]
    with machine.start("capture", "--stall", 4, "--fail-fast", "--", *command) as process:
        process.wait()
    machine.end_all()
    run = Captured(machine, "", "")
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["facts"]["candidate"]) == ("stalled", FAULTY)
    assert "--skip" in finding["advice"]
    zipped = run.send_to(stranger, options=())
    assert replay(stranger, zipped, "--timeout", 5) == ("reproduced", "run-timeout", "run")
    shutil.rmtree(machine.folder / "scripts")
    again = tune(machine, backend, "hang", options=["--skip", "run.tvt"], output="again.tvt")
    assert "finished" in again.stdout


def test_a_healthy_run_is_recorded_whole_and_left_as_it_is(machine):
    run = tune(machine, "opencl", "none", "answer", options=["--check"])
    report = run.triage()
    assert (report["status"], counts(report)) == ("healthy", (3, 0))
    assert "--check compared the results of 3 configs." in report["notes"]
    shown = run.part(FAULTY)
    assert "tile=4, block_size_x=32" in shown and "float32[64], float32[64], int32[64]" in shown
    assert "#define TWICE" in run.part(FAULTY, "--source")
    assert "-#define tile 4" in machine.run("diff", run.bundle, FAULTY, 1).stdout
    assert outcome(run.replay(FAULTY, "--opencl", "--check"))[0] == "passed"
    assert machine.json("verify", run.bundle)["tasks"][0]["wrong"] == []


def test_capture_changes_neither_output_nor_files(machine):
    bare = python(machine, machine.copy_scripts(SCRIPT), "c", "none")
    shutil.rmtree(machine.folder / "scripts")
    assert tune(machine, "c", "none").stdout == bare.stdout
    assert not list(machine.folder.glob("temp_*"))


def test_without_an_answer_nothing_counts_as_checked(machine):
    run = tune(machine, "c", "wrong", options=["--check"])
    assert "was not checked" in run.stderr and "`answer=`" in run.stderr
    assert "compared the results" not in run.stderr
    assert "`answer=`" in machine.run("verify", run.bundle, status=125).stdout


def test_only_index_values_are_kept_and_exported_only_if_asked(machine):
    run = tune(machine, "c", "undeclared", status=1)

    def values(*options):
        path = machine.json("export", run.bundle, *options)["path"]
        with zipfile.ZipFile(machine.folder / path) as archive:
            names = [each for each in archive.namelist() if each.endswith("/2/values.json")]
            return [json.loads(archive.read(each))["tensor_values"] for each in names]

    assert values() == []
    assert values("--weights") == [{"2": list(range(63, -1, -1))}]


def test_skip_finishes_a_crashed_run_and_keeps_the_config_out_of_the_cache(machine):
    tune(machine, "c", "crash", "cache", status=-signal.SIGSEGV)
    assert counts(machine.json("triage", "cache.json")) == (1, 0)
    again = tune(machine, "c", "crash", "cache", options=["--skip", "run.tvt"], output="again.tvt")
    assert "finished" in again.stdout and "tile=4" in again.stderr
    report = machine.json("triage", "again.tvt")
    assert counts(report) == (2, 1)
    assert [(each["cause"], each["scope"]) for each in report["findings"]] == [
        ("tuner-rejected", "expected")
    ]
    cached = json.loads((machine.folder / "cache.json").read_text())["cache"]
    assert list(cached) == ["1,32", "2,32"]


def test_guard_skips_compile_errors_and_the_rule_is_found(machine):
    run = tune(machine, "c", "undeclared", "wide", "cache", options=["--guard"])
    report = run.triage()
    (finding,) = report["findings"]
    assert counts(report) == (18, 6)
    assert (finding["cause"], finding["scope"]) == ("device-compile-error", "expected")
    assert [each["feature"] for each in finding["attribution"][0]["conditions"]] == ["tile"]
    assert counts(machine.json("triage", "cache.json")) == (12, 0)
    assert not list(machine.folder.glob("temp_*"))


def test_a_run_from_its_cache_says_so(machine):
    tune(machine, "c", "none", "cache")
    again = tune(machine, "c", "none", "cache", output="again.tvt")
    assert "`tvtriage triage cache.json`" in " ".join(again.stderr.split())
    assert "never imported" not in again.stderr
    assert machine.json("triage", "again.tvt")["status"] == "inconclusive"


@pytest.mark.parametrize(
    ("recipe", "restriction"),
    [("opencl group", "block_size_x == 32"), ("opencl local oclgrind", "tile * tile <= 6")],
)
def test_a_restriction_is_worked_out_and_tried(machine, recipe, restriction):
    run = tune(machine, *recipe.split(), under=["oclgrind"] * ("oclgrind" in recipe))
    machine.run("replay", run.bundle, "--fix")
    (finding,) = run.triage()["findings"]
    assert finding["fix_verified"] is True
    assert finding["fix_lines"][0].startswith(f'restrictions=["{restriction}"]')
    on_driver = run.replay(FAULTY, "--opencl", status=int("group" in recipe))
    assert outcome(on_driver)[0] == ("reproduced" if "group" in recipe else "passed")


@pytest.mark.parametrize(
    ("recipe", "status"), [("c undeclared", 1), ("c wrong answer", 1), ("c crash", -signal.SIGSEGV)]
)
def test_reduce_writes_a_script_that_fails_while_the_fault_is_there(machine, recipe, status):
    run = tune(machine, *recipe.split(), status=status)
    report = machine.json("reduce", run.bundle, FAULTY, "--jobs", 1)
    assert (report["steps"], report["culprit"]["step"]) == (["tile"], "tile")
    assert python(machine, "test_bug.py").returncode == status
    script = machine.folder / "test_bug.py"
    script.write_text(script.read_text().replace("#if tile == 4", "#if 0"))
    assert python(machine, "test_bug.py").returncode == 0


def test_a_config_whose_grid_comes_from_a_function_is_replayed(machine):
    run = tune(machine, "opencl", "overrun", "function", under=["oclgrind"])
    assert replay(machine, run.bundle) == ("reproduced", "illegal-memory-access", "run")
    assert machine.json("reduce", run.bundle, FAULTY)["steps"] == []


@pytest.mark.parametrize("target", ["opencl", "c"])
def test_doctor_ends_with_a_tuning_run(machine, target):
    said = machine.run("doctor", "--tuner", "kernel_tuner", "--target", target).stdout
    assert "checked and timed 2 configs" in said


def test_doctor_names_a_missing_back_end(machine):
    done = machine.run("doctor", "--tuner", "kernel_tuner", "--target", "cuda", status=1)
    assert "python-dependency" in done.stdout and "cuda-python" in done.stdout


def test_its_own_files_and_output_are_read(machine):
    run = tune(machine, "opencl", "local", "wide", "cache", "verbose", under=["oclgrind"])
    (machine.folder / "output.txt").write_text(run.stdout)
    for name in ("cache.json", "t4.json"):
        whole = json.loads((machine.folder / name).read_text())
        (machine.folder / f"indented-{name}").write_text(json.dumps(whole, indent=2))
        (machine.folder / f"packed-{name}").write_text(json.dumps(whole, separators=",:"))
    for path in [machine.folder / "output.txt", *machine.folder.glob("*.json")]:
        report = machine.json("triage", path)
        assert counts(report) == (18, 6), path
        (finding,) = report["findings"]
        assert [each["feature"] for each in finding["attribution"][0]["conditions"]] == ["tile"]


def older_cache():
    """With the marker in place of the time, as releases before `__error__` wrote it."""
    names = ["block_size_x", "block_size_y"]
    text = json.dumps({"device_name": "A", "kernel_name": "k", "tune_params_keys": names})
    text = text[:-1] + ',\n"cache": {'
    for x in range(1, 9):
        for y in range(1, 9):
            time = "CompilationFailedConfig" if x * y > 20 else 0.5
            entry = {"block_size_x": x, "block_size_y": y, "time": time, "GB/s": float("nan")}
            text += f'\n"{x},{y}": {json.dumps(entry)},'
    return text


def test_an_older_cache_gives_a_rule_on_a_product(machine):
    (finding,) = machine.json("triage", "-", input=older_cache())["findings"]
    assert (finding["cause"], finding["count"]) == ("memory-limit-overflow", 26)
    (condition,) = finding["attribution"][0]["conditions"]
    assert (condition["feature"], condition["value"]) == ("block_size_x * block_size_y", 20)


def test_a_cache_that_is_cut_anywhere_keeps_its_whole_entries(machine):
    text = older_cache()
    first = text.index('"2,1"')
    for size in range(first, text.index('"2,3"'), 7):
        report = machine.json("triage", "-", input=text[:size])
        assert counts(report) == (text[:size].count("}"), 0)
        assert report["status"] == "inconclusive"
    closed = text[: text.index('"2,3"')].rstrip().rstrip(",") + "}\n}"
    assert machine.json("triage", "-", input=closed)["status"] == "healthy"


def test_output_that_ends_before_the_best_config_is_not_healthy(machine):
    text = "Using: a GPU\nblock_size_x=32, time=0.003ms\n"
    assert machine.json("triage", "-", input=text)["status"] == "inconclusive"
    text += "best performing configuration:\nblock_size_x=32, time=0.003ms\n"
    assert machine.json("triage", "-", input=text)["status"] == "healthy"


def test_lines_of_other_programs_are_not_taken_for_configs(machine):
    text = 'epoch=1, time=0.500ms\n"configuration": {"a": 1},\n{"invalidity": "none"}\n'
    text += "Using: a GPU\nseed=1\n"
    assert machine.json("triage", "-", input=text)["status"] == "inconclusive"


@pytest.mark.parametrize(
    ("option", "cause"), [("barred", "empty-search-space"), ("untyped", "argument-mismatch")]
)
def test_an_error_before_any_config_gets_its_cause(machine, option, cause):
    run = tune(machine, "c", "none", option, status=1)
    assert [each["cause"] for each in run.triage()["findings"]] == [cause]


def test_a_damaged_cache_is_named(machine):
    (machine.folder / "cache.json").write_text(older_cache()[:-20])
    run = tune(machine, "c", "none", "cache", status=1)
    assert [each["cause"] for each in run.triage()["findings"]] == ["compile-cache-broken"]
