"""The command behaves as it would without capture."""

import os
import pty
import resource
import select
import signal
import subprocess
import sys

import pytest
from harness import TOOL, eventually

COUNT_SIGNALS = """
import signal, sys, time
seen = []
signal.signal(int(sys.argv[1]), lambda *_: seen.append(1))
signal.signal(signal.SIGUSR2, lambda *_: sys.exit(len(seen)))
print("ready", flush=True)
while not seen:
    time.sleep(0.01)
print("got it", flush=True)
time.sleep(600)
"""


def python(code, *arguments):
    return ["capture", "--", sys.executable, "-c", code, *arguments]


def test_input_output_and_status_pass_through(machine):
    data = bytes(range(256)) * 4096
    done = machine.run(
        "capture", "--", "sh", "-c", "cat; echo oops >&2; exit 7", input=data, text=False, status=7
    )
    assert done.stdout == data
    assert done.stderr.startswith(b"oops\n\ntvtriage: run.tvt: no candidates")


def test_arguments_arrive_as_typed(machine):
    words = ["", "[a,b]", "--", "-o", "--help", "a b", "$HOME", "++", "\udcff"]
    done = machine.run(*python("import sys; print(ascii(sys.argv[1:]))", *words))
    assert done.stdout.strip() == ascii(words)


@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_death_by_a_signal_is_passed_on(machine, number):
    machine.run("capture", "--", "sh", "-c", f"kill -{number.value} $$", status=-number)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_exactly_once(machine, number, send):
    words = python(COUNT_SIGNALS, number.value)
    with machine.start(*words, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        send(process.pid, number)
        assert process.stdout.readline() == b"got it\n"
        # Capture takes signals one by one, so any second copy of the first comes before this.
        eventually(lambda: not pending_signals(process.pid))
        os.kill(process.pid, signal.SIGUSR2)
        assert process.wait(60) == 1
    assert machine.processes() == []


def pending_signals(pid):
    with open(f"/proc/{pid}/status") as status:
        return any(line.startswith("ShdPnd") and int(line.split()[1], 16) for line in status)


def test_ignored_signals_descriptors_and_environment_are_inherited(machine):
    report = "grep -E '^Sig(Ign|Blk)' /proc/self/status; ls /proc/self/fd; "
    report += "env | sort | grep -v -e ^PYTHONPATH= -e ^TVTRIAGE_SPOOL="

    def output(*prefix):
        setup = ["env", "--ignore-signal=HUP,CHLD", "--block-signal=USR1"]
        command = [
            "sh",
            "-c",
            'exec "$@" 7</dev/null <&-',
            "sh",
            *setup,
            *prefix,
            "sh",
            "-c",
            report,
        ]
        return subprocess.run(
            command, cwd=machine.folder, env=machine.env, capture_output=True, check=True
        ).stdout

    assert output(TOOL, "capture", "--") == output()


def read_until(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select([terminal], [], [], 120)[0], f"no {text} after {seen}"
        seen += os.read(terminal, 4096)
    return seen


def test_the_terminal_is_the_commands_own_through_ctrl_z_and_ctrl_c(machine):
    (machine.folder / "ask.py").write_text(
        "import os, time\n"
        "print('tty', os.isatty(0), os.isatty(1), os.tcgetpgrp(0) == os.getpgrp())\n"
        "print('hello', input('name? '))\n"
        # input() misses a Ctrl-C that comes between its prompt and its read.
        "print('again? ', end='', flush=True)\n"
        "while True: time.sleep(0.05)\n"
    )
    pid, terminal = pty.fork()
    if pid == 0:
        os.chdir(machine.folder)
        os.execvpe(
            "bash", ["bash", "--norc", "--noediting", "-i"], {**machine.env, "PS1": "ready> "}
        )
    try:
        read_until(terminal, b"ready> ")
        os.write(terminal, f"{TOOL} capture -- python ask.py\n".encode())
        assert b"tty True True True" in read_until(terminal, b"name? ")
        os.write(terminal, b"\x1a")
        assert b"Stopped" in read_until(terminal, b"ready> ")
        os.write(terminal, b"fg\nworld\n")
        assert b"hello world" in read_until(terminal, b"again? ")
        os.write(terminal, b"\x03")
        ending = read_until(terminal, b"ready> ")
        assert ending.count(b"KeyboardInterrupt") == 1
        assert b"stopped with Ctrl-C" in ending
        os.write(terminal, b"echo status $?\n")
        assert b"status 130" in read_until(terminal, b"ready> ")
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)


def test_an_existing_sitecustomize_and_pythonpath_still_work(machine):
    (machine.folder / "mine").mkdir()
    (machine.folder / "mine/sitecustomize.py").write_text("MINE = True\n")
    machine.env["PYTHONPATH"] = str(machine.folder / "mine")
    code = "import sys, sitecustomize; print(sitecustomize.MINE, sys.path)"
    plain = subprocess.check_output([sys.executable, "-c", code], env=machine.env, text=True)
    assert machine.run(*python(code)).stdout == plain


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        (["true"], "no Python process loaded the hooks"),
        ([sys.executable, "-I", "-c", "pass"], "none of -I, -E and -S"),
        ([sys.executable, "-c", "pass"], "never imported TVM"),
        ([sys.executable, "-c", "import tvm"], "TVM was imported but built none"),
    ],
)
def test_a_command_without_candidates_says_what_to_check(machine, command, hint):
    summary = " ".join(machine.run("capture", "--", *command).stderr.split())
    assert "saw no candidates" in summary
    assert hint in summary
    assert machine.json("triage", "run.tvt")["findings"] == []


