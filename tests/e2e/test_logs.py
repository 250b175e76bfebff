"""Triage of what a run leaves behind without capture."""

import bz2
import gzip
import json
import lzma
import os
import pty
import random
import resource
import shutil
import subprocess
import sys
import zipfile
import zlib

import pytest
from harness import ROOT, TOOL

LOGS = ROOT / "fixtures/logs"
EXPECTED = json.loads((LOGS / "expected.json").read_text())
LINKER_ERROR = b"/usr/bin/ld: lib0.o: Relocations in generic ELF (EM: 183)\n"
PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
MEMORY_LIMIT = 200 * 1024 * 1024
SIGNATURE = """id = "acme-licence"
title = "No licence for the Acme compiler"
scope = "setup"
explanation = "The licence server has no seat left."
advice = "Wait for one of the {seats} seats."

[facts]
seats = "integer"

[[pattern]]
regex = '(?P<seats>\\d+) (?:in|of) \\w+'
"""


def causes(report):
    return [(finding["cause"], finding["count"]) for finding in report["findings"]]


def tune_without_capture(machine, scenario):
    command = [sys.executable, machine.copy_scripts(), scenario]
    subprocess.run(command, cwd=machine.folder, env=machine.env, capture_output=True, check=True)


def in_bounded_memory(machine, pieces, status):
    """Pipes `pieces` to a triage that cannot allocate more than the limit."""

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))

    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with machine.start("triage", "-", "--format", "json", preexec_fn=limit, **pipes) as process:
        try:
            process.stdin.writelines(pieces)
        except BrokenPipeError:
            assert status == 2
        out, err = process.communicate()
    assert process.returncode == status, err
    return json.loads(out) if status == 0 else err.decode()


@pytest.mark.parametrize("name", sorted(EXPECTED))
def test_fixtures(machine, name):
    assert causes(machine.json("triage", LOGS / name)) == [tuple(c) for c in EXPECTED[name]]


def test_a_real_work_folder_counts_each_trial_once(machine):
    tune_without_capture(machine, "segfault")
    for parts in (["work"], ["work/logs"], ["work/database_tuning_record.json", "work/logs"]):
        report = machine.json("triage", *parts)
        assert (report["candidates"]["total"], causes(report)) == (2, [("worker-crash", 2)])
    assert "logging.task_0_main.log:" in report["findings"][0]["evidence"][0]["where"]
    database = machine.json("triage", "work/database_tuning_record.json")
    assert causes(database) == [("unknown", 2)]
    assert "tvtriage capture -- " in database["findings"][0]["advice"]


def test_a_healthy_work_folder_agrees_with_its_bundle(healthy):
    report = healthy.machine.json("triage", "work")
    assert (report["candidates"], report["findings"]) == (healthy.triage()["candidates"], [])


def test_the_real_linker_and_loader(machine):
    (machine.folder / "a.c").write_text("void my_exp(void); int main(void) { my_exp(); }")
    linked = subprocess.run(["cc", "a.c"], cwd=machine.folder, capture_output=True, text=True)
    (finding,) = machine.json("triage", "-", input=linked.stderr)["findings"]
    assert (finding["cause"], finding["facts"]) == ("missing-symbol", {"symbol": "my_exp"})
    load = [sys.executable, "-c", "import ctypes; ctypes.CDLL('libabsent.so.3')"]
    loaded = subprocess.run(load, capture_output=True, text=True)
    (finding,) = machine.json("triage", "-", input=loaded.stderr)["findings"]
    assert (finding["cause"], finding["facts"]) == (
        "missing-library",
        {"library": "libabsent.so.3"},
    )


def test_content_decides_not_the_name(machine):
    (machine.folder / "notes.tvt").write_bytes(
        gzip.compress(b"start\n") + gzip.compress(LINKER_ERROR)
    )
    assert causes(machine.json("triage", "notes.tvt")) == [("relocation-format", 1)]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_log(machine, suffix):
    pack = PACKERS[suffix]
    name = f"run.log.{suffix}"
    (machine.folder / name).write_bytes(pack(b"start\n" * 100_000) + pack(LINKER_ERROR))
    report = machine.json("triage", name)
    assert (causes(report), report["notes"]) == ([("relocation-format", 1)], [])
    machine.run("export", name, "-o", "bug.zip")
    with zipfile.ZipFile(machine.folder / "bug.zip") as exported:
        assert any(member.endswith("/run.log") for member in exported.namelist())


@pytest.mark.parametrize("lines_before", [0, 100_000])
@pytest.mark.parametrize("suffix", PACKERS)
def test_a_cut_compressed_log_gives_its_last_line(machine, suffix, lines_before):
    packed = PACKERS[suffix](b"start\n" * lines_before + LINKER_ERROR)
    (machine.folder / "cut").write_bytes(packed[:-9])
    report = machine.json("triage", "cut")
    assert causes(report) == [("relocation-format", 1)]
    assert "cut off or damaged" in report["notes"][0]
    (machine.folder / "cut").write_bytes(packed[:10])
    assert "cut off or damaged" in machine.refuses("triage", "cut")


