"""How a `compute` line meets an op's arguments, outputs and modes."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from opgen.runtime.meta import Meta
from opgen.runtime.package import package_of
from tests.support.casts import assert_same_bits, reference_cast
from tests.support.devices import on

SPEC = """
    types:
      Affine: (double gain=2.0, int shift=1, bool negate=false)
    ops:
      - op: scalars
        args: (Tensor x, float f, int64_t n, bool flag, Scalar s, int[] picks, str how)
        output: Tensor(out)
        kernel:
          compute: (x * f + n // 2 if flag else -x) + s + picks[1] * len(picks)
            + (100 if how == "raise" else 0) + (n in picks)

      - op: affine
        args: (Tensor x, Affine p={})
        output: Tensor(out)
        kernel:
          compute: (-x if p.negate else x) * p.gain + p.shift

      - op: optionals
        args: (Tensor x, Tensor bias=None, Tensor gain=None, double limit=None)
        output: Tensor(out)
        infer_meta:
          let:
            scaled: x if gain is None else x * gain
        kernel:
          compute: (scaled if limit is None else min(scaled, limit)) + bias

      - op: guarded
        args: (Tensor x, float[] gains, Tensor other=None)
        output: Tensor(out)
        kernel:
          compute: (x * gains[1] if len(gains) > 1 else x)
            + (0 if other is None else other.shape[0]) + (x.ndim < 2 or x.stride(1) == 1)

      - op: split
        args: (Tensor x)
        output: Tensor(high), Tensor(low)
        infer_meta:
          dtype: {high: bfloat16, low: x}
        kernel:
          compute: {high: x, low: x - high}
          round_mode: {high: trunc}

      - op: accumulate
        args: (Tensor x, Tensor y)
        output: Tensor(out)
        inplace: (x -> out)
        kernel:
          compute: x + y

      - schema: "swap_and_add(Tensor! a, Tensor! b, Tensor step) -> Tensor"
        infer_meta:
          let: {old_a: a, old_b: b}
        kernel:
          compute: {a: old_b + step, b: old_a, out: old_a - old_b}

      - op: add_scalar
        args: (Tensor x, Scalar s)
        output: Tensor(out)
        kernel:
          compute: x + s

      - op: ratio
        args: (Tensor x, Tensor y)
        output: Tensor(out)
        kernel:
          compute: x / y

      - op: full
        args: (Tensor like, int64_t n, double value, DataType dtype)
        output: Tensor(out)
        infer_meta:
          shape: {like: "(*rows, d)", out: "(*rows, n)"}
        kernel:
          compute: value / d

      - op: fake_quantize
        args: (Tensor x, DataType through, RoundMode mode, Overflow rule)
        output: Tensor(out)
        infer_meta:
          dtype: {out: x}
        kernel:
          compute: to(x, through, mode, rule)

      - op: low_bits
        args: (Tensor x)
        output: Tensor(out)
        kernel:
          compute: x & 3

      - op: awkward_names
        args: (Tensor wide, Tensor Real, Tensor V0, float formula, int keep, float register)
        output: Tensor(opgen)
        kernel:
          compute: wide + 2 * Real + 4 * V0 + formula + keep + register
    """
X = np.float32([-2, 0.5, 3])


@pytest.fixture(scope="module")
def built(package):
    return package(SPEC)


@on("numpy", "torch", "emulated")
def test_scalars_may_change_between_calls(device, built):
    call = device(built).scalars
    assert_array_equal(call(X, 2.0, -3, True, 0.5, [1, 5], "raise"), X * 2 + 108.5)
    assert_array_equal(call(X, 0.5, 9, True, 1.5, [9, 1, 2], "raise"), X / 2 + 109.5)
    assert_array_equal(call(X, 2.0, -3, False, 0.0, [0, 0], "raise"), 100 - X)
    with pytest.raises(ValueError, match=r"^scalars: "):
        call(X, 2.0, -3, False, 0.0, [0], "raise")


@on("numpy")
def test_a_records_fields(device, built):
    assert_array_equal(device(built).affine(X), X * 2 + 1)
    assert_array_equal(device(built).affine(X, built.Affine(3, -4, True)), X * -3 - 4)


@on("numpy")
def test_optional_tensors_and_scalars(device, built):
    call, column = device(built).optionals, np.float32([[1], [10]])
    assert_array_equal(call(X), X)
    assert_array_equal(call(X, limit=1.0), np.minimum(X, 1))
    assert_array_equal(call(X, column, X, 5.0), np.minimum(X * X, 5) + column)


@on("numpy")
def test_a_branch_that_is_not_taken_needs_no_item_or_axis(device, built):
    assert_array_equal(device(built).guarded(X, []), X + 1)
    assert_array_equal(device(built).guarded(X[None], [0, 2]), [2 * X + 1])


@on("numpy", "emulated")
def test_a_later_line_reads_what_an_earlier_one_stored(device, built):
    x = np.random.default_rng(0).normal(size=(9, 33)).astype("f4")
    high, low = device(built).split(x)
    assert_same_bits(high, reference_cast(x, "bfloat16", "trunc"))
    assert_same_bits(low, x - np.float32(high))


@on("numpy", "torch")
def test_in_place_keeps_the_dtype_of_what_it_writes(device, built):
    buffer = np.ones((3, 6), "f2")
    x = buffer[:, ::2]
    assert device(built).accumulate_(x, X) is x
    assert_array_equal(buffer[1], [-1, 1, 1.5, 1, 4, 1])
    with pytest.raises(ValueError, match=r"'x' has shape \(3,\)"):
        device(built).accumulate_(x[0], np.ones((2, 3), "f4"))


@on("numpy", "emulated")
def test_in_place_with_a_view_of_itself(device, built):
    x = np.arange(90_000, dtype="f4").reshape(300, 300)
    expected = x + x.T
    device(built).accumulate_(x, x.T)
    assert_array_equal(x, expected)


@on("numpy", "emulated")
def test_mutated_arguments_are_all_read_before_any_is_written(device, built):
    a, b = np.arange(200, dtype="f4"), np.full(200, 7, "f4")
    out = device(built).swap_and_add(a, b, a[3:4])
    assert_array_equal([a, b, out], [[10] * 200, range(200), range(-7, 193)])
    with pytest.raises(ValueError, match=r"'a'.*'b'"):
        device(built).swap_and_add(a, a, b)


@on("numpy")
def test_an_integer_scalar_stays_exact(device, built):
    assert device(built).add_scalar(np.int64([2**60]), 1).tolist() == [2**60 + 1]
    assert device(built).add_scalar(np.int64([2]), 1.0).dtype == np.float32


@on("numpy")
def test_a_line_with_no_tensor_fills_the_stated_shape(device, built):
    found = device(built).full(np.zeros((2, 4), "f4"), 3, 10.0, "float16")
    assert_array_equal(found, np.full((2, 3), 2.5, "f2"), strict=True)


@on("numpy")
def test_to_takes_its_modes_from_arguments(device, built):
    x = np.float32([1.01, -1.01, 1000])
    found = device(built).fake_quantize(x, "fp8", "ceil", "saturate")
    assert found.tolist() == [1.125, -1, 448]
    with pytest.raises(ValueError, match="only a final cast"):
        device(built).fake_quantize(x, "fp8", "stochastic", "auto")
    with pytest.raises(ValueError, match="'wrap' makes no sense"):
        device(built).fake_quantize(x, "int8", "rint", "wrap")


@on("numpy", "emulated")
def test_names_that_the_generated_code_also_uses(device, built):
    assert_array_equal(device(built).awkward_names(X, X, X, 1.0, 2, 3.0), 7 * X + 6)


def test_bit_operations_refuse_floats(built):
    with pytest.raises(TypeError, match=r"^low_bits: .*integer operands"):
        built.low_bits(X)


def output_dtype(built, name, *arguments):
    return package_of(built).op(name).bind(*arguments).outputs["out"].dtype


PROMOTABLE = ["bool", "uint8", "int8", "int16", "int32", "int64"]
PROMOTABLE += ["float16", "bfloat16", "float32", "float64"]


@pytest.mark.parametrize("ranks", [(1, 1), (1, 0), (0, 0)])
@pytest.mark.parametrize(("name", "peer"), [("accumulate", "add"), ("ratio", "div")])
def test_the_default_dtype_is_pytorchs(built, name, peer, ranks):
    for first in PROMOTABLE:
        for second in PROMOTABLE:
            x, y = (
                torch.ones((2,) * rank, dtype=getattr(torch, dtype))
                for rank, dtype in zip(ranks, (first, second), strict=True)
            )
            expected = str(getattr(torch, peer)(x, y).dtype).removeprefix("torch.")
            assert output_dtype(built, name, x, y) == expected, (first, second)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("float8_e4m3fn", "float8_e5m2", "float32"),
        ("float8_e4m3fn", "bfloat16", "bfloat16"),
        ("int4", "uint4", "int8"),
        ("uint32", "int8", "int64"),
    ],
)
def test_dtypes_that_pytorch_does_not_promote(built, first, second, expected):
    x, y = Meta.of((2,), first), Meta.of((2,), second)
    assert output_dtype(built, "accumulate", x, y) == expected


def test_a_scalar_never_widens_the_default_dtype(built):
    assert output_dtype(built, "add_scalar", np.float16([1]), 1e10) == "float16"
    assert output_dtype(built, "add_scalar", np.int8([1]), 2**40) == "int8"
