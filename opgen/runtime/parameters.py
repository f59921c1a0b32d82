"""An op's arguments: what each takes, and how native code is given it."""

import numbers
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.runtime.meta import as_dtype

Kind = Literal[
    "tensor", "bool", "int", "float", "scalar", "str", "dtype", "round_mode",
    "overflow", "record", "opaque",
]  # fmt: skip
_MODES = {"round_mode": dtypes.ROUND_MODES, "overflow": dtypes.OVERFLOWS}
_NOUNS = {"bool": "a bool", "int": "an int", "float": "a float", "scalar": "a number"}


# Stands for the default of an argument that has none.
REQUIRED = object()


class Parameter(NamedTuple):
    name: str
    kind: Kind
    is_list: bool = False
    optional: bool = False
    mutated: bool = False
    keyword_only: bool = False
    # Whether a tensor may be copied when the kernel cannot take it as it is.
    copyable: bool = True
    # Whether an attribute may be given as a tensor.
    takes_tensor: bool = False
    # Whether an attribute is passed on each call. Others choose the binary, if anything.
    passed: bool = False
    # The 2 of `int[2]`, which also takes one number for all its items.
    length: int | None = None
    # A record's class, and its fields.
    record: type | None = None
    fields: Sequence["Parameter"] = ()

    @property
    def is_plain(self) -> bool:
        """Whether it is at most one native argument."""
        return not (self.passed and (self.optional or self.is_list or self.record))

    def accept(self, value: Any) -> Any:
        """An attribute in its one form: lists as tuples, and dtypes as `DType`."""
        if value is REQUIRED:
            raise TypeError(f"'{self.name}' needs a value")
        if self.kind == "opaque" or (value is None and self.optional):
            return value
        if self.kind != "tensor":
            value = self._without_array(value)
        if not self.is_list:
            return self._item(value)
        if self.length and not isinstance(value, list | tuple):
            value = [value] * self.length
        if not isinstance(value, list | tuple | range):
            raise self.wrong_type(value, "a list")
        return tuple(map(self._item, value))

    def _without_array(self, value: Any) -> Any:
        """NumPy's numbers always do. Reading a tensor may wait for a device."""
        numpy = sys.modules.get("numpy")
        is_numpy = numpy and isinstance(value, numpy.ndarray | numpy.generic)
        if not (is_numpy or (self.takes_tensor and hasattr(value, "tolist"))):
            return value
        plain = value.tolist()
        is_lone = self.takes_tensor and not self.is_list and value.shape == (1,)
        return plain[0] if is_lone else plain

    def wrong_type(self, value: object, needed: str) -> TypeError:
        found = "None" if value is None else f"a {type(value).__name__}"
        holds = "holds" if self.is_list and needed != "a list" else "is"
        return TypeError(f"'{self.name}' {holds} {found}, but must be {needed}")

    def _item(self, value: Any) -> Any:
        match self.kind:
            case "tensor":
                return value
            case "dtype":
                try:
                    return as_dtype(value)
                except (TypeError, ValueError) as error:
                    raise type(error)(f"'{self.name}': {error}") from None
            case "record":
                return self._record(value)
            case "str" | "round_mode" | "overflow":
                return self._text(value)
        return value if _is_symbolic(value) else self._number(value)

    def _number(self, value: Any) -> bool | int | float:
        kind = self.kind
        if isinstance(value, bool) and kind in ("bool", "scalar"):
            return value
        if isinstance(value, numbers.Integral) and kind in ("int", "scalar"):
            if not -(2**63) <= operator.index(value) < 2**63:
                raise ValueError(f"'{self.name}' is {value}, which needs over 64 bits")
            return int(value)
        if isinstance(value, numbers.Real) and kind in ("float", "scalar"):
            try:
                return float(value)
            except OverflowError:
                raise ValueError(f"'{self.name}' is too large for a float") from None
        raise self.wrong_type(value, _NOUNS[kind])

    def _text(self, value: object) -> str:
        if not isinstance(value, str):
            raise self.wrong_type(value, "a str")
        modes = _MODES.get(self.kind)
        if modes and value not in modes:
            hint = f"; {near}" if (near := suggest(value, modes)) else ""
            listed = ", ".join(modes)
            raise ValueError(
                f"'{self.name}' is {value!r}, but must be one of {listed}{hint}"
            )
        return "rint" if modes and value == "none" else value

    def _record(self, value: object) -> object:
        assert self.record
        if not isinstance(value, self.record):
            raise self.wrong_type(value, f"a {self.record.__name__}")
        return self.record(
            *(
                field._replace(name=f"{self.name}.{field.name}").accept(item)
                for field, item in zip(self.fields, vars(value).values(), strict=True)
            )
        )

    def spread(self, value: Any) -> Iterator[Any]:
        """What stands for the value among a native call's scalars: see `ffi.h`."""
        if self.optional and (self.is_list or self.kind != "tensor"):
            yield value is not None
            if value is None:
                return
        if self.is_list:
            yield len(value)
        if self.record:
            for field, item in zip(self.fields, vars(value).values(), strict=True):
                yield from field.spread(item)
        elif self.kind == "dtype":
            yield as_dtype(value).id
        elif self.kind != "tensor":
            yield from value if self.is_list else (value,)


class Result(NamedTuple):
    name: str
    kind: Kind = "tensor"
    is_list: bool = False
    # Kept for the backward pass, and not returned.
    intermediate: bool = False
    copyable: bool = True
    # The argument that it is written into, or is a view of.
    into: str | None = None
    view_of: str | None = None


def _is_symbolic(value: object) -> bool:
    torch = sys.modules.get("torch")
    return bool(
        torch and isinstance(value, torch.SymInt | torch.SymFloat | torch.SymBool)
    )


def listed(value: Any) -> Sequence[Any]:
    """The tensors of an argument or output: one, a list's, or none if it is absent."""
    if value is None:
        return ()
    return value if type(value) in (list, tuple) else (value,)
