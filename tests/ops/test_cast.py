"""The values that `cast` gives. tests/include/ checks every one, below the bindings."""

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.casts import (
    assert_same_bits,
    boundaries,
    every_value,
    numpy_dtype,
    pack,
    random_values,
    reference_cast,
    unpack,
)
from tests.support.devices import on

TABLE_MODES = ("rint", "floor", "ceil", "round", "trunc", "odd")
STEP, BIG = 2**-11, 2**25
# Ascend C's precision-conversion tables. Results are above `base`.
PUBLISHED = [
    ("float32", "float16", 0.5 + STEP / 2, 0.5, [0, 0, STEP, STEP, 0, STEP]),
    ("float32", "int32", 4194304.5, 4194304, [0, 0, 1, 1, 0]),
    ("float16", "int4", 1.5, 0, [2, 1, 2, 2, 1]),
    ("float16", "int8", 127.5, 127, [0, 0, 0, 0, 0]),
    ("float16", "int32", -1.5, 0, [-2, -2, -1, -2, -1]),
    ("int16", "float16", 4098, 4096, [0, 0, 4, 4, 0]),
    ("int32", "float32", BIG + 3, BIG, [4, 0, 4, 4, 0]),
]


@on("numpy")
@pytest.mark.parametrize(("source", "target", "value", "base", "results"), PUBLISHED)
def test_published_results(device, package, source, target, value, base, results):
    # One op with an output for each mode is one compile, where `cast` would be six.
    modes = TABLE_MODES[: len(results)]
    built = package(f"""
        - op: each_mode
          args: (Tensor x, DataType dtype)
          output: {", ".join(f"Tensor(by_{mode})" for mode in modes)}
          kernel:
            compute: {{{", ".join(f"by_{mode}: x" for mode in modes)}}}
            round_mode: {{{", ".join(f"by_{mode}: {mode}" for mode in modes)}}}
        """)
    found = device(built).each_mode(np.array([value], source), target)
    assert {each.dtype.name for each in found} == {target}
    assert [float(each[0]) - base for each in found] == results


@on("numpy")
@pytest.mark.parametrize(
    ("source", "target", "mode", "overflow"),
    [
        ("float64", "float16", "auto", "auto"),
        ("float64", "float6_e3m2fn", "odd", "saturate"),
        ("float32", "bfloat16", "floor", "nonfinite"),
        ("float32", "float8_e8m0fnu", "ceil", "nonfinite"),
        ("float32", "uint8", "round", "auto"),
        ("int64", "bfloat16", "none", "auto"),
        ("uint64", "float32", "trunc", "auto"),
        ("int32", "uint4", "auto", "wrap"),
    ],
)
def test_each_boundary_is_rounded_once(device, ops, source, target, mode, overflow):
    x = boundaries(source, target)
    found = device(ops).cast(x, target, mode, overflow)
    assert_same_bits(found, reference_cast(x, target, mode, overflow), x)


@on("numpy", "torch", "emulated")
@pytest.mark.parametrize(
    ("source", "target", "mode", "overflow"),
    [
        ("bfloat16", "float8_e5m2", "auto", "saturate"),
        ("float8_e4m3fnuz", "float16", "auto", "auto"),
        ("float16", "bool", "auto", "auto"),
    ],
)
def test_every_value_of_a_narrow_dtype(device, ops, source, target, mode, overflow):
    x = every_value(source)
    found = device(ops).cast(x, target, mode, overflow)
    assert_same_bits(found, reference_cast(x, target, mode, overflow), x)


@on("numpy", "emulated")
def test_float8_e4m3fn_saturates_unless_told_not_to(device, ops):
    x = np.float32([448, 464, 465, 1000, -1000])
    assert device(ops).cast(x, "float8_e4m3fn").tobytes().hex() == "7e7e7e7efe"
    strict = device(ops).cast(x, "float8_e4m3fn", overflow="nonfinite")
    assert_array_equal(np.float32(strict), [448, 448, np.nan, np.nan, np.nan])


@on("numpy")
def test_a_value_just_over_a_tie_is_not_rounded_twice(device, ops):
    x = np.float64([1.0625001, 1.0625 + 2**-40])
    assert device(ops).cast(x, "float8_e4m3fn").tolist() == [1.125, 1.125]


@on("numpy", "torch")
def test_floats_beyond_an_integer_have_a_defined_result(device, ops):
    x = np.float32([np.nan, np.inf, -np.inf, 3e9, -1.9])
    expected = [0, 2**31 - 1, -(2**31), 2**31 - 1, -1]
    assert device(ops).cast(x, "int32").tolist() == expected


