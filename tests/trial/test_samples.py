from pkgutil import resolve_name

import numpy as np
import pytest

from opgen.dtypes import DTYPES
from opgen.errors import OpgenError
from opgen.expr.nodes import NOWHERE
from opgen.expr.parse import parse
from opgen.runtime.tuning.calls import Layout
from opgen.spec.model import Function, Sample
from opgen.trial.samples import draw


def drawn(dtype, count, *ends, **fields):
    sample = Sample("x", NOWHERE, *map(parse, ends), **fields)
    rng = np.random.default_rng(0)
    return draw(Layout.of(dtype, [count]), sample, {"n": 50}, rng, resolve_name).astype(
        float
    )


def offsets(n, shape):
    return np.linspace(0, n, shape[0])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_gets_finite_and_varied_values(dtype):
    values = drawn(dtype, 100)
    assert np.isfinite(values).all()
    assert len(set(values)) > 1


def test_a_range_may_name_dimensions_and_leaves_out_its_end():
    assert set(drawn("int32", 5000, "-1", "n")) == set(range(-1, 50))
    assert set(drawn("float8_e5m2", 5000, "1", "2")) == {1, 1.25, 1.5, 1.75}


def test_unique_values_never_repeat():
    assert sorted(drawn("int64", 50, "0", "n", unique=True)) == list(range(50))
    assert len(set(drawn("int32", 300_000, unique=True))) == 300_000
    assert len(set(drawn("bfloat16", 100, "1", "n", unique=True))) == 100


def test_listed_values_are_the_only_ones():
    assert set(drawn("int8", 99, values=(parse("-1"), parse("n")))) == {-1, 50}


def test_a_generator_is_given_what_its_parameters_name():
    generator = Function(__name__, "offsets", NOWHERE)
    assert drawn("int32", 3, generator=generator).tolist() == [0, 25, 50]


@pytest.mark.parametrize(
    ("dtype", "high", "message"),
    [("int32", "n", "too few"), ("int8", "300", "does not fit"), ("int8", "m", "'m'")],
)
def test_a_sample_that_cannot_be_met_is_an_error(dtype, high, message):
    with pytest.raises(OpgenError, match=message):
        drawn(dtype, 51, "0", high, unique=True)
