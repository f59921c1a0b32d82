"""The shapes that `compute` infers. `<opgen/shapes.h>` does the same for the stubs."""

import math
from collections.abc import Sequence
from typing import Any

from opgen.expr.functions import ceil_div
from opgen.runtime.meta import Meta

Shape = tuple[int, ...]


def product(sizes: Sequence[int]) -> int:
    return math.prod(sizes)


def between(sizes: Shape, before: int, after: int) -> Shape:
    return sizes[before : len(sizes) - after]


def _joined(a: Shape, b: Shape) -> Shape | None:
    if len(a) < len(b):
        a, b = b, a
    extra = len(a) - len(b)
    sizes = list(a[:extra])
    for ours, theirs in zip(a[extra:], b, strict=True):
        if ours != 1 and theirs != 1 and ours != theirs:
            return None
        sizes.append(theirs if ours == 1 else ours)
    return tuple(sizes)


def broadcast(*named: Any) -> Shape:
    """Takes names and tensors in turn. An absent tensor has no axes."""
    shape: Shape = ()
    seen = []
    for name, tensor in zip(named[::2], named[1::2], strict=True):
        if tensor is None:
            continue
        seen.append((name, tensor.shape))
        if (joined := _joined(shape, tensor.shape)) is None:
            shapes = " and ".join(f"'{name}' has shape {size}" for name, size in seen)
            raise ValueError(f"{shapes}, which do not broadcast together")
        shape = joined
    return shape


def check_broadcast(name: str, tensor: Meta | None, shape: Shape) -> None:
    if tensor is not None and _joined(tensor.shape, shape) != shape:
        raise ValueError(
            f"'{name}' has shape {tensor.shape}, which does not broadcast to {shape}"
        )


def product_shape(
    a_name: str, a: Meta, a_transposed: bool, b_name: str, b: Meta, b_transposed: bool
) -> Shape:
    """The shape of `a @ b`, where either may have its last two axes swapped."""
    for name, tensor in (a_name, a), (b_name, b):
        if not tensor.shape:
            raise ValueError(f"'{name}' has shape (), but a product needs an axis")
    *m, k = a.shape[-2:][::-1] if a_transposed else a.shape[-2:]
    inner, *n = b.shape[-2:][::-1] if b_transposed else b.shape[-2:]
    batch = _joined(a.shape[:-2], b.shape[:-2])
    if k == inner and batch is not None:
        return (*batch, *m, *n)
    shapes = f"'{a_name}' has shape {a.shape} and '{b_name}' has shape {b.shape}"
    if k != inner:
        raise ValueError(
            f"{shapes}, but their inner sizes, {k} and {inner}, must agree"
        )
    raise ValueError(f"{shapes}, but their leading axes must broadcast")


def block_size(shape: Shape, block: int, *scales: Meta | None) -> int:
    """0 is the whole row or, if one of `scales` varies along the row, one element."""
    if block < 0:
        raise ValueError(f"a block's size is {block}, but must not be negative")
    if block > 0:
        return block
    by_element = any(each and each.shape and each.shape[-1] != 1 for each in scales)
    return 1 if by_element or not shape or shape[-1] == 0 else shape[-1]


def blocks_of(shape: Shape, block: int) -> Shape:
    return (*shape[:-1], ceil_div(shape[-1], block)) if shape else ()


def output(name: str, shape: Sequence[int], dtype: Any) -> Meta:
    """An output, if there can be one like it."""
    shape = tuple(shape)
    if any(size < 0 for size in shape):
        raise ValueError(f"'{name}' would have the shape {shape}")
    if dtype.packs and (not shape or shape[-1] % 2):
        raise ValueError(
            f"'{name}' would have the shape {shape}, but {dtype} packs two elements "
            "a byte, and needs an even last axis"
        )
    return Meta(shape, dtype)
