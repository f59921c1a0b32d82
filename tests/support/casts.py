"""An oracle for casts, and the inputs that tell a wrong cast from a right one.

It shares no method with the product, which works on bits: it divides by the spacing of
the target's values in exact arithmetic, and takes the formats' facts from ml_dtypes.
"""

from functools import cached_property

import ml_dtypes
import numpy as np

from opgen.dtypes import DTYPES

DETERMINISTIC_MODES = ("rint", "round", "floor", "ceil", "trunc", "odd")
MODES = (*DETERMINISTIC_MODES, "stochastic")
UNPACKED = [name for name, dtype in DTYPES.items() if not dtype.packs]
NARROW = [name for name in UNPACKED if DTYPES[name].bits <= 16]


def numpy_dtype(name):
    return np.dtype(getattr(ml_dtypes, name, name))


def overflows(source, target):
    """The overflow modes that a cast accepts."""
    source, target = DTYPES[source], DTYPES[target]
    modes = ["auto", "saturate"]
    if target.has_nan:
        modes.append("nonfinite")
    if target.category in ("int", "uint") and not source.is_float:
        modes.append("wrap")
    return modes


def every_value(name):
    """Each code of a dtype of 16 bits or fewer."""
    dtype = DTYPES[name]
    codes = np.arange(1 << dtype.bits, dtype=f"u{dtype.itemsize}")
    return codes.view(numpy_dtype(name))


def pack(elements):
    codes = elements.view(np.uint8) & 15
    return codes[..., 0::2] | codes[..., 1::2] << 4


def unpack(units, name):
    codes = np.stack([units & 15, units >> 4], axis=-1)
    shape = (*units.shape[:-1], 2 * units.shape[-1])
    return codes.reshape(shape).view(numpy_dtype(name))


def _spacing(exact, target):
    """The gap between the target's values on each side of `exact`."""
    if not DTYPES[target].is_float:
        return 1
    facts = ml_dtypes.finfo(numpy_dtype(target))
    exponent = np.where(exact == 0, facts.minexp, np.frexp(exact)[1] - 1)
    return np.ldexp(
        exact.dtype.type(1), np.maximum(exponent, facts.minexp) - facts.nmant
    )


class Bracket:
    """Where values lie between their neighbours in a target dtype."""

    def __init__(self, values, target):
        self.values, self.target = np.asarray(values), DTYPES[target]
        self.dtype = numpy_dtype(target)
        wide = self.values.dtype.name in ("int64", "uint64") or self.target.bits == 64
        with np.errstate(invalid="ignore"):
            exact = (
                self.values if self.values.itemsize == 8 else np.float64(self.values)
            )
            self.exact = np.asarray(exact).astype(np.longdouble if wide else np.float64)
            self.spacing = _spacing(self.exact, target)
            self.negative = np.signbit(self.exact)
            self.fraction, self.whole = np.modf(np.abs(self.exact) / self.spacing)

    @cached_property
    def is_odd(self):
        return np.floor(self.whole / 2) * 2 != self.whole

    def cast(self, mode="auto", overflow="auto", random=None):
        if self.target.name == "bool":
            return self.exact != 0
        if overflow == "wrap":
            codes = self.values.astype(np.int64).astype(f"u{self.target.itemsize}")
            return (codes & (1 << self.target.bits) - 1).view(self.dtype)
        if mode in ("auto", "none"):
            mode = "trunc" if mode == "auto" and not self.target.is_float else "rint"
        with np.errstate(invalid="ignore", over="ignore"):
            size = (self.whole + self._goes_up(mode, random)) * self.spacing
            if self.target.is_float:
                return self._float(size, mode, overflow).astype(self.dtype)
            limits = ml_dtypes.iinfo(self.dtype)
            signed = np.where(np.isnan(size), 0, np.copysign(size, self.exact))
            whole = np.clip(signed, *map(size.dtype.type, (limits.min, limits.max)))
            return whole.astype("i8" if limits.min else "u8").astype(self.dtype)

    def _goes_up(self, mode, random):
        """Whether each magnitude goes to its larger neighbour."""
        fraction = self.fraction
        match mode:
            case "rint":
                return (fraction > 0.5) | (fraction == 0.5) & self.is_odd
            case "round":
                return fraction >= 0.5
            case "floor" | "ceil":
                return (fraction > 0) & (self.negative == (mode == "floor"))
            case "trunc":
                return False
            case "stochastic":
                return fraction >= 1 - random / 2.0**32
        if self.target.name == "float8_e8m0fnu":  # Its last bit is the exponent's.
            return (fraction > 0) & (self.whole > 0) & (np.log2(self.spacing) % 2 == 1)
        return (fraction > 0) & ~self.is_odd

    def _float(self, size, mode, overflow):
        facts = ml_dtypes.finfo(self.dtype)
        largest = float(facts.max)
        beyond = np.inf if self.target.has_infinity else np.nan
        if overflow == "saturate" or (overflow == "auto" and np.isnan(beyond)):
            beyond = largest
        inward = {"floor": ~self.negative, "ceil": self.negative}.get(
            mode, mode in ("trunc", "odd")
        )
        limit = np.where(inward & np.isfinite(self.exact), largest, beyond)
        result = np.copysign(np.where(size > largest, limit, size), self.exact)
        if self.target.name == "float8_e8m0fnu":
            result = np.maximum(result, float(facts.smallest_normal))
            if overflow == "nonfinite":
                result = np.where(self.exact > 0, result, np.nan)
        if not self.target.has_nan:
            result = np.where(np.isnan(result), largest, result)
        return result.astype(np.float64)


