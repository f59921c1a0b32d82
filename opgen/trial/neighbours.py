"""Calls near a given one, with the odd sizes on which a kernel is likeliest to fail."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, islice

from opgen.runtime.tuning.calls import Layout, listed
from opgen.trial.subject import Request

# A tensor's name, its place in its list, and one of its axes.
Axis = tuple[str, int, int]

_STEPS = (1, 3, 2, 4, 8, 16, 32, 64, 128, 256)
# Sets of axes to try, for ops of so many tensors that not every set can be.
_MOST_TRIES = 2000


def reshaped(
    request: Request,
    is_call: Callable[[Request], bool],
    is_wanted: Callable[[Request], bool],
) -> list[Request]:
    """A larger and a smaller call, where `is_wanted` allows. `request` has no outputs.

    Each dimension moves by the least step that is allowed, and no two by the same where
    that can be helped, so that a square does not stay square.
    """
    dimensions = list(_dimensions(request, is_call))
    found = []
    for sign in (1, -1):
        moved = request
        for index, axes in enumerate(dimensions):
            steps = (sign * step for step in (2 * index + 1, *_STEPS))
            nearby = filter(None, (_moved(moved, axes, step) for step in steps))
            moved = next(filter(is_wanted, nearby), moved)
        if moved != request:
            found.append(moved)
    return found


def _dimensions(
    request: Request, is_call: Callable[[Request], bool]
) -> Iterator[tuple[Axis, ...]]:
    """The smallest sets of axes that can change together, as K does in both operands."""
    sizes = {
        (name, place, axis): size
        for name, layouts in request.tensors.items()
        for place, layout in enumerate(listed(layouts))
        for axis, size in enumerate(layout.shape)
    }
    # Axes of one size are the likeliest to be one dimension, however many they are.
    alike = [
        tuple(a for a in sizes if sizes[a] == n) for n in dict.fromkeys(sizes.values())
    ]
    subsets = (s for n in range(1, len(sizes) + 1) for s in combinations(sizes, n))
    free = set(sizes)
    for axes in (*islice(subsets, _MOST_TRIES), *alike):
        if free.issuperset(axes):
            # A doubling suits any rule of divisibility, and a step of one any limit.
            unit = math.gcd(*map(sizes.__getitem__, axes))
            probes = filter(None, (_moved(request, axes, step) for step in (unit, -1)))
            if any(map(is_call, probes)):
                free.difference_update(axes)
                yield axes


def _moved(request: Request, axes: tuple[Axis, ...], step: int) -> Request | None:
    """With the axes' common factor changed by `step`, so their ratios stay."""
    layouts = {name: [*listed(each)] for name, each in request.tensors.items()}
    unit = math.gcd(*(layouts[name][place].shape[axis] for name, place, axis in axes))
    if unit == 0 or unit + step < 1:
        return None
    for name, place, axis in axes:
        layouts[name][place] = _resized(layouts[name][place], axis, unit, step)
    moved = {name: iter(each) for name, each in layouts.items()}
    return request.relaid(lambda name, _: next(moved[name]))


def _resized(layout: Layout, axis: int, unit: int, step: int) -> Layout:
    """Dense, with its axes in the same order in memory."""
    shape = [*layout.shape]
    shape[axis] = shape[axis] // unit * (unit + step)
    strides, stride = [0] * len(shape), 1
    for each in sorted(range(len(shape)), key=lambda a: (abs(layout.strides[a]), -a)):
        strides[each], stride = stride, stride * shape[each]
    return Layout.of(layout.dtype, shape, strides)