@on("numpy", "emulated")
@pytest.mark.parametrize("element", ["int4", "float4_e2m1fn"])
def test_packed_types_hold_two_a_byte_low_half_first(device, ops, element):
    x = np.random.default_rng(0).normal(0, 4, (134, 6)).astype("f4")
    for view in x, x.T, x[:, 1:5], x[:0]:
        packed = device(ops).cast(view, f"{element}_x2")
        assert_same_bits(packed, pack(reference_cast(view, element)))
    units = random_values("uint8", (7, 67))
    for view in units, units.T, units[:, ::2]:
        found = device(ops).cast(view, "float32", source_dtype=f"{element}_x2")
        assert_same_bits(found, np.float32(unpack(view, element)))


@on("torch")
def test_a_librarys_own_packed_type_comes_back_as_its_bytes(device, ops):
    packed = device(ops).cast(np.float32([[0.5, 6, -1, 100]]), "float4_e2m1fn_x2")
    assert packed.tolist() == [[0x71, 0x7A]]


@on("numpy")
def test_bytes_are_numbers_unless_a_source_dtype_is_given(device, ops):
    codes = np.uint8([0x38, 0xFE])
    assert device(ops).cast(codes, "float32").tolist() == [56, 254]
    assert device(ops).cast(codes, "float32", source_dtype="fp8").tolist() == [1, -448]


@on("numpy", "emulated")
def test_stochastic_rounding_is_unbiased(device, ops):
    x = np.repeat(np.float32([[1.03125], [-1.09375], [1.125]]), 40_000, axis=1)
    found = np.float64(device(ops).cast(x, "fp8", "stochastic", seed=1))
    assert [sorted({*row}) for row in found] == [[1, 1.125], [-1.125, -1], [1.125]]
    # The standard error is 0.00027.
    np.testing.assert_allclose(found.mean(axis=1), x[:, 0], atol=0.001)


@on("numpy", "emulated")
def test_stochastic_rounding_follows_the_seed_and_the_index(device, ops):
    x = np.random.default_rng(0).normal(size=(300, 257)).astype("f4")
    expected = ops.cast(x.ravel(), "fp8", "stochastic", seed=-7).reshape(x.shape)
    turned = np.empty(x.shape, expected.dtype, order="F")
    for view, out in (x, None), (np.asfortranarray(x), None), (x, turned):
        found = device(ops).cast(view, "fp8", "stochastic", seed=-7, out=out)
        assert_same_bits(found, expected)
    other = device(ops).cast(x, "fp8", "stochastic", seed=8)
    assert 0.3 < np.mean(other != expected) < 0.37


@pytest.mark.parametrize(
    "dtype", ["fp8", "e4m3", ml_dtypes.float8_e4m3fn, numpy_dtype("float8_e4m3fn")]
)
def test_a_dtype_has_many_spellings(ops, dtype):
    assert ops.cast(np.float32([1]), dtype).dtype.name == "float8_e4m3fn"


@on("numpy", "torch")
@pytest.mark.parametrize(
    ("source", "arguments", "error", "message"),
    [
        ("f4", ("int8", "rint", "wrap"), ValueError, "float to int8.*auto, saturate$"),
        ("i4", ("half", "rint", "wrap"), ValueError, "auto, saturate, nonfinite$"),
        ("i4", ("int8", "rint", "nonfinite"), ValueError, "auto, saturate, wrap$"),
        ("f4", ("fp4", "rint", "nonfinite"), ValueError, "float4_e2m1fn.*saturate$"),
        ("f4", ("int8", "nearest"), ValueError, "'round_mode'.*rint.*stochastic"),
        ("f4", ("int8", "rint", "clip"), ValueError, "'overflow'.*saturate"),
        ("f4", ("int4_x2",), ValueError, r"\(3,\).*even last axis"),
        ("f4", ("half", "auto", "auto", 0, "int4_x2"), TypeError, "only uint8"),
        ("u1", ("half", "auto", "auto", 0, "float16"), TypeError, "of one byte"),
        ("f4", ("flaot16",), (TypeError, ValueError), "'dtype'.*float16"),
    ],
)
def test_a_senseless_cast_says_what_is_possible(
    device, ops, source, arguments, error, message
):
    with pytest.raises(error, match=f"^cast: .*{message}"):
        device(ops).cast(np.zeros(3, source), *arguments)
