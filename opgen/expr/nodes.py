"""The syntax tree of the expression language."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

from opgen.diagnostics import Diagnostic, Span, SpecError

# The position of a node that opgen made up, rather than read.
NOWHERE = Span("", 0, 0)


@dataclass(frozen=True, slots=True)
class Node:
    """Two nodes are equal when they say the same, wherever they were written."""

    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True, eq=False)
class Constant(Node):
    value: bool | int | float | str | None

    # By spelling, since `1`, `1.0` and `True` are equal in Python but not here.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Constant) and repr(self.value) == repr(other.value)

    def __hash__(self) -> int:
        return hash(self.value)


@dataclass(frozen=True, slots=True)
class Name(Node):
    id: str


@dataclass(frozen=True, slots=True)
class Member(Node):
    """A dtype or a mode, by its canonical name. Resolving makes these."""

    family: str
    name: str


@dataclass(frozen=True, slots=True)
class Starred(Node):
    """`*rows` in a shape: any number of dimensions."""

    id: str


@dataclass(frozen=True, slots=True)
class Tuple(Node):
    items: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Attribute(Node):
    """`x.dtype`, `w.T`, or a record's `p.field`."""

    target: Node
    name: str


@dataclass(frozen=True, slots=True)
class Index(Node):
    """`x.shape[0]`, or an item of a list."""

    target: Node
    index: Node


@dataclass(frozen=True, slots=True)
class Call(Node):
    """A function of the table. `x.stride(rows)` is a call of `stride` on both."""

    function: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True, slots=True)
class Unary(Node):
    """`-` or `not`."""

    operator: str
    operand: Node


@dataclass(frozen=True, slots=True)
class Binary(Node):
    """Any infix operator, by its Python spelling. `a < b < c` is two, under `and`."""

    operator: str
    left: Node
    right: Node


@dataclass(frozen=True, slots=True)
class Conditional(Node):
    test: Node
    then: Node
    otherwise: Node


def fault(node: Node, message: str, hint: str | None = None) -> SpecError:
    return SpecError(Diagnostic(node.span, message, hint))


def children(node: Node) -> tuple[Node, ...]:
    match node:
        case Tuple(items) | Call(_, items):
            return items
        case Attribute(child) | Unary(_, child):
            return (child,)
        case Index(left, right) | Binary(_, left, right):
            return (left, right)
        case Conditional(test, then, otherwise):
            return (test, then, otherwise)
    return ()


def walk(node: Node) -> Iterator[Node]:
    """`node` and all below it, parents first."""
    yield node
    for child in children(node):
        yield from walk(child)


def names(node: Node) -> list[str]:
    """The names that `node` uses, once each, in order."""
    used = (each.id for each in walk(node) if isinstance(each, Name | Starred))
    return list(dict.fromkeys(used))


def rewrite(node: Node, rule: Callable[[Node], Node | None]) -> Node:
    """Replaces each outermost node for which `rule` gives a replacement."""
    if (replacement := rule(node)) is not None:
        return replacement
    new = tuple(rewrite(child, rule) for child in children(node))
    match node:
        case Tuple():
            return replace(node, items=new)
        case Call():
            return replace(node, arguments=new)
        case Attribute():
            return replace(node, target=new[0])
        case Unary():
            return replace(node, operand=new[0])
        case Index():
            return replace(node, target=new[0], index=new[1])
        case Binary():
            return replace(node, left=new[0], right=new[1])
        case Conditional():
            return replace(node, test=new[0], then=new[1], otherwise=new[2])
    return node


def call(function: str, *arguments: Node) -> Call:
    return Call(function, arguments)


def calls(node: Node, *functions: str) -> list[Call]:
    """The distinct calls of these functions in `node`, outermost first."""
    found = (n for n in walk(node) if isinstance(n, Call) and n.function in functions)
    return list(dict.fromkeys(found))


def all_of(tests: Iterable[Node]) -> Node:
    return _joined("and", tests, Constant(True))


def any_of(tests: Iterable[Node]) -> Node:
    return _joined("or", tests, Constant(False))


def _joined(operator: str, tests: Iterable[Node], neutral: Constant) -> Node:
    terms = [term for test in tests for term in terms_of(operator, test)]
    if (decisive := Constant(not neutral.value)) in terms:
        return decisive
    return _chain(operator, [term for term in terms if term != neutral] or [neutral])


def _chain(operator: str, terms: list[Node]) -> Node:
    # A long chain is balanced, since everything that reads a tree recurses.
    if (half := len(terms) // 2) > 8:
        terms = [_chain(operator, terms[:half]), _chain(operator, terms[half:])]
    return reduce(lambda left, right: Binary(operator, left, right), terms)


def terms_of(operator: str, node: Node) -> list[Node]:
    """`[a, b, c]` for `a and b and c`."""
    if isinstance(node, Binary) and node.operator == operator:
        return [*terms_of(operator, node.left), *terms_of(operator, node.right)]
    return [node]


# `<` and its kin are left out: NaN makes both them and their opposites false.
_OPPOSITES = {"==": "!=", "in": "not in", "is": "is not"}
_OPPOSITES |= {opposite: relation for relation, opposite in _OPPOSITES.items()}


def negation(test: Node) -> Node:
    match test:
        case Constant(value):
            return Constant(not value)
        case Unary("not", operand):
            return operand
        case Binary(relation, left, right) if relation in _OPPOSITES:
            return Binary(_OPPOSITES[relation], left, right)
        case Binary(">=", Attribute(_, "ndim") as rank, least):
            return Binary("<", rank, least)
        case Binary("and", left, right):
            return any_of([negation(left), negation(right)])
        case Binary("or", left, right):
            return all_of([negation(left), negation(right)])
    return Unary("not", test)


def choice(test: Node, then: Node, otherwise: Node) -> Node:
    """`then if test else otherwise`, with nothing needless."""
    if test == Constant(True) or then == otherwise:
        return then
    return otherwise if test == Constant(False) else Conditional(test, then, otherwise)


def substitute(node: Node, values: Mapping[Node, Node]) -> Node:
    return rewrite(node, values.get)


def depth(node: Node) -> int:
    return 1 + max(map(depth, children(node)), default=0)
