"""What leaves the machine, and what a reader can do with it."""

import gzip
import json
import platform
import random
import re
import zipfile

from harness import ROOT, gist

USER, HOST, ADDRESS = "dscully", "benchfarm7.acme.example", "10.31.4.159"
TOKEN, SERIAL = "ghp_" + "a1B2c3D4e5" * 4, "R58M40XYZ9A"
EXAMPLE = ROOT / "fixtures/bundles/v1.tvt"


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def is_binary(name):
    return "/artifact/" in name or name.endswith(".pickle")


def test_planted_values_are_in_no_text_and_are_reported_in_binaries(machine, stranger):
    home = machine.folder / "people" / USER
    machine.env.update(
        USER=USER, HOME=str(home), TVM_HOME=f"/srv/{USER}/tvm", CC=f"/{TOKEN}/cc", CXX="g++"
    )
    (machine.folder / "device.log").touch()
    follow = ["--remote-log", f"{USER}-phone=tail -s 0.05 -F device.log"]
    words = ["--tracker", f"{HOST}:9190", ADDRESS, "--hub-token", TOKEN, "adb", "-s", SERIAL]
    run = machine.capture("spills", *words, script="private.py", options=follow)
    planted = [USER, HOST, ADDRESS, TOKEN, SERIAL, str(home), platform.node()]
    planted = [value for value in planted if len(value) > 5]
    assert all(value in run.part(1, "--error") for value in planted)
    assert TOKEN in run.part(3, "--logs")

    # On another machine, which knows nothing of this user.
    done = stranger.run("export", run.bundle, "--format", "json")
    members = members_of(stranger.folder / "bug.zip")
    texts = "\n".join(
        name + ("" if is_binary(name) else content.decode()) for name, content in members.items()
    )
    report = stranger.run("triage", run.bundle, "--format", "markdown").stdout
    for text in (texts, report):
        assert [value for value in planted if value in text] == []
        assert re.search(r"licence server for user\d", text)
    assert re.search(r"candidates/3/logs/user\d-phone.txt.*the device says /home/user\d", texts)
    assert json.loads(members["manifest.json"])["runs"][0]["environment"]["host"][
        "name"
    ].startswith("host")

    reported = {
        each["name"]: " ".join(each["holds"]) for each in json.loads(done.stdout)["binaries"]
    }
    for name in ("candidates/3/artifact/tvm_tmp_mod.tar", "tasks/1/builder.pickle"):
        assert all(
            value in reported[name] for value in (str(home)[:40], HOST, ADDRESS, TOKEN[:5], SERIAL)
        )
        assert f"warning: {name} holds the " in done.stderr
    assert TOKEN not in done.stdout + done.stderr

    assert gist(stranger.json("triage", "bug.zip")) == gist(run.triage())
    assert stranger.json("replay", "bug.zip", 3, "--trust", status=1)["verdict"] == "reproduced"
    assert stranger.reproduce(3).returncode == -11

    done = machine.run("export", run.bundle, "--no-artifacts", "--redact", "licence ser[v]er")
    members = members_of(machine.folder / "bug.zip")
    assert (done.stderr, list(filter(is_binary, members))) == ("", [])
    assert b"cannot reach the redacted1 for" in members["candidates/1/error.txt"]
    # Cleaning leaves one's own zip one's own, and its IR fit to build.
    assert machine.json("replay", "bug.zip", 3, "--rebuild", status=1)["verdict"] == "reproduced"


def test_weights_stay_out_unless_asked_for(machine):
    run = machine.capture("weights", script="private.py")
    left_out = " ".join(machine.json("export", run.bundle)["left_out"])
    members = members_of(machine.folder / "bug.zip")
    for name in ("tasks/1/workload.json", "tasks/1/builder.pickle", "candidates/1/ir.json"):
        assert name not in members
        assert name in left_out
    assert "candidates/1/trace.py" in members
    assert machine.json("export", run.bundle, "--weights")["left_out"] == []


def test_one_example_of_each_cause_stands_for_the_others(machine):
    report = machine.json("export", EXAMPLE)
    assert report["kept"] == [1, 4]
    members = members_of(machine.folder / "bug.zip")
    assert {"README.md", "reproduce.py", "candidates/4/error.txt", "candidates/4/ir.py"} < set(
        members
    )
    assert "the files of 7 other candidates" in members["README.md"].decode()
    assert gist(machine.json("triage", "bug.zip")) == gist(machine.json("triage", EXAMPLE))
    assert "It failed like candidate 4" in machine.run("show", "bug.zip", 6).stdout
    assert "undefined symbol: fast_gelu" in machine.reproduce().stderr
    assert machine.reproduce(4).returncode == -11

    assert machine.json("export", EXAMPLE, 6, "-o", "six.zip")["kept"] == [1, 6]
    assert "it failed like 6" in machine.refuses("export", "six.zip", 5)
    machine.run("merge", ROOT / "fixtures/bundles/v2.tvt", "six.zip", "-o", "both.tvt")
    rows = machine.json("list", "both.tvt", "--cause", "worker-crash")["candidates"]
    assert [row["number"] for row in rows] == [4, 5, 6, 13, 14, 15]
    assert machine.json("show", "both.tvt", 13)["candidate"]["like"] == 15


