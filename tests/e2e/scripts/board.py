"""A device: TVM's own RPC server on loopback, started again whenever a kernel has crashed it.

Usage: board.py TRACKER_PORT NAME. Its output goes to NAME.log as it is, and to NAME.logcat as a
phone behind `adb forward` would show it: among other apps' lines, with other ports, and with a
clock that is an hour and three seconds ahead.
"""

import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

SERVE = """
import sys
from tvm import rpc
tracker = ("127.0.0.1", int(sys.argv[1]))
server = rpc.Server("127.0.0.1", 19190, 19900, tracker_addr=tracker, key="phone", reuse_addr=False)
sys.stdin.read()
"""


def append(name, text):
    with Path(name).open("a") as file:
        file.write(text)


def logcat(process, tag, text):
    now = time.time() + 3603
    stamp = f"{time.strftime('%m-%d %H:%M:%S', time.gmtime(now))}.{int(now % 1 * 1000):03}"
    append(f"{sys.argv[2]}.logcat", f"{stamp} {process:5} {process:5} W {tag}: {text}")


while True:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-c", SERVE, sys.argv[1]], text=True, **pipes) as server:
        for line in server.stdout:
            append(f"{sys.argv[2]}.log", line)
            message = re.sub(r"^[-\d]+ [\d:.]+ INFO ", "", line)
            logcat(server.pid, "System.err", re.sub(r", \d+\)", ", 7)", message))
            if "load_module" in line:
                logcat(1, "libc", "Fatal signal 6 (SIGABRT) in a game\n")
            if "exited unsuccessfully" in line:
                break
        for child in psutil.Process(server.pid).children(recursive=True):
            child.kill()
        server.kill()
