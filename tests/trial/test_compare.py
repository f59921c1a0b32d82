import numpy as np
import pytest

from opgen.trial.buffers import numpy_dtype
from opgen.trial.compare import difference

rng = np.random.default_rng(0)
A, B = rng.normal(size=(40, 2000)), rng.normal(size=(2000, 30))


@pytest.mark.parametrize("name", ["float64", "float32", "float16", "bfloat16"])
def test_another_order_of_summation_is_right_but_a_lost_term_is_not(name):
    real = np.float64 if name == "float64" else np.float32
    a, b, dtype = A.astype(real), B.astype(real), numpy_dtype(name)
    expected = np.maximum(A @ B, 0)
    by_terms = sum(np.outer(a[:, k], b[k]) for k in reversed(range(2000)))
    assert difference(np.maximum(by_terms, 0).astype(dtype), expected, name, 0) is None
    short = np.maximum(a[:, 1:] @ b[1:], 0).astype(dtype)
    assert "differs in" in difference(short, expected, name, 0)


def test_one_unwritten_element_is_named():
    expected = np.ones((300, 400), np.float32)
    got = expected.copy()
    got[299, 7] = np.nan
    assert difference(got, expected, "float32", 0) == (
        "differs in 1 of 120,000 elements: at [299, 7] it is nan, where 1.0 is expected"
    )


def test_special_values_must_match_in_kind():
    expected = np.array([np.nan, np.inf, 1e6, 0.0])
    got = np.array([-np.nan, np.inf, np.inf, -0.0], np.float16)
    assert difference(got, expected, "float16", 0) is None
    assert difference(-got, expected, "float16", 0)


def test_integers_are_exact_but_for_a_few_rounded_from_floats():
    expected = np.zeros(1000, np.int8)
    one = np.eye(1, 1000, dtype=np.int8)[0]
    assert difference(one, expected, "int8", 1e-4) is None
    assert difference(one, expected, "int8", 0)
    assert difference(2 * one, expected, "int8", 1e-4)
    assert difference(expected + 1, expected, "int8", 1e-4)
    assert difference(np.array([2**62]), np.array([2**62 + 1]), "int64", 1e-4)


def test_another_shape_is_wrong():
    assert "shape" in difference(np.zeros((2, 1)), np.zeros(2), "float64", 0)