@pytest.mark.parametrize("mark", ["", "\ufeff"], ids=["bare", "marked"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"])
def test_each_form_of_unicode(machine, encoding, mark):
    text = mark + "nothing to see\n" * 1000 + "\U0001f600x" * 9000 + "\n"
    text += "OSError: lib\u4e2d\U0001f600.so: cannot open shared object file: No such file"
    (machine.folder / "out").write_bytes(text.encode(encoding))
    (finding,) = machine.json("triage", "out")["findings"]
    assert "lib\u4e2d\U0001f600.so: cannot open" in finding["evidence"][0]["text"]


def test_doubtful_utf16_is_refused_rather_than_misread(machine):
    text = "\u5f00\u59cb\u8c03\u4f18\u4efb\u52a1" * 3 + "\n" + LINKER_ERROR.decode()
    (machine.folder / "out").write_bytes(text.encode("utf-16le"))
    assert "binary data" in machine.refuses("triage", "out")


def test_a_bundle_and_a_log_together(machine):
    (machine.folder / "server.log").write_bytes(LINKER_ERROR)
    shutil.copy(ROOT / "fixtures/bundles/v1.tvt", machine.folder)
    alone = machine.json("triage", "v1.tvt")
    both = machine.json("triage", "v1.tvt", "server.log", "./server.log")
    assert both["candidates"] == alone["candidates"]
    assert sorted(causes(both)) == sorted([*causes(alone), ("relocation-format", 0)])


def test_a_folder_skips_what_is_no_log_and_says_so(machine):
    (machine.folder / "run").mkdir()
    assert "has no files" in machine.refuses("triage", "run")
    shutil.copy(TOOL, machine.folder / "run/net.so")
    (machine.folder / "run/tune.py").write_text("# fixes: Segmentation fault\n")
    (machine.folder / "run/out").write_bytes(LINKER_ERROR)
    report = machine.json("triage", "run")
    assert causes(report) == [("relocation-format", 1)]
    (note,) = report["notes"]
    assert note.startswith("Skipped run/net.so")


def test_fail_on(machine):
    rejected = "InstantiationError: Skipped because of invalid gpu kernel"
    for text, setup, anything in (
        (LINKER_ERROR.decode(), 1, 1),
        ("KeyError: 3", 0, 1),
        (rejected, 0, 0),
    ):
        machine.run("triage", "-", "--fail-on", "setup", input=text, status=setup)
        machine.run("triage", "-", "--fail-on", "any", input=text, status=anything)


def test_a_teams_own_signature(machine):
    (machine.folder / "team").mkdir()
    path = machine.folder / "team/acme.toml"
    path.write_bytes(b"\xef\xbb\xbf" + SIGNATURE.replace("\n", "\r\n").encode())
    report = machine.json("triage", "--signatures", "team", "-", input="acmecc: seats: 12 in use\n")
    assert report["findings"][0]["advice"] == "Wait for one of the 12 seats."
    assert "licence server" in machine.run("explain", "acme-licence", "--signatures", "team").stdout
    path.write_text(SIGNATURE.replace("(?:in|of)", "(?:in|of"))
    assert machine.refuses("triage", "--signatures", "team", "-").startswith(
        "tvtriage: team/acme.toml:11: bad regular expression"
    )
    assert "No such file" in machine.refuses("triage", "--signatures", "absent", "-")


def test_many_findings_fit_one_screen_unless_all_are_asked_for(machine):
    log = "".join(f"KeyError: {letter * 3}\x1b]0;title\x07\n" for letter in "abcdefghijklmnopqrst")
    brief = machine.run("triage", "-", input=log).stdout
    assert len(brief.splitlines()) <= 50
    assert "--all" in brief
    assert "\x1b" not in brief
    assert machine.run("triage", "-", "--all", input=log).stdout.count("Evidence") == 20


def test_a_progress_bar_only_on_a_terminal(machine):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": theirs}
    shown = b""
    with machine.start("triage", "-", **pipes) as process:
        for _ in range(100_000):
            process.stdin.write(b"nothing to see\n" * 10_000)
            try:
                shown += os.read(ours, 4096)
                break
            except BlockingIOError:
                continue
        assert b"Status: inconclusive" in process.communicate()[0]
    os.close(ours)
    os.close(theirs)
    assert shown.startswith(b"\rRead ")
    assert machine.run("triage", "-", input="nothing to see\n" * 1_000_000).stderr == ""


def test_a_gigabyte_on_one_line(machine):
    pieces = [b"x" * 1_000_000] * 1000 + [LINKER_ERROR]
    assert causes(in_bounded_memory(machine, pieces, 0)) == [("relocation-format", 1)]


def test_binary_junk_is_refused(machine):
    junk = random.Random(1).randbytes(1_000_000)
    assert "limit of 4% control bytes" in in_bounded_memory(machine, [junk] * 1000, 2)


@pytest.mark.parametrize("filler", [b"\0", b"a", b"\n"])
def test_a_gzip_bomb_is_refused(machine, filler):
    packer = zlib.compressobj(wbits=31)
    member = packer.compress(filler * 50_000_000) + packer.flush()
    assert "which is the limit" in in_bounded_memory(machine, [member] * 200, 2)


@pytest.mark.parametrize("suffix", ["bz2", "xz"])
def test_other_bombs_are_refused(machine, suffix):
    member = PACKERS[suffix](b"a" * 5_000_000)
    assert "which is the limit" in in_bounded_memory(machine, [member] * 2000, 2)


def test_a_huge_xz_window_is_refused(machine):
    packed = bytearray(lzma.compress(LINKER_ERROR))
    packed[16] = 36  # the first block's dictionary size: 1 GiB
    packed[20:24] = zlib.crc32(packed[12:20]).to_bytes(4, "little")
    assert "xz window is over the limit" in in_bounded_memory(machine, [packed], 2)
