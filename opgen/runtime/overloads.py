"""The entries `name.overload`, behind their one Python function."""

import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from opgen.runtime.call import naming
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.op import Op
from opgen.runtime.plans import MAX_PLANS
from opgen.runtime.tracing import (
    by_handle,
    compiling,
    constant_when_compiled,
    handle_for,
)


class Overloads:
    """Chooses by the arguments' number, types and dtypes, and so never by a size."""

    def __init__(self, *ops: Op) -> None:
        self.ops, self._handle = ops, handle_for(ops)
        self._chosen: dict[Hashable, int] = {}

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.resolve(arguments, keywords).binding(*arguments, **keywords)

    def resolve(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Op:
        """The first overload that the arguments fit."""
        sketches = tuple([_sketch(each) for each in (*arguments, *keywords.values())])
        key = sketches, tuple(keywords)
        if compiling():
            return self.ops[_choose(self._handle, *key)]
        if key not in self._chosen:
            if len(self._chosen) >= MAX_PLANS:
                self._chosen.clear()
            self._chosen[key] = _choose(self._handle, *key)
        return self.ops[self._chosen[key]]


def _sketch(value: Any) -> Any:
    """All that the choice depends on, as constants that `torch.compile` can hold."""
    if type(value).__name__ in ("bool", "bool_"):  # Python's or NumPy's.
        return "number", "bool"
    if isinstance(value, numbers.Real):
        return "number", "int" if isinstance(value, numbers.Integral) else "float"
    if type(value) in (list, tuple):
        return "list", tuple([_sketch(each) for each in value])
    # NumPy's dtypes have a shape too.
    if (
        hasattr(value, "ndim")
        and hasattr(value, "dtype")
        and not isinstance(value, type)
    ):
        return "tensor", value.dtype, len(value.shape)
    if hasattr(value, "__dataclass_fields__"):
        fields = [_sketch(getattr(value, name)) for name in value.__match_args__]
        return "record", type(value), tuple(fields)
    return ("value", value) if isinstance(value, Hashable) else ("value", type(value))


def _example(sketch: Any) -> Any:
    match sketch:
        case "tensor", dtype, rank:
            return Meta((1,) * rank, as_dtype(dtype))
        case "list", items:
            return [*map(_example, items)]
        case "number", kind:
            return {"bool": True, "int": 1, "float": 1.0}[kind]
        case "record", record, fields:
            return record(*map(_example, fields))
    return sketch[1]


@constant_when_compiled
def _choose(handle: str, sketches: Sequence[Any], names: Sequence[str]) -> int:
    ops = by_handle(handle)
    name = ops[0].name.partition(".")[0]
    with naming(name):
        values = [*map(_example, sketches)]
    split = len(values) - len(names)
    arguments, keywords = values[:split], dict(zip(names, values[split:], strict=True))
    reasons = []
    for index, op in enumerate(ops):
        try:
            (op.bind if op.has_kernel else op.signature.bind)(*arguments, **keywords)
        except TypeError as error:
            reason = str(error).removeprefix(f"{op.name}: ")
            reasons.append(f"\n  {op.schema}\n    {reason}")
            continue
        except ValueError:
            pass  # The sizes here are made up. The call itself checks the real ones.
        return index
    raise TypeError(
        f"{name}: the arguments fit none of its overloads:{''.join(reasons)}"
    )
