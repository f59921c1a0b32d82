"""Copies of a GEMM's factors whose rows start on 16 bytes, for where tuning chose them."""

from collections.abc import Callable, Sequence
from typing import Any

from opgen.expr.functions import round_up
from opgen.runtime.arrays import Library
from opgen.runtime.call import Call
from opgen.runtime.meta import Meta

_VECTOR_BYTES = 16


def unaligned_factors(call: Call) -> tuple[str, ...]:
    """The names of those that padding would change."""
    product = call.inference.product
    assert product
    pairs = zip(product.names, (product.a, product.b), strict=True)
    return tuple(dict.fromkeys(name for name, meta in pairs if _is_unaligned(meta)))


def _is_unaligned(meta: Meta) -> bool:
    if meta.ndim < 2 or min(meta.storage_shape[-2:]) < 2:
        return False
    pitch = max(map(abs, meta.storage_strides[-2:]))
    return pitch * meta.dtype.itemsize % _VECTOR_BYTES != 0


def padded_copy(library: Library, array: Any) -> Any:
    """A view with the array's shape. Its last two axes keep their order in memory."""
    meta = library.describe(array)
    *_, row_stride, column_stride = meta.storage_strides
    by_columns = abs(row_stride) < abs(column_stride)
    *outer, length = (array.mT if by_columns else array).shape
    pitch = round_up(length, _VECTOR_BYTES // meta.dtype.itemsize)
    room = Meta.stored((*outer, pitch), meta.dtype, None)
    rows = library.aligned_empty(room, library.device(array))[..., :length]
    copy = rows.mT if by_columns else rows
    library.assign(copy, array)
    return copy


def padding(
    function: Callable[..., Any], library: Library, places: Sequence[int]
) -> Callable[..., Any]:
    """`function`, given padded copies of the arguments in `places`."""

    def padded(*arguments: Any) -> Any:
        passed = [*arguments]
        for place in places:
            passed[place] = padded_copy(library, passed[place])
        return function(*passed)

    return padded
