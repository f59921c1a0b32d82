"""What the names in an expression stand for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Binary, Call, Name, Node, Starred


class Sort(NamedTuple):
    """The kind of value that an expression has. `noun` names it in messages."""

    noun: str
    item: Sort | None = None
    fields: Mapping[str, Sort] | None = None


BOOL = Sort("a truth value")
INT = Sort("an integer")
FLOAT = Sort("a float")
# A tensor's element or a `Scalar`: whether it is a float depends on the call.
NUMBER = Sort("a number")
STR = Sort("a string")
DTYPE = Sort("a dtype")
ROUND_MODE = Sort("a rounding mode")
OVERFLOW = Sort("an overflow mode")
TENSOR = Sort("a tensor")
NONE = Sort("None")
OPAQUE = Sort("a value that expressions cannot read")
NUMBERS = (BOOL, INT, FLOAT, NUMBER)
# The sorts whose values are `Member` nodes, with those nodes' families.
FAMILIES = {"dtype": DTYPE, "round_mode": ROUND_MODE, "overflow": OVERFLOW}


def list_of(item: Sort) -> Sort:
    return Sort("a list", item)


SIZES = list_of(INT)


def common(operands: list[Sort]) -> Sort:
    """The sort of arithmetic's result on numbers of these sorts."""
    return FLOAT if FLOAT in operands else NUMBER if NUMBER in operands else INT


def has_elements(node: Node) -> bool:
    """Whether a resolved node has a meaning only in a `compute` line."""
    return bool(nodes.calls(node, "element", "to"))


class Typed(NamedTuple):
    """A resolved expression."""

    node: Node
    sort: Sort


class Symbol(NamedTuple):
    sort: Sort
    optional: bool = False
    # A starred group of dimensions, which as a number is their product.
    group: bool = False
    # A compile-time constant of the stub.
    static: bool = False
    # It depends on strides or addresses, which only native code sees.
    layout: bool = False


class Axes(NamedTuple):
    """The axes of a tensor, from `start` up to `stop`, that a dimension lies along."""

    start: Node
    stop: Node
    # For `heads` in `heads * size`, the `size` by which a step along it moves.
    factor: Node = nodes.Constant(1)


@dataclass
class Scope:
    symbols: dict[str, Symbol] = field(default_factory=dict)
    # Names that are replaced by what they stand for: constants, and parts of `compute`.
    macros: dict[str, Typed] = field(default_factory=dict)
    # By tensor and dimension.
    axes: dict[tuple[str, str], Axes] = field(default_factory=dict)
    # By tensor: the axes whose strides the kernel takes as they come.
    free: dict[str, list[Axes]] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.symbols or name in self.macros

    def with_symbols(self, symbols: Mapping[str, Symbol]) -> Scope:
        return replace(self, symbols={**self.symbols, **symbols})

    def is_static(self, node: Node) -> bool:
        """Whether the stub's template arguments settle the value of `node`."""
        match node:
            case Attribute(_, "dtype"):
                return True
            case Binary("is" | "is not", Name(name)):
                return self.symbols[name].static or self.symbols[name].sort == TENSOR
            case Name(name) | Starred(name):
                return self.symbols[name].static
        return all(map(self.is_static, nodes.children(node)))

    def reads_layout(self, node: Node) -> bool:
        match node:
            case Call("stride_along" | "is_aligned"):
                return True
            case Name(name):
                return self.symbols[name].layout
        return any(map(self.reads_layout, nodes.children(node)))

    def is_sizes(self, node: Node) -> bool:
        """Whether a resolved node is a list of integers."""
        match node:
            case Attribute(_, "shape") | Call("shape" | "between"):
                return True
            case Name(name):
                return self.symbols[name].sort == SIZES
            case nodes.Conditional(_, then):
                return self.is_sizes(then)
        return False

    def is_dtype(self, node: Node) -> bool:
        """Whether a resolved node is a dtype, which C++ holds as a type."""
        match node:
            case Attribute(_, "dtype") | nodes.Member("dtype"):
                return True
            case Name(name):
                return self.symbols[name].sort == DTYPE
            case nodes.Conditional(_, then):
                return self.is_dtype(then)
        return False
