"""A call's dtypes and modes as a stub's template arguments."""

from collections.abc import Sequence

from opgen.dtypes import DType
from opgen.expr.cpp import member, string_literal
from opgen.runtime.meta import Meta
from opgen.runtime.promotion import list_dtype

ABSENT = "opgen::absent"


def cpp_type(value: Meta | DType | float | None) -> str:
    """Of a tensor's elements, a dtype or a `Scalar`."""
    if value is None:
        return ABSENT
    if isinstance(value, Meta | DType):
        return (value.dtype if isinstance(value, Meta) else value).cpp
    return (
        "bool"
        if isinstance(value, bool)
        else "int64_t" if isinstance(value, int) else "double"
    )


def cpp_list_type(name: str, tensors: Sequence[Meta] | None) -> str:
    dtype = list_dtype(tensors or ())
    for each in tensors or ():
        if each.dtype != dtype:
            raise TypeError(
                f"'{name}' holds {dtype} and {each.dtype}, but needs one dtype"
            )
    return dtype.cpp


def cpp_round_mode(mode: str | None) -> str:
    return member("round_mode", mode) if mode else "opgen::RoundMode(-1)"


def cpp_overflow(rule: str | None) -> str:
    return member("overflow", rule) if rule else "opgen::Overflow(-1)"


def cpp_word(text: str | None) -> str:
    return "0" if text is None else f"opgen::word({string_literal(text)})"