def test_an_existing_bundle_is_never_overwritten(machine):
    (machine.folder / "run.tvt").write_text("precious")
    (machine.folder / "run-2.tvt").symlink_to("nowhere")
    assert "run.tvt exists; writing run-3.tvt" in machine.run("capture", "--", "true").stderr
    assert (machine.folder / "run.tvt").read_text() == "precious"
    assert not (machine.folder / "nowhere").exists()
    assert machine.json("triage", "run-3.tvt")["candidates"]["total"] == 0


def test_an_output_that_cannot_be_made_does_not_stop_the_run(machine):
    done = machine.run("capture", "-o", "no/such/mine.tvt", "--", "echo", "ran")
    assert done.stdout == "ran\n"
    assert f"No such file or directory; writing {machine.tmp}/mine.tvt" in done.stderr


def test_a_bundle_that_cannot_be_written_does_not_stop_the_run(machine):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = machine.run(
        "capture", "--", "sh", "-c", "echo ran; exit 3", preexec_fn=no_room, status=3
    )
    assert done.stdout == "ran\n"
    assert "without recording" in done.stderr


def test_a_bundle_that_stops_growing_midway_does_not_stop_the_tuning(machine):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, resource.RLIM_INFINITY))

    script = machine.copy_scripts()
    command = f"ulimit -f unlimited; python {script} healthy"
    done = machine.run("capture", "--", "sh", "-c", command, preexec_fn=little_room)
    assert "cannot be written for now" in done.stderr
    assert len((machine.folder / "work/database_tuning_record.json").read_text().splitlines()) == 4
    eventually(lambda: machine.json("triage", "run.tvt")["candidates"]["total"] == 4)


def test_a_command_that_cannot_start_gets_a_shells_status_and_no_bundle(machine):
    assert machine.refuses("capture", "--", "no-such-program", status=127).endswith(
        "command not found"
    )
    assert machine.refuses("capture", "--", "/etc/passwd", status=126).endswith("Permission denied")
    assert not (machine.folder / "run.tvt").exists()


def test_a_script_that_empties_its_output_folder_keeps_the_bundle(machine):
    (machine.folder / "out").mkdir()
    script = "rm out/*; echo result > out/data; exit 3"
    done = machine.run("capture", "-o", "out/run.tvt", "--", "sh", "-c", script, status=3)
    assert "writing it again" in done.stderr
    assert machine.json("triage", "out/run.tvt")["notes"] == ["The command exited with status 3."]
