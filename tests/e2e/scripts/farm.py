"""Starts a tracker and two servers on loopback, prints their ports, and waits.

A line on standard input kills the server that is registered with the tracker.
"""

import json
import sys

import psutil
from tvm import rpc
from tvm.rpc.tracker import Tracker

HOST = "127.0.0.1"
PORTS = {"port": 19190, "port_end": 19900, "silent": True, "reuse_addr": False}

tracker = Tracker(HOST, **PORTS)
tracked = rpc.Server(HOST, key="board", tracker_addr=(HOST, tracker.port), **PORTS)
direct = rpc.Server(HOST, key="bench", **PORTS)
ports = {"tracker": tracker.port, "tracked": tracked.port, "direct": f"{HOST}:{direct.port}"}
print(json.dumps(ports), flush=True)
for _ in sys.stdin:
    root = psutil.Process(tracked.proc._proc.pid)
    for process in [root, *root.children(recursive=True)]:
        process.kill()
