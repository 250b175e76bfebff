"""`capture --guard`, on real MetaSchedule runs."""

import re

from harness import outcome


def guarded(machine, scenario, *options):
    return machine.capture(scenario, script="guarded.py", options=["--guard", *options])


def valid_records(run):
    return [each for each in run.database() if max(each[1]) < 1e9]


def test_a_run_that_would_end_in_the_cost_model_finishes(machine, stranger):
    stranger.capture("some_end_the_run", script="guarded.py", status=1)
    run = guarded(machine, "some_end_the_run")
    assert len(valid_records(run)) == len(run.database()) == 6
    report = run.triage()
    assert re.match(r"The guard rejected \d+ of \d+ samples: [1-9]\d* that", report["notes"][0])
    (finding,) = report["findings"]
    assert (report["status"], finding["scope"]) == ("healthy", "expected")
    example = finding["candidates"][0]
    assert outcome(run.replay(example, status=1)) == (
        "reproduced",
        "invalid-schedule",
        "cost-model",
    )
    reduced = machine.json("reduce", run.bundle, example, "--budget", 5)
    assert "loop_partition" in reduced["steps"]


def test_no_kernel_over_the_devices_limit_is_measured(machine):
    run = guarded(machine, "metal", "--device", "apple-a14")
    assert len(valid_records(run)) == len(run.database()) == 12
    (finding,) = run.triage()["findings"]
    assert (finding["cause"], finding["scope"]) == ("memory-limit-overflow", "expected")
    assert finding["facts"]["limit"] == 32768


def test_with_no_limit_known_it_says_so(machine):
    run = guarded(machine, "metal_small")
    assert any("--device" in each for each in run.triage()["notes"])


def test_rejecting_everything_is_said_with_advice_that_works(machine, stranger):
    run = guarded(machine, "thread_extents")
    assert "all rejected" in run.stderr
    report = run.triage()
    (finding,) = report["findings"]
    assert (report["status"], finding["cause"]) == ("failures", "thread-extent-mismatch")
    assert "ms.space_generator.ScheduleFn(f, [], [], dict())" in finding["advice"]
    mended = guarded(stranger, "outer_block_only")
    assert len(valid_records(mended)) == 2
    checked = stranger.json("replay", mended.bundle, 1, "--target", "opencl", "--opencl", "--check")
    assert checked["verdict"] == "passed"


def test_a_fault_of_the_guard_turns_it_off(machine):
    run = guarded(machine, "guard_breaks")
    assert len(valid_records(run)) == 4
    assert "after a fault of its own: OSError: no room" in run.triage()["notes"][0]


def test_an_evolutionary_search_goes_through_it(machine):
    run = guarded(machine, "evolving")
    assert len(valid_records(run)) == 4
    sampled = re.fullmatch(r"The guard rejected none of (\d+) samples.", run.triage()["notes"][0])
    assert int(sampled[1]) > 16
