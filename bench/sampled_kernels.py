"""Draws GPU candidates from MetaSchedule's own search spaces, and generates their source."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import tvm
from tvm import te, topi
from tvm.s_tir import meta_schedule as ms

# Only tensor cores need them, and they take half a minute to import.
sys.modules.setdefault("tvm.s_tir.tensor_intrin", ModuleType("tensor_intrin"))

LIMITS = {"max_threads_per_block": 1024, "max_shared_memory_per_block": 131072}
TARGETS: dict[str, dict[str, Any]] = {
    "cuda": {"kind": "cuda", "arch": "sm_61", **LIMITS},
    "opencl": {"kind": "opencl", **LIMITS},
}


def matmul(rows: int, columns: int, depth: int, left: str, right: str, result: str) -> Any:
    a = te.placeholder((rows, depth), left, name="a")
    b = te.placeholder((depth, columns), right, name="b")
    k = te.reduce_axis((0, depth), name="k")
    c = te.compute(
        (rows, columns),
        lambda i, j: te.sum(a[i, k].astype(result) * b[k, j].astype(result), axis=k),
        name="c",
    )
    return te.create_prim_func([a, b, c])


def convolution() -> Any:
    image = te.placeholder((1, 16, 14, 14), name="image")
    weights = te.placeholder((32, 16, 3, 3), name="weights")
    return te.create_prim_func([image, weights, topi.nn.conv2d_nchw(image, weights, 1, 1, 1)])


def softmax() -> Any:
    x = te.placeholder((64, 384), name="x")
    return te.create_prim_func([x, topi.nn.softmax(x)])


WORKLOADS: list[Callable[[], Any]] = [
    lambda: matmul(128, 128, 256, "float32", "float32", "float32"),
    lambda: matmul(45, 63, 75, "int8", "float32", "float32"),
    lambda: matmul(30, 42, 70, "int16", "int8", "int32"),
    convolution,
    softmax,
]


def schedules(workload: Any, target: Any, seed: int) -> Iterator[Any]:
    context = ms.TuneContext(
        workload,
        target=target,
        space_generator="post-order-apply",
        search_strategy="replay-trace",
        rand_state=seed,
        num_threads=1,
    )
    context.pre_tuning(10**6, 4, context.generate_design_space())
    while True:
        yield from (each.sch for each in context.generate_measure_candidates())


def sources(kind: str, seed: int, workloads: list[Callable[[], Any]] = WORKLOADS) -> Iterator[str]:
    """Without end, from each workload in turn."""
    target = tvm.target.Target(TARGETS[kind], host="llvm")
    for stream in itertools.cycle([schedules(make(), target, seed) for make in workloads]):
        yield str(tvm.tirx.build(next(stream).mod, target=target).imports[0].inspect_source())
