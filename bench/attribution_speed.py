"""Times `tvtriage triage` on a record file with a planted rule, beside Python's json on it."""

from __future__ import annotations

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

TOOL = Path(__file__).resolve().parents[1] / "build/tvtriage"


def record(chance: random.Random, task: int) -> str:
    """One of AutoTVM's, with 26 features. One in a hundred fails against the rule."""
    tiles = [[-1, *(2 ** chance.randrange(6) for _ in range(3))] for _ in range(8)]
    knobs: list[list[object]] = [[f"tile_{index}", "sp", tile] for index, tile in enumerate(tiles)]
    knobs += [[name, "ot", chance.choice([0, 512, 1500])] for name in ("unroll", "explicit")]
    failed = (tiles[2][1] > 4 and tiles[5][3] > 2) or chance.random() < 0.01
    result = [[1e9], 4, 1.0, 0] if failed else [[0.001], 0, 1.0, 0]
    return json.dumps(
        {"input": ["cuda", "conv", [task], {}], "config": {"entity": knobs}, "result": result}
    )


def least_seconds(action: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        action()
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--candidates", type=int, default=100_000)
    parser.add_argument("--tasks", type=int, default=1)
    parser.add_argument("--tool", default=str(TOOL))
    options = parser.parse_args()
    chance = random.Random(1)
    lines = [record(chance, index % options.tasks) for index in range(options.candidates)]
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("\n".join(lines))
        file.flush()
        command = [options.tool, "triage", file.name, "--format", "json"]
        print(json.loads(subprocess.check_output(command))["findings"][0]["attribution"][0]["text"])
        ours = least_seconds(lambda: subprocess.check_output(command))
    parsing = least_seconds(lambda: all(map(json.loads, lines)))
    print(f"{ours:.2f} s, {ours / parsing:.2f} of the time that Python takes to parse the lines")


if __name__ == "__main__":
    main()
