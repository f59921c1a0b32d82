"""`strided` and `align`: the layouts that a user's kernel takes without a copy."""

from opgen.diagnostics import suggest
from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Binary, Constant, Name, Node, fault
from opgen.expr.scope import TENSOR, Axes
from opgen.expr.text import unparse
from opgen.semantics.context import Context
from opgen.spec.source import fault as located


def record_free_axes(context: Context) -> None:
    """For those tensors under `strided` that are known by now."""
    scope = context.scope
    for entry in context.kernel.strided:
        if entry.name not in scope.symbols or entry.name in scope.free:
            continue
        scope.free[entry.name] = []
        with context.faults:
            if scope.symbols[entry.name].sort != TENSOR:
                raise located(entry.span, "the tensors of a list are always dense")
            scope.free[entry.name] = [
                _axes(context, entry.name, n) for n in entry.values
            ]


def _axes(context: Context, tensor: str, dimension: Node) -> Axes:
    scope = context.scope
    match dimension:
        case Name(name) | nodes.Starred(name) if (tensor, name) in scope.axes:
            axes = scope.axes[tensor, name]
            # Where it is the outer factor of an axis, that axis stays dense.
            inner = Binary("==", axes.factor, Constant(1))
            if axes.factor == Constant(1):
                return axes
            return axes._replace(stop=nodes.choice(inner, axes.stop, axes.start))
        case Constant(int(axis)):
            return Axes(dimension, Constant(axis + 1))
        case nodes.Unary("-", Constant(int(back))):
            start = Binary("-", Attribute(Name(tensor), "ndim"), Constant(back))
            return Axes(start, Binary("+", start, Constant(1)))
    own = [name for each, name in scope.axes if each == tensor]
    hint = suggest(unparse(dimension), own) or "name it under infer_meta.shape"
    raise fault(
        dimension, f"the shape of '{tensor}' has no '{unparse(dimension)}'", hint
    )


def alignments(context: Context) -> dict[str, Node]:
    found = {}
    for entry in context.kernel.align:
        with context.faults:
            found[entry.name] = size = context.resolver.integer(entry.values[0])
            if isinstance(size, Constant) and size.value not in [
                2**n for n in range(9)
            ]:
                raise fault(size, "an alignment is a power of two, up to 256 bytes")
    return found
