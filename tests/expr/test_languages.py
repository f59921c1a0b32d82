"""A size expression means the same in generated Python and C++ as in Python itself."""

import json
import math
import random

import numpy as np
import pytest

OPERATORS = ["+", "-", "*", "//", "%", "&", "|", "^", "<", "<=", "==", "!="]
ORACLE = {
    "ceil_div": lambda a, b: -(-a // b),
    "round_up": lambda a, b: -(-a // b) * b,
    "gcd": math.gcd,
    "floor": math.floor,
    "ceil": math.ceil,
    "rint": round,
}
COUNT = 40


def expression(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "c", str(rng.randint(-9, 9))])
    x, y, z = (f"({expression(rng, depth - 1)})" for _ in range(3))
    return rng.choice(
        [
            *(f"{x} {operator} {y}" for operator in rng.sample(OPERATORS, 6)),
            f"{rng.choice(['min', 'max', 'ceil_div', 'round_up', 'gcd'])}({x}, {y})",
            f"{rng.choice(['floor', 'ceil', 'rint'])}({x} / {y})",
            f"{x} if {y} > 0 and not {z} in (1, 2) else -{z}",
            f"abs({x}) ** 2 + ({y} >> 1) + ({z} << 2)",
        ]
    )


def test_random_expressions_agree(package):
    rng = random.Random(0)
    lines = [f"({expression(rng, 2)}) + 0" for _ in range(COUNT)]
    chosen = " else ".join(f"({line}) if line == {i}" for i, line in enumerate(lines))
    entry = {
        "op": "evaluate",
        "args": "(int line, int64_t a, int64_t b, int64_t c)",
        "output": "Tensor(out)",
        "infer_meta": {
            "let": {"value": f"{chosen} else 0"},
            "shape": {"out": "(1,)"},
            "dtype": {"out": "int64"},
        },
        "kernel": {"param": ["value"], "cpu": {"source": "k.cc"}},
    }
    kernel = "void evaluate(long value, long* out) { *out = value; }"
    built = package(json.dumps([entry]), {"k.cc": kernel})
    op = built._PACKAGE.op("evaluate")
    for index in list(range(COUNT)) * 12:
        values = dict(zip("abc", (rng.randint(-7, 7) for _ in "abc"), strict=True))
        try:
            expected = eval(lines[index], ORACLE | values)
        except ZeroDivisionError:
            with pytest.raises(ValueError, match="divides by zero"):
                built.evaluate(index, **values)
            continue
        assert op.bind(index, **values).inference.dimensions["value"] == expected
        np.testing.assert_array_equal(built.evaluate(index, **values), [expected])
