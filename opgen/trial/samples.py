"""Valid values for an op's tensors: by its `sample` key, or else by their dtypes."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from opgen.dtypes import DTYPES, DType
from opgen.errors import OpgenError
from opgen.expr.evaluate import evaluate
from opgen.expr.nodes import Node
from opgen.runtime.tuning.calls import Layout
from opgen.spec.model import Function, Sample
from opgen.trial.buffers import Array, numpy_dtype, to_numpy

# Gives the user's function that `module:function` names.
Loader = Callable[[str], Callable[..., Any]]

# Drawing millions of numbers would take longer than timing kernels on them, so they
# repeat. A prime period lines up with no tile or row.
_PERIOD = 262_147
# Wide integers tend to be counts and indices, which kernels trust.
_WIDE_INTEGERS = (0, 16)


class SampleError(OpgenError):
    """A `sample` cannot be met at these sizes, or at all."""


def draw(
    layout: Layout,
    sample: Sample | None,
    known: Mapping[str, object],
    rng: np.random.Generator,
    load: Loader,
) -> Array:
    """Values of the layout's shape. `known` has the call's dimensions and arguments."""
    dtype, holder = DTYPES[layout.dtype], numpy_dtype(layout.dtype)
    count = math.prod(layout.shape)
    with blaming(sample):
        if sample and sample.generator:
            own = {"shape": layout.shape, "dtype": holder, "rng": rng}
            made = generate(sample.generator, {**known, **own}, load)
            return np.broadcast_to(to_numpy(made), layout.shape)
        drawn = count if sample and sample.unique else min(count, _PERIOD)
        values = _sampled(sample, dtype, drawn, known, rng) if count else np.empty(0)
    return np.resize(values.astype(holder), layout.shape)


@contextmanager
def blaming(sample: Sample | None) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if sample is None or isinstance(error, MemoryError):
            raise
        raise SampleError(
            f"{sample.span}: cannot sample {sample.name}: {error}"
        ) from None


def _sampled(
    sample: Sample | None,
    dtype: DType,
    count: int,
    known: Mapping[str, object],
    rng: np.random.Generator,
) -> Array:
    def value(node: Node) -> Any:
        return evaluate(node, known)

    unique = bool(sample and sample.unique)
    if sample and sample.values:
        return rng.choice([*map(value, sample.values)], count, replace=not unique)
    if sample and sample.low and sample.high:
        low, high = value(sample.low), value(sample.high)
    elif unique:
        low, high = 0, count
    else:
        return _by_dtype(dtype, count, rng)
    if dtype.is_float:
        return _floats_between(low, high, dtype, count, unique, rng)
    low, high = math.ceil(low), math.ceil(high)
    if high - low < (count if unique else 1):
        raise ValueError(f"[{low}, {high}) has too few values for {count} elements")
    if not dtype.packs and max(high - 1, -low - 1) > dtype.largest:
        raise ValueError(f"[{low}, {high}) does not fit in {dtype.name}")
    return np.asarray(low + rng.choice(high - low, count, replace=not unique))


def _floats_between(
    low: float,
    high: float,
    dtype: DType,
    count: int,
    unique: bool,
    rng: np.random.Generator,
) -> Array:
    """Judged after rounding, which may carry a value to `high` or onto another."""
    values = rng.uniform(low, high, 8 * count + 64).astype(numpy_dtype(dtype.name))
    exact = values.astype(np.float64)
    exact = exact[(exact >= low) & (exact < high)]
    if unique:
        exact = rng.permutation(np.unique(exact))
    if len(exact) < (count if unique else 1):
        raise ValueError(f"[{low}, {high}) has too few {dtype.name} values")
    return np.resize(exact, count)


def _by_dtype(dtype: DType, count: int, rng: np.random.Generator) -> Array:
    if dtype.packs:
        return rng.integers(0, 256, count)
    if dtype.name == "float8_e8m0fnu":
        return np.exp2(rng.integers(-2, 3, count))
    if dtype.is_float:
        return rng.standard_normal(count).clip(-dtype.largest, dtype.largest)
    if dtype.bits > 16:
        return rng.integers(*_WIDE_INTEGERS, count)
    high = min(int(dtype.largest), 255) + 1
    return rng.integers(-high if dtype.category == "int" else 0, high, count)


def generate(generator: Function, offered: Mapping[str, object], load: Loader) -> Any:
    """A generator is given whichever of the offered values its parameters name."""
    function = load(f"{generator.module}:{generator.name}")
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return function(
        **{n: v for n, v in offered.items() if takes_all or n in parameters}
    )