def reference_cast(values, target, mode="auto", overflow="auto", random=None):
    return Bracket(values, target).cast(mode, overflow, random)


def assert_same_bits(actual, expected, inputs=None, context=""):
    """Any NaN matches any other."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    codes = f"u{actual.itemsize}"
    differs = actual.view(codes) != expected.view(codes)
    with np.errstate(invalid="ignore"):
        got, wanted = actual[differs], expected[differs]
        wrong = ~(np.isnan(got.astype("f8")) & np.isnan(wanted.astype("f8")))
    given = "" if inputs is None else f" for {inputs[differs][wrong][:5].tolist()}"
    assert (
        not wrong.any()
    ), f"{context}: {got[wrong][:5]}, not {wanted[wrong][:5]}{given}"


def _grid(target):
    """A target's magnitudes, and what would follow the largest, each with its next.

    All are there for 16 bits or fewer. Otherwise a binade gives its ends and a sample.
    """
    dtype = DTYPES[target]
    if dtype.bits <= 16:
        with np.errstate(invalid="ignore"):
            values = np.abs(every_value(target).astype(np.float64))
        values = np.unique(np.append(values[np.isfinite(values)], 0))
        step = values[-1] if target == "float8_e8m0fnu" else values[-1] - values[-2]
        values = np.append(values, values[-1] + step * np.arange(1, 3))
        return values[:-1].astype(np.longdouble), values[1:].astype(np.longdouble)
    spread = np.random.default_rng(0).uniform(1, 2, 24).astype(np.longdouble)
    edges = np.longdouble(2) ** -np.array([22, 23, 24, 30, 31, 51, 52, 53, 62, 63])
    exponents = np.arange(-152, 130)[:, None]
    points = np.ldexp(np.concatenate([spread, [1], 1 + edges, 2 - edges]), exponents)
    spacing = _spacing(points, target)
    below = np.unique(np.floor(points / spacing) * spacing)
    return below, below + _spacing(below, target)


def boundaries(source, target):
    """Values of a 32- or 64-bit `source` at and beside each step of a cast."""
    below, above = _grid(target)
    points = np.concatenate([below, (below + above) / 2])
    dtype = numpy_dtype(source)
    if DTYPES[source].is_float:
        facts = np.finfo(dtype)
        with np.errstate(over="ignore"):
            points = points.astype(dtype)
        points = np.append(
            points, [facts.max, facts.smallest_normal, dtype.type("inf")]
        )
        bits = points.view(f"u{dtype.itemsize}")
        near = np.concatenate([bits - 1, bits, bits + 1]).view(dtype)
        return np.concatenate([near, -near, np.array([np.nan, -np.nan], dtype)])
    limits = np.iinfo(dtype)
    points = np.unique(points[points <= limits.max].astype(dtype))
    points = np.append(points, np.array([limits.min, limits.max], dtype))
    near = np.concatenate([points - 1, points, points + 1])
    return np.concatenate([near, -near])


def random_values(name, shape, seed=0):
    """Uniformly random codes: every binade, with NaNs and infinities."""
    dtype = DTYPES[name]
    unsigned = np.dtype(f"u{dtype.itemsize}")
    codes = np.random.default_rng(seed).integers(0, 1 << dtype.bits, shape, unsigned)
    return codes.view(numpy_dtype(name))
