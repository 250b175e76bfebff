"""The zip's reproduce.py. The harness also compares it with every local replay that fails."""

import json
import socket

from harness import outcome


def test_a_wrong_result_is_found_again_without_being_asked(machine):
    run = machine.capture("cpu", script="kernels.py")
    (attempt,) = machine.json("replay", run.bundle, 1, "--check", status=1)["attempts"]
    machine.run("export", run.bundle, 1)
    done = machine.reproduce(1)
    assert (done.returncode, done.stderr) == (1, attempt["error"] + "\n")
    assert "differs from the reference at index [37]" in done.stderr


def test_a_custom_builders_failure_needs_that_builder(machine, stranger):
    run = machine.capture("own_builder")
    machine.run("export", run.bundle)
    done = machine.reproduce(also=["cloudpickle"])
    assert (done.returncode, done.stderr) == (1, "the farm is closed\n")
    run.send_to(stranger, ["--no-artifacts"])
    done = stranger.reproduce()
    assert done.returncode == 125
    assert "the run's own builder is not in the bundle" in done.stderr
    assert "did not fail" not in done.stdout


def test_each_stored_form_is_tried_and_then_it_gives_up(healthy, machine):
    machine.run("export", healthy.bundle, 1, "--no-artifacts")
    files = machine.unpacked() / "candidates/1"
    (files / "trace.json").write_text("[")
    (files / "ir.json").write_text(json.dumps({"root_index": 0, "nodes": [{"type": "no.Such"}]}))
    done = machine.reproduce(1)
    assert done.returncode == 0
    assert "From ir.py\n" in done.stdout

    (files / "ir.py").write_text("import os; os.abort()")
    done = machine.reproduce(1)
    assert done.returncode == 125
    assert "cannot load the IR" in done.stderr


def test_weights_whose_layout_was_rewritten_pass_without_the_artifact(machine):
    run = machine.capture("rewritten_weights")
    assert "layout_rewrite_preproc" in run.part(1, "--ir")
    assert run.show(1)["candidate"]["outcome"] == "passed"
    machine.run("export", run.bundle, "--no-artifacts")
    assert outcome(machine.json("replay", "bug.zip", 1, "--rebuild")) == ("passed", None, "time")
    done = machine.reproduce(1)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "It did not fail.")
    assert machine.json("replay", run.bundle, 1, "--check")["verdict"] == "passed"
    assert machine.reproduce(1, "--check").returncode == 0


def test_on_a_server(healthy, machine, farm):
    machine.run("export", healthy.bundle, 1)
    done = machine.reproduce(1, "--rpc", farm.direct, "--key", "bench", "--check")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "It did not fail.")
    assert machine.reproduce(1, "--rpc", farm.direct, "--key", "other").returncode == 125


def test_a_silent_server_is_no_failure(healthy, machine):
    machine.run("export", healthy.bundle, 1)
    path = machine.unpacked() / "tvtriage/tasks.json"
    plans = json.loads(path.read_text())
    plans["1"]["limits"]["connect"] = 5
    path.write_text(json.dumps(plans))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        done = machine.reproduce(1, "--rpc", f"127.0.0.1:{silent.getsockname()[1]}")
    assert (done.returncode, "does not answer" in done.stderr) == (125, True)


def test_without_the_tuners_package_it_could_not_try(healthy, machine):
    machine.run("export", healthy.bundle, 1)
    done = machine.reproduce(1, only=[])
    assert done.returncode == 125
    assert "No module named 'tvm'" in done.stderr
