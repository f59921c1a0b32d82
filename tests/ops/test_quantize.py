"""`quantize`, `dequantize` and `quantize_blocks`, and users' ops with blocks."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.casts import (
    assert_same_bits,
    numpy_dtype,
    pack,
    random_values,
    reference_cast,
    unpack,
)
from tests.support.devices import on
from tests.support.matmuls import any_view

SHAPES_AND_BLOCKS = [
    ((5, 256), 32),
    ((3, 2, 100), 32),
    ((70, 130), 0),
    ((4, 10), 3),
    ((6, 66), 1),
    ((2, 8), 1000),
    ((9, 1000), 128),
    ((300, 48), 16),
    ((1, 70_002), 0),
]


def normal(shape, seed=0):
    random = np.random.default_rng(seed)
    return np.float32(random.normal(size=shape) * 4.0 ** random.integers(-4, 4, shape))


def block_max(x, block):
    starts = range(0, x.shape[-1], block or x.shape[-1])
    return np.maximum.reduceat(x, starts, axis=-1)


def block_repeat(scale, block, length):
    return scale[..., np.arange(length) // (block or length)]


def reference_blocks(x, element, block, rule):
    facts = ml_dtypes.iinfo if "int" in element else ml_dtypes.finfo
    largest, amax = float(facts(numpy_dtype(element)).max), block_max(abs(x), block)
    exponents = {
        "floor": np.floor(np.log2(np.float64(amax))) - np.floor(np.log2(largest)),
        "rceil": np.ceil(np.log2(np.float64(amax) / largest)),
    }
    scale = amax / largest
    if rule != "exact":
        scale = (2 ** exponents[rule]).astype(ml_dtypes.float8_e8m0fnu)
    scaled = x / block_repeat(np.float32(scale), block, x.shape[-1])
    return reference_cast(scaled, element, "rint", "saturate"), scale


@on("numpy", "torch", "emulated")
def test_the_zero_point_is_added_between_rounding_and_saturating(device, ops):
    x = np.float32([1, 3, 5, -5, 1000, -1000, np.inf])
    found = device(ops).quantize(x, np.float32([2]), "uint8", np.uint8([127]))
    assert found.tolist() == [127, 129, 129, 125, 255, 0, 255]


@on("numpy")
@pytest.mark.parametrize("dtype", ["int8", "float8_e5m2"])
def test_quantize_by_tensor_row_and_column(device, ops, dtype):
    x = normal((37, 150))
    for shape in (), (37, 1), (150,):
        scale = np.asarray(abs(normal(shape, 1)) / 100)
        expected = reference_cast(x / scale, dtype, "rint", "saturate")
        assert_same_bits(device(ops).quantize(x, scale, dtype), expected)


@on("numpy", "emulated")
@pytest.mark.parametrize(
    ("source", "dtype", "rule"),
    [
        ("bfloat16", "float8_e4m3fn", "exact"),
        ("float32", "float4_e2m1fn_x2", "floor"),
        ("float16", "int8", "rceil"),
    ],
)
def test_quantize_blocks(device, ops, source, dtype, rule):
    random = np.random.default_rng(3)
    for shape, block in SHAPES_AND_BLOCKS:
        x = normal(shape).astype(numpy_dtype(source))
        element = dtype.removesuffix("_x2")
        q, scale = reference_blocks(np.float32(x), element, block, rule)
        for view in x, np.asfortranarray(x), any_view(x, random, device(ops).steps):
            found = device(ops).quantize_blocks(view, dtype, block, rule)
            assert_same_bits(found[1], scale, context=f"{shape}, {block}")
            assert_same_bits(found[0], q if element == dtype else pack(q))


@on("numpy", "torch")
@pytest.mark.parametrize(("rule", "byte"), [("floor", 127), ("rceil", 128)])
def test_mx_scale_of_500(device, ops, rule, byte):
    x = np.float32([[3, -500] + [0] * 30])
    _, scale = device(ops).quantize_blocks(x, "fp8", 32, rule)
    assert scale.view("u1").tolist() == [[byte]]


@on("numpy")
def test_mx_scales_step_exactly_at_their_boundaries(device, ops):
    edges = np.float32([256, 448]) * np.exp2(np.arange(-120, 119, dtype="f4"))[:, None]
    x = (edges.view("i4").reshape(-1, 1) + np.int32([-1, 0, 1])).view("f4")
    for rule in "floor", "rceil":
        _, scale = device(ops).quantize_blocks(x, "fp8", 1, rule)
        assert_same_bits(scale, reference_blocks(x, "float8_e4m3fn", 1, rule)[1], x)


@on("numpy")
@pytest.mark.parametrize(
    ("rule", "scales"),
    [
        ("exact", [1, 2**-149, np.nan, np.inf]),
        ("floor", [2**-127, 2**-127, np.nan, 2**127]),
        ("rceil", [2**-127, 2**-127, np.nan, 2**127]),
    ],
)
def test_blocks_of_zeros_and_of_extremes(device, ops, rule, scales):
    x = np.float32([[0, -0.0, 1e-45, 0, 1, np.nan, 1, -np.inf]])
    q, scale = device(ops).quantize_blocks(x, "fp8", 2, rule)
    assert_array_equal(np.float64(scale), np.float64([scales]))
    restored = device(ops).dequantize(q, scale, "float32", block=2)
    assert restored[0, :2].tolist() == [0, 0]


@on("numpy")
@pytest.mark.parametrize(
    ("shape", "scales"), [((0, 64), (0, 2)), ((3, 0), (3, 0)), ((), ())]
)
def test_blocks_of_empty_and_scalar_tensors(device, ops, shape, scales):
    q, scale = device(ops).quantize_blocks(np.full(shape, 896, "f4"), "fp8", 32)
    assert_array_equal(np.float32(q), np.full(shape, 448, "f4"), strict=True)
    assert_array_equal(scale, np.full(scales, 2, "f4"), strict=True)


@on("numpy", "emulated")
def test_dequantize_by_block(device, ops):
    for shape, block in SHAPES_AND_BLOCKS:
        units = random_values("uint8", (*shape[:-1], shape[-1] // 2))
        q = np.float32(unpack(units, "int4"))
        scale = normal(block_max(q, block).shape)
        zero = random_values("int8", scale.shape[-1:])
        spread = (block_repeat(each, block, shape[-1]) for each in (zero, scale))
        found = device(ops).dequantize(units, scale, "float32", zero, block, "int4_x2")
        assert_same_bits(found, (q - next(spread)) * next(spread))


@on("numpy", "torch")
def test_dequantize_by_tensor_row_and_column(device, ops):
    q = random_values("uint8", (37, 150))
    for shape in (), (37, 1), (150,), (37, 150):
        scale, zero = np.asarray(normal(shape)), random_values("uint8", shape, 1)
        found = device(ops).dequantize(q, scale, "float16", zero)
        with np.errstate(over="ignore"):
            assert_same_bits(found, np.float16((np.float32(q) - zero) * scale))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("quantize_blocks", ("fp8", -1), "size is -1"),
        ("quantize_blocks", ("fp8", 4, "ceil"), "exact.*floor.*rceil"),
        ("dequantize", (np.ones((2, 3)), "half", None, 4), r"'scale'.*\(2, 2\)"),
        ("dequantize", (np.ones((2, 2)), "half"), r"'scale'.*\(2, 2\)"),
    ],
)
def test_blocks_that_do_not_fit_are_refused(ops, name, arguments, message):
    with pytest.raises(ValueError, match=f"^{name}: .*{message}"):
        getattr(ops, name)(np.ones((2, 8), "f4"), *arguments)


@pytest.fixture(scope="module")
def built(package):
    return package("""
        - op: silu_and_quantize
          args: (Tensor gate, Tensor up, int64_t block, float floor=1e-10)
          output: Tensor(q), Tensor(scale)
          infer_meta:
            dtype: {q: float8_e4m3fn, scale: float32}
            let:
              y: silu(gate) * up
          kernel:
            compute:
              scale: max(block_max(abs(y), block), floor) / largest(float8_e4m3fn)
              q: y / block_repeat(scale, block)

        - op: extremes
          args: (Tensor x, int64_t block)
          output: Tensor(low), Tensor(high)
          kernel:
            compute:
              low: -block_max(-x, block)
              high: block_max(x, block)

        - op: subtract_max
          args: (Tensor x, Tensor weight)
          output: Tensor(out)
          inplace: (x -> out)
          kernel:
            compute: x - block_repeat(block_max(x, 0) * weight, 0)
        """)


@on("numpy", "emulated")
def test_silu_and_quantize_in_yaml_alone(device, built):
    both = normal((33, 2, 300)).clip(-20, 20)
    gate, up = both[:, 0], both[:, 1]
    q, scale = device(built).silu_and_quantize(gate, up, 128)
    y = np.float64(gate) / (1 + np.exp(-np.float64(gate))) * up
    assert_allclose(scale, block_max(abs(y), 128) / 448, rtol=1e-6)
    scaled = y / block_repeat(scale, 128, 300)
    assert_allclose(np.float64(q), scaled, rtol=2**-4, atol=2**-10)


@on("numpy")
@pytest.mark.parametrize("dtype", ["int8", "float64"])
def test_an_op_may_only_reduce(device, built, dtype):
    for shape, block in SHAPES_AND_BLOCKS:
        x = random_values(dtype, shape)
        low, high = device(built).extremes(x, block)
        starts = range(0, shape[-1], block or shape[-1])
        assert_same_bits(low, np.minimum.reduceat(x, starts, axis=-1))
        assert_same_bits(high, block_max(x, block))


@on("numpy", "emulated")
def test_a_reduction_in_place(device, built):
    x, weight = normal((3, 70_000)), np.float32([[1], [2], [3]])
    expected = x - x.max(axis=1, keepdims=True) * weight
    assert_same_bits(device(built).subtract_max_(x, weight), expected)
