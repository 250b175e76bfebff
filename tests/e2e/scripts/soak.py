"""Writers and readers at once on the bundles in shared/, among kills, stops and a full disk.

Usage: soak.py TOY_TUNER NO_LOCKS FIRST_SEED LAST_SEED. TOOL names the program.
"""

import collections
import contextlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

TOY, NO_LOCKS, FIRST, LAST = sys.argv[1:]
STEADY = [sys.executable, "-S", str(Path(__file__).with_name("steady.py"))]
SHARED, SPOOLS = Path("shared"), Path(os.environ["TMPDIR"])
JOBS, PART = 3, 20
tally = collections.Counter()


class Command:
    def __init__(self, name, *words, environment=None):
        self.name, self.words = name, words
        self._output = Path(f"output-{id(self)}")
        with self._output.open("w") as output:
            self.process = subprocess.Popen(
                [os.environ["TOOL"], name, "--tuners", TOY, *map(str, words)],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def finish(self):
        self.status = self.process.wait(300)
        self.said = self._output.read_text()
        self._output.unlink()
        return self

    def __repr__(self):
        return f"{self.name} {self.words}: {self.status}\n{self.said}"


def output_of(*words):
    command = Command(*words, "--format", "json").finish()
    assert command.status == 0, command
    assert "damage" not in command.said, command
    return json.loads(command.said[command.said.index("{") :])


def start_all(chance, environment):
    def start(*words):
        return Command(*words, environment=environment)

    for job in range(2):
        yield start("capture", "-o", SHARED / f"live{job}.tvt", "--", *STEADY, 40, 0.02, f"n{job}")
    plan = [("merge", f"part{job}.tvt", "-o", SHARED / "all.tvt") for job in range(JOBS)]
    plan += [("attach", SHARED / "all.tvt", f"log{job}.txt") for job in range(JOBS)]
    plan += [("replay", SHARED / "all.tvt", 1), ("attach", SHARED / "live0.tvt", "log0.txt")]
    plan += [
        (chance.choice(["triage", "list"]), SHARED / chance.choice(["all.tvt", "live0.tvt"]))
        for _ in range(4)
    ]
    chance.shuffle(plan)
    for words in plan:
        yield start(*words)


def disturb(chance, commands):
    """Returns how to end the disturbance, if it lasts."""
    running = [each.process for each in commands[-3:] + commands[:2] if each.process.poll() is None]
    kind = chance.choice(["kill", "stop", "fill", "none", "none"])
    tally[kind] += bool(running)
    if kind == "fill":
        subprocess.run(["cp", "/dev/zero", SHARED / "fill"], stderr=subprocess.DEVNULL)
        return lambda: (SHARED / "fill").unlink(missing_ok=True)
    if kind == "none" or not running:
        return None
    victim = chance.choice(running)
    victim.send_signal(signal.SIGKILL if kind == "kill" else signal.SIGSTOP)
    return lambda: victim.send_signal(signal.SIGCONT)


def check_capture(job, capture):
    notes = Path(f"n{job}")
    announced = notes.stat().st_size if notes.exists() else 0
    moved = re.search(r"; writing (\S+)", capture.said)
    bundle = moved[1] if moved else SHARED / f"live{job}.tvt"
    if announced:
        counts = output_of("triage", bundle)["candidates"]
        assert (counts["total"], counts["unfinished"]) == (announced, 0), (counts, capture)
    tally["candidates"] += announced
    notes.unlink(missing_ok=True)


def check_write(command):
    bundle = command.words[0 if command.name != "merge" else -1]
    if command.name == "merge":
        tasks = output_of("list", bundle)["candidates"]
        origins = {
            output_of("show", bundle, row["number"])["candidate"]["origin"]["bundle"]
            for row in tasks[4::PART]
        }
        assert command.words[0] in origins, command
        assert len(tasks) == 4 + PART * len(origins), command
    elif command.name == "attach":
        lines = [line["text"] for line in output_of("show", bundle, "--logs")["lines"]]
        assert Path(command.words[1]).read_text().strip() in lines, command
    elif "not saved" not in command.said:
        files = output_of("show", bundle, 1)["candidate"]["files"]
        assert any(name.startswith("attempts/") for name in files), command
    tally[command.name] += 1


def is_tuning():
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            words = Path("/proc", name, "cmdline").read_bytes()
            is_ours = bytes(SPOOLS) + b"\0" in Path("/proc", name, "environ").read_bytes()
            if is_ours and (b"steady.py" in words or b"--keep-recording" in words):
                return True
    return False


def run_round(seed):
    chance = random.Random(seed)
    environment = dict(os.environ)
    if seed % 3 == 0:
        environment |= {"LD_PRELOAD": NO_LOCKS, "NO_LOCKS": "37"}
    shutil.copy("toy.tvt", SHARED / "all.tvt")
    commands, endings = [], []
    for command in start_all(chance, environment):
        commands.append(command)
        time.sleep(chance.choice([0, 0.005, 0.02, 0.1]))
        endings.append(disturb(chance, commands))
        if chance.random() < 0.6 and (end := endings.pop(chance.randrange(len(endings)))):
            end()
    # Now and then, longer than a writer waits for a reader.
    time.sleep(6 if seed % 50 == 0 else 0)
    for end in filter(None, endings):
        end()
    for command in commands:
        command.finish()
    while is_tuning():
        time.sleep(0.1)

    for job in range(2):
        check_capture(job, commands[job])
    for command in commands[2:]:
        assert "damage" not in command.said, command
        if command.name in ("triage", "list"):
            assert command.status in (0, -signal.SIGKILL) or "No such file" in command.said, command
        elif command.status == 0:
            check_write(command)
    for path in [*SHARED.iterdir(), *SPOOLS.iterdir()]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    tally["rounds"] += 1


Command(
    "capture", "-o", "toy.tvt", "--", sys.executable, "-c", "import toytune; toytune.tune()"
).finish()
for job in range(JOBS):
    Command("capture", "-o", f"part{job}.tvt", "--", *STEADY, PART).finish()
    Path(f"log{job}.txt").write_text(f"the line of job {job}\n")
for seed in range(int(FIRST), int(LAST) + 1):
    print("round", seed, file=sys.stderr)
    run_round(seed)
print(json.dumps(tally))
