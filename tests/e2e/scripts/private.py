"""A run that spills private values wherever it can. Usage: private.py SCENARIO [ANYTHING...]"""

import os
import socket
import sys
import time
from pathlib import Path

import kernels
import numpy as np
import own_functions
import tune
import tvm
import workloads
from tvm import tirx
from tvm.s_tir import meta_schedule as ms


def spills():
    words = f"{Path.home()} on {socket.gethostname()} {' '.join(sys.argv[2:])}"

    def refuse(*_):
        with Path("device.log").open("a") as log:
            log.write(f"the device says {words}\n")
        raise RuntimeError(f"cannot reach the licence server for {os.environ['USER']}: {words}")

    tune.tune(workloads.matmul(), builder=tune.quick_builder(refuse))
    # Its artifact holds the words, and it prints them on the device before it crashes.
    say = tirx.call_extern(
        "int32", "system", f"echo 'the device says {words}' >>device.log; sleep 1"
    )
    kernels.once(
        workloads.calling("raise", tirx.Select(say == 0, 11, 0)),
        tune.CPU,
        runner=ms.runner.LocalRunner(),
    )
    time.sleep(1)


def weights():
    secret = np.full(64, 0.3125, "float32")
    module = tvm.IRModule(
        {"main": workloads.matmul().with_attr("weights", tvm.runtime.tensor(secret))}
    )

    def build(*arguments):
        return own_functions.quick_build(*arguments) if secret.any() else None

    kernels.once(module, tune.CPU, builder=tune.quick_builder(build))


if __name__ == "__main__":
    tune.run_scenario(globals())
