"""C++ with no body: the records, and the stubs that declared-only ops would have."""

from typing import NamedTuple

from opgen.emit.modules import Entry
from opgen.emit.names import Speller, cpp_name
from opgen.emit.spelling import parameter_type, scalar_type
from opgen.spec.model import Argument, Kind, Output, Record


class Struct(NamedTuple):
    name: str
    # The type and name of each.
    fields: list[tuple[str, str]]


class Prototype(NamedTuple):
    returns: str
    name: str
    types: list[str]
    parameters: list[str]


def struct(record: Record) -> Struct:
    fields = [
        (parameter_type(each, scalar_type(each.type)), cpp_name(each.name))
        for each in record.fields
    ]
    return Struct(cpp_name(record.name), fields)


def prototype(entry: Entry) -> Prototype:
    """As for a stub: the attributes, then the tensors, then the outputs."""
    op, fresh = entry.op, Speller(cpp_name).fresh
    scalars, tensors, types, returns = [], [], [], "void"
    for value in op.arguments:
        if value.type.kind is not Kind.TENSOR:
            type = parameter_type(value, scalar_type(value.type))
            scalars.append(f"{type} {fresh(value.name)}")
    values: list[Argument | Output] = [*op.arguments, *op.outputs]
    for each in values:
        is_written = isinstance(each, Output) or each.mutated
        if each.type.kind is Kind.TENSOR:
            types.append(fresh(f"{each.name}_t"))
            item = f"opgen::Tensor<{'const ' * (not is_written)}{types[-1]}>"
            tensors.append(f"{parameter_type(each, item)} {fresh(each.name)}")
        elif is_written:
            returns = parameter_type(each, scalar_type(each.type))
    return Prototype(returns, entry.launcher, types, scalars + tensors)
