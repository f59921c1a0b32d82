"""What the choice of a built-in GEMM's variant depends on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opgen.dtypes import DType


class View(NamedTuple):
    """A tensor as it is passed: `shape` counts elements, `strides` units of storage."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def transposed(self) -> "View":
        """With its last two axes swapped, as `.T` means in `compute`."""
        shape, strides = (
            (*items[:-2], *reversed(items[-2:])) for items in (self.shape, self.strides)
        )
        return View(self.dtype, shape, strides)

    def stride(self, back: int) -> int:
        """The stride of the axis `back` from the end, as broadcasting reads it."""
        varies = 0 < back <= len(self.shape) and self.shape[-back] != 1
        return self.strides[-back] if varies else 0


class Matrix(NamedTuple):
    """A batch of matrices. A stride is 0 along an axis that does not vary."""

    dtype: DType
    row_stride: int
    column_stride: int
    # One for each batch axis that is left after merging, outermost first.
    batch_strides: tuple[int, ...] = ()


class Problem(NamedTuple):
    """`batch` products of `a` (m x k) and `b` (k x n)."""

    m: int
    n: int
    k: int
    batch: int
    a: Matrix
    b: Matrix
    out: Matrix
    # The epilogue's tensors that are present, as m x n.
    operands: tuple[Matrix, ...] = ()
    # Whether either side of `@` has block scales.
    scaled: bool = False
    tf32: bool = False
    # As in `Compilation`: None for this machine's processor.
    target: str | None = None


class Unit(NamedTuple):
    """What a variant adds to a translation unit: `tile` is a C++ type from `header`."""

    header: str
    tile: str
    cutlass: bool = False
    flags: tuple[str, ...] = ()
    # Bytes that the call needs as its `workspace` tensor. Any size, one binary.
    workspace: int = 0


def describe(
    a: View,
    b: View,
    out: View,
    operands: Sequence[View] = (),
    *,
    scaled: bool = False,
    tf32: bool = False,
    target: str | None = None,
) -> Problem:
    """The problem that `GemmProblem` in gemm.h makes of `a @ b`, after any `.T`."""
    has_m, has_n = len(a.shape) > 1, len(b.shape) > 1
    inner = has_m + has_n
    m = out.shape[-inner] if has_m else 1
    n = out.shape[-1] if has_n else 1
    results = (out, *operands)
    rows = [a.stride(2), b.stride(1 + has_n)]
    rows += [view.stride(inner * has_m) for view in results]
    columns = [a.stride(1), *(view.stride(has_n) for view in (b, *results))]

    axes: list[tuple[int, list[int]]] = []
    for back in range(len(out.shape) - inner, 0, -1):
        size = out.shape[-back - inner]
        strides = [a.stride(back + 2), b.stride(back + 2)]
        strides += [view.stride(back + inner) for view in results]
        if size != 1:
            merges = axes and axes[-1][1] == [stride * size for stride in strides]
            axes.append((size * axes.pop()[0] if merges else size, strides))

    if axes:
        size, strides = axes[-1]
        folded = [strides[0], rows[1], *strides[2:]] if m == 1 else rows
        if strides == [m * folded[0], 0, *(m * stride for stride in folded[2:])]:
            m, rows = m * size, folded
            axes.pop()

    left, right, result, *extras = (
        Matrix(view.dtype, rows[i], columns[i], tuple(axis[1][i] for axis in axes))
        for i, view in enumerate((a, b, *results))
    )
    batch = math.prod(size for size, _ in axes)
    return Problem(
        m, n, a.shape[-1], batch, left, right, result, (*extras,), scaled, tf32, target
    )
