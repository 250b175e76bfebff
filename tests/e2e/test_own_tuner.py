"""A tuner that has no folder, and only writes events."""

import json
import random
import subprocess
import zipfile

import pytest
from harness import ROOT

TASK = {"event": "task", "task_key": 1, "tuner": "mine"}


def candidate(number, error=None, files=None, result=None, **details):
    errors = {} if error is None else {"error.txt": error}
    return [
        {"event": "candidate", "candidate": number, "task_key": 1, "files": files or {}, **details},
        {"event": "result", "candidate": number, "files": errors, **(result or {})},
    ]


def capture_with_file(machine, events, name):
    script = f'cp {name} "$TVTRIAGE_SPOOL/files"; cat >>"$TVTRIAGE_SPOOL/events.jsonl"'
    lines = "".join(json.dumps(event) + "\n" for event in events)
    machine.run("capture", "--", "sh", "-c", script, input=lines)


@pytest.mark.parametrize(
    ("tuner", "cause"), [("mine", "worker-crash"), ("AutoTVM", "missing-symbol")]
)
def test_only_tvms_library_needs_tvms_entry_function(machine, tuner, cause):
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", machine.folder / "k.so"]
    subprocess.run(compiler, input=b"void add(float* a) { a[1 << 28] = 1; }", check=True)
    crash = candidate(1, "died", {"artifact/k.so": {"path": "k.so"}}, {"return_code": -11})
    capture_with_file(machine, [{**TASK, "tuner": tuner}, *crash], "k.so")
    assert machine.json("triage", "run.tvt")["findings"][0]["cause"] == cause


def test_it_gets_none_of_tvms_advice(machine):
    errors = ["undefined symbol: f", "CUDA: out of memory", "Relocations in generic ELF (EM: 183)"]
    failures = [event for n, error in enumerate(errors) for event in candidate(n, error)]
    failures += candidate(9, "", result={"timeout_seconds": 5})
    text = machine.run("triage", machine.capture_events([TASK, *failures]).bundle, "--all").stdout
    assert text.count("Next") == 4
    for word in ("TVM", "LocalBuilder", "LocalRunner", "RPCRunner", "f_export", "mtriple"):
        assert word not in text


def test_keys_that_an_event_does_not_have_are_ignored(machine):
    odd = {"key": ["M"], "task": "matmul", "outcome": "ok", "id": "x", "worker": [], "seal": 1}
    run = machine.capture_events([{**TASK, **odd}, *candidate(1, "odd", result=odd, **odd)])
    report = run.triage()
    assert (report["candidates"]["total"], report["candidates"]["failed"]) == (1, 1)
    assert report["notes"] == []


@pytest.mark.parametrize(("given", "number"), [("cuda", 2), ("4", 4), (8, 8), ("abacus", 1)])
def test_a_device_type_may_be_text(machine, given, number):
    run = machine.capture_events([{**TASK, "device_type": given}, *candidate(1)])
    assert run.show(1)["task"]["device_type"] == number
    assert ("'device_type'" in run.stderr) == (given == "abacus")


def test_a_detail_of_the_wrong_type_costs_only_itself(machine):
    run = machine.capture_events([TASK, *candidate(1, "odd", result={"run_seconds": "n/a"})])
    report = run.triage()
    assert report["candidates"]["failed"] == 1
    assert "'run_seconds'" in report["notes"][0]


def test_late_settings_leave_ones_own_bundle_ones_own(machine):
    events = [TASK, {**TASK, "task_key": 2}, *candidate(1, files={"ir.py": "x"})]
    events.append({"event": "candidate", "candidate": 2, "task_key": 2})
    late = json.dumps({"event": "settings", "task_key": 1, "settings": {"x": 1}})
    script = '{ cat; sleep 1.5; echo "$0"; } >>"$TVTRIAGE_SPOOL/events.jsonl"'
    lines = "".join(json.dumps(event) + "\n" for event in events)
    machine.run("capture", "--", "sh", "-c", script, late, input=lines)
    assert machine.json("show", "run.tvt", 1)["task"]["settings"] == {"x": 1}
    assert "--trust" not in machine.refuses("replay", "run.tvt", 1, "--python", "false", status=125)


