"""How a tensor-core kernel reads a problem's matrices, and which it must pad first.

This foresees what cuda/gemm/tensor_core.h and staging.h decide in each call, less the
pointers' alignment. They check for themselves, so an error here could only cost speed.
"""

from typing import NamedTuple

from opgen.runtime.gemm.cuda_tiles import Tile
from opgen.runtime.gemm.problem import Matrix, Problem

_VECTOR, _CACHE_LINE = 16, 128


class Stored(NamedTuple):
    """One of `a`, `b` and `out`, turned so that the kernel reads along its rows."""

    name: str
    # Whether the kernel can address it where it is.
    fits: bool
    # The room that a padded copy takes.
    padded_bytes: int


class Arrangement(NamedTuple):
    """The C++ `Arrangement`, and the sizes that the kernel sees."""

    m: int
    n: int
    k: int
    swapped: bool
    majors: tuple[str, ...]
    spreads: tuple[str, ...]
    matrices: tuple[Stored, ...]

    @property
    def cpp(self) -> str:
        arguments = [
            *(f"opgen::cuda::Major::{major}" for major in self.majors),
            str(self.swapped).lower(),
            *(f"opgen::cuda::Spread::{spread}" for spread in self.spreads),
        ]
        return f"opgen::cuda::Arrangement<{', '.join(arguments)}>"

    def copied(self, pad: str) -> list[Stored]:
        """The matrices for which a variant's `pad` makes room."""
        if pad == "none":
            return []
        return [each for each in self.matrices if pad == "all" or not each.fits]

    def workspace(self, pad: str) -> int:
        return sum(each.padded_bytes + _CACHE_LINE for each in self.copied(pad))


def arrange(problem: Problem, tile: Tile) -> Arrangement:
    factors = [("a", problem.a, problem.m), ("b", _transposed(problem.b), problem.n)]
    out, operands = problem.out, problem.operands
    swapped = out.row_stride == 1 and out.column_stride not in (0, 1)
    if swapped:
        factors.reverse()
        out, operands = _transposed(out), tuple(map(_transposed, operands))
    (_, a, m), (_, b, n) = factors
    majors = (_major(a, tile, tile.tile_m), _major(b, tile, tile.tile_n))
    k = problem.k
    if "k" in majors:
        k = _round_up(k, _VECTOR // a.dtype.itemsize)

    def stored(
        name: str, matrix: Matrix, rows: int, columns: int, grows: bool
    ) -> Stored:
        size = matrix.dtype.itemsize
        pitch = _round_up(columns * size, _VECTOR)
        if pitch >= 8 * _CACHE_LINE:
            pitch = _round_up(pitch, _CACHE_LINE)
        count = problem.batch if any(matrix.batch_strides) else 1
        fits = not grows and _is_addressable(matrix, rows, columns)
        return Stored(name, fits, count * rows * pitch)

    matrices = [
        (
            stored(name, matrix, extent, k, k != problem.k)
            if major == "k"
            else stored(name, _transposed(matrix), k, extent, k != problem.k)
        )
        for (name, matrix, extent), major in zip(factors, majors, strict=True)
    ]
    matrices.append(stored("out", out, m, n, False))
    return Arrangement(
        m, n, k, swapped, majors, (*map(_spread, operands),), (*matrices,)
    )


def _transposed(matrix: Matrix) -> Matrix:
    return matrix._replace(
        row_stride=matrix.column_stride, column_stride=matrix.row_stride
    )


def _major(factor: Matrix, tile: Tile, tile_extent: int) -> str:
    """K, unless the factor is dense across K and the kernel can read it so."""
    size = factor.dtype.itemsize
    if tile.kernel == "wgmma":
        reads_across = size == 2
    else:
        reads_across = size > 1 and tile_extent * size >= _CACHE_LINE
    lies_across = factor.row_stride == 1 and factor.column_stride != 1
    return "mn" if reads_across and lies_across else "k"


def _is_addressable(matrix: Matrix, rows: int, columns: int) -> bool:
    size = matrix.dtype.itemsize
    pitch = columns if rows == 1 else matrix.row_stride
    return (
        matrix.column_stride == 1
        and pitch >= columns
        and all(
            each * size % _VECTOR == 0 and 0 <= each * size < 1 << 40
            for each in (columns, pitch, *matrix.batch_strides)
        )
    )


def _spread(operand: Matrix) -> str:
    if operand.column_stride == 0:
        return "column" if operand.row_stride else "scalar"
    if operand.column_stride == 1:
        return "matrix" if operand.row_stride else "row"
    return "any"


def _round_up(size: int, step: int) -> int:
    return -(-size // step) * step
