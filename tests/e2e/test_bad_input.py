"""Each refusal is one line that names the file and the reason, with exit status 2."""

import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest

READERS = [("triage",), ("list",), ("show", 1), ("replay", 1), ("export",)]


def assert_all_refuse(machine, name, reason):
    for command, *arguments in READERS:
        line = machine.refuses(command, name, *arguments)
        assert line.startswith(f"tvtriage: {name}: ")
        assert reason in line


def altered_bundle(healthy, machine, sql):
    shutil.copy(healthy.bundle, machine.folder / "altered.tvt")
    with closing(sqlite3.connect(machine.folder / "altered.tvt")) as database:
        database.executescript(sql)
    return "altered.tvt"


def altered_zip(healthy, machine, change):
    with zipfile.ZipFile(machine.folder / healthy.send_to(machine)) as original:
        members = {name: original.read(name) for name in original.namelist()}
    change(members)
    with zipfile.ZipFile(machine.folder / "altered.zip", "w") as altered:
        for name, content in members.items():
            altered.writestr(name, content)
    return "altered.zip"


def test_missing_and_empty_files(machine):
    assert_all_refuse(machine, "absent.tvt", "No such file")
    (machine.folder / "empty.tvt").touch()
    assert_all_refuse(machine, "empty.tvt", "empty")


def test_foreign_files(machine):
    (machine.folder / "photo.png").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 8)
    with closing(sqlite3.connect(machine.folder / "other.db")) as database:
        database.execute("CREATE TABLE songs (title)")
    with zipfile.ZipFile(machine.folder / "other.zip", "w") as other:
        other.writestr("manifest.json", '{"name": "an extension"}')
    for name in ("photo.png", "other.db", "other.zip"):
        assert_all_refuse(machine, name, "not a tvtriage bundle")


@pytest.mark.parametrize("kept", [0.001, 0.3, 0.999])
def test_cut_off_files(healthy, machine, kept):
    for source in (healthy.bundle, machine.folder / healthy.send_to(machine)):
        whole = source.read_bytes()
        (machine.folder / "cut").write_bytes(whole[: int(len(whole) * kept)])
        assert_all_refuse(machine, "cut", "cut off")
    assert not (machine.folder / "bug-2.zip").exists()


def test_a_newer_format(healthy, machine):
    assert_all_refuse(
        machine, altered_bundle(healthy, machine, "PRAGMA user_version = 99"), "upgrade"
    )

    def raise_version(members):
        members["manifest.json"] = json.dumps(
            {**json.loads(members["manifest.json"]), "version": 99}
        )

    assert_all_refuse(machine, altered_zip(healthy, machine, raise_version), "upgrade")


def test_a_file_that_does_not_match_its_hash(healthy, machine):
    name = altered_zip(
        healthy, machine, lambda members: members.update({"candidates/1/ir.py": "x"})
    )
    assert_all_refuse(machine, name, "candidates/1/ir.py does not match")


def test_an_export_that_was_unpacked_and_zipped_again_reads_the_same(healthy, machine):
    subprocess.run(
        ["unzip", "-q", healthy.send_to(machine), "-d", "bug"], cwd=machine.folder, check=True
    )
    shutil.make_archive(machine.folder / "again", "zip", machine.folder, "bug")
    assert machine.json("show", "again.zip", 2) == healthy.show(2)


@pytest.mark.parametrize("command", ["show", "replay", "export"])
def test_unknown_candidate_numbers(healthy, machine, command):
    for number in (0, 5):
        assert machine.refuses(command, healthy.bundle, number).endswith(
            f"no candidate {number} (it holds 1 to 4)"
        )
    assert "'three' is not a candidate number" in machine.refuses(command, healthy.bundle, "three")


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([], "no command given"),
        (["frobnicate"], "frobnicate"),
        (["capture"], "needs a command"),
        (["capture", "python", "tune.py"], "put -- before the command"),
        (["triage"], "INPUT is required"),
        (["triage", "x", "--format", "xml"], "xml"),
        (["list", "x", "--cause", "gremlins"], "no cause is named 'gremlins'"),
        (["show", "x", 1, "--ir", "--source"], "at most 1"),
        (["replay", "x", 1, "--rpc", "phone"], "'phone' is not HOST:PORT"),
    ],
)
def test_bad_usage(machine, words, reason):
    assert reason in machine.refuses(*words)
