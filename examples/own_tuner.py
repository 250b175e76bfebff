import json
import os


def emit(**event: object) -> None:
    with open(os.environ["TVTRIAGE_SPOOL"] + "/events.jsonl", "ab", buffering=0) as journal:
        journal.write(json.dumps(event).encode() + b"\n")


emit(event="task", task_key="t", name="matmul", tuner="mine")
for tile, error in [(16, None), (64, "CUDA_ERROR_OUT_OF_MEMORY")]:
    emit(event="candidate", candidate=tile, task_key="t", files={"config.txt": f"tile={tile}"})
    emit(event="result", candidate=tile, files={"error.txt": error} if error else {})
