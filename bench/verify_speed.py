"""Times `verify` on a work folder against a script that checks each record in a fresh process.

Usage: .venv/bin/python bench/verify_speed.py WORK_FOLDER
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from pathlib import Path

TOOL = os.environ.get("TVTRIAGE", str(Path(__file__).resolve().parents[1] / "build/tvtriage"))
CHECK_ONE = """
import sys, numpy as np, tvm
sys.modules["tvm.s_tir.tensor_intrin"] = type(sys)("tensor_intrin")
from tvm.s_tir import meta_schedule as ms

record = ms.database.JSONDatabase(work_dir=sys.argv[1]).get_all_tuning_records()[int(sys.argv[2])]
inputs = [np.random.rand(*each.shape).astype(str(each.dtype)) for each in record.args_info]
results = []
for module in (record.workload.mod, record.as_measure_candidate().sch.mod):
    arrays = [tvm.runtime.tensor(each) for each in inputs]
    tvm.tirx.build(module, target=record.target)(*arrays)
    results.append(arrays[-1].numpy())
print(np.allclose(*results, rtol=1e-3))
"""


def timed(*command: str) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True).stdout
    return time.perf_counter() - start, output


def main() -> None:
    folder = sys.argv[1]
    count = len(Path(folder, "database_tuning_record.json").read_text().splitlines())
    fresh = [timed(sys.executable, "-c", CHECK_ONE, folder, str(n)) for n in range(count)]
    total = sum(seconds for seconds, _ in fresh)
    wrong = [output.strip() for _, output in fresh].count("False")
    print(f"A fresh process for each of {count} records: {total:.1f} s, {wrong} wrong")
    for top in (count, 1):
        seconds, output = timed(
            TOOL,
            "verify",
            folder,
            "--top",
            str(top),
            "--python",
            sys.executable,
            "--format",
            "json",
        )
        wrong = sum(len(each["wrong"]) for each in json.loads(output)["tasks"])
        print(f"--top {top}: {seconds:.1f} s, {wrong} wrong, {total / seconds:.1f} times faster")


if __name__ == "__main__":
    main()
