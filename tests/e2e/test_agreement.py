"""On random runs, every command gives each failure the same cause and scope."""

import json
import os
import random
import re

import pytest

SEED = int(os.environ.get("TVTRIAGE_SEED", "0"))
LIMIT = 32768
SET_UP = ["undefined symbol: fast_gelu", "Relocations in generic ELF (EM: 183)"]
SILENCE = "the server closed the connection"
COMPILER_CRASH = "Compiler encountered an internal error"
OTHERS = [SILENCE, COMPILER_CRASH, "CUDA: an illegal memory access was encountered", "OddError: 7"]
# Capture must find the command still running when it has read the events, or it warns of nothing.
WRITE_AND_LINGER = 'cat >>"$TVTRIAGE_SPOOL/events.jsonl"; sleep 1.5'


def batch_events(first, task, candidates):
    """Each candidate is its error or None, its step, and its bytes of shared memory."""
    numbers = list(range(first, first + len(candidates)))
    for number, (_, _, shared) in zip(numbers, candidates, strict=True):
        yield {
            "event": "candidate",
            "candidate": number,
            "task_key": task,
            "device": {"max_shared_memory_per_block": LIMIT},
            "launches": [{"kernel": "k", "block": [8, 1, 1], "dynamic_shared_bytes": shared}],
        }
    yield {"event": "batch", "candidates": numbers}
    for number, (error, step, _) in zip(numbers, candidates, strict=True):
        files = {"error.txt": error} if error else {}
        yield {"event": "result", "candidate": number, "step": step, "files": files}


def run_events(batches):
    events = [{"event": "task", "task_key": task, "tuner": "MetaSchedule"} for task in (0, 1)]
    first = 1
    for task, candidates in batches:
        events += batch_events(first, task, candidates)
        first += len(candidates)
    return events


def random_batches(chance):
    def candidate(errors):
        error = chance.choice(errors)
        step = chance.choice(["upload", "allocate", "run", "run"]) if error else "run"
        return error, step, LIMIT * (2 if chance.random() < (0.4 if error else 0.03) else 1)

    mixed = [None] * 8 + SET_UP + OTHERS
    ending = chance.choice([[SILENCE], SET_UP[:1], mixed])
    moods = [chance.choice([mixed, mixed, [None], SET_UP[1:]]) for _ in range(4)] + [ending] * 3
    return [(chance.randrange(2), [candidate(mood) for _ in range(5)]) for mood in moods]


def capture(machine, events, *options, status=0):
    """Gives the early warnings and the summary."""
    words = ["capture", "--format", "json", *options, "--", "sh", "-c", WRITE_AND_LINGER]
    lines = "".join(json.dumps(event) + "\n" for event in events)
    done = machine.run(*words, input=lines, status=status)
    *warnings, summary = (json.loads(line) for line in done.stderr.splitlines() if line)
    return [each["early_warning"] for each in warnings], summary


def verdicts(findings):
    return {n: (each["cause"], each["scope"]) for each in findings for n in each["candidates"]}


def on_the_page(machine):
    page = machine.run("triage", "run.tvt", "--format", "html").stdout
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page)[1])
    findings = [(each["cause"], each["scope"]) for each in data["findings"]]
    return {row[0]: findings[row[2]] for row in data["rows"] if row[2] >= 0}


@pytest.mark.parametrize("seed", range(SEED, SEED + 10))
def test_on_a_random_run(machine, seed):
    warnings, summary = capture(machine, run_events(random_batches(random.Random(seed))))
    expected = verdicts(machine.json("triage", "run.tvt")["findings"])
    assert expected
    assert verdicts(summary["findings"]) == expected
    assert verdicts(warnings).items() <= expected.items()
    assert on_the_page(machine) == expected
    rows = machine.json("list", "run.tvt", "--failed")["candidates"]
    assert {row["number"]: (row["cause"], row["scope"]) for row in rows} == expected
    shown = [each for n in expected for each in machine.json("show", "run.tvt", n)["findings"]]
    assert verdicts(shown) == expected


def failing(error, count, step="run", shared=LIMIT):
    return [(error, step, shared)] * count


def passing(count, shared=LIMIT):
    return failing(None, count, shared=shared)


@pytest.mark.parametrize(
    ("batches", "cause"),
    [
        ([passing(8), failing(SILENCE, 4), failing(SILENCE, 4)], "rpc-session-lost"),
        ([failing(SILENCE, 2, "upload")], "rpc-session-lost"),
        ([failing(SET_UP[0], 1) + passing(9), *[failing(SET_UP[0], 4)] * 2], "missing-symbol"),
    ],
)
def test_what_fail_fast_stops_for_is_a_set_up_cause_in_the_summary(machine, batches, cause):
    events = run_events((0, batch) for batch in batches)
    (warning,), summary = capture(machine, events, "--fail-fast", status=-2)
    first = summary["findings"][0]
    assert (warning["cause"], warning["scope"]) == (first["cause"], first["scope"])
    assert (first["cause"], first["scope"]) == (cause, "setup")


@pytest.mark.parametrize(
    "batches",
    [
        [failing(SET_UP[0], 2) + passing(2), failing(SET_UP[0], 4)],
        [failing(SET_UP[0], 4), passing(4)],
    ],
)
def test_fail_fast_lets_a_run_go_on_whose_cause_a_pass_has_disproved(machine, batches):
    warnings, summary = capture(machine, run_events((0, each) for each in batches), "--fail-fast")
    assert (warnings, summary["findings"][0]["scope"]) == ([], "candidate")


@pytest.mark.parametrize("far_pass", [LIMIT, 2 * LIMIT])
def test_show_weighs_a_pass_at_the_other_end_of_a_large_run(machine, far_pass):
    batches = [passing(1200), passing(1, far_pass), passing(1200)]
    batches.append(failing(COMPILER_CRASH, 1, shared=2 * LIMIT))
    machine.capture_events(run_events((0, batch) for batch in batches))
    cause = "memory-limit-overflow" if far_pass == LIMIT else "device-compiler-crash"
    machine.run("merge", "run.tvt", "-o", "merged.tvt")
    for bundle, options in [
        ("run.tvt", []),
        ("run.tvt", ["--device", "sm_80"]),
        ("merged.tvt", []),
    ]:
        shown = machine.json("show", bundle, 2402, *options)
        triaged = machine.json("triage", bundle, *options)
        assert verdicts(shown["findings"]) == verdicts(triaged["findings"])
        assert shown["findings"][0]["cause"] == cause
    assert len(shown["run"]["witnesses"]["candidates"]) < 10