def test_a_healthy_run_keeps_its_first_candidate_and_each_winner(machine):
    events = [{"event": "task", "task_key": task} for task in (1, 2)]
    for name, (task, seconds) in enumerate([(1, 3), (1, 2), (1, 1), (2, 1), (2, 2)]):
        events += [
            {"event": "candidate", "candidate": str(name), "task_key": task, "files": {"a": "b"}},
            {"event": "result", "candidate": str(name), "run_seconds": [seconds]},
        ]
    machine.capture_events(events)
    assert machine.json("export", "run.tvt")["kept"] == [1, 3, 4]


def test_the_same_input_gives_the_same_bytes_and_a_dry_run_writes_nothing(machine, stranger):
    listing = machine.run("export", EXAMPLE, "--dry-run").stdout
    assert list(machine.folder.rglob("*")) == [machine.tmp]
    machine.run("export", EXAMPLE)
    stranger.env["TZ"] = "XXX-9"
    stranger.run("export", EXAMPLE, "-o", "other.zip")
    assert (machine.folder / "bug.zip").read_bytes() == (stranger.folder / "other.zip").read_bytes()
    assert re.findall(r"(?m)^ +[\d,]+  (\S+)$", listing) == list(
        members_of(machine.folder / "bug.zip")
    )


def test_it_fits_the_size_and_says_what_it_left_out(machine):
    report = machine.json("export", EXAMPLE, "--all", "--max-size", "20kB")
    assert report["bytes"] == (machine.folder / "bug.zip").stat().st_size <= 20_000
    assert "candidates/1/source/host.ll" in " ".join(report["left_out"])
    assert "reproduce.py: to fit 20 kB" in report["left_out"]
    assert b"python reproduce.py" not in members_of(machine.folder / "bug.zip")["README.md"]
    assert gist(machine.json("triage", "bug.zip")) == gist(machine.json("triage", EXAMPLE))
    assert "over --max-size" in machine.refuses("export", EXAMPLE, "--max-size", "1kB")
    assert not (machine.folder / "bug-2.zip").exists()


def test_a_plain_log_as_people_save_it(machine):
    error = f"OSError: /home/{USER}/m.so: undefined symbol: fast_gelu\r\n"
    chance = random.Random(1)
    noise = "".join(f"step {chance.random()} at {ADDRESS}\r\n" for _ in range(20_000))
    (machine.folder / f"{USER}.log.gz").write_bytes(gzip.compress((noise + error).encode("utf-16")))
    report = machine.json("export", f"{USER}.log.gz", "--max-size", "50kB")
    assert report["bytes"] <= 50_000
    assert report["left_out"] == ["the middle of user1.log: to fit 50 kB"]
    members = members_of(machine.folder / "bug.zip")
    assert b"/home/user1/m.so: undefined" in members["runs/1/input/user1.log"]
    assert not any(USER.encode() in each or ADDRESS.encode() in each for each in members.values())
    assert gist(machine.json("triage", "bug.zip")) == gist(machine.json("triage", f"{USER}.log.gz"))
    assert machine.json("export", "-", input=error)["candidates"]["failed"] == 1


def test_the_markdown_of_a_log_hides_names_that_only_other_lines_give_away(machine):
    log = f"{USER}@gpubox7:~$ ls\n\nOSError: /srv/{USER}/gpubox7/m.so: undefined symbol: f\n"
    (machine.folder / "a.log").write_text(log)
    for name in ("a.log", "-"):
        report = machine.run("triage", name, "--format", "markdown", input=log).stdout
        assert "/srv/user1/host1/m.so" in report


def test_of_a_folder_only_text_without_weights_goes_in(machine):
    work = machine.folder / "work"
    work.mkdir()
    (work / "tune.log").write_text("OSError: m.so: undefined symbol: f\n")
    (work / "run.tvt").write_bytes(EXAMPLE.read_bytes())
    (work / "run.gz").write_bytes(gzip.compress(EXAMPLE.read_bytes()))
    (work / "noise").write_bytes(b"text " * 100_000 + random.Random(1).randbytes(100_000))
    (work / "workload.json").write_text('{"b64ndarrays": ["P6G0lvBAXt0AAAAA"]}\n')
    left_out = machine.json("export", "work", "-o", ".")["left_out"]
    assert [line.split(":")[0] for line in left_out] == [
        "Skipped work/run.gz",
        "Skipped work/run.tvt",
        "noise",
        "workload.json",
    ]
    inputs = [name for name in members_of(machine.folder / "bug.zip") if "/" in name]
    assert inputs == ["runs/1/input/tune.log"]
    assert machine.json("export", "work/run.gz")["candidates"]["total"] == 9


def test_a_phones_log_stays_here_even_if_the_run_had_no_candidate(machine):
    follow = ["--remote-log", "phone=echo a message from Mum; touch said; sleep 60"]
    machine.run("capture", *follow, "--", "sh", "-c", "until [ -e said ]; do sleep 0.1; done")
    assert "device log lines" in machine.json("export", "run.tvt")["left_out"][0]
    assert not any(b"Mum" in each for each in members_of(machine.folder / "bug.zip").values())


def test_it_says_when_the_zip_cannot_show_the_same_causes(machine):
    error = "OSError: m.so: undefined symbol: f"
    machine.capture_events(
        [
            {"event": "task", "task_key": 1},
            {"event": "candidate", "candidate": "1", "task_key": 1},
            {"event": "result", "candidate": "1", "files": {"error.txt": error}},
        ]
    )
    assert machine.json("export", "run.tvt", "--redact", "undefined symbol")["left_out"] == [
        "evidence. The whole run shows missing-symbol (1); this zip alone shows unknown (1)"
    ]
