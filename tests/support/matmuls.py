"""Random operands of `numpy.matmul`, in every rank and layout."""

import numpy as np


def any_view(array, random):
    """The same values, in a random order of axes, with random steps and an offset."""
    if random.random() < 0.4:
        return array.copy()
    order = random.permutation(array.ndim)
    steps = random.choice([1, 1, 1, 2, -1], array.ndim)
    sizes = np.array(array.shape, int) * abs(steps) + 1
    storage = np.zeros(sizes[order], array.dtype).transpose(np.argsort(order))
    view = storage[(*(slice(1, None),) * array.ndim, ...)]
    view = view[(*(slice(None, None, step) for step in steps), ...)]
    view[...] = array
    return view


def broadcasting_to(shape, random):
    """A shape with some of these axes left out or set to 1."""
    kept = shape[random.integers(len(shape) + 1) :] if random.random() < 0.4 else shape
    return tuple(1 if random.random() < 0.25 else size for size in kept)


def matmul_shapes(random, longest=100):
    """The shapes of `a`, `b` and `a @ b`."""
    m, n, k = (int(longest ** random.random()) for _ in "mnk")
    batch = tuple(random.integers(1, 4, random.choice([0, 0, 1, 2, 3])))
    a = (k,) if random.random() < 0.1 else (*broadcasting_to(batch, random), m, k)
    b = (k,) if random.random() < 0.1 else (*broadcasting_to(batch, random), k, n)
    return a, b, (np.zeros(a, bool) @ np.zeros(b, bool)).shape
