"""Triton tuning runs with real failures. Usage: triton_runs.py SCENARIO [FAULT]"""

import os
import sys

import numpy as np
import triton
import triton.language as tl
import triton_devices as devices
import triton_helpers
from triton import Config
from triton_devices import autotune, use_gpu, zeros

SCALE = tl.constexpr(2)


@triton.jit
def matmul(a, b, c, size, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):  # noqa: N803
    rows = tl.program_id(0) * M + tl.arange(0, M)
    columns = tl.program_id(1) * N + tl.arange(0, N)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, size, K):
        inner = start + tl.arange(0, K)
        left = tl.load(a + rows[:, None] * size + inner[None, :])
        total = tl.dot(left, tl.load(b + inner[:, None] * size + columns[None, :]), total)
    tl.store(c + rows[:, None] * size + columns[None, :], total.to(tl.float16))


def tiles(m, n, k, **options):
    return Config({"M": m, "N": n, "K": k}, **options)


def matrices():
    return [zeros(512, 512, dtype="float16") for _ in range(3)]


def tune_matmul(arch, *configs):
    use_gpu(arch)
    tuned = autotune(list(configs), ["size"])(matmul)
    tuned[lambda meta: (512 // meta["M"], 512 // meta["N"])](*matrices(), 512)
    print("best:", tuned.best_config)


@triton.jit
def scaled(x):
    return x * SCALE


@triton.jit
def copy(x, y, size, BLOCK: tl.constexpr, FAULT: tl.constexpr = ""):  # noqa: N803
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.static_assert(FAULT != "assertion", "this block is not wanted")
    if FAULT == "ptxas":
        value = tl.load(x + at, at < size, cache_modifier=".cg", eviction_policy="evict_first")
    else:
        value = tl.load(x + at, at < size)
    if FAULT == "fp8":
        value = value.to(tl.float8e4nv).to(tl.float32)
    if FAULT == "cast":
        value = value.to(tl.float64).to(tl.float8e5).to(tl.float32)
    if FAULT == "assembly":
        value = tl.inline_asm_elementwise("mov.b32 $0, $7;", "=r,r", [value], tl.float32, True, 1)
    if FAULT == "wrong":
        value = tl.where(at == 37, 0.5, value)
    if FAULT == "far":
        tl.store(y + at.to(tl.int64) + (1 << 44), value)
    if FAULT == "hang":
        while size > 0:
            value += 1
    if FAULT == "overrun":
        tl.store(y + at, scaled(value))
    else:
        tl.store(y + at, scaled(value), at < size)


def block(size, fault="", **options):
    return Config({"BLOCK": size, "FAULT": fault}, **options)


def tune_copy(arch, *configs, times=None):
    if not devices.is_interpreting():
        use_gpu(arch)
    x, y = zeros(100), zeros(100)
    x.array[:] = np.arange(100)
    tuned = autotune(list(configs), ["size"], times)(copy)
    tuned[lambda meta: (triton.cdiv(100, meta["BLOCK"]),)](x, y, 100)
    print("best:", tuned.best_config)


def healthy():
    tune_copy(86, block(32), block(64), block(128), times=[3, 1, 2])


def swallowed():
    """Triton goes on after each of these."""
    tune_matmul(86, tiles(128, 128, 128, num_stages=4, num_warps=8), tiles(64, 64, 128))
    failing = [block(64, num_warps=64), block(64, "assertion"), block(64, "ptxas")]
    tune_copy(86, *failing, block(64))


def too_much_shared_memory():
    tune_matmul(86, tiles(64, 64, 256, num_stages=4), tiles(64, 64, 32))


def tensor_memory():
    tune_matmul(100, tiles(256, 512, 32, num_stages=2, num_warps=8), tiles(64, 64, 16))


def registers():
    tune_matmul(90, tiles(128, 128, 16, maxnreg=24), tiles(64, 64, 16))


def stages():
    configs = [tiles(16, n, 512, num_stages=s, num_warps=8) for n in (16, 32) for s in range(1, 7)]
    tune_matmul(86, *configs)


ENDING = {
    "range": (86, block(96)),
    "huge": (86, block(1 << 21)),
    "fp8": (86, block(64, "fp8")),
    "warps": (86, block(64, num_warps=3)),
    "clusters": (86, block(64, num_ctas=2)),
    "cast": (90, block(128, "cast", num_stages=2)),
    "odd_clusters": (90, block(64, num_ctas=3)),
    "assembly": (86, block(64, "assembly")),
}


def ends(*faults):
    """Each of these ends the run."""
    if faults == ("short_dot",):
        return tune_matmul(86, tiles(16, 16, 16), tiles(16, 16, 4), tiles(32, 32, 16))
    configs = [ENDING[each][1] for each in faults]
    return tune_copy(ENDING[faults[0]][0], block(64), *configs, block(32))


def interpreted(*faults):
    """The first faulty config is the fastest."""
    configs = [block(32), *(block(64, each) for each in faults), block(64), block(128)]
    tune_copy(None, *configs, times=[5, 1, *range(6, 20)])


def tie():
    tune_copy(None, block(32), block(64, "wrong"))


def one_block():
    """Only the first config covers all the elements."""
    x, y = zeros(100), zeros(100)
    x.array[:] = 1
    tuned = autotune([block(128), block(16), block(32), block(32, num_warps=2)])(copy)
    x.array[16:32] = 0  # so that the three others agree
    tuned[(1,)](x, y, 100)
    print("best:", tuned.best_config)


def forked_loop():
    for size in (32, 64):
        if os.fork() == 0:
            copy[(4,)](zeros(100), zeros(100), 100, BLOCK=size)
            os._exit(0)
        os.wait()


def own_loop():
    """As vLLM's tuning script does it."""
    use_gpu(86)
    tensors = matrices()
    for k, stages in [(32, 2), (256, 4), (64, 2)]:
        try:
            for _ in range(5):
                matmul[(8, 8)](*tensors, 512, M=64, N=64, K=k, num_stages=stages)
        except triton.runtime.autotuner.OutOfResources:
            print("no room for", k)
    print("launches:", len(devices.launches))


def make_gather(shift):
    @triton.heuristics({"EVEN": lambda given: given["size"] % given["BLOCK"] == 0})
    @triton.jit(do_not_specialize=["size"])
    def gather(x, rows, y, size, then: tl.constexpr, BLOCK: tl.constexpr, EVEN: tl.constexpr):  # noqa: N803
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.static_assert(EVEN or BLOCK < 64, "the last block would be mostly empty")
        value = tl.load(x + tl.load(rows + at, at < size) - 987650, at < size)
        tl.atomic_add(y + at, then(triton_helpers.scaled(scaled(value))) + shift, at < size)

    return gather


@triton.jit
def negated(x):
    return -x


def reaching(blocks=(16, 32, 64)):
    """A closure under heuristics, with indices, two functions of one name, and one passed in."""
    if devices.is_interpreting():  # It looks a closure's variables up among the globals.
        globals()["shift"] = tl.constexpr(5)
    else:
        use_gpu(86)
    configs = [Config({"BLOCK": each}) for each in blocks]
    tuned = autotune(configs, ["size"], reset_to_zero=["y"])(make_gather(tl.constexpr(5)))
    x, rows, y = zeros(97), zeros(96, dtype="int32"), zeros(96)
    x.array[:], rows.array[:] = np.arange(97), 987650 + np.arange(96)[::-1]
    unaligned = devices.Tensor(x.array[1:])
    tuned[lambda meta: (triton.cdiv(96, meta["BLOCK"]),)](unaligned, rows, y, 96, negated)
    print("result:", y.array[:2])


def reaching_evenly():
    reaching((16, 32))


def frames_in_launches():
    """Prints how many calls of the hooks' code there are in each launch but a config's first."""
    calls = []

    def note(frame, event, _):
        if event == "call" and "/tvtriage/" in frame.f_code.co_filename:
            calls.append(frame.f_code.co_name)

    def watched(call, **_):
        call()
        sys.setprofile(note)
        call()
        sys.setprofile(None)
        return [1, 1, 1]

    use_gpu(86)
    x = zeros(100)
    tuned = triton.autotune([block(32), block(64)], [], do_bench=watched)(copy)
    watched(lambda: tuned[(4,)](x, x, 100))
    watched(lambda: copy[(1,)](x, x, 100, 128))
    print("calls:", calls, "launches:", len(devices.launches))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
