from types import SimpleNamespace

import pytest

from opgen.expr.evaluate import EVALUATION_ERRORS, evaluate, evaluator
from opgen.expr.parse import parse


@pytest.mark.parametrize(
    "text",
    [
        "-a // b + a % -b - a / b",
        "a ** 2 << b >> 1 | 1 ^ a & b",
        "1 < b <= a != 0 and not a in (1, 2) or b is None",
        "(a, b) in [(7, 3), (1, 2)] and (a, 'x')[1] == 'x'",
        "min(a, b, 5) if a > b else max(a, abs(-b))",
        "b == 3 or a // 0",
    ],
)
def test_an_expression_means_what_it_does_in_python(text):
    values = {"a": 7, "b": 3}
    assert evaluate(parse(text), values) == eval(text, {}, values)


def test_values_go_by_position_and_may_be_named_like_keywords():
    assert evaluator(parse("lambda - in_"), ["in_", "lambda"])(1, 5) == 4


def test_a_dtype_is_its_canonical_name():
    x = SimpleNamespace(dtype="bfloat16")
    assert evaluate(parse("x.dtype in (half, bf16)"), {"x": x})


def test_a_starred_name_spreads_in_a_shape():
    assert evaluate(parse("(*rows, 2 * d)"), {"rows": (3, 4), "d": 5}) == (3, 4, 10)


def test_the_caller_supplies_functions_of_tensors():
    functions = {"stride": lambda x, axis: x[axis]}
    assert evaluate(parse("x.stride(1)"), {"x": (8, 2)}, functions) == 2


@pytest.mark.parametrize(
    "text",
    [
        "9 ** 9 ** 9 ** 9",
        "((((9 ** 63) ** 63) ** 63) ** 63) ** 63",
        "1 << 10 ** 15",
        "'a' * 10 ** 12",
        "10 ** 12 * (1, 2)",
        "'%999999999999d' % 1",
        "a.__class__",
        "open('file')",
        "missing + 1",
        "a // 0",
    ],
)
def test_what_has_no_sane_value_raises_at_once(text):
    with pytest.raises(EVALUATION_ERRORS):
        evaluate(parse(text), {"a": 1})
