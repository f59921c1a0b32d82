"""The C++ types in which a spec's arguments cross from Python."""

from opgen.emit.names import cpp_name
from opgen.spec.model import Argument, Kind, Output, Type

_SCALARS = {Kind.BOOL: "bool", Kind.INT: "int64_t", Kind.DTYPE: "int64_t"}
_SCALARS |= dict.fromkeys((Kind.FLOAT, Kind.SCALAR), "double")


def scalar_type(type: Type) -> str:
    """The C++ type in which an attribute, or an item of one, crosses from Python."""
    if type.record:
        return f"records::{cpp_name(type.record.name)}"
    return _SCALARS.get(type.held, "opgen::Text")


def parameter_type(value: Argument | Output, item: str) -> str:
    """Given the type of one tensor or number. An absent tensor is marked in that."""
    if value.type.is_list:
        item = f"opgen::Span<{item}>"
    boxed = value.type.is_list or value.type.kind is not Kind.TENSOR
    is_optional = isinstance(value, Argument) and value.optional and boxed
    return f"opgen::Optional<{item}>" if is_optional else item
