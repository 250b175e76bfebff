"""The run that the README shows."""

from harness import ROOT


def test_the_example_has_passes_and_two_causes_that_tvm_reports_alike(machine):
    machine.run("capture", "--", "python", ROOT / "examples/tune.py")
    report = machine.json("triage", "run.tvt")
    assert report["candidates"] == {"total": 9, "failed": 6, "unfinished": 0, "unreported": 0}
    found = [
        (finding["cause"], finding["facts"], finding["count"]) for finding in report["findings"]
    ]
    assert found == [
        ("missing-symbol", {"symbol": "fast_gelu"}, 3),
        ("worker-crash", {"signal": "SIGSEGV"}, 3),
    ]

    crashed = machine.json("list", "run.tvt", "--cause", "worker-crash")["candidates"]
    assert [(each["number"], each["task_name"]) for each in crashed] == [
        (4, "gather"),
        (5, "gather"),
        (6, "gather"),
    ]
    assert len(machine.json("list", "run.tvt", "--failed")["candidates"]) == 6
    assert (
        machine.run("show", "run.tvt", 1, "--error").stdout
        == machine.run("show", "run.tvt", 4, "--error").stdout
    )
    machine.run("triage", "run.tvt", "--fail-on", "setup", status=1)
    text = machine.run("replay", "run.tvt", 4, "--locate", status=1).stdout
    assert "reads outside `x`, in block `y`" in text
