"""When a `compute` line's 64-bit integers can be held in 32 bits, which are quicker."""

import math

from opgen.expr import nodes
from opgen.expr.functions import FUNCTIONS
from opgen.expr.nodes import Binary, Call, Constant, Node
from opgen.expr.text import COMPARISONS


def narrow_operand_bits(line: Node) -> int:
    """If no integer operand is wider than this, no part of `line` outgrows 32 bits."""

    def fits(bits: int) -> bool:
        bounds = (_bound(node, 2.0**bits) for node in nodes.walk(line))
        return all(each is None or each < 2**31 for each in bounds)

    return next(filter(fits, (16, 8)), 0)


def _bound(node: Node, operand: float) -> float | None:
    """Its greatest magnitude, or `None` if C++ holds it as a float or in 64 bits."""
    match node:
        case Call("element" | "to"):
            return operand
        case Constant(int(value)):
            return abs(value)
        case nodes.Unary("not") | Binary("and" | "or") | Call("aligned"):
            return 1
        case Binary(operator) if operator in COMPARISONS:
            return 1
        case Binary(operator, left, right) | Call(
            "round_up" as operator, (left, right)
        ):
            a, b = _bound(left, operand), _bound(right, operand)
            return None if a is None or b is None else _combined(operator, a, b)
        case nodes.Conditional(_, then, otherwise):
            parts: tuple[Node, ...] = then, otherwise
        case nodes.Unary(_, inner) | Call("block_max" | "block_repeat", (inner, _)):
            parts = (inner,)
        case Call(name, parts) if name in FUNCTIONS:
            if FUNCTIONS[name].result not in ("same", "whole", "int"):
                return None
        case _:
            # A value from the stub is narrow only if it is a truth value.
            return 1
    bounds = (_bound(each, operand) for each in parts)
    return max((each for each in bounds if each is not None), default=None)


def _combined(operator: str, a: float, b: float) -> float | None:
    match operator:
        case "/" | "<<" | ">>":
            return None
        case "*":
            return a * b
        case "**":
            return a**b if b < 32 and a < 2**31 else math.inf
        case "&" | "|" | "^":
            return 2 * max(a, b)
    return a + b
