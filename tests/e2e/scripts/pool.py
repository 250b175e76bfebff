"""A tracker with two servers under one key, and a third behind a proxy, all on loopback.

Prints their ports. The second server has BROKEN_DEVICE set. A line on standard input kills it.
"""

import json
import os
import sys
import time

import psutil
from tvm import rpc
from tvm.rpc.proxy import Proxy
from tvm.rpc.tracker import Tracker

HOST = "127.0.0.1"
PORTS = {"port": 19190, "port_end": 19900}
QUIET = {**PORTS, "silent": True, "reuse_addr": False}

tracker = Tracker(HOST, **QUIET)
first = rpc.Server(HOST, key="board", tracker_addr=(HOST, tracker.port), **QUIET)
proxies = [Proxy(HOST, **PORTS), Proxy(HOST, **PORTS, tracker_addr=(HOST, tracker.port))]
behind = [rpc.Server(HOST, each.port, is_proxy=True, key="phone", silent=True) for each in proxies]
os.environ["BROKEN_DEVICE"] = "1"
second = rpc.Server(HOST, key="board", tracker_addr=(HOST, tracker.port), **QUIET)
client = rpc.connect_tracker(HOST, tracker.port)
while sum(queue["free"] for queue in client.summary()["queue_info"].values()) < 3:
    time.sleep(0.05)
ports = {"tracker": tracker.port, "proxy": proxies[0].port, "second": second.port}
print(json.dumps({name: f"{HOST}:{port}" for name, port in ports.items()}), flush=True)
for _ in sys.stdin:
    root = psutil.Process(second.proc._proc.pid)
    for process in [root, *root.children(recursive=True)]:
        process.kill()
