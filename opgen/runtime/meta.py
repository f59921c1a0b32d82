"""A tensor without its data, and the ways that a caller may name a dtype."""

import sys
from typing import Any, NamedTuple

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.dtypes import DType


class Meta(NamedTuple):
    """`shape` counts elements, of which a packed dtype holds two in a byte."""

    shape: tuple[int, ...]
    dtype: DType
    # In units of storage. `None` stands for C order.
    strides: tuple[int, ...] | None = None

    @classmethod
    def of(cls, shape: Any, dtype: object) -> "Meta":
        return cls(tuple(shape), as_dtype(dtype))

    @classmethod
    def stored(
        cls, shape: tuple[int, ...], dtype: DType, strides: tuple[int, ...] | None
    ) -> "Meta":
        """From a shape that counts units of storage, as an array's does."""
        if not dtype.packs:
            return cls(shape, dtype, strides)
        if not shape:
            raise ValueError(f"{dtype} is packed along the last axis, and needs one")
        return cls((*shape[:-1], 2 * shape[-1]), dtype, strides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def storage_shape(self) -> tuple[int, ...]:
        shape = self.shape
        return (*shape[:-1], shape[-1] // 2) if self.dtype.packs else shape

    @property
    def storage_strides(self) -> tuple[int, ...]:
        if self.strides is not None:
            return self.strides
        strides = [1]
        for size in reversed(self.storage_shape[1:]):
            strides.append(strides[-1] * max(size, 1))
        return tuple(reversed(strides)) if self.shape else ()


def as_dtype(value: object) -> DType:
    """From a name, or from a dtype of NumPy, ml_dtypes, PyTorch or JAX."""
    if isinstance(value, DType):
        return value
    name = _name_of(value)
    if dtype := dtypes.find(name.removeprefix("torch.")):
        return dtype
    hint = suggest(name, dtypes.DTYPES) or f"it has {', '.join(dtypes.DTYPES)}"
    error = ValueError if isinstance(value, str) else TypeError
    raise error(f"{name!r} is no dtype of opgen's; {hint}")


def _name_of(value: object) -> str:
    if isinstance(value, str):
        return value
    numpy, torch = sys.modules.get("numpy"), sys.modules.get("torch")
    if torch and isinstance(value, torch.dtype):
        return str(value)
    is_numpy_type = numpy and isinstance(value, type) and value not in (int, float)
    if is_numpy_type or (numpy and isinstance(value, numpy.dtype)):
        assert numpy
        return str(numpy.dtype(value).name)
    raise TypeError(f"{value!r} is not a dtype or a dtype's name")
