"""Starts a tracker and two servers on loopback, prints their ports, and waits."""

import json
import sys

from tvm import rpc
from tvm.rpc.tracker import Tracker

HOST = "127.0.0.1"
PORTS = {"port": 19190, "port_end": 19900, "silent": True, "reuse_addr": False}

tracker = Tracker(HOST, **PORTS)
tracked = rpc.Server(HOST, key="board", tracker_addr=(HOST, tracker.port), **PORTS)
direct = rpc.Server(HOST, key="bench", **PORTS)
ports = {"tracker": tracker.port, "tracked": tracked.port, "direct": f"{HOST}:{direct.port}"}
print(json.dumps(ports), flush=True)
sys.stdin.read()
