from tvm import relax, te, tirx
from tvm.script import tirx as T  # noqa: N812


def tensor_type(shape):
    return relax.TensorType(shape, "float32")


def matmul(size=32, dtype="float32"):
    a = te.placeholder((size, size), dtype, name="a")
    b = te.placeholder((size, size), dtype, name="b")
    k = te.reduce_axis((0, size), name="k")
    c = te.compute((size, size), lambda i, j: te.sum(a[i, k] * b[k, j], axis=k), name="c")
    return te.create_prim_func([a, b, c])


def calling(function, *arguments):
    x = te.placeholder((2,), "int32", name="x")
    y = te.compute((2,), lambda i: x[i] + tirx.call_extern("int32", function, *arguments), name="y")
    return te.create_prim_func([x, y])


def wide_sum():
    a = te.placeholder((13376,), name="a")
    k = te.reduce_axis((0, 13376), name="k")
    total = te.compute((64,), lambda i: te.sum(a[k] * a[(k + i) % 13376], axis=k), name="total")
    return te.create_prim_func([a, total])


def cache_in_shared_memory(schedule):
    block = schedule.get_sblock("total")
    blocks, threads = schedule.split(schedule.get_loops(block)[0], [None, 32])
    schedule.bind(blocks, "blockIdx.x")
    schedule.bind(threads, "threadIdx.x")
    schedule.compute_at(schedule.cache_read(block, 0, "shared"), blocks)


def long_sum():
    a = te.placeholder((13376,), name="a")
    k = te.reduce_axis((0, 13376), name="k")
    total = te.compute((64,), lambda i: te.sum(a[k] * i, axis=k), name="total")
    return te.create_prim_func([a, total])


def tiling(tiles):
    """A search space for `long_sum`: the floats in a shared tile, and the threads in a block."""

    def apply(schedule):
        def choose(values):
            return schedule.sample_categorical(values, [1 / len(values)] * len(values))

        block = schedule.get_sblock("total")
        rows, k = schedule.get_loops(block)
        blocks, threads = schedule.split(rows, [None, choose([8, 16, 32])])
        outer, _ = schedule.split(k, [None, choose(tiles)])
        schedule.bind(blocks, "blockIdx.x")
        schedule.bind(threads, "threadIdx.x")
        schedule.compute_at(schedule.cache_read(block, 0, "shared"), outer)

    return apply


def guarded_reduction():
    @T.prim_func(s_tir=True)
    def main(a: T.Buffer((14, 64), "float32"), b: T.Buffer((14,), "float32")):
        for i in range(14):
            with T.sblock("row"):
                row = T.axis.spatial(14, i)
                if row < 13:
                    for k in range(64):
                        with T.sblock("sum"):
                            column = T.axis.reduce(64, k)
                            with T.init():
                                b[row] = T.float32(0)
                            b[row] = b[row] + a[row, column]

    return main
