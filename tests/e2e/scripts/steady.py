"""A tuner with no TVM that writes events as fast as it can. Usage: steady.py COUNT

It notes each candidate in the file `begun` once it has announced it. Every fifth fails.
"""

import json
import os
import random
import sys

journal = os.open(os.environ["TVTRIAGE_SPOOL"] + "/events.jsonl", os.O_WRONLY | os.O_APPEND)
begun = os.open("begun", os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def emit(**event):
    os.write(journal, f"\n{json.dumps(event)}\n".encode())


emit(event="task", task_key=1, name="steady")
for number in range(1, int(sys.argv[1]) + 1):
    files = {"ir.py": random.randbytes(2000).hex()}
    emit(event="candidate", candidate=number, task_key=1, trial=number, files=files)
    os.write(begun, b".")
    error = {"error.txt": "CUDA_ERROR_OUT_OF_MEMORY"} if number % 5 == 0 else {}
    emit(event="result", candidate=number, files=error)
