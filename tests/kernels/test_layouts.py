"""What a kernel is promised of strides, alignment and overlap, and the copies that keep it."""

import numpy as np
import pytest

from opgen.runtime.copies import CopyWarning
from tests.support.devices import on

ENTRY = """
- schema: "{name}(Tensor! y, Tensor x) -> int"
  infer_meta:
    shape: {{x: "(*rows, d)", y: "(*rows, d)"}}
    dtype: {{x: float32, y: x}}
  kernel:
    func: add
    param: [y, y.stride(rows), x, x.stride(rows), rows, d]
    cpu: {{source: k.cc}}
    {more}
"""
KEYS = {
    "dense": "",
    "strided": "strided: {x: [rows], y: [rows]}",
    "aligned": "align: {x: 64}",
    "never": "copy: false",
    "aliasing": "may_alias: [y, x]",
}
KERNEL = """
#include <stdint.h>
int64_t add(float* y, long y_stride, const float* x, long x_stride, long rows, long d) {
  for (long r = 0; r < rows; ++r)
    for (long i = 0; i < d; ++i) y[r * y_stride + i] += x[r * x_stride + i];
  return intptr_t(x);
}
"""


@pytest.fixture(scope="module")
def built(package):
    spec = "".join(ENTRY.format(name=name, more=more) for name, more in KEYS.items())
    return package(spec, {"k.cc": KERNEL})


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


VIEWS = {
    "transposed": lambda: numbers(4, 3, 2).T,
    "sliced": lambda: numbers(2, 3, 9)[..., 1:5],
    "reversed": lambda: numbers(2, 3, 4)[::-1, :, ::-1],
    "stepped": lambda: numbers(4, 3, 8)[::2, :, ::2],
    "big-endian": lambda: numbers(2, 3, 4).astype(">f4"),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_any_view_is_copied_in_and_back(built, view):
    for _ in range(2):
        y = view()
        built.dense(y, view())
        np.testing.assert_array_equal(y, 2 * view())


@on("numpy", "torch")
def test_a_large_transposed_view_is_copied_bit_for_bit(built, device):
    bits = np.random.default_rng(0).integers(0x7F000000, size=(301, 257), dtype="u4")
    y, x = np.zeros((301, 257), "f4").T, bits.view("f4").T
    device(built).dense(y, x)
    np.testing.assert_array_equal(y, x)


def test_a_free_dimension_needs_no_copy(built, monkeypatch):
    monkeypatch.setenv("OPGEN_COPIES", "error")
    buffer = numbers(2, 3, 8)
    expected = buffer[..., :4] + buffer[..., 4:]
    assert built.strided(buffer[..., :4], buffer[..., 4:]) == buffer.ctypes.data + 16
    np.testing.assert_array_equal(buffer[..., :4], expected)


def test_a_starred_group_must_collapse_to_one_stride(built):
    ragged = numbers(2, 5, 4)[:, :3]
    y = np.zeros((2, 3, 4), "f4")
    built.strided(y, ragged)
    np.testing.assert_array_equal(y, ragged)
    with pytest.raises(
        ValueError, match="'y' must be dense but for one stride along rows"
    ):
        built.strided(ragged, y)


def test_a_misaligned_tensor_is_copied(built):
    buffer = numbers(40)
    for start in range(17):
        y = np.zeros(8, "f4")
        assert built.aligned(y, buffer[start : start + 8]) % 64 == 0
        assert y[0] == start


def test_copies_can_be_forbidden_or_shown(built, monkeypatch):
    y, x = np.zeros((2, 3, 4), "f4"), VIEWS["transposed"]()
    with pytest.raises(ValueError, match=r"'x' must be dense.*kernel\.copy"):
        built.never(y, x)
    monkeypatch.setenv("OPGEN_COPIES", "error")
    with pytest.raises(ValueError, match="OPGEN_COPIES=error"):
        built.dense(y, x)
    assert not y.any()
    monkeypatch.setenv("OPGEN_COPIES", "warn")
    with pytest.warns(CopyWarning, match="dense: 'x' must be dense"):
        built.dense(y, x)


def test_a_written_tensor_shares_nothing_unless_allowed(built):
    y = numbers(9)
    with pytest.raises(
        ValueError, match="'y' is written, but shares elements with 'x'"
    ):
        built.dense(y[1:], y[:-1])
    doubled = np.lib.stride_tricks.as_strided(y, (2, 4), (4, 4))
    with pytest.raises(ValueError, match="'y' is written, but overlaps itself"):
        built.dense(doubled, numbers(2, 4))
    built.aliasing(y, y)
    np.testing.assert_array_equal(y, 2 * numbers(9))


def test_a_read_only_array_is_read_but_never_written(built):
    frozen, y = numbers(4), np.zeros(4, "f4")
    built.dense(y, frozen.copy())
    frozen.flags.writeable = False
    assert built.dense(y, frozen) == frozen.ctypes.data
    with pytest.raises(ValueError, match="'y' is written, but is read-only"):
        built.dense(frozen, y)
    np.testing.assert_array_equal(frozen, numbers(4))


def test_overlap_agrees_with_numpy_on_random_views(built):
    rng, buffer = np.random.default_rng(0), numbers(6, 12)

    def view():
        row, column, step = rng.integers(4), rng.integers(6), rng.integers(1, 3)
        return buffer[row::step, column::step][:2, :3]

    for y, x in ((view(), view()) for _ in range(200)):
        try:
            built.dense(y, x)
            refused = False
        except ValueError:
            refused = True
        assert refused == np.shares_memory(y, x)
