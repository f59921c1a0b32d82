"""The functions of `compute`, against mpmath, NumPy and Python's own integers."""

import itertools
import math
import operator
from pathlib import Path

import mpmath
import numpy as np
import pytest

from tests.support import casts
from tests.support.programs import Program

FLOATS = ["float32", "float64"]
INF, NAN = math.inf, math.nan


def _sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


def _gelu_tanh_argument(x):
    return 2 * mpmath.sqrt(2 / mpmath.pi) * (x + mpmath.mpf("0.044715") * x**3)


# Each function, and the error that it may have, in units in the last place.
EXACT = {
    "exp": (mpmath.exp, 1.5),
    "exp2": (lambda x: 2**x, 1.5),
    "log": (mpmath.log, 1.5),
    "log2": (lambda x: mpmath.log(x, 2), 2.5),
    "tanh": (mpmath.tanh, 3),
    "sigmoid": (_sigmoid, 3),
    "silu": (lambda x: x * _sigmoid(x), 3),
    "gelu": (lambda x: x * mpmath.ncdf(x), 7),
    "gelu_tanh": (lambda x: x * _sigmoid(_gelu_tanh_argument(x)), 4),
}


@pytest.fixture(scope="module")
def call():
    program = Program(Path(__file__).with_name("functions.cc"))

    def call(name, *arguments):
        dtype = arguments[0].dtype
        written = program(name, dtype.name, data=np.stack(arguments).tobytes())
        return np.frombuffer(written, dtype)

    return call


def arguments_for(name, dtype):
    """From tiny to past where the result underflows or overflows."""
    rng = np.random.default_rng(0)
    if name.startswith("log"):
        x = np.abs(casts.random_values(dtype, 1000))
        return np.append(x[np.isfinite(x)], rng.uniform(0.5, 2, 1000).astype(dtype))
    reach = np.finfo(dtype).maxexp * 1.2
    reach = 1.3 * math.sqrt(reach) if name.startswith("gelu") else reach
    tiny = rng.uniform(-1, 1, 500) * 2.0 ** rng.integers(-140, 0, 500)
    parts = [tiny, rng.uniform(-5, 5, 1000), rng.uniform(-reach, reach, 1000)]
    return np.concatenate(parts).astype(dtype)


def amplification(name, dtype, x):
    """Further units in the last place, where a rounded intermediate goes into `exp`."""
    if name == "gelu_tanh" and x < 0:
        return 3 * abs(_gelu_tanh_argument(x))
    return 2 * x * x if (name, dtype) == ("gelu", "float64") and x < 0 else 0


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", EXACT)
def test_a_function_is_relatively_accurate_into_the_tails(call, name, dtype):
    function, allowed = EXACT[name]
    facts = np.finfo(dtype)
    x = arguments_for(name, dtype)
    with mpmath.workprec(100):
        for argument, result in zip(x.tolist(), call(name, x).tolist(), strict=True):
            exact = function(mpmath.mpf(argument))
            if exact > float(facts.max):
                assert result == INF
                continue
            exponent = max(mpmath.frexp(exact)[1] - 1, facts.minexp)
            error = abs(result - exact) / mpmath.ldexp(1, exponent - facts.nmant)
            assert error <= allowed + amplification(name, dtype, argument), argument


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "limits"),
    [
        ("exp", [0, 1, 1, INF]),
        ("exp2", [0, 1, 1, INF]),
        ("log", [NAN, -INF, -INF, INF]),
        ("log2", [NAN, -INF, -INF, INF]),
        ("tanh", [-1, -0.0, 0, 1]),
        ("sigmoid", [0, 0.5, 0.5, 1]),
        ("silu", [-0.0, -0.0, 0, INF]),
        ("gelu", [-0.0, -0.0, 0, INF]),
        ("gelu_tanh", [-0.0, -0.0, 0, INF]),
        ("relu", [0, 0, 0, INF]),
    ],
)
def test_a_function_gives_its_limits_and_passes_nan_on(call, name, limits, dtype):
    x = np.array([-INF, -0.0, 0, INF, NAN, -NAN], dtype)
    casts.assert_same_bits(call(name, x), np.array([*limits, NAN, NAN], dtype), x)


@pytest.mark.parametrize("dtype", FLOATS)
def test_log2_is_whole_at_powers_of_two_and_nowhere_else(call, dtype):
    facts = np.finfo(dtype)
    whole = np.arange(facts.minexp - facts.nmant + 2, facts.maxexp).astype(dtype)
    powers = call("exp2", whole)
    assert (powers == np.ldexp(np.ones_like(whole), whole.astype(int))).all()
    assert (call("log2", powers) == whole).all()
    assert (np.ceil(call("log2", np.nextafter(powers, INF))) == whole + 1).all()
    assert (np.floor(call("log2", np.nextafter(powers, 0))) == whole - 1).all()


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("min", np.minimum),
        ("max", np.maximum),
        ("floor_div", np.floor_divide),
        ("mod", np.mod),
        ("pow", np.power),
    ],
)
def test_a_binary_float_function_is_numpys(call, name, function, dtype):
    sizes = np.array([0, 1e-30, 0.1, 0.5, 1, 2, 3, 7.25, 11, 1e30, INF, NAN], dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(*2 * [np.append(sizes, -sizes)]))
    with np.errstate(all="ignore"):
        expected = function(a, b)
    tolerance = 2 * np.finfo(dtype).eps if name == "pow" else 0
    np.testing.assert_allclose(call(name, a, b), expected, rtol=tolerance)


def _power(base, exponent):
    if exponent < 0:
        return base ** (exponent % 2) if abs(base) == 1 else 0
    return pow(base, exponent, 2**64)


INTEGER = {
    "min": min,
    "max": max,
    "floor_div": lambda a, b: b and a // b,
    "mod": lambda a, b: b and a % b,
    "ceil_div": lambda a, b: b and -(-a // b),
    "round_up": lambda a, b: b and -(-a // b) * b,
    "gcd": math.gcd,
    "pow": _power,
    "shift_left": lambda a, b: a << b if 0 <= b < 64 else 0,
    "shift_right": lambda a, b: operator.rshift(a, b if 0 <= b < 64 else 64),
}


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize("name", INTEGER)
def test_an_integer_function_is_pythons_in_64_bits_and_never_traps(call, name, dtype):
    sizes = np.array([0, 1, 2, 3, 7, 12, 63, 64, 2**40 + 1, 2**63 - 1, 2**63], "uint64")
    numbers = np.append(sizes, -sizes).view(dtype).tolist()
    pairs = list(itertools.product(numbers, numbers))
    result = call(name, *np.array(pairs, dtype).T).view("uint64")
    assert result.tolist() == [INTEGER[name](a, b) % 2**64 for a, b in pairs]
