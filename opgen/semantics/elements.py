"""Questions about a resolved `compute` line."""

from opgen.expr import nodes
from opgen.expr.functions import FUNCTIONS
from opgen.expr.nodes import Attribute, Binary, Call, Constant, Name, Node, call
from opgen.expr.scope import FLOAT, NUMBER, Scope

_ARITHMETIC = ("+", "-", "*", "@", "//", "%", "**")
_ON_INTEGERS = ("<<", ">>", "&", "|", "^")


def tensors_in(*lines: Node) -> tuple[str, ...]:
    """The tensors whose elements these read, in order."""
    elements = nodes.calls(nodes.Tuple(lines), "element")
    return tuple(nodes.names(each)[0] for each in elements)


def holder(dtype: Node) -> Node:
    """`x` for `x.dtype`: the runtime's rules take either, and `x` may be absent."""
    return dtype.target if isinstance(dtype, Attribute) else dtype


def is_float(scope: Scope, *lines: Node) -> Node:
    """The test, for Python, of whether any of these is a float."""
    probes = dict.fromkeys(probe for line in lines for probe in _probes(scope, line))
    if Constant(True) in probes or not probes:
        return Constant(bool(probes))
    return call("any_float", *probes)


def _probes(scope: Scope, node: Node) -> list[Node]:
    """`True`, or the tensors, dtypes and scalars that make `node` a float if one is."""
    operands: tuple[Node, ...] = ()
    match node:
        case Constant(float()) | Binary("/"):
            return [Constant(True)]
        case Name(name) if scope.symbols[name].sort == NUMBER:
            return [node]
        case Name(name) | nodes.Index(Name(name)):
            sort = scope.symbols[name].sort
            return [Constant(True)] * (FLOAT in (sort, sort.item))
        case Attribute(inner, "T") | nodes.Unary("-", inner):
            operands = (inner,)
        case Attribute(Name(name), field):
            fields = scope.symbols[name].sort.fields or {}
            return [Constant(True)] * (fields.get(field) in (FLOAT, NUMBER))
        case Call("element", (tensor,)):
            return [tensor]
        case Call("to", (_, dtype, *_)) | Call("largest", (dtype,)):
            return [holder(dtype)]
        case Call("block_max" | "block_repeat", (inner, _)):
            operands = (inner,)
        case Call(name, arguments) if name in FUNCTIONS:
            if FUNCTIONS[name].result == "float":
                return [Constant(True)]
            operands = arguments * (FUNCTIONS[name].result in ("same", "whole"))
        case Binary(operator, left, right) if operator in _ARITHMETIC:
            operands = (left, right)
        case nodes.Conditional(_, then, otherwise):
            operands = (then, otherwise)
    return [probe for each in operands for probe in _probes(scope, each)]


def integer_operands(line: Node) -> list[Node]:
    """The operands of all that has no meaning for floats."""
    found: list[Node] = []
    for node in nodes.walk(line):
        match node:
            case Binary(operator, left, right) if operator in _ON_INTEGERS:
                found += (left, right)
            case Call("gcd" | "ceil_div" | "round_up" | "aligned", operands):
                found += operands
    return found
