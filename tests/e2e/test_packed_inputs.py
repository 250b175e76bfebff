"""Bundles and logs as people send them: compressed, archived, nested or unpacked."""

import gzip
import io
import shutil
import tarfile
import zipfile

import pytest
from harness import ROOT, gist

BUNDLE = (ROOT / "fixtures/bundles/v2.tvt").read_bytes()
EXPORT = (ROOT / "fixtures/bundles/v2.zip").read_bytes()
WORK = ROOT / "fixtures/logs/meta_schedule"


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(members, compression="gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def members_of_export(rename):
    archive = zipfile.ZipFile(io.BytesIO(EXPORT))
    return {rename(name): archive.read(name) for name in archive.namelist()}


FORMS = {
    "gzipped": lambda: gzip.compress(BUNDLE),
    "zipped": lambda: zipped({"run.tvt": BUNDLE, "__MACOSX/._run.tvt": b"\0\5\26\7"}),
    "with its script": lambda: tarred({"job/run.tvt": BUNDLE, "job/tune.py": b"#"}, "bz2"),
    "zip in a zip": lambda: zipped({"bug.zip": EXPORT}),
    "export as a tar": lambda: tarred(members_of_export(lambda name: "./bug/" + name), "xz"),
    "two folders deep": lambda: zipped(members_of_export(lambda name: "\u30d0\u30b0/bug/" + name)),
    "backslashes": lambda: zipped(members_of_export(lambda name: name.replace("/", "\\"))),
    "unpacked": None,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_command_reads_a_bundle_however_it_is_packed(machine, form):
    original = "original"
    is_export = form not in ("gzipped", "zipped", "with its script")
    (machine.folder / original).write_bytes(EXPORT if is_export else BUNDLE)
    if FORMS[form]:
        (machine.folder / "sent").write_bytes(FORMS[form]())
    else:
        shutil.unpack_archive(machine.folder / original, machine.folder / "sent", "zip")
        assert machine.json("triage", "sent/manifest.json") == machine.json("triage", original)
    for command, *rest in (["triage"], ["list"], ["show", 4], ["diff", 7, 8]):
        assert machine.json(command, "sent", *rest) == machine.json(command, original, *rest)
    assert "tvtriage show sent 1;" in machine.run("triage", "sent").stdout
    assert "### Candidate 1" in machine.run("triage", "sent", "--format", "markdown").stdout
    machine.run("export", "sent")
    machine.run("merge", "sent")
    for made in ("bug.zip", "all.tvt"):
        assert gist(machine.json("triage", made)) == gist(machine.json("triage", original))
    assert not list(machine.tmp.iterdir())


def test_a_replay_of_a_packed_bundle_is_kept_beside_it(machine):
    (machine.folder / "run.tvt.gz").write_bytes(packed := gzip.compress(BUNDLE))
    machine.run("replay", "run.tvt.gz", 4, "--trust", status=1)
    assert (machine.folder / "run.tvt.gz").read_bytes() == packed
    files = machine.json("show", "run.tvt.gz", 4)["candidate"]["files"]
    assert any(name.startswith("attempts/") for name in files)


def test_a_piped_bundle(machine):
    piped = machine.run("triage", "-", "--format", "json", input=gzip.compress(BUNDLE), text=False)
    original = machine.run("triage", ROOT / "fixtures/bundles/v2.tvt", "--format", "json")
    assert piped.stdout.decode() == original.stdout


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_archive_of_a_work_folder(machine, pack):
    files = [path for path in WORK.rglob("*") if path.is_file()]
    members = {f"work/{path.relative_to(WORK)}": path.read_bytes() for path in files}
    (machine.folder / "work.pack").write_bytes(pack({"a.txt": b"x\n" * 9000, **members}))
    expected = gist(machine.json("triage", WORK))
    assert gist(machine.json("triage", "work.pack")) == expected
    machine.run("export", "work.pack")
    assert gist(machine.json("triage", "bug.zip")) == expected


def test_a_run_counts_once_when_its_logs_are_packed_with_its_bundle(machine):
    logs = {path.name: path.read_bytes() for path in WORK.rglob("*") if path.is_file()}
    (machine.folder / "job.tgz").write_bytes(tarred({"run.tvt": BUNDLE, **logs}))
    report = machine.json("triage", "job.tgz")
    assert report["candidates"]["total"] == 9
    assert "beside the bundle" in report["notes"][0]


def test_an_archive_that_is_cut_off_is_no_all_clear(machine):
    passed = b"[Task #0: main] Trial #1: GFLOPs: 8.1. Time: 64.5 us. Best GFLOPs: 8.1\n"
    whole = tarred({"a.log": passed, "b.log": b"fine\n" * 9000}, "")
    (machine.folder / "whole.tar").write_bytes(whole)
    (machine.folder / "cut.tar").write_bytes(whole[:9000])
    assert machine.json("triage", "whole.tar")["status"] == "healthy"
    report = machine.json("triage", "cut.tar")
    assert report["status"] == "inconclusive"
    assert report["notes"][0].startswith("Not all of cut.tar could be read")


def test_names_in_an_archive_are_never_paths(machine):
    (machine.folder / "in").mkdir()
    (machine.folder / "in/logs.tgz").write_bytes(tarred({"../../out.log": b"KeyError: 3\n"}))
    (finding,) = machine.json("triage", "in/logs.tgz")["findings"]
    assert finding["evidence"][0]["where"] == "in/logs.tgz/out.log:1"
    assert not list(machine.folder.parent.rglob("out.log"))


def test_the_limits_hold_for_archives(machine):
    nested = BUNDLE
    for depth in range(1, 6):
        nested = zipped({"inner": nested})
        (machine.folder / f"{depth}.zip").write_bytes(nested)
    assert machine.json("triage", "4.zip")["candidates"]["total"] == 9
    assert "nested more than 4 deep" in machine.refuses("triage", "5.zip")
    inner = zipped({"a.log": b"\n" * 100_000_000})
    (machine.folder / "bomb.zip").write_bytes(zipped({f"{n}.zip": inner for n in range(9)}))
    assert "the limit for an archive of its size" in machine.refuses("triage", "bomb.zip")
    assert not list(machine.tmp.iterdir())


def test_an_archive_of_several_bundles_must_be_merged(machine):
    first = (ROOT / "fixtures/bundles/v1.tvt").read_bytes()
    (machine.folder / "both.zip").write_bytes(zipped({"a.tvt": first, "b.tvt": BUNDLE}))
    assert machine.json("triage", "both.zip")["candidates"]["total"] == 18
    assert "`tvtriage merge both.zip`" in machine.refuses("list", "both.zip")
    machine.run("merge", "both.zip")
    assert machine.json("list", "all.tvt")["candidates"]
