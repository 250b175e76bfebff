"""Each refusal is one line that names the file and the reason, with exit status 2."""

import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing

import pytest
from harness import TOOL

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
    for name in ("photo.png", "other.db"):
        assert_all_refuse(machine, name, "not a tvtriage bundle")
    assert "not a tvtriage bundle" in machine.refuses("list", "other.zip")
    assert machine.json("triage", "other.zip")["status"] == "inconclusive"


def test_a_bundle_that_is_cut_at_any_length_gives_what_is_intact(healthy, machine):
    for source in (healthy.bundle, machine.folder / healthy.send_to(machine)):
        whole = source.read_bytes()
        (machine.folder / "cut").write_bytes(whole[:90])
        assert_all_refuse(machine, "cut", "cut off")
        answers = []
        for size in [*range(500, len(whole), len(whole) // 5), len(whole) - 30]:
            (machine.folder / "cut").write_bytes(whole[:size])
            for command, *arguments in [*READERS, ("diff", 1, 2), ("merge", "-o", f"{size}.tvt")]:
                words = [TOOL, command, "cut", *map(str, arguments)]
                done = subprocess.run(
                    words,
                    cwd=machine.folder,
                    env=machine.env,
                    capture_output=True,
                    text=True,
                    stdin=subprocess.DEVNULL,
                )
                assert done.returncode in (0, 2, 125)
                assert "cut off" in done.stderr
                answers += [done.stdout] if command == "triage" else []
        assert "4 candidates, 4 passed" in answers[-1]
        assert any("Lost to damage: " in answer for answer in answers)


def test_a_zip_with_a_spoilt_index_is_read_from_its_start(healthy, machine):
    path = machine.folder / healthy.send_to(machine)
    start, _, end = path.read_bytes().rpartition(b"PK\1\2")
    path.write_bytes(start + b"PK\1\3" + end)
    assert machine.json("triage", path)["candidates"] == healthy.triage()["candidates"]


def test_a_damaged_file_is_named_and_the_rest_is_read(healthy, machine):
    blob = "SELECT blob FROM files WHERE name = 'trace.py' AND owner = 4"
    spoil = f"UPDATE blobs SET data = 'x' WHERE id = ({blob})"
    removed = altered_zip(healthy, machine, lambda members: members.pop("candidates/4/trace.py"))
    for name in (altered_bundle(healthy, machine, spoil), removed):
        assert "candidates/4/trace.py" in machine.run("show", name, 4, "--config").stderr
        assert machine.run("show", name, 4, "--ir").stdout == healthy.part(4, "--ir")


def test_a_zip_with_an_escaping_path_a_link_or_a_bomb(healthy, machine):
    link = zipfile.ZipInfo("candidates/1/link")
    link.external_attr = 0o120777 << 16
    for member, reason in (("../outside", "leaves its folder"), (link, "is a link")):
        name = altered_zip(
            healthy, machine, lambda members, member=member: members.update({member: "x"})
        )
        assert_all_refuse(machine, name, reason)

    def claim_a_huge_file(members):
        manifest = json.loads(members["manifest.json"])
        manifest["candidates"][0]["files"]["ir.py"]["size"] = 500 * 2**20
        members["manifest.json"] = json.dumps(manifest)

    assert_all_refuse(machine, altered_zip(healthy, machine, claim_a_huge_file), "over the limit")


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
