"""Runs on the emulated board: TVM's RPC server, started again whenever a kernel has crashed it.

Usage: arm_board.py TRACKER_PORT. `rpc.Server` would start another Python, which only QEMU can run.
"""

import os
import sys

from tvm.rpc.server import PopenRPCServerState

HOST = "127.0.0.1"

while True:
    if os.fork() == 0:
        tracker = (HOST, int(sys.argv[1]))
        server = PopenRPCServerState(HOST, 19190, 19900, tracker_addr=tracker, key="pi4")
        server.thread.join()
        os._exit(0)
    os.wait()
