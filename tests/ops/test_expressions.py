"""The expression language on elements, against NumPy.

A table is one op with an output for each line, and so one compile.
"""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.casts import assert_same_bits, reference_cast
from tests.support.devices import on

EXACT_FLOATS = {
    "a + b * a - b": lambda a, b: a + b * a - b,
    "a - (b - a) - (a + b)": lambda a, b: a - (b - a) - (a + b),
    "a / (b * a) * (a / b)": lambda a, b: a / (b * a) * (a / b),
    "-(-a) - -b": lambda a, b: a + b,
    "a // b": np.floor_divide,
    "a % b": np.mod,
    "a ** 2": lambda a, b: a * a,
    "a * 0.1 + 1 / 3": lambda a, b: a * 0.1 + np.float32(1) / 3,
    "min(a, b, 2.5) + 1": lambda a, b: np.minimum(np.minimum(a, b), 2.5) + 1,
    "max(a, b) + 1": lambda a, b: np.maximum(a, b) + 1,
    "clamp(a, -1, 2)": lambda a, b: np.clip(a, -1, 2),
    "relu(a) + abs(b)": lambda a, b: np.maximum(a, 0) + abs(b),
    "rint(a) + floor(b) * ceil(a)": lambda a, b: np.rint(a) + np.floor(b) * np.ceil(a),
    "floor(log2(a)) + 0.5": lambda a, b: np.floor(np.log2(np.float64(a))) + 0.5,
    "ceil(log2(a)) + 0.5": lambda a, b: np.ceil(np.log2(np.float64(a))) + 0.5,
    "sqrt(a)": lambda a, b: np.sqrt(a),
    "where(a > b, a, 7)": lambda a, b: np.where(a > b, a, 7),
    "1 if a < 0 else 2 if b else 3": lambda a, b: np.select([a < 0, b != 0], [1, 2], 3),
    "-1 < a <= b": lambda a, b: (a > -1) & (a <= b),
    "not (a == b or a != a) and b": lambda a, b: (a != b) & (a == a) & (b != 0),
    "a in (1, 2.5, b)": lambda a, b: (a == 1) | (a == 2.5) | (a == b),
    "(a > 0) - (a < 0)": lambda a, b: np.int8(a > 0) - (a < 0),
    "to(a, float16) - a": lambda a, b: np.float16(a) - a,
    "to(a, int8, ceil) * 2": lambda a, b: 2
    * np.int32(reference_cast(a, "int8", "ceil")),
    "a / largest(float8_e4m3fn)": lambda a, b: a / 448,
    "a * b.itemsize + a.ndim + b.shape[-1]": lambda a, b: a * b.itemsize + 2 + len(b),
    "a * b.stride(0) + 1": lambda a, b: a + 1,
    "a if a.dtype == float32 else b": lambda a, b: np.where(a.itemsize == 4, a, b),
}
INTEGERS = {
    "a * b - a": lambda a, b: a * b - a,
    "a * 4294967296 + b": lambda a, b: a * 2**32 + b,
    "(a + b) * (a - b) * (a + b)": lambda a, b: (a + b) ** 2 * (a - b),
    "a // b": lambda a, b: a // b if b else 0,
    "a % b": lambda a, b: a % b if b else 0,
    "ceil_div(a, b)": lambda a, b: -(-a // b) if b else 0,
    "round_up(a, 8)": lambda a, b: math.ceil(a / 8) * 8,
    "gcd(a, b)": math.gcd,
    "aligned(a, 4)": lambda a, b: a % 4 == 0,
    "a ** 3": lambda a, b: a**3,
    "(a << 33) >> 2": lambda a, b: a << 33 >> 2,
    "a & b | a ^ 5": lambda a, b: a & b | a ^ 5,
    "a & 1 == b & 1": lambda a, b: a & 1 == b & 1,
    "-a + abs(b)": lambda a, b: -a + abs(b),
    "relu(a - b) + clamp(a, -3, 9)": lambda a, b: max(a - b, 0) + min(max(a, -3), 9),
    "floor(a) + rint(b)": lambda a, b: a + b,
    "a / 2": lambda a, b: int(a / 2),
    "to(a, uint4, auto, wrap)": lambda a, b: a % 16,
    "(a > 0) + (b > 0) << 40": lambda a, b: (a > 0) + (b > 0) << 40,
}
erfc = np.vectorize(math.erfc)
TRANSCENDENTAL = {
    "exp(a)": np.exp,
    "exp2(a)": np.exp2,
    "log(abs(a))": lambda a: np.log(abs(a)),
    "log2(abs(a))": lambda a: np.log2(abs(a)),
    "tanh(a)": np.tanh,
    "sigmoid(a)": lambda a: 1 / (1 + np.exp(-a)),
    "silu(a)": lambda a: a / (1 + np.exp(-a)),
    "gelu(a)": lambda a: a * erfc(-a / math.sqrt(2)) / 2,
    "gelu_tanh(a)": lambda a: a
    * (1 + np.tanh(math.sqrt(2 / math.pi) * (a + 0.044715 * a**3)))
    / 2,
    "abs(a) ** b": lambda a: abs(a) ** a,
    "2 ** a + a ** -1": lambda a: 2**a + 1 / a,
}


@pytest.fixture
def evaluate(device, package):
    def run(lines, a, b, dtype):
        outputs = ", ".join(f"Tensor(y{i})" for i in range(len(lines)))
        compute = ", ".join(f"y{i}: '{line}'" for i, line in enumerate(lines))
        built = package(f"""
            - op: table
              args: (Tensor a, Tensor b, DataType dtype)
              output: {outputs}
              kernel:
                compute: {{{compute}}}
            """)
        return dict(zip(lines, device(built).table(a, b, dtype), strict=True))

    return run


@on("numpy", "emulated")
def test_floats_have_numpys_bits(evaluate):
    special = [0, 1, -1, 2.5, -3.5, 1e-42, 3e38, np.inf, -np.inf, np.nan]
    b = np.float32([*special, *np.random.default_rng(0).normal(0, 5, 60)])
    a = b[:, None]
    with np.errstate(all="ignore"):
        for line, found in evaluate(EXACT_FLOATS, a, b, "float32").items():
            expected = EXACT_FLOATS[line](*np.broadcast_arrays(a, b[None]))
            assert_same_bits(found, np.float32(expected), context=line)


@on("numpy", "emulated")
def test_integers_are_pythons_in_64_bits(evaluate):
    a = np.int16([-32768, -129, -8, -7, -1, 0, 1, 6, 12, 255, 32767])[:, None]
    b = np.int8([-128, -3, -1, 0, 1, 4, 127])
    for line, found in evaluate(INTEGERS, a, b, "int64").items():
        expected = [[INTEGERS[line](int(x), int(y)) for y in b] for x in a[:, 0]]
        assert found.tolist() == expected, line


@on("numpy")
def test_unsigned_64_bit_integers_compare_by_value(evaluate):
    lines = {
        "a > b": lambda a, b: a > b,
        "a <= b": lambda a, b: a <= b,
        "a == b": lambda a, b: a == b,
        "b != a": lambda a, b: b != a,
        "a >= -1": lambda a, b: 1,
        "max(a, b)": max,
        "a >> 1": lambda a, b: a >> 1,
    }
    a = np.uint64([0, 5, 2**63, 2**64 - 1])[:, None]
    b = np.int64([-(2**63), -1, 0, 5, 2**63 - 1])
    for line, found in evaluate(lines, a, b, "uint64").items():
        expected = [[lines[line](int(x), int(y)) for y in b] for x in a[:, 0]]
        assert found.tolist() == expected, line


@on("numpy")
@pytest.mark.parametrize(("dtype", "error"), [("float32", 2e-6), ("float64", 1e-14)])
def test_transcendental_functions(evaluate, dtype, error):
    a = np.linspace(-4, 6, 999, dtype=dtype)
    for line, found in evaluate(TRANSCENDENTAL, a, a, dtype).items():
        expected = TRANSCENDENTAL[line](np.float64(a))
        assert_allclose(found, expected, rtol=error, atol=error / 10, err_msg=line)


@on("numpy")
def test_narrow_floats_are_computed_in_float32(evaluate):
    a, b = np.float16([2048, 60000]), np.float16([1, 60000])
    found = evaluate(["a + b - a", "a * b / a"], a, b, "float16")
    assert [each.tolist() for each in found.values()] == [[1, 60000]] * 2


@on("numpy")
def test_one_float64_operand_makes_all_float64(evaluate):
    a, b = np.float32([1]), np.float64([2**-40])
    found = evaluate(["a + b", "a / 3"], a, b, "float64")
    assert [each[0] for each in found.values()] == [1 + 2**-40, 1 / 3]


@on("numpy")
def test_a_value_that_is_cast_to_float64_is_computed_so(evaluate):
    a, b = np.int32([2**24 + 1]), np.float32([3])
    found = evaluate(["to(a, float64) / b", "to(a, dtype) + 0.5"], a, b, "float64")
    assert [each[0] for each in found.values()] == [(2**24 + 1) / 3, 2**24 + 1.5]


@on("numpy")
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_narrow_operands_lose_no_bit(evaluate, dtype):
    top = np.iinfo(dtype).max
    a = np.array([top], dtype)
    found = evaluate(["a * b", "-a * b * b"], a, a, "int64")
    assert [each[0] for each in found.values()] == [top**2, -(top**3)]
