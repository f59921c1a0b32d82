"""The part of resolving that knows each function's operands."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from opgen.diagnostics import suggest
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.functions import FUNCTIONS, MANY
from opgen.expr.nodes import Attribute, Call, Constant, Name, Node, call, fault
from opgen.expr.scope import BOOL, FLOAT, INT, NUMBER, TENSOR, Typed, common
from opgen.expr.text import unparse

if TYPE_CHECKING:
    from opgen.expr.resolve import Resolver

_ON_ELEMENTS = ("to", "block_max", "block_repeat")


def resolve_call(resolver: Resolver, node: Call) -> Typed:
    name, arguments = node.function, node.arguments
    if (plain := _without_method(node)) is not None:
        return resolver.any(plain)
    if name not in FUNCTIONS:
        raise fault(node, f"'{name}' is not a function", suggest(name, FUNCTIONS))
    fewest, most, result, _ = FUNCTIONS[name]
    if not fewest <= len(arguments) <= most:
        count = {fewest: f"{fewest}", MANY: f"{fewest} or more"}.get(most)
        takes = f"{count or f'{fewest} to {most}'} argument{'s' * (most > 1)}"
        raise fault(node, f"'{name}' takes {takes}, not {len(arguments)}")
    if name in _ON_ELEMENTS and not resolver.elementwise:
        raise fault(node, f"'{name}' belongs in `compute`")
    if result == "special":
        return _special(resolver, node)
    if result == "int":
        return Typed(call(name, *map(resolver.integer, arguments)), INT)

    operands = [resolver.number(each) for each in arguments]
    value = call(name, *(each.node for each in operands))
    sort = FLOAT if result == "float" else common([each.sort for each in operands])
    if result == "whole" and not resolver.elementwise:
        return operands[0] if sort == INT else Typed(call("whole", value), INT)
    return Typed(value, sort)


def _without_method(node: Call) -> Node | None:
    """PyTorch's spellings, as in `x.size(0)`, which come with a ported launcher."""
    span = node.span
    match node:
        case Call("numel", (tensor,)):
            return Attribute(tensor, "numel", span=span)
        case Call("dim", (tensor,)):
            return Attribute(tensor, "ndim", span=span)
        case Call("size", (tensor, axis)):
            return nodes.Index(Attribute(tensor, "shape", span=span), axis, span=span)
        case Call("size", (items,)):
            return Call("len", (items,), span=span)
    return None


def _special(resolver: Resolver, node: Call) -> Typed:
    sizes = replace(resolver, elementwise=False)
    match node:
        case Call("where", (test, then, otherwise)):
            return resolver.any(
                nodes.Conditional(test, then, otherwise, span=node.span)
            )
        case Call("len", (items,)):
            resolved, sort = sizes.any(items)
            if sort.item is None:
                raise fault(items, f"'{unparse(items)}' is not a list")
            return Typed(call("len", resolved), INT)
        case Call("largest", (dtype,)):
            return Typed(call("largest", sizes.of(sorts.DTYPE, dtype)), NUMBER)
        case Call("aligned", (Name(name) as tensor, size)) if (
            sizes.names_tensors(tensor) and not resolver.elementwise
        ):
            free = [end for axes in sizes.scope.free.get(name, ()) for end in axes[:2]]
            return Typed(call("is_aligned", tensor, sizes.integer(size), *free), BOOL)
        case Call("aligned", operands):
            return Typed(call("aligned", *map(resolver.integer, operands)), BOOL)
        case Call("stride", (tensor, dimension)):
            return Typed(_stride(sizes, sizes.of(TENSOR, tensor), dimension), INT)
        case Call("to", (value, dtype, *modes)):
            families = ("round_mode", "overflow")
            auto = [Constant("auto")] * (len(families) - len(modes))
            chosen = [
                sizes.of(sorts.FAMILIES[family], mode)
                for family, mode in zip(families, modes + auto, strict=True)
            ]
            operands = (resolver.number(value).node, sizes.of(sorts.DTYPE, dtype))
            return Typed(call("to", *operands, *chosen), NUMBER)
    value, sort = resolver.number(node.arguments[0])
    return Typed(call(node.function, value, sizes.integer(node.arguments[1])), sort)


def _stride(resolver: Resolver, tensor: Node, dimension: Node) -> Node:
    scope, owner = resolver.scope, unparse(tensor)
    if axes := scope.axes.get((owner, unparse(dimension))):
        stride = call("stride_along", tensor, axes.start, axes.stop)
        unit = axes.factor == Constant(1)
        return stride if unit else nodes.Binary("*", stride, axes.factor)
    if isinstance(dimension, Name):
        own = [name for each, name in scope.axes if each == owner]
        hint = suggest(dimension.id, own) or "an axis is given by its number"
        raise fault(dimension, f"the shape of '{owner}' has no '{dimension.id}'", hint)
    return call("stride_along", tensor, resolver.integer(dimension))
