"""Fused casts on any view, into any `out`."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support.casts import assert_same_bits, random_values, reference_cast
from tests.support.devices import on
from tests.support.matmuls import any_view, broadcasting_to


def random_shape(random):
    rank = random.integers(5)
    return tuple(int(30_000 ** (random.random() / rank)) for _ in range(rank))


@on("numpy", "torch", "emulated")
def test_any_view_is_cast_into_any_view(device, ops):
    random = np.random.default_rng(1)
    for seed in range(60):
        x = random_values("float32", random_shape(random), seed)
        expected = reference_cast(x, "float8_e4m3fn")
        out = any_view(np.zeros_like(expected), random, device(ops).steps)
        view = any_view(x, random, device(ops).steps)
        assert device(ops).cast(view, "fp8", out=out) is out
        assert_same_bits(out, np.asarray(expected), x)


@on("numpy", "emulated")
@pytest.mark.parametrize(
    ("name", "combine"), [("add_relu_cast", np.add), ("sub_relu_cast", np.subtract)]
)
def test_operands_broadcast(device, ops, name, combine):
    random = np.random.default_rng(2)
    for _ in range(60):
        shape = random_shape(random)
        a, b = (
            np.asarray(random.normal(0, 60, broadcasting_to(shape, random)), dtype)
            for dtype in ("f4", "f2")
        )
        views = (any_view(each, random, device(ops).steps) for each in (a, b))
        found = getattr(device(ops), name)(*views, "int8", "rint")
        assert_array_equal(
            found, np.int8(combine(a, b).clip(0, 127).round()), strict=True
        )


@on("numpy", "torch", "emulated")
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 5), (1,) * 20 + (3,)])
def test_odd_shapes(device, ops, shape):
    found = device(ops).cast(np.full(shape, 3, "f4"), "fp8")
    assert_array_equal(np.float32(found), np.full(shape, 3, "f4"), strict=True)


@on("numpy")
def test_a_large_transpose(device, ops):
    x = random_values("float32", (701, 1030)).T
    assert_same_bits(device(ops).cast(x, "fp8"), reference_cast(x, "float8_e4m3fn"))


@on("numpy")
@pytest.mark.parametrize("margin", [3, 4])
def test_an_output_larger_than_the_cache(device, ops, margin):
    x = np.arange(9_000_001, dtype="f4")
    buffer = np.full(x.size + 2 * margin, -1, "i4")
    device(ops).cast(x, "int32", out=buffer[margin:-margin])
    assert_array_equal(buffer, np.pad(np.int32(x), margin, constant_values=-1))


@on("numpy", "torch", "emulated")
def test_elements_beside_a_strided_out_are_untouched(device, ops):
    buffer = np.full((5, 200), -1, "i4")
    device(ops).cast(np.ones((3, 67), "f4"), "int32", out=buffer[1:4, 3:137:2])
    expected = np.full((5, 200), -1)
    expected[1:4, 3:137:2] = 1
    assert_array_equal(buffer, expected)


@on("numpy", "torch", "emulated")
@pytest.mark.parametrize(
    "views",
    [
        lambda x: (x, x),
        lambda x: (x[:-1], x[1:]),
        lambda x: (x[:, 1:], x[:, :-1]),
        lambda x: (x.T, x),
        lambda x: (np.broadcast_to(x[0], x.shape), x),
    ],
    ids=["same", "a row on", "a column back", "transposed", "broadcast"],
)
def test_an_out_that_overlaps_the_input_is_right(device, ops, views):
    x, out = views(np.arange(300 * 300, dtype="f4").reshape(300, 300))
    expected = np.int32(x)
    assert_array_equal(device(ops).cast(x, "int32", out=out.view("i4")), expected)


@on("numpy")
def test_a_narrow_out_at_the_start_of_its_input_is_right(device, ops):
    x = np.random.default_rng(0).normal(size=200_000).astype("f4")
    expected = reference_cast(x, "float8_e4m3fn")
    out = x.view(expected.dtype)[: x.size]
    assert_same_bits(device(ops).cast(x, "fp8", out=out), expected)


@on("numpy", "torch")
@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(5, "i4"), ValueError, r"'out' has shape \(5,\), but needs \(4,\)"),
        (np.zeros(4, "i8"), TypeError, "'out' is int64, but must be int32"),
        (np.broadcast_to(np.zeros(1, "i4"), 4), ValueError, "'out'"),
    ],
)
def test_an_out_that_does_not_fit_is_left_as_it_was(device, ops, out, error, message):
    with pytest.raises(error, match=f"^cast: {message}"):
        device(ops).cast(np.ones(4, "f4"), "int32", out=out)
    assert not out.any()


def test_operands_that_do_not_broadcast_are_named(ops):
    with pytest.raises(ValueError, match=r"'a' has shape \(2,\) and 'b'.*\(3,\)"):
        ops.add_relu_cast(np.ones(2), np.ones(3), "int8")


@on("numpy")
def test_more_than_2_to_the_31_elements(device, ops):
    column = np.float32(np.arange(2**15 + 1) % 7)[:, None]
    found = device(ops).cast(np.broadcast_to(column, (len(column), 2**16)), "int4_x2")
    assert_array_equal(found[:, [0, -1]], np.repeat(column * 0x11, 2, axis=1))


@on("numpy")
def test_offsets_beyond_32_bits(device, ops):
    # Pages that are never touched cost nothing.
    rows = np.zeros((3, 2**30 + 64), "u1")[:, -70:]
    rows[...] = np.arange(210).reshape(3, 70)
    assert_array_equal(device(ops).cast(rows, "float32").ravel(), np.arange(210))
