"""Runs the built program as a user would, in a folder and home of the test's own."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).resolve().parents[2]
TOOL = str(Path(os.environ.get("TVTRIAGE", ROOT / "build/tvtriage")).resolve())
OLD_PYTHON = os.environ.get("TVTRIAGE_OLD_PYTHON", str(ROOT / ".venv-older-tvm/bin/python"))
SCRIPTS = Path(__file__).parent / "scripts"
TVM_PACKAGES = ("tvm", "apache_tvm", "ml_dtypes", "typing_extensions")
UNUSUAL_VARIABLES = (
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONPATH",
    "PYTHONUNBUFFERED",
    "XDG_STATE_HOME",
)
# With any other option, a replay does what reproduce.py cannot be asked to.
PLAIN_REPLAY_OPTIONS = {"--trust", "--no-save", "--check", "--cause", "--failed"}


class Machine:
    """A user with a home, a temporary folder, and TVM's Python on the path."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.tmp = self.folder / "tmp"
        self.tmp.mkdir(parents=True)
        self.env = {
            **os.environ,
            "HOME": str(self.folder / "home"),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "TMPDIR": str(self.tmp),
            "TOPHUB_LOCATION": "NONE",
        }
        for name in UNUSUAL_VARIABLES:
            self.env.pop(name, None)

    def start(self, *words, **options):
        return subprocess.Popen([TOOL, *map(str, words)], cwd=self.folder, env=self.env, **options)

    def run(self, *words, status=0, text=True, **options):
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(
            [TOOL, *map(str, words)],
            cwd=self.folder,
            env=self.env,
            capture_output=True,
            text=text,
            timeout=600,
            **options,
        )
        assert done.returncode == status, f"{done.stdout}\n{done.stderr}"
        return done

    def json(self, *words, **options):
        """A local replay that fails is also compared with the reproduce.py of an export."""
        report = json.loads(self.run(*words, "--format", "json", **options).stdout)
        flags = {word for word in map(str, words) if word.startswith("--")}
        if words[0] == "replay" and flags <= PLAIN_REPLAY_OPTIONS:
            for attempt in report["attempts"]:
                if attempt["steps"] and attempt["verdict"] != "passed":
                    self._reproduce_elsewhere(words[1], attempt, flags & {"--check"})
        return report

    def _reproduce_elsewhere(self, bundle, attempt, flags):
        with tempfile.TemporaryDirectory() as folder:
            reader = Machine(folder)
            reader.env = {**self.env, "TMPDIR": str(reader.tmp)}
            for note in attempt["notes"]:
                if used := re.fullmatch(
                    r"(\w+) is not set here; the run's value is used: (.*)", note
                ):
                    reader.env[used[1]] = used[2]
            number = attempt["candidate"]
            reader.run("export", self.folder / bundle, number, "--no-redact", "--weights")
            self.assert_agreement(attempt, reader.reproduce(number, *flags, also=["cloudpickle"]))

    @staticmethod
    def assert_agreement(attempt, done):
        """That reproduce.py ended as a replay's attempt did: the same step, status and error."""

        def without_paths_and_times(text):
            return re.sub(r"\S*/\S*|\d{5,}|[\d.]+ ms", "", text)

        said, worker = done.stdout + done.stderr, attempt.get("worker") or {}
        status = {"passed": 0, "not-run": 125}.get(attempt["verdict"], worker.get("exit_code", 1))
        if "signal" in worker:
            status = -signal.Signals[worker["signal"]]
        assert done.returncode == status, said
        assert re.findall(r"(?m)^Step: (.*)", done.stdout)[-1] == attempt["steps"][-1]["name"], said
        assert ("timeout_seconds" in worker) == ("Timeout (" in done.stderr), said
        for line in attempt.get("error", "").strip().splitlines()[-1:]:
            assert without_paths_and_times(line) in without_paths_and_times(done.stderr), said

    def refuses(self, *words, status=2):
        """The one line with which a command gives up."""
        done = self.run(*words, status=status)
        assert done.stdout == ""
        (line,) = done.stderr.splitlines()
        return line

    def processes(self):
        """Those that anything run here has started, told by their inherited temporary folder."""
        found = []
        for process in psutil.process_iter(["environ"]):
            if (process.info["environ"] or {}).get("TMPDIR", "").startswith(str(self.tmp)):
                found.append(process)
        return found

    @contextlib.contextmanager
    def in_background(self, *command, **options):
        """Ends the command and its descendants afterwards."""
        words = list(map(str, command))
        with subprocess.Popen(words, cwd=self.folder, env=self.env, **options) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    root = psutil.Process(process.pid)
                    for each in [root, *root.children(recursive=True)]:
                        with contextlib.suppress(psutil.NoSuchProcess):
                            each.kill()

    def with_small_disk(self, name, size, *command):
        """Runs it in a mount namespace in which the folder `name` is a disk that can fill up."""
        (self.folder / name).mkdir(exist_ok=True)
        unshare = ["unshare", "-m" if os.geteuid() == 0 else "-rm"]
        mount = f'mount -t tmpfs -o size={size} small {name} && exec "$@"'
        done = subprocess.run(
            [*unshare, "sh", "-c", mount, "sh", *map(str, command)],
            cwd=self.folder,
            env={**self.env, "TOOL": TOOL},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{done.stdout}\n{done.stderr}"
        return done

    def end_all(self):
        while left := self.processes():
            for process in left:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.05)

    def capture_events(self, events, *options):
        """A run of a tuner that writes these and nothing else."""
        lines = "".join(json.dumps(event) + "\n" for event in events)
        append = 'cat >>"$TVTRIAGE_SPOOL/events.jsonl"'
        done = self.run("capture", *options, "--", "sh", "-c", append, input=lines)
        return Captured(self, done.stdout, done.stderr)

    def unpacked(self):
        if not (self.folder / "bug").exists():
            shutil.unpack_archive(self.folder / "bug.zip", self.folder / "bug")
        return self.folder / "bug"

    def reproduce(self, *words, also=(), only=None):
        """Runs the script in bug.zip with a Python that has NumPy and the tuner's own package.

        That is TVM and what its wheel requires, unless `only` gives other paths.
        """
        installed = Path(sysconfig.get_path("purelib"))
        names = ("numpy", *also, *(TVM_PACKAGES if only is None else ()))
        packages = Path(tempfile.mkdtemp(prefix="packages-", dir=self.folder))
        for path in [
            *(path for name in names for path in installed.glob(name + "*")),
            *(only or ()),
        ]:
            (packages / path.name).symlink_to(path)
        self.unpacked()
        return subprocess.run(
            [sys.executable, "-S", "bug/reproduce.py", *map(str, words)],
            cwd=self.folder,
            env={**self.env, "PYTHONPATH": str(packages)},
            capture_output=True,
            text=True,
            timeout=300,
        )

    def copy_scripts(self, script="tune.py"):
        shutil.copytree(SCRIPTS, self.folder / "scripts")
        return f"scripts/{script}"

    def capture(self, scenario, *arguments, status=0, script="tune.py", options=()):
        command = ["python", self.copy_scripts(script), scenario, *arguments]
        done = self.run("capture", *options, "--", *command, status=status)
        shutil.rmtree(self.folder / "scripts")
        return Captured(self, done.stdout, done.stderr)


