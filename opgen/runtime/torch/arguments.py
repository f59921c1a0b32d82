"""An op's arguments as its PyTorch schema takes them, and back.

A record is its fields there, and a dtype is PyTorch's. `torch.compile` traces the way in.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch

from opgen.dtypes import DTYPES
from opgen.runtime.meta import as_dtype
from opgen.runtime.op import Op
from opgen.runtime.parameters import Parameter
from opgen.runtime.torch.arrays import LIBRARY
from opgen.runtime.tracing import constant_when_compiled

# A schema has no way to name `int4_x2`, so it borrows one that no tensor can have.
_INT4_X2 = torch.int4  # type: ignore[attr-defined]
OMITTED = object()


def flattened(op: Op, arguments: Sequence[Any]) -> list[Any]:
    """A value for each argument of the schema."""
    values: list[Any] = []
    for parameter, value in zip(op.parameters, arguments, strict=True):
        if parameter.record is None:
            values.append(_for_schema(parameter, value))
            continue
        names = parameter.record.__match_args__  # type: ignore[attr-defined]
        for field, name in zip(parameter.fields, names, strict=True):
            values.append(
                _for_schema(field, None if value is None else getattr(value, name))
            )
    return values


def _for_schema(parameter: Parameter, value: Any) -> Any:
    if parameter.kind == "tensor" or value is None:
        return value
    if parameter.takes_tensor and isinstance(value, torch.Tensor):
        return value.tolist() if parameter.is_list else value.item()
    if parameter.kind != "dtype" or isinstance(value, torch.dtype):
        return value
    return [*map(_torch_dtype, value)] if parameter.is_list else _torch_dtype(value)


@constant_when_compiled
def _torch_dtype(value: Any) -> torch.dtype:
    dtype = as_dtype(value)
    found: torch.dtype = (
        _INT4_X2 if dtype == "int4_x2" else LIBRARY.storage_dtype(dtype)
    )
    return found


def is_unchanged(op: Op, values: Sequence[Any]) -> bool:
    """Whether `restored` would leave these leading arguments of an op with no record alone."""
    for parameter, value in zip(op.parameters, values, strict=False):
        if value is _INT4_X2 or (value is None and not parameter.optional):
            return False
    return True


def restored(op: Op, values: Sequence[Any]) -> list[Any]:
    """A value for each parameter, from those of `flattened`."""
    rest = iter(values)
    pairs = zip(op.parameters, op.defaults, strict=True)
    return [_restored(parameter, rest, default) for parameter, default in pairs]


def _restored(parameter: Parameter, values: Iterator[Any], default: Any) -> Any:
    if parameter.record:
        has_default = isinstance(default, parameter.record)
        own = vars(default).values() if has_default else [None] * len(parameter.fields)
        pairs = zip(parameter.fields, own, strict=True)
        fields = [_restored(field, values, each) for field, each in pairs]
        return parameter.record(*fields) if any(f is not None for f in fields) else None
    value = next(values)
    # The schema has None for a default that it cannot spell.
    if value is OMITTED or (value is None and not parameter.optional):
        return default
    return DTYPES["int4_x2"] if value is _INT4_X2 else value
