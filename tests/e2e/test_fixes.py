"""Follow the advice, and the run goes green. test_board.py has the faults that need a device."""

import pytest
from fixing import Script
from harness import ROOT

CPU = {"kind": "llvm", "num-cores": 2}


def first(report):
    return report["findings"][0]


def test_objects_for_a_board_measured_on_the_host(machine):
    script = Script(machine, {**CPU, "mtriple": "aarch64-linux-gnu", "mattr": ["+neon"]})
    finding = first(script.tune())
    assert finding["fix"] == {"target": {"mtriple": None, "mattr": None}}
    assert "fix_verified" not in finding
    assert script.verify()["cause"] == "relocation-format"
    for form, words in (("markdown", "Verified"), ("html", "fix_status")):
        report = machine.run("triage", "run.tvt", "--format", form).stdout
        assert words in report
        assert "tvm.target.Target(" in report
    script.assert_cured()
    assert "no failure to fix" in machine.refuses("replay", "run.tvt", 1, "--fix", status=125)


def test_objects_for_another_system_measured_on_the_host(machine):
    script = Script(machine, {**CPU, "mtriple": "x86_64-apple-darwin"})
    assert first(script.tune())["fix"] == {"target": {"mtriple": None}}


def test_a_target_without_cores_fails_before_any_candidate(machine, stranger):
    space = 'ms.space_generator.PostOrderApply(None, ms.ScheduleRule.create("llvm"))'
    script = Script(machine, "llvm", space=space)
    finding = first(script.tune(status=1))
    assert (finding["cause"], list(finding["fix"]["target"])) == ("invalid-target", ["num-cores"])
    assert "--trust" in stranger.refuses("replay", machine.folder / "run.tvt", "--fix", status=125)
    script.verify()
    machine.run("export", "run.tvt")
    assert first(machine.json("triage", "bug.zip"))["fix_verified"]
    script.assert_cured()


def test_a_target_as_a_string(machine):
    script = Script(machine, "llvm -num-cores 2 -mattr=+sse2,+sse3")
    wanted = {**CPU, "mattr": ["+sse2", "+sse3"]}
    assert first(script.tune(status=1))["fix"] == {"target": wanted}
    script.assert_cured()


def test_a_build_that_needs_longer(machine):
    slow = (
        "lambda mod, target, _: __import__('time').sleep(1) or tvm.tirx.build(mod, target=target)"
    )
    script = Script(machine, CPU, LocalBuilder={"timeout_sec": "0.9", "f_build": slow})
    assert first(script.tune())["fix"] == {"settings": {"builder": {"timeout_sec": 10}}}
    script.verify()
    script.assert_cured()


def test_a_run_that_needs_longer(machine):
    workload = 'workloads.calling("usleep", 600_000)'
    script = Script(machine, CPU, workload, LocalRunner={"timeout_sec": "2"})
    assert first(script.tune())["fix"] == {"settings": {"runner": {"timeout_sec": 20}}}
    script.verify()
    script.assert_cured()


def test_a_longer_limit_does_not_cure_a_hang(machine):
    script = Script(machine, CPU, 'workloads.calling("sleep", 600)', LocalRunner={"timeout_sec": 1})
    script.tune()
    report = machine.json("replay", "run.tvt", 1, "--fix", status=1)
    assert first(report)["fix_verified"] is False
    finding = first(script.triage())
    assert (finding["cause"], finding["fix_verified"]) == ("run-timeout", False)
    assert "never returns" in finding["advice"]


@pytest.mark.parametrize("counts_servers", [True, False])
def test_a_mistyped_key(machine, farm, counts_servers):
    config = {"tracker_host": "'127.0.0.1'", "tracker_port": farm.tracker, "tracker_key": "'baord'"}
    script = Script(machine, CPU, RPCConfig=config)
    if counts_servers:
        script.calls["RPCRunner"]["max_workers"] = "config.count_num_servers(allow_missing=False)"
    stop = [] if counts_servers else ["--stall", 3, "--fail-fast"]
    finding = first(script.tune(*stop, status=1))
    assert finding["fix"] == {"settings": {"runner": {"rpc_config": {"tracker_key": "board"}}}}
    if not counts_servers:  # Otherwise the script ended before it had a task.
        script.verify()
    script.assert_cured()


def test_a_session_that_needs_longer(machine, farm):
    config = {"tracker_host": "'127.0.0.1'", "tracker_port": farm.tracker, "tracker_key": "'board'"}
    workload = 'workloads.calling("usleep", 600_000)'
    script = Script(machine, CPU, workload, RPCConfig={**config, "session_timeout_sec": 2})
    assert "`session_timeout_sec`" in first(script.tune())["advice"]
    script.verify()
    script.assert_cured()


def test_a_compiler_that_is_not_there_beside_one_that_is(machine):
    machine.env["CXX"] = "ccache g++-99"
    script = Script(machine, CPU)
    assert first(script.tune())["fix"]["environment"]["CXX"].endswith("/g++")
    script.verify()
    script.assert_cured()


def test_a_target_that_claims_more_than_the_device_has(machine):
    host = {"kind": "llvm", "mtriple": "arm64-apple-darwin"}
    target = {"kind": "metal", "max_shared_memory_per_block": 65536, "host": host}
    space = "ms.space_generator.ScheduleFn(workloads.tiling([836, 13376]), [], %s, {})"
    phone = {"pasted": "import devices\n", "runner": "devices.Phone(8192)", "trials": 6}
    script = Script(machine, target, "workloads.long_sum()", space=space % "[]", **phone)
    for finding in script.tune("--device", "apple-a14")["findings"]:
        assert "fix" not in finding
        assert "no VerifyGPUCode" in finding["advice"]

    script.parts["space"] = space % "[ms.postproc.VerifyGPUCode()]"
    script.tune("--device", "apple-a14")
    assert script.verify()["fix"] == {"target": {"max_shared_memory_per_block": 32768}}
    script.assert_cured("--device", "apple-a14")


def test_the_wheel_has_cuda_and_the_machine_has_no_driver(machine):
    script = Script(machine, {"kind": "cuda", "arch": "sm_80"}, "workloads.long_sum()")
    script.parts["space"] = "ms.space_generator.ScheduleFn(workloads.tiling([836]), [], [], {})"
    report = script.tune()
    if report["status"] == "healthy":
        pytest.skip("this machine has a GPU")
    assert (first(report)["cause"], first(report)["facts"]["library"]) == (
        "missing-library",
        "libcuda.so.1",
    )
    assert "needs no rebuilding" in first(report)["advice"]


def test_a_package_with_which_every_run_crashes(machine):
    script = Script(machine, CPU)
    machine.env["PYTHONPATH"] += f":{ROOT}/.venv/newer-ffi"
    finding = first(script.tune(status=-11))
    assert "pip install apache-tvm-ffi==0.1.14.post1" in finding["advice"]
    assert "apache-tvm-ffi==0.1.14.post1" in (ROOT / "requirements-tvm.txt").read_text()
