"""Random operands of `numpy.matmul`, in every rank and layout."""

import ml_dtypes
import numpy as np

from tests.support.casts import numpy_dtype


def operand(dtype, shape, random):
    if "int" in dtype:
        return random.integers(-128, 128, shape).astype(dtype)
    return random.normal(size=shape).astype(numpy_dtype(dtype))


def assert_product(found, a, b, epilogue=np.positive):
    """Allows for the sums' rounding, in any order, and then for the output's."""
    a, b = np.float64(a), np.float64(b)
    expected, allowed = np.asarray(epilogue(a @ b)), 0
    assert found.shape == expected.shape
    if found.dtype.kind != "i":
        noise = 2.0 ** (-50 if found.itemsize == 8 else -21) * (abs(a) @ abs(b) + 1)
        ends = (abs(epilogue(a @ b + sign * noise) - expected) for sign in (1, -1))
        facts = ml_dtypes.finfo(found.dtype)
        allowed = sum(ends) + float(facts.eps) * (abs(expected) + 1)
    wrong = ~(abs(np.float64(found) - expected) <= allowed)
    assert not wrong.any(), (a.shape, b.shape, found[wrong][:5], expected[wrong][:5])


def any_view(array, random, steps=(1, 1, 1, 2, -1)):
    """The same values, in a random order of axes, with random steps and an offset."""
    if random.random() < 0.4:
        return array.copy()
    order = random.permutation(array.ndim)
    steps = random.choice(steps, array.ndim)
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
