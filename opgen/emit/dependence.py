"""Which steps and arguments some part of an op's analysis depends on."""

from collections.abc import Iterable, Iterator

from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Node
from opgen.semantics.model import (
    Analysis,
    Blocked,
    Check,
    Define,
    Delegate,
    Demand,
    Let,
    Matmul,
    Step,
)


def expressions(step: Step) -> list[Node]:
    match step:
        case Let(_, value) | Demand(value):
            return [value]
        case Check(condition, message, _, over):
            shown = [each for each in message if isinstance(each, Node)]
            return [condition, *shown, *([nodes.Name(over[1])] if over else [])]
        case Define(_, shape, dtype, length):
            return [shape, dtype, *([length] if length else [])]
    return [*step.arguments]


def names_in(found: Iterable[Node]) -> set[str]:
    return {name for each in found for name in nodes.names(each)}


def compute_expressions(analysis: Analysis) -> Iterator[Node]:
    compute = analysis.compute
    if compute:
        for target in compute.all_targets:
            yield target.value
            yield from map(nodes.Name, (target.round_mode, target.overflow))
    if isinstance(compute, Blocked):
        yield from (compute.shape, compute.block)
    if isinstance(compute, Matmul):
        yield from (each.block for each in (compute.left, compute.right) if each.block)


def planned_attributes(analysis: Analysis) -> set[str]:
    """The attributes that choose a call's binary, or decide what it allocates.

    The stub checks and uses any other on each call, so one plan serves all its values.
    """
    needed = {
        name
        for name, symbol in analysis.scope.symbols.items()
        if symbol.static or symbol.sort == sorts.NUMBER
    }
    for native in analysis.natives:
        needed |= names_in([*native.requirements, *filter(None, [native.workspace])])
    for step in reversed(analysis.steps):
        if isinstance(step, Define | Delegate) or (
            isinstance(step, Let) and step.name in needed
        ):
            needed |= names_in(expressions(step))
    return needed


def shapes_choose_binary(analysis: Analysis) -> bool:
    """Whether more follows from a call's shapes than its outputs', which the stub checks."""
    for step in analysis.steps:
        if isinstance(step, Delegate):
            return True
        if isinstance(step, Define) and not analysis.scope.is_static(step.dtype):
            return True
    return any(each.workspace for each in analysis.natives)
