"""The SIMT GEMM kernel, under the emulator and its sanitizers."""

import numpy as np
import pytest

from tests.support.cuda_gemm import LAYOUTS, Call, Factor, array, run

LARGE, SMALL, SKINNY = (
    {"tile_m": m, "tile_n": n} for m, n in [(128, 128), (16, 32), (4, 16)]
)
# The factors' dtype, the output's, and a tile.
KERNELS = [
    ("float32", "float32", LARGE),
    ("float64", "float64", {"tile_m": 64, "tile_n": 64}),
    ("bfloat16", "bfloat16", SMALL),
    ("int8", "int32", SKINNY),
]
SHAPES = [
    ((5, 0), (0, 7)),
    ((0, 3), (3, 4)),
    ((9,), (9,)),
    ((9,), (2, 9, 5)),
    ((2, 5, 9), (9,)),
    ((2, 3, 5, 9), (9, 4)),
    ((2, 1, 5, 9), (3, 9, 4)),
    ((3, 1, 2, 1, 6), (1, 4, 1, 6, 1)),
    ((131, 37), (37, 133)),
    ((8, 300), (300, 20)),
]


def strewn(rng, shape, dtype):
    return array(rng, shape, dtype, rng.choice(LAYOUTS) if shape else "row")


def plain_calls(rng, dtype, out_dtype, tile, repeats):
    for a, b in SHAPES * repeats:
        shape = (np.zeros(a) @ np.zeros(b)).shape
        term = [size if rng.random() < 0.6 else 1 for size in shape]
        term = term[rng.integers(len(shape) + 1) :]
        left, right = (Factor(strewn(rng, each, dtype)) for each in (a, b))
        out = strewn(rng, shape, out_dtype)
        yield Call(tile, left, right, out, (None, strewn(rng, term, out_dtype)))


def packed(rng, shape, block, transposed):
    data = strewn(rng, (*shape[:-1], shape[-1] // 2), "uint8")
    data.buffer[:] = rng.integers(0, 256, data.buffer.size)
    data.packed = "int4_x2"
    scale = strewn(rng, (*shape[:-1], -(-shape[-1] // block)), "float16")
    return Factor(data, scale, block, transposed)


def int4_calls(rng):
    for block in (1, 3, 8, 32, 1000):
        for m, n, k in (1, 34, 264), (6, 18, 70):
            x = Factor(strewn(rng, (2, m, k), "float16"))
            for weight in packed(rng, (n, k), block, True), packed(
                rng, (k, n), block, False
            ):
                yield Call(SKINNY, x, weight, strewn(rng, (2, m, n), "float32"))
            for left in packed(rng, (n, k), block, False), packed(
                rng, (k, n), block, True
            ):
                right = Factor(x.data, transposed=True)
                yield Call(SKINNY, left, right, strewn(rng, (2, n, m), "float32"))


@pytest.mark.parametrize(("dtype", "out_dtype", "tile"), KERNELS)
def test_any_shapes_and_views_agree_with_float64(dtype, out_dtype, tile):
    calls = [*plain_calls(np.random.default_rng(0), dtype, out_dtype, tile, 4)]
    for outcome in run(calls, "address"):
        outcome.assert_right()


def test_scales_and_packing_may_run_along_any_axis_of_either_factor():
    for outcome in run([*int4_calls(np.random.default_rng(1))], "address"):
        outcome.assert_right()


def test_threads_never_race_even_when_the_output_is_an_operand():
    rng = np.random.default_rng(2)
    calls = []
    for tile in LARGE, SKINNY:
        a, b = array(rng, (70, 270), "float32"), array(rng, (270, 20), "float32")
        out = array(rng, (70, 20), "float32", "column")
        calls.append(Call(tile, Factor(a), Factor(b), out, (out,)))
    for outcome in run(calls, "thread"):
        outcome.assert_right()
