"""A tuner with no TVM that writes events. Usage: steady.py COUNT [PAUSE [NOTES]]

It notes each candidate in the file NOTES, or `begun`, once it has announced it. Every fifth fails.
"""

import json
import os
import random
import sys
import time

count, pause, notes = [*sys.argv[1:], *("", "0", "begun")[len(sys.argv) - 1 :]]
begun = os.open(notes, os.O_WRONLY | os.O_APPEND | os.O_CREAT)


def emit(**event):
    try:
        with open(os.environ["TVTRIAGE_SPOOL"] + "/events.jsonl", "ab", buffering=0) as journal:
            journal.write(f"\n{json.dumps(event)}\n".encode())
    except OSError:
        pass


emit(event="task", task_key=1, name="steady")
for number in range(1, int(count) + 1):
    files = {"ir.py": random.randbytes(2000).hex()}
    emit(event="candidate", candidate=number, task_key=1, trial=number, files=files)
    os.write(begun, b".")
    error = {"error.txt": "CUDA_ERROR_OUT_OF_MEMORY"} if number % 5 == 0 else {}
    emit(event="result", candidate=number, files=error)
    time.sleep(float(pause))
