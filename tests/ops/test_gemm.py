"""The standard products, against float64."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.casts import numpy_dtype, random_values, unpack
from tests.support.devices import on
from tests.support.matmuls import (
    any_view,
    assert_product,
    broadcasting_to,
    matmul_shapes,
    operand,
)

# The operands' dtypes, and the default output's.
ROWS = [
    ("float64", "float64", "float64"),
    ("float32", "float32", "float32"),
    ("float16", "float16", "float16"),
    ("bfloat16", "bfloat16", "bfloat16"),
    ("float8_e4m3fn", "float8_e5m2", "float16"),
    ("int8", "int8", "int32"),
]


def check_random_products(bound, left, right, result, count, longest):
    random = np.random.default_rng(4)
    for _ in range(count):
        a_shape, b_shape, shape = matmul_shapes(random, longest)
        a, b = operand(left, a_shape, random), operand(right, b_shape, random)
        c = operand(result, broadcasting_to(shape, random), random)
        views = [any_view(each, random, bound.steps) for each in (a, b, c)]
        out = any_view(np.zeros(shape, numpy_dtype(result)), random, bound.steps)
        given = out if random.random() < 0.5 else None
        found = bound.gemm(*views, 2.0, -3.0, out=given)
        assert found.dtype.name == result
        assert_product(found, a, b, lambda sums, c=c: 2 * sums - 3 * np.float64(c))


@on("numpy")
@pytest.mark.parametrize(("left", "right", "result"), ROWS)
def test_random_shapes_and_views(device, ops, left, right, result):
    check_random_products(device(ops), left, right, result, 100, 300)


@on("torch", "emulated")
def test_random_shapes_and_views_elsewhere(device, ops):
    check_random_products(device(ops), "float32", "float32", "float32", 25, 70)


@on("numpy", "emulated")
@pytest.mark.parametrize("offset", [0, 1])
def test_unaligned_float16(device, ops, offset):
    a = np.arange(-offset, 6, dtype="f2")[offset:].reshape(2, 3)
    b = np.arange(-offset, 12, dtype="f2")[offset:].reshape(3, 4)
    assert device(ops).gemm(a, b).tolist() == [[20, 23, 26, 29], [56, 68, 80, 92]]


@on("numpy", "torch", "emulated")
def test_empty_k_gives_the_epilogue_of_zeros(device, ops):
    a, b = np.ones((16, 0), "f4"), np.ones((0, 16), "f4")
    out = np.full((16, 16), np.nan, "f4")
    assert_array_equal(device(ops).gemm(a, b, out=out), 0)
    assert_array_equal(device(ops).gemm(a, b, out + 1, beta=3.0), 3)
    assert device(ops).gemm(b, a).shape == (0, 0)


@on("numpy", "emulated")
def test_integer_products_are_exact(device, ops):
    a = np.full((1, 4097), 127, "i1")
    assert device(ops).gemm(a, a.T).tolist() == [[66080513]]
    assert device(ops).gemm(a, a.T, np.int32([2**30 + 2])).tolist() == [[1139822339]]


@on("numpy")
def test_integer_sums_are_stored_as_they_are(device, ops):
    random = np.random.default_rng(9)
    for _ in range(40):
        a_shape, b_shape, shape = matmul_shapes(random, 200)
        a, b = operand("int8", a_shape, random), operand("int8", b_shape, random)
        c = np.ones(shape, "i4")
        out = any_view(c, random, device(ops).steps)
        assert_product(device(ops).gemm(a, b, c, beta=0.0, out=out), a, b)


@on("numpy")
def test_an_integer_epilogue_scales_truncates_and_saturates(device, ops):
    a, b = np.int8([[3], [-3], [127]]), np.int8([[1, 127]])
    assert device(ops).gemm(a, b, alpha=0.5).tolist() == [
        [1, 190],
        [-1, -190],
        [63, 8064],
    ]
    assert device(ops).gemm(a, b, alpha=1e9)[:, 1].tolist() == [
        2**31 - 1,
        -(2**31),
        2**31 - 1,
    ]


@on("numpy", "torch")
def test_float32_is_not_tf32_unasked(device, ops):
    a = np.full((64, 64), 1 + 2**-20, "f4")
    assert_array_equal(device(ops).gemm(a, np.eye(64, dtype="f4")), a)


@on("numpy", "emulated")
def test_beta_zero_ignores_nan_in_c(device, ops):
    a, c = np.ones((5, 5), "f4"), np.full((5, 5), np.nan, "f4")
    assert_array_equal(device(ops).gemm(a, a, c, beta=0.0), 5)
    assert np.isnan(device(ops).gemm(a, a, c)).all()


@on("numpy")
def test_out_dtype_rounds_the_float32_sum_once(device, ops):
    a, b = np.float16([[2048, 1]]), np.float16([[1], [1]])
    assert device(ops).gemm(a, b, out_dtype="float32").tolist() == [[2049]]


@on("numpy", "torch", "emulated")
def test_gemm_in_place_writes_into_c(device, ops):
    random = np.random.default_rng(0)
    a, b, c = (operand("float32", (70, 70), random) for _ in "abc")
    into = np.asfortranarray(c)
    assert device(ops).gemm_(a, b, into, beta=0.5) is into
    assert_product(into, a, b, lambda sums: sums + c / 2)
    with pytest.raises(ValueError, match=r"^gemm_: 'c' has shape \(70,\)"):
        device(ops).gemm_(a, b, c[0])
    with pytest.raises(TypeError, match=r"^gemm_: 'c' is None"):
        device(ops).gemm_(a, b, None)


@on("numpy", "emulated")
def test_an_out_that_is_a_factor_is_right(device, ops):
    a = operand("float32", (150, 150), np.random.default_rng(0))
    before = a.copy()
    device(ops).gemm(a, a, a.T, out=a)
    assert_product(a, before, before, lambda sums: sums + before.T)


def gelu(x):
    return x * np.vectorize(math.erfc, "d")(-x / math.sqrt(2)) / 2


@on("numpy", "torch")
@pytest.mark.parametrize(
    ("name", "dtype", "activation"),
    [("linear", "bfloat16", np.positive), ("linear_gelu", "float32", gelu)],
)
def test_linear_layers(device, ops, name, dtype, activation):
    random, layer = np.random.default_rng(5), getattr(device(ops), name)
    weight, bias = operand(dtype, (130, 77), random), operand(dtype, (130,), random)
    for rows in (), (1,), (3, 5), (200,):
        x = operand(dtype, (*rows, 77), random)
        found = layer(x, weight, bias)
        assert_product(found, x, weight.T, lambda y: activation(y + np.float64(bias)))
    assert_product(layer(x, weight), x, weight.T, activation)


@on("numpy", "emulated")
@pytest.mark.parametrize("dtype", ["int8", "float8_e4m3fn"])
def test_scaled_gemm(device, ops, dtype):
    random = np.random.default_rng(6)
    a, b = operand(dtype, (33, 70), random), operand(dtype, (40, 70), random).T
    bias = operand("float16", (40,), random)
    for shapes in ((), (1,)), ((33, 1), (1, 40)), ((1, 1), (1, 40)):
        rows, columns = (np.asarray(random.random(each) / 9, "f4") for each in shapes)
        found = device(ops).scaled_gemm(a, b, rows, columns, bias)
        assert found.dtype == np.float16
        scale = rows * np.float64(columns)
        assert_product(found, a, b, lambda y, scale=scale: y * scale + bias)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (((4,), ()), r"'scale_a' has shape \(4,\).*\(M, 1\)"),
        (((1, 4), ()), r"'scale_a' has shape \(1, 4\).*\(M, 1\)"),
        (((), (4,)), r"'scale_b' has shape \(4,\).*\(1, N\)"),
        (((), (4, 4)), r"'scale_b' has shape \(4, 4\).*\(1, N\)"),
    ],
)
def test_a_misplaced_scale_is_refused(ops, shapes, message):
    a = np.ones((4, 4), "i1")
    with pytest.raises(ValueError, match=f"^scaled_gemm: {message}"):
        ops.scaled_gemm(a, a, *(np.ones(each, "f4") for each in shapes))


@on("numpy", "emulated")
def test_linear_int4(device, ops):
    random = np.random.default_rng(7)
    for rows, k, groups in (
        ((1,), 256, 2),
        ((2, 35), 192, 6),
        ((), 30, 10),
        ((9,), 6, 1),
    ):
        x, weight = operand("float16", (*rows, k), random), random_values(
            "uint8", (37, k // 2)
        )
        scale, bias = (operand("float16", s, random) for s in [(37, groups), (37,)])
        real = np.float64(unpack(weight, "int4")) * scale.repeat(k // groups, axis=1)
        found = device(ops).linear_int4(x, weight, scale, bias)
        assert found.dtype == np.float16
        assert_product(found, x, real.T, lambda y, bias=bias: y + bias)


@pytest.mark.parametrize(
    ("weight", "scale", "message"),
    [
        ((3, 8), (3, 1), "'weight'"),
        ((3, 4), (3, 3), "K % groups"),
        ((3, 4), (2, 1), "'scale'"),
    ],
)
def test_int4_weights_that_do_not_fit_are_refused(ops, weight, scale, message):
    with pytest.raises(ValueError, match=f"^linear_int4: .*{message}"):
        ops.linear_int4(
            np.ones((2, 8), "f2"), np.ones(weight, "u1"), np.ones(scale, "f2")
        )


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(2, 3), (4, 5)], "inner sizes, 3 and 4"),
        ([(2, 1, 3), (3, 3, 5)], "leading axes"),
        ([(), (3,)], "'a' has shape"),
        ([(2, 3), (3, 5), (5, 2)], r"'c' has shape \(5, 2\).*\(2, 5\)"),
    ],
)
def test_shapes_that_do_not_multiply_are_refused(ops, shapes, message):
    with pytest.raises(ValueError, match=f"^gemm: .*{message}"):
        ops.gemm(*(np.ones(each, "f4") for each in shapes))


@pytest.mark.parametrize(
    "dtypes", [("f4", "f2"), ("i4", "i4"), ("u1", "i1"), ("?", "?")]
)
def test_dtypes_that_do_not_multiply_list_those_that_do(ops, dtypes):
    with pytest.raises(TypeError, match=r"^gemm: 'a' is .*bfloat16 or int8"):
        ops.gemm(*(np.ones((2, 2), each) for each in dtypes))


@on("numpy")
def test_a_long_sum_of_float16_is_kept_in_float32(device, ops):
    a = np.ones(50_000, "f2")
    assert_allclose(device(ops).gemm(a, a), 50_000, rtol=2**-11)
