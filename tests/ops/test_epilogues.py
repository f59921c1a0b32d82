"""Users' own `compute` lines with `@`."""

import numpy as np
import pytest

from tests.support.casts import assert_same_bits, reference_cast
from tests.support.devices import on
from tests.support.matmuls import assert_product, operand


@pytest.fixture(scope="module")
def built(package):
    return package("""
        - op: gated
          args: (Tensor a, Tensor b, Tensor row, Tensor column, Tensor full, float slope)
          output: Tensor(out)
          infer_meta:
            let:
              y: a.T @ b.T + row
          kernel:
            compute: where(y > 0, y, slope * y) * sigmoid(column) - full

        - op: requantize
          args: (Tensor a, Tensor b, Tensor bias, int shift)
          output: Tensor(out)
          infer_meta:
            dtype: {out: int8}
          kernel:
            compute: (a @ b + bias) >> shift

        - op: narrowed
          args: (Tensor a, Tensor b, DataType dtype, RoundMode round_mode, int64_t seed=0)
          output: Tensor(out)
          kernel:
            compute: a @ b

        - op: block_scaled
          args: (Tensor a, Tensor sa, Tensor w, Tensor sw, int64_t block)
          output: Tensor(out)
          infer_meta:
            dtype: {out: float32}
          kernel:
            compute: (a * block_repeat(sa, block)) @ (block_repeat(sw, block) * w).T

        - schema: "residual(Tensor! h, Tensor x, Tensor w) -> ()"
          kernel:
            compute: {h: h + relu(x @ w)}

        - op: close_to_gram
          args: (Tensor x, Tensor target)
          output: Tensor(out)
          infer_meta:
            dtype: {out: bool}
          kernel:
            compute: abs(x @ x.T - target) < 0.5
        """)


@pytest.fixture
def random():
    return np.random.default_rng(8)


@on("numpy", "emulated")
def test_scalar_row_column_and_full_operands(device, built, random):
    a, b = operand("float32", (2, 19, 75), random), operand(
        "float32", (131, 19), random
    )
    row, column = operand("float16", (131,), random), operand("int8", (75, 1), random)
    full = operand("bfloat16", (2, 131, 75), random).swapaxes(1, 2)

    def epilogue(sums):
        y = sums + row
        gate = 1 / (1 + np.exp(-np.float64(column)))
        return np.where(y > 0, y, y / 4) * gate - np.float64(full)

    found = device(built).gated(a, b, row, column, full, 0.25)
    assert_product(found, a.swapaxes(1, 2), b.T, epilogue)


@on("numpy", "emulated")
def test_an_integer_epilogue(device, built, random):
    a, b = operand("int8", (20, 90), random), operand("int8", (90, 70), random)
    bias = random.integers(-9999, 9999, 70, "i4")
    expected = np.int8((np.int64(a) @ b + bias >> 9).clip(-128, 127))
    assert_same_bits(device(built).requantize(a, b, bias, 9), expected)


@on("numpy")
def test_the_final_cast_is_that_of_cast(device, built, ops, random):
    a, b = (np.float32(random.integers(-5, 6, s)) for s in [(2, 45, 9), (9, 70)])
    found = device(built).narrowed(a, b, "fp8", "floor")
    assert_same_bits(found, reference_cast(a @ b, "float8_e4m3fn", "floor"))
    out = np.empty(found.shape, found.dtype, order="F")
    device(built).narrowed(a, b, "fp8", "stochastic", 3, out=out)
    assert_same_bits(out, ops.cast(a @ b, "fp8", "stochastic", seed=3))


@on("numpy", "emulated")
def test_block_scales_on_both_sides(device, built, random):
    for m in 2, 60:
        a, w = (operand("float8_e4m3fn", (rows, 100), random) for rows in (m, 21))
        sa, sw = (operand("float32", (rows, 4), random) for rows in (m, 21))
        left, right = (
            np.float64(data) * scale.repeat(32, axis=1)[:, :100]
            for data, scale in [(a, sa), (w, sw)]
        )
        assert_product(device(built).block_scaled(a, sa, w, sw, 32), left, right.T)


@on("numpy")
def test_a_mutated_argument_that_is_also_a_factor(device, built, random):
    h, w = operand("float32", (90, 90), random), operand("float32", (90, 90), random)
    before = h.copy()
    device(built).residual(h, h, w)
    assert_product(h, before, w, lambda sums: before + np.maximum(sums, 0))


@on("numpy")
def test_one_tensor_on_both_sides_and_a_truth_value_out(device, built, random):
    x = np.float32(random.integers(-1, 2, (70, 3)))
    assert_same_bits(device(built).close_to_gram(x, np.float32([1])), x @ x.T == 1)


def test_a_packed_output_is_refused(built):
    a = np.ones((2, 2), "f4")
    with pytest.raises(TypeError, match="only a factor can be int4_x2"):
        built.narrowed(a, a, "int4_x2", "rint")
