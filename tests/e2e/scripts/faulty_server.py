"""TVM's own session loop, with the fault that the client's key names. Prints its port.

A key is FAULT-STEP, such as kill-upload, or the kind of server to imitate: app or hexagon.
"""

import os
import signal
import socket
import struct
import time

import tvm
import tvm_ffi
from tvm.rpc import _ffi_api, base, server

FUNCTIONS = {
    "upload": "tvm.rpc.server.upload",
    "load": "tvm.rpc.server.load_module",
    "allocate": "tvm.contrib.random.random_fill_for_measure",
    "time": "runtime.RPCTimeEvaluator",
}


def replace(name, function):
    tvm.register_global_func(name, function, override=True)


def remove(*names):
    for name in names:
        if tvm.get_global_func(name, allow_missing=True):
            tvm_ffi.registry.remove_global_func(name)


def misbehave(fault, connection):
    if fault == "cut":
        connection.sendall(struct.pack("<Qi", 100, 4))
    if fault == "oversized":
        connection.sendall(struct.pack("<Q", 2**40))
    if fault == "endless":
        connection.sendall(struct.pack("<Q", 60 * 2**20))
    if fault == "garbled":
        connection.sendall(struct.pack("<Qiii", 12, 4, 1, 999))
    if fault in ("stall", "oversized", "endless", "garbled"):
        for _ in range(600):
            time.sleep(0.1)
            if fault != "stall":
                connection.sendall(bytes(2**16))
    os.kill(os.getpid(), signal.SIGKILL)


def imitate(kind, work):
    """As in TVM's table of servers."""
    remove("tvm.rpc.server.download_linked_module", "tvm.contrib.random.random_fill")
    remove("rpc.PopenSession", "tvm.contrib.random.random_fill_for_measure")
    if kind == "app":
        load = tvm.get_global_func("ffi.ModuleLoadFromFile")
        replace(FUNCTIONS["load"], lambda name: load(work.relpath(name)))
    else:
        replace("tvm.hexagon.load_module", tvm.get_global_func(FUNCTIONS["load"]))
        remove(FUNCTIONS["load"], "tvm.rpc.server.remove", "tvm.rpc.server.download")


def serve(connection):
    _, size = struct.unpack("<ii", base.recvall(connection, 8))
    key = base.recvall(connection, size).decode().split()[0].removeprefix("client:")
    connection.sendall(struct.pack("<ii", base.RPC_CODE_SUCCESS, 0))
    fault, _, step = key.partition("-")
    work = server._server_env([])

    def strike(*_):
        misbehave(fault, connection)

    if step == "connect":
        strike()
    elif step == "run":
        replace("tvm.rpc.server.ModuleGetFunction", lambda *_: tvm_ffi.convert(strike))
    elif step:
        replace(FUNCTIONS[step], strike)
    else:
        imitate(fault, work)
    _ffi_api.ServerLoop(connection.fileno())


signal.signal(signal.SIGCHLD, signal.SIG_IGN)
with socket.create_server(("127.0.0.1", 0)) as listener:
    print(listener.getsockname()[1], flush=True)
    while True:
        with listener.accept()[0] as accepted:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                try:
                    serve(accepted)
                finally:
                    os._exit(0)
