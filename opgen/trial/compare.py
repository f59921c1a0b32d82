"""Whether a result is right, allowing for another order of summation."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from opgen.dtypes import DTYPES
from opgen.trial.buffers import Array, numpy_dtype

_TOLERANCES = {
    "float64": 1e-10,
    "float32": 1e-4,
    "tf32": 4e-3,
    "float16": 4e-3,
    "bfloat16": 2e-2,
}
# Of narrow integers rounded from floats, this share may round the other way.
_NEAR_TIES = 0.01
# Compared at a time, so that the temporaries stay in cache.
_CHUNK = 1 << 16


def tolerance_of(dtypes: Iterable[str]) -> float:
    """The relative error to expect of arithmetic in the coarsest of these types."""
    return max((_TOLERANCES.get(name, 0.0) for name in dtypes), default=0.0)


def difference(got: Array, expected: Array, dtype: str, tolerance: float) -> str | None:
    """How `got`, of this dtype, is wrong; `None` if it is right.

    A float may be off by `tolerance` times the sum of its own size and the typical one,
    since a sum that cancels keeps the error of its terms. NaN equals NaN. Integers are
    exact, but for a few narrow ones that a float computation may round the other way.
    """
    if got.shape != expected.shape:
        return f"has the shape {got.shape}, where {expected.shape} is expected"
    wrong = _wrong(got.reshape(-1), expected.reshape(-1), dtype, tolerance)
    if not wrong.any():
        return None
    first = tuple(map(int, np.unravel_index(wrong.argmax(), got.shape)))
    return (
        f"differs in {np.count_nonzero(wrong):,} of {got.size:,} elements: at "
        f"{list(first)} it is {got[first]}, where {expected[first]} is expected"
    )


def _wrong(got: Array, expected: Array, name: str, tolerance: float) -> Array:
    dtype = DTYPES[name]
    if got.dtype == expected.dtype:
        bits = f"u{got.itemsize}"
        unequal: Array = got.view(bits) != expected.view(bits)
        if not unequal.any():
            return unequal
    if dtype.is_float and not dtype.packs:
        with np.errstate(all="ignore"):
            return _wrong_floats(got, expected, name, tolerance)
    if dtype.bits > 16 or dtype.packs or name == "bool":
        return np.asarray(got != expected)
    gaps: Array = np.abs(got.astype(np.float32) - expected.astype(np.float32))
    is_few = np.count_nonzero(gaps) <= _NEAR_TIES * gaps.size
    return ~(gaps <= (1 if tolerance and is_few else 0))


def _wrong_floats(got: Array, expected: Array, name: str, tolerance: float) -> Array:
    # Only here, since it is slow to import, and only a sandbox needs it.
    import ml_dtypes

    real = np.float64 if name == "float64" else np.float32
    limits: Any = ml_dtypes.finfo(numpy_dtype(name))
    tolerance = max(tolerance, tolerance_of([name]))
    # A narrow float may round to its other neighbour.
    relative = max(tolerance, float(limits.eps))
    absolute = tolerance * _typical(expected) + float(limits.smallest_subnormal)
    wrong = np.empty(got.size, bool)
    for start in range(0, got.size, _CHUNK):
        part = slice(start, start + _CHUNK)
        ours, theirs = got[part].astype(real), expected[part].astype(real)
        # A reference may work in a wider type, in which the result does not overflow.
        rounded = expected[part].astype(got.dtype, copy=False).astype(real)
        close = np.isclose(ours, theirs, relative, absolute, equal_nan=True)
        wrong[part] = ~close & (ours != rounded)
    return wrong


def _typical(values: Array) -> float:
    """A size that nine in ten values are within, of those finite and not zero."""
    sizes = np.abs(values[:: len(values) // _CHUNK * 16 + 1].astype(np.float64))
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return float(np.quantile(sizes, 0.9)) if sizes.size else 0.0
