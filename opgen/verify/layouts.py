"""The ways in which a caller's tensors may lie in memory."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from itertools import count

from opgen.dtypes import DTYPES
from opgen.runtime.tuning.calls import Layout, listed
from opgen.trial.subject import Request

# Also takes a number that differs between tensors, so that no two share their strides.
_Arrange = Callable[[Layout, int], Layout]


def _with_gaps(layout: Layout, number: int, inner_axes: int, step: int) -> Layout:
    """A slice of a longer tensor, with room after each block of the innermost axes."""
    strides, stride = [], 1
    for inner, size in enumerate(reversed(layout.shape)):
        stride += (inner == inner_axes) * step * number
        strides.append(stride)
        stride *= max(size, 1)
    return Layout.of(layout.dtype, layout.shape, strides[::-1])


def _transposed(layout: Layout, number: int) -> Layout:
    strides = Layout.of(layout.dtype, layout.shape[::-1]).strides[::-1]
    return Layout.of(layout.dtype, layout.shape, strides)


def _outermost_times(layout: Layout, number: int, factor: int) -> Layout:
    strides = [each * factor for each in layout.strides[:1]] + [*layout.strides[1:]]
    return Layout.of(layout.dtype, layout.shape, strides)


_ARRANGEMENTS: dict[str, _Arrange] = {
    "padded rows": partial(_with_gaps, inner_axes=1, step=16),
    "rows of an odd pitch": partial(_with_gaps, inner_axes=1, step=1),
    "padded matrices": partial(_with_gaps, inner_axes=2, step=16),
    "padded blocks of three axes": partial(_with_gaps, inner_axes=3, step=16),
    "gaps between elements": partial(_with_gaps, inner_axes=0, step=1),
    "transposed": _transposed,
    "reversed": partial(_outermost_times, factor=-1),
    "broadcast": partial(_outermost_times, factor=0),
}


def rearranged(
    dense: Request,
    names: Collection[str],
    may_repeat: Collection[str],
    may_reverse: bool,
) -> Iterator[tuple[str, Request]]:
    """The call with these tensors in each arrangement, and at misaligned addresses."""
    for label, arrange in _ARRANGEMENTS.items():
        if label != "reversed" or may_reverse:
            moved = [n for n in names if label != "broadcast" or n in may_repeat]
            yield label, _arranged(dense, moved, arrange)
    layouts = {name: listed(dense.tensors[name]) for name in names}
    offsets = {n: DTYPES[each[0].dtype].itemsize for n, each in layouts.items() if each}
    yield "misaligned", dense._replace(offsets=offsets)


def _arranged(dense: Request, names: Collection[str], arrange: _Arrange) -> Request:
    numbers = count(1)
    return dense.relaid(
        lambda n, each: arrange(each, next(numbers)) if n in names else each
    )
