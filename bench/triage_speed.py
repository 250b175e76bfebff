"""Compares triage's CPU time with ripgrep's on the same bytes, and checks its other bounds.

Usage: python3 bench/triage_speed.py --patterns FILE LOG...
"""

from __future__ import annotations

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

MEGABYTE = 1_000_000
ROUNDS = 5
WORDS = "axis buffer cache depth extent frame grid index lane loop offset rank scope stride tile"
TRACEBACK = """Traceback (most recent call last):
  File "/home/dev/tvm/python/tvm/autotvm/measure/measure_methods.py", line {line}, in run_through_rpc
    costs = time_f(*args).results
  File "/home/dev/tvm/python/tvm/runtime/module.py", line 297, in evaluator
    blob = feval(*args)
  File "/home/dev/tvm/python/tvm/_ffi/_ctypes/packed_func.py", line 237, in __call__
    raise get_last_ffi_error()
tvm._ffi.base.TVMError: Traceback (most recent call last):
  2: TVMFuncCall
  1: tvm::runtime::RPCWrappedFunc::operator()(tvm::runtime::TVMArgs, tvm::runtime::TVMRetValue*) const
  0: tvm::runtime::RPCEndpoint::HandleUntilReturnEvent(bool, std::function<void (tvm::runtime::TVMArgs)>)
  File "/home/dev/tvm/src/runtime/rpc/rpc_endpoint.cc", line 376
{message}
"""  # noqa: E501


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


def cost_of(command: list[str], piped: Iterable[bytes] = ()) -> Cost:
    start = perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin is not None
        process.stdin.writelines(piped)
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command[0]} exited with {process.returncode}")
    return Cost(usage.ru_utime + usage.ru_stime, perf_counter() - start, usage.ru_maxrss / 1000)


def repeated(data: bytes, size: int) -> Iterator[bytes]:
    for _ in range(max(1, size // len(data))):
        yield data


def distinct_errors(size: int) -> Iterator[bytes]:
    """No two alike: half are unknown, and the known ones differ in their facts."""
    draw = random.Random(1)
    words = WORDS.split()
    messages: list[Callable[[str], str]] = [
        lambda name: f"ValueError: {' '.join(draw.choices(words, k=6))} is not {name}",
        lambda name: f"InternalError: Check failed: ({name} <= {draw.choice(words)}) is false",
        lambda name: f"TVMError: /tmp/{name}/net.so: undefined symbol: {name}",
        lambda name: (
            f"ptxas error   : Entry function '{name}' uses too much shared data "
            f"({draw.randrange(0xC001, 0xFFFFF):#x} bytes, 0xc000 max)"
        ),
    ]
    number = 0
    while size > 0:
        number += 1
        message = draw.choice(messages)("_".join(draw.choices(words, k=6)))
        error = TRACEBACK.format(line=draw.randrange(999), message=message)
        config = f"[('tile', [-1, {draw.randrange(64)}])],None,{draw.randrange(10**6)}"
        entry = f"No: {number}\tGFLOPS: 0.00/0.00\tresult: {error}\t{config}\n".encode()
        size -= len(entry)
        yield entry


def write(path: Path, pieces: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(pieces)


def verdict(label: str, figures: str, holds: bool) -> bool:
    print(f"{'ok  ' if holds else 'MISS'} {label:<16} {figures}")
    return holds


def race(label: str, triage: list[str], ripgrep: list[str], log: Path) -> bool:
    pairs = [(cost_of([*triage, str(log)]), cost_of([*ripgrep, str(log)])) for _ in range(ROUNDS)]
    ours, theirs = (min(pair[side].cpu for pair in pairs) for side in (0, 1))
    figures = f"{ours / theirs:.2f} of ripgrep's CPU time ({ours:.2f} s and {theirs:.2f} s)"
    return verdict(label, figures, ours <= theirs)


def scale(label: str, triage: list[str], log: Path) -> bool:
    def copies(count: int) -> Iterator[bytes]:
        for _ in range(count):
            with log.open("rb") as file:
                yield from iter(lambda: file.read(MEGABYTE), b"")

    once, tenfold = (cost_of([*triage, "-"], copies(count)) for count in (1, 10))
    figures = f"{tenfold.cpu / once.cpu:.1f} times the CPU time, {tenfold.megabytes:.0f} MB"
    return verdict(label, figures, tenfold.cpu < 12 * once.cpu and tenfold.megabytes < 200)


def paste(triage: list[str]) -> bool:
    text = TRACEBACK.format(line=1, message="TVMError: undefined symbol: my_exp").encode()
    median = sorted(cost_of([*triage, "-"], [text]).wall for _ in range(21))[10]
    return verdict("pasted error", f"{median * 1000:.0f} ms, start-up included", median < 0.05)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path, help="logs to repeat")
    parser.add_argument("--patterns", required=True, help="ripgrep's patterns, one to a line")
    parser.add_argument("--megabytes", type=int, default=300)
    parser.add_argument("--tvtriage", default=str(Path(__file__).parents[1] / "build/tvtriage"))
    options = parser.parse_args()
    triage = [options.tvtriage, "triage"]
    ripgrep = ["rg", "-j1", "-a", "-c", "-f", options.patterns]
    size = options.megabytes * MEGABYTE
    given = b"".join(path.read_bytes() for path in options.logs)
    results = [paste(triage)]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "bench.log")
        for name, pieces in (("logs", repeated(given, size)), ("distinct", distinct_errors(size))):
            write(log, pieces)
            results += [race(name, triage, ripgrep, log), scale(f"{name}, x10", triage, log)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
