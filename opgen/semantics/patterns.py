"""One written shape laid against a tensor's axes, and solved for its dimensions."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Binary, Constant, Name, Node, Starred, call

WILDCARD = "_"
ZERO, ONE = Constant(0), Constant(1)


class Placed(NamedTuple):
    """An item of a shape, with the size or sizes that the tensor has there."""

    item: Node
    actual: Node
    start: Node
    stop: Node


class Placement(NamedTuple):
    has_rank: Node
    items: tuple[Placed, ...]


def items_of(pattern: Node) -> tuple[Node, ...]:
    return nodes.children(pattern)


def stars(pattern: Node) -> list[str]:
    return [item.id for item in items_of(pattern) if isinstance(item, Starred)]


def dimensions_in(node: Node) -> Iterator[str]:
    """The names that stand where a tensor's size could give them a value."""
    match node:
        case Name(name) | Starred(name) if name != WILDCARD:
            yield name
        case nodes.Tuple() | Binary("+" | "-" | "*" | "//"):
            for child in nodes.children(node):
                yield from dimensions_in(child)


def place(pattern: Node, tensor: Node, unknown: Collection[str]) -> Placement:
    """At most one starred name may be `unknown`. It takes the axes that are left."""
    items = items_of(pattern)
    starred = [i for i, item in enumerate(items) if isinstance(item, Starred)]
    open_ended = (*unknown, WILDCARD)
    loose = [i for i in starred if nodes.names(items[i])[0] in open_ended] + starred
    flexible = loose[0] if loose else len(items)
    widths: list[Node] = [
        call("len", Name(item.id)) if isinstance(item, Starred) else ONE
        for item in items
    ]
    rank, shape = Attribute(tensor, "ndim"), Attribute(tensor, "shape")
    placed = []
    for index, item in enumerate(items):
        before, after = _sum(widths[:index]), _sum(widths[index + 1 :])
        start = before if index <= flexible else _less(rank, _sum(widths[index:]))
        stop = _sum(widths[: index + 1]) if index < flexible else _less(rank, after)
        if isinstance(item, Starred):
            last = after if index >= flexible else _less(rank, stop)
            actual: Node = call("between", shape, start, last)
        else:
            back = _less(ZERO, _sum(widths[index:]))
            actual = nodes.Index(shape, before if index < flexible else back)
        placed.append(Placed(item, actual, start, stop))
    fixed = _sum(widths[:flexible] + widths[flexible + 1 :])
    has_rank = Binary(">=" if starred else "==", rank, fixed)
    always = starred and fixed == ZERO
    return Placement(Constant(True) if always else has_rank, tuple(placed))


def _sum(terms: list[Node]) -> Node:
    total: Node = Constant(terms.count(ONE))
    for term in (term for term in terms if term != ONE):
        total = term if total == ZERO else Binary("+", term, total)
    return total


def _less(left: Node, right: Node) -> Node:
    match left, right:
        case Constant(int(first)), Constant(int(second)):
            return Constant(first - second)
    return left if right == ZERO else Binary("-", left, right)


def solve(item: Node, name: str, actual: Node) -> Node | None:
    """The value of `name` that makes the resolved `item` equal `actual`, if any."""
    match item:
        case Name(found) | Starred(found) if found == name:
            return actual
        case Binary("+" | "-" | "*" as operator, left, right):
            on_left = name in nodes.names(left)
            inner, other = (left, right) if on_left else (right, left)
            if name not in nodes.names(other):
                return solve(inner, name, _undo(operator, actual, other, on_left))
    return None


def _undo(operator: str, result: Node, other: Node, on_left: bool) -> Node:
    if operator == "+":
        return Binary("-", result, other)
    if operator == "-":
        return Binary("+", result, other) if on_left else Binary("-", other, result)
    quotient = Binary("//", result, other)
    if isinstance(other, Constant) and other.value:
        return quotient
    return nodes.Conditional(Binary("!=", other, ZERO), quotient, ZERO)
