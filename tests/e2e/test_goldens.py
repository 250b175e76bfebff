"""Every command's JSON on the fixtures, against `fixtures/goldens/`.

A report may gain keys, as the format promises; nothing else may change. After correcting a result,
run with TVTRIAGE_WRITE_GOLDENS=1 and read the change with `git diff --word-diff`.
"""

import json
import os
import shutil
import tarfile

import pytest
from harness import ROOT

FIXTURES = ROOT / "fixtures"
# These differ between machines or between two runs.
TIMINGS = {"time", "seconds", "run_seconds"}
OF_THIS_MACHINE = {"where", "differences", "notes", "detail", "error", "output"}
OF_THIS_CAPTURE = {"run", "seal"}
ZIP_SIZES = {"bytes", "members"}


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(each, keys) for key, each in value.items() if key not in keys}
    return [without(each, keys) for each in value] if isinstance(value, list) else value


def with_only_keys_of(golden, value):
    if isinstance(golden, dict) and isinstance(value, dict):
        return {key: with_only_keys_of(golden[key], value[key]) for key in golden if key in value}
    if isinstance(golden, list) and isinstance(value, list) and len(golden) == len(value):
        return [with_only_keys_of(*pair) for pair in zip(golden, value, strict=True)]
    return value


class Transcript:
    def __init__(self, machine):
        self.machine = machine
        self.reports = {}

    def add(self, *words, status=0, drop=()):
        report = self.machine.json(*words, status=status)
        self.reports[" ".join(map(str, words))] = without(report, {"wall_seconds", *drop})
        return report

    def add_reading_of(self, bundle, drop=()):
        self.add("triage", bundle)
        rows = self.add("list", bundle)["candidates"]
        last_of_each_result = {(row["outcome"], row["cause"]): row["number"] for row in rows}
        for number in last_of_each_result.values():
            self.add("show", bundle, number, drop=drop)
            self.add("diff", bundle, number, 1)

    def check(self, name):
        path = FIXTURES / f"goldens/{name}.jsonl"
        if os.environ.get("TVTRIAGE_WRITE_GOLDENS"):
            path.write_text("".join(json.dumps(pair) + "\n" for pair in self.reports.items()))
        goldens = dict(map(json.loads, path.read_text().splitlines()))
        assert list(self.reports) == list(goldens)
        for command, golden in goldens.items():
            assert with_only_keys_of(golden, self.reports[command]) == golden, command


def names_in(folder, pattern):
    return sorted(path.name for path in (FIXTURES / folder).glob(pattern))


@pytest.fixture
def transcript(machine):
    for folder in ("bundles", "logs"):
        shutil.copytree(FIXTURES / folder, machine.folder, dirs_exist_ok=True)
    return Transcript(machine)


@pytest.mark.parametrize("bundle", names_in("bundles", "v*"))
def test_a_stored_bundle(transcript, bundle):
    transcript.add_reading_of(bundle)
    transcript.add("export", bundle, "--no-redact", "-o", "new.zip", drop=ZIP_SIZES)
    transcript.add("triage", "new.zip")
    transcript.add("merge", bundle, "v2.zip", "-o", "all.tvt")
    transcript.add("attach", "all.tvt", "logcat.txt")
    transcript.add("triage", "all.tvt", "autotvm.txt")
    transcript.check(bundle)


@pytest.mark.parametrize("archive", names_in("events", "*.tar.xz"))
def test_a_capture_of_recorded_events(transcript, machine, archive):
    with tarfile.open(FIXTURES / "events" / archive) as recorded:
        recorded.extractall(machine.folder / "recorded", filter="data")
    script = (
        'cd recorded; cp -R files/. "$TVTRIAGE_SPOOL/files"; '
        'cat events.jsonl >>"$TVTRIAGE_SPOOL/events.jsonl"'
    )
    done = machine.run("capture", "--format", "json", "--", "sh", "-c", script)
    transcript.reports["capture"] = without(
        json.loads(done.stderr.splitlines()[-1]), {"wall_seconds"}
    )
    transcript.add_reading_of("run.tvt", drop=OF_THIS_CAPTURE)
    transcript.check(archive.removesuffix(".tar.xz"))


def test_logs(transcript):
    for name in names_in("logs", "*"):
        if name != "expected.json":
            transcript.add("triage", name)
    transcript.add("export", "meta_schedule", "--no-redact", drop=ZIP_SIZES)
    transcript.check("logs")


def test_explain(transcript):
    transcript.add("explain")
    transcript.check("explain")


def test_inspect(transcript, machine):
    for number in (1, 7):
        words = ["show", "v1.tvt", number, "--file", "artifact/tvm_tmp_mod.tar"]
        (machine.folder / f"{number}.tar").write_bytes(machine.run(*words, text=False).stdout)
        transcript.add("inspect", f"{number}.tar")
    transcript.check("inspect")


def test_replay_and_doctor(transcript):
    varying = TIMINGS | OF_THIS_MACHINE
    replay = ["replay", "v1.tvt", "--trust", "--no-save"]
    transcript.add(*replay, 1, status=1, drop=varying | {"text"})
    transcript.add(*replay, 4, status=1, drop=varying)
    transcript.add(*replay, 7, "--rebuild", "--check", drop=varying)
    transcript.add("doctor", "--target", '{"kind":"llvm","num-cores":2}', drop=varying)
    transcript.add("doctor", "--target", "vulkan", status=1, drop=varying | {"text"})
    transcript.check("replay")
