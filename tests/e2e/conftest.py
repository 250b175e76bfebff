import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from harness import SCRIPTS, Machine

# Under nohup or in a background job these signals are ignored, and the commands under test
# would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGQUIT, signal.SIG_DFL)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

# The tests start thousands of Pythons, and idle threads that spin in each add minutes.
os.environ.update(
    OPENBLAS_NUM_THREADS="1", OMP_WAIT_POLICY="passive", TVM_THREAD_POOL_SPIN_COUNT="0"
)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "user")


@pytest.fixture
def stranger(tmp_path):
    return Machine(tmp_path / "stranger")


@pytest.fixture(scope="session")
def healthy(tmp_path_factory):
    """One healthy run, for tests that only read it."""
    return Machine(tmp_path_factory.mktemp("healthy")).capture("healthy")


@pytest.fixture(scope="session")
def no_locks(tmp_path_factory):
    """A library to preload."""
    library = tmp_path_factory.mktemp("no_locks") / "no_locks.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, SCRIPTS / "no_locks.c"], check=True)
    return str(library)


@pytest.fixture
def farm(tmp_path):
    """A real tracker with one server, and a server of its own with a key, all on loopback."""
    host = Machine(tmp_path / "farm")
    command = [sys.executable, SCRIPTS / "farm.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with host.in_background(*command, **pipes) as process:
        ports = json.loads(process.stdout.readline())
        yield SimpleNamespace(**ports, kill_tracked=lambda: process.stdin.write(b"\n"))


@pytest.fixture
def pool(tmp_path):
    """A tracker with two boards and a phone behind a proxy, and a proxy of its own."""
    host = Machine(tmp_path / "pool")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with host.in_background(sys.executable, SCRIPTS / "pool.py", **pipes) as process:
        ports = json.loads(process.stdout.readline())
        yield SimpleNamespace(**ports, kill_second=lambda: process.stdin.write(b"\n"))


@pytest.fixture(scope="session")
def faulty_server(tmp_path_factory):
    """Its address. The key chooses the fault."""
    host = Machine(tmp_path_factory.mktemp("faulty"))
    command = [sys.executable, SCRIPTS / "faulty_server.py"]
    with host.in_background(*command, stdout=subprocess.PIPE) as process:
        yield f"127.0.0.1:{int(process.stdout.readline())}"
