"""The conditions that prune a space, in the form that the sieve takes."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import reduce
from operator import and_, getitem
from typing import NamedTuple

from opgen.diagnostics import Span
from opgen.expr import nodes
from opgen.expr.evaluate import evaluator
from opgen.expr.nodes import Node
from opgen.expr.text import unparse
from opgen.space.parameter import Value


class Rule(NamedTuple):
    """A test of the parameters at `positions`, which ascend.

    `summaries[i]` takes the first `i` of their values. Two beginnings with one summary
    pass and fail with the same endings, so only one of them has to be tried.
    """

    reason: str
    positions: tuple[int, ...]
    test: Callable[..., object]
    summaries: Sequence[Callable[..., Hashable]]
    span: Span | None = None


def requirement(node: Node, parameters: Sequence[str]) -> Rule:
    """A `require` line that names only parameters."""
    named = set(nodes.names(node))
    used = [name for name in parameters if name in named]
    summaries = [
        evaluator(nodes.Tuple(tuple(_settled(node, set(used[:count])))), used[:count])
        for count in range(len(used))
    ]
    positions = tuple(map(parameters.index, used))
    return Rule(unparse(node), positions, evaluator(node, used), summaries, node.span)


def _settled(node: Node, known: set[str]) -> Iterator[Node]:
    """The largest parts of `node` whose values follow from the names in `known`."""
    named = set(nodes.names(node))
    if named.isdisjoint(known):
        return
    if named <= known:
        yield node
        return
    for child in nodes.children(node):
        yield from _settled(child, known)


def in_no_group(members: Sequence[dict[Value, int]], groups: int) -> Rule:
    """Passes what none of `groups` holds.

    A set of groups is a bit mask, and `members[i][value]` is the set of those that
    allow that value of parameter `i`.
    """

    def holders(*values: Value) -> int:
        return reduce(and_, map(getitem, members, values), groups)

    return Rule(
        "an earlier group holds it",
        tuple(range(len(members))),
        lambda *values: not holders(*values),
        [holders] * len(members),
    )
