"""A replay's steps with TVM's own client. Usage: python_client.py ARTIFACT INPUT.npy... -- PLACE

PLACE is rpc or tracker, HOST:PORT and a key. Each output is saved as python-N.npy.
"""

import sys
from pathlib import Path

import numpy as np
import tvm
from tvm import rpc

artifact, *inputs, _, kind, address, key = sys.argv[1:]
host, port = address.split(":")
if kind == "tracker":
    remote = rpc.connect_tracker(host, int(port)).request(key)
else:
    remote = rpc.connect(host, int(port), key)
remote.upload(artifact)
module = remote.load_module(Path(artifact).name)
make = tvm.runtime.tensor if hasattr(tvm.runtime, "tensor") else tvm.nd.array
tensors = [make(np.load(each), remote.cpu()) for each in inputs]
module(*tensors)
remote.cpu().sync()
for number, tensor in enumerate(tensors):
    np.save(f"python-{number}.npy", tensor.numpy())
timer = module.time_evaluator(module.entry_name, remote.cpu(), number=2, repeat=2)
print(timer(*tensors).median)
remote.remove(Path(artifact).name)
