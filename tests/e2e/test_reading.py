"""list, show, export and explain."""

import hashlib
import json
import zipfile


def test_list_has_a_line_for_each_candidate(healthy):
    heading, *lines = healthy.machine.run("list", healthy.bundle).stdout.splitlines()
    assert heading.split()[:4] == ["N", "Task", "Trial", "Outcome"]
    assert [line.split()[:4] for line in lines] == [[n, "main", n, "passed"] for n in "1234"]
    assert healthy.machine.json("list", healthy.bundle, "--failed")["candidates"] == []


def test_show_says_when_a_part_is_absent(healthy):
    done = healthy.machine.run("show", healthy.bundle, 1, "--error")
    assert (done.stdout, done.stderr) == ("", "tvtriage: candidate 1 has no error\n")
    assert "has no file 'nope'" in healthy.machine.refuses(
        "show", healthy.bundle, 1, "--file", "nope"
    )


def test_the_zip_is_plain_files_that_match_its_manifest(healthy, machine):
    with zipfile.ZipFile(machine.folder / healthy.send_to(machine)) as archive:
        manifest = json.loads(archive.read("manifest.json"))
        assert (manifest["version"], len(manifest["candidates"])) == (2, 4)
        for candidate in manifest["candidates"]:
            assert "artifact/tvm_tmp_mod.tar" in candidate["files"]
            for name, file in candidate["files"].items():
                content = archive.read(f"candidates/{candidate['number']}/{name}")
                assert hashlib.sha256(content).hexdigest() == file["sha256"]
        summary = archive.read("summary.txt").decode()
    assert "4 candidates, 4 passed, 0 failed" in summary
    assert "python scripts/tune.py healthy" in summary


def test_export_by_number_keeps_every_record_but_only_those_files(healthy, machine):
    machine.run("export", healthy.bundle, 3, "--no-redact", "-o", "one.zip")
    assert machine.json("triage", "one.zip") == healthy.triage()
    shown = machine.json("show", "one.zip", 3)
    assert shown["candidate"]["measures"].pop("outline")  # kept for those that lose their files
    assert shown == healthy.show(3)
    assert machine.json("show", "one.zip", 2)["candidate"]["files"] == {}
    assert "export run.tvt 2" in machine.refuses("replay", "one.zip", 2, "--trust", status=125)


def test_export_never_overwrites(healthy, machine):
    (machine.folder / "bug.zip").write_text("precious")
    assert "bug.zip exists; wrote bug-2.zip" in machine.run("export", healthy.bundle).stderr
    assert (machine.folder / "bug.zip").read_text() == "precious"
    assert "No such file" in machine.refuses("export", healthy.bundle, "-o", "no/such.zip")


def test_explain_covers_every_cause(machine):
    causes = machine.json("explain")["causes"]
    assert [line.split()[0] for line in machine.run("explain").stdout.splitlines()] == [
        c["id"] for c in causes
    ]
    assert "f_export" in machine.run("explain", "missing-symbol").stdout
