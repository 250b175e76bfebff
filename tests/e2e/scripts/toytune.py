"""A tiny tuner of y = 2x, which knows nothing of tvtriage. Usage: import toytune; toytune.tune()

A tile of 3 does not build, one of 8 fails as it runs, and one of 4 gives a wrong result unnoticed.
"""

import contextlib
import time
import zlib

import numpy as np

__version__ = "1.2"
SIZE = 8


def source_for(tile):
    return f"""TILE = {tile}
def kernel(x, y):
    if TILE > 4:
        raise MemoryError(f"toy scratchpad is full: {{4 * TILE}} bytes")
    for start in range(0, len(x), TILE):
        y[start : start + min(TILE, 3)] = 2 * x[start : start + min(TILE, 3)]
"""


def compile_source(source):
    names = {}
    exec(source, names)
    if SIZE % names["TILE"]:
        raise ValueError(f"a tile of {names['TILE']} leaves a remainder")
    return zlib.compress(source.encode())


def load(artifact):
    names = {}
    exec(zlib.decompress(artifact), names)
    return names["kernel"]


def build(tile):
    return compile_source(source_for(tile))


def measure(tile, artifact):
    start = time.perf_counter()
    load(artifact)(np.ones(SIZE, "float32"), np.ones(SIZE, "float32"))
    return time.perf_counter() - start


def tune():
    for tile in (2, 3, 8, 4):
        with contextlib.suppress(ValueError, MemoryError):
            measure(tile, build(tile))
    print("tuned")