def test_diff_shows_text_and_boolean_decisions(machine):
    def choices(indexing, unroll):
        chosen = {"tile": 8, "indexing": indexing, "unroll": unroll}
        return [{"name": name, "decision": value} for name, value in chosen.items()]

    machine.capture_events(
        [
            TASK,
            *candidate(1, "odd", decisions=choices("block_ptr", True)),
            *candidate(2, decisions=choices("tensor", False)),
            *candidate(3, decisions=choices("pointer", True)),
        ]
    )
    assert machine.json("diff", "run.tvt", 1)["candidates"][1]["number"] == 3
    decisions = machine.json("diff", "run.tvt", 1, 2)["decisions"]
    assert [(each["values"], each["differs"]) for each in decisions] == [
        ([8, 8], False),
        (["block_ptr", "tensor"], True),
        ([True, False], True),
    ]
    rows = [line.split() for line in machine.run("diff", "run.tvt", 1, 2).stdout.splitlines()]
    assert ["indexing", "block_ptr", "tensor"] in rows
    assert ["unroll", "true", "false"] in rows


def test_a_time_out_has_a_cause_at_every_step(machine):
    causes = {"build": "build-timeout", "cost-model": "cost-model-failure"}
    for step in ("connect", "upload", "load", "allocate", "run", "check", "time"):
        causes[step] = "run-timeout"
    events = [TASK]
    for step in causes:
        events += candidate(step, "", result={"step": step, "timeout_seconds": 5})
    rows = machine.json("list", machine.capture_events(events).bundle)["candidates"]
    assert {row["step"]: row["cause"] for row in rows} == causes
    assert {row["scope"] for row in rows} == {"candidate"}


@pytest.mark.parametrize("name", ["kernel.cubin", "source/device.spv"])
def test_export_leaves_a_binary_whole_wherever_it_is(machine, name):
    content = random.Random(1).randbytes(200) + b"\0/home/dscully/k.cu\0"
    (machine.folder / "binary").write_bytes(content)
    files = {name: {"path": "binary"}, "notes": "see /home/dscully/k.cu"}
    capture_with_file(machine, [TASK, *candidate(1, "odd", files)], "binary")
    assert f"warning: candidates/1/{name} holds" in machine.run("export", "run.tvt").stderr
    with zipfile.ZipFile(machine.folder / "bug.zip") as archive:
        assert archive.read(f"candidates/1/{name}") == content
        assert b"dscully" not in archive.read("candidates/1/notes")
    members = machine.json("export", "run.tvt", "--no-artifacts", "--dry-run")["members"]
    assert f"candidates/1/{name}" not in [each["name"] for each in members]


@pytest.mark.parametrize("user", ["redis", "tint", "rabit"])
def test_a_word_of_a_signature_is_still_a_private_name(machine, user):
    log = f"/home/{user}/a.py\nOSError: /scratch/{user}/m.so: undefined symbol: f\n"
    report = machine.run("triage", "-", "--format", "markdown", input=log).stdout
    assert "/scratch/user" in report
    assert user not in report


def test_a_damaged_bundle_does_not_cost_the_input_that_was_piped_before_it(machine):
    whole = (ROOT / "fixtures/bundles/v1.tvt").read_bytes()
    (machine.folder / "cut.tvt").write_bytes(whole[: len(whole) * 9 // 10])
    (machine.folder / "a.log").write_text("CUDA: out of memory\n")

    def counts(*inputs, **options):
        report = machine.json("triage", *inputs, **options)
        return report["candidates"], [(each["cause"], each["count"]) for each in report["findings"]]

    piped = counts("-", "cut.tvt", input="CUDA: out of memory\n")
    assert piped == counts("a.log", "cut.tvt")
    assert "out-of-memory" in dict(piped[1])