@dataclass
class Captured:
    machine: Machine
    stdout: str
    stderr: str

    @property
    def bundle(self):
        return self.machine.folder / "run.tvt"

    def triage(self, *options):
        return self.machine.json("triage", self.bundle, *options)

    def show(self, number, *options):
        return self.machine.json("show", self.bundle, number, *options)

    def part(self, number, *options):
        return self.machine.run("show", self.bundle, number, *options).stdout

    def database(self):
        lines = (self.machine.folder / "work/database_tuning_record.json").read_text().splitlines()
        return [json.loads(line)[1] for line in lines]

    def replay(self, *words, status=0):
        """Leaves the bundle as it is, for the next test."""
        return self.machine.json("replay", self.bundle, *words, "--no-save", status=status)

    def copy(self, name):
        """For a test that changes it. It stays this user's own."""
        return shutil.copy(self.bundle, self.machine.folder / name)

    def send_to(self, other, options=("--all", "--no-redact")):
        """Exports, and puts only the zip on another machine."""
        path = self.machine.json("export", self.bundle, "-o", "bug.zip", *options)["path"]
        shutil.move(self.machine.folder / path, other.folder / "bug.zip")
        return "bug.zip"


def outcome(report):
    """The verdict, cause and last step of a replay's only attempt."""
    (attempt,) = report["attempts"]
    steps = attempt["steps"]
    return attempt["verdict"], attempt["cause"], steps[-1]["name"] if steps else None


def gist(report):
    """What an export keeps of a triage. Evidence may come from another example."""
    keys = ("cause", "scope", "confidence", "symptom", "candidates", "attribution")
    return report["candidates"], [[each.get(key) for key in keys] for each in report["findings"]]


def steady(*arguments):
    return [sys.executable, "-S", SCRIPTS / "steady.py", *arguments]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
