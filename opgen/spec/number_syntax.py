"""The value of a number that is written as C++ text, such as `1.0f/8`."""

import math
import operator
import re
import sys
from collections.abc import Callable
from typing import Any

from opgen.diagnostics import SpecError, suggest
from opgen.dtypes import DTYPES
from opgen.expr.nodes import Binary, Constant, Name, Node, Unary
from opgen.expr.parse import parse
from opgen.spec.pieces import Piece

Number = bool | int | float

CONSTANTS: dict[str, Number] = {
    "true": True,
    "True": True,
    "false": False,
    "False": False,
    "inf": math.inf,
    "INFINITY": math.inf,
    "nan": math.nan,
    "NAN": math.nan,
    "M_PI": math.pi,
    "FLT_MAX": DTYPES["float32"].largest,
    "FLT_MIN": 2.0**-126,
    "FLT_EPSILON": 2.0**-23,
    "DBL_MAX": sys.float_info.max,
    "DBL_MIN": sys.float_info.min,
    "DBL_EPSILON": sys.float_info.epsilon,
    "INT_MAX": 2**31 - 1,
    "INT_MIN": -(2**31),
    "INT32_MAX": 2**31 - 1,
    "INT32_MIN": -(2**31),
    "INT64_MAX": 2**63 - 1,
    "INT64_MIN": -(2**63),
    "UINT32_MAX": 2**32 - 1,
    "UINT64_MAX": 2**64 - 1,
    # PyTorch's default reduction.
    "Mean": 1,
}
_LIMITS = r"std::numeric_limits<(\w+)>::(max|min|lowest|epsilon|infinity)\(\)"
_LIMIT_PREFIXES = {"float": "FLT", "double": "DBL"}
_LITERAL = re.compile(
    r"([-+]?(?:0|[1-9][0-9]{0,19}))[uUlL]{0,3}"
    r"|([-+]?(?=[0-9]*+[.eEfF])(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)[fFlL]?"
)
_SUFFIXED = (
    r"\b(0[xX][0-9a-fA-F]++|[0-9]++\.?[0-9]*+(?:[eE][-+]?[0-9]++)?)([fFuUlL]*)\b"
)


def _divide(left: Number, right: Number) -> Number:
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


_OPERATORS: dict[str, Callable[[Any, Any], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "<<": lambda left, right: left << min(right, 128),
    ">>": operator.rshift,
    "|": operator.or_,
}


def parse_number(piece: Piece) -> Number:
    if piece.text in CONSTANTS:
        return CONSTANTS[piece.text]
    if literal := _LITERAL.fullmatch(piece.text):
        return int(literal[1]) if literal[1] else float(literal[2])
    text = re.sub(_LIMITS, _limit_macro, piece.text)
    text = re.sub(_SUFFIXED, _python_literal, text)
    try:
        return _fold(parse(text, lambda _: piece.span), piece)
    except (ArithmeticError, TypeError, ValueError) as error:
        raise piece.error(f"cannot work out {piece.text!r}: {error}") from None


def _limit_macro(match: re.Match[str]) -> str:
    type, limit = match.groups()
    prefix = _LIMIT_PREFIXES.get(type, type.removesuffix("_t").upper())
    if limit == "lowest":
        return f"(-{prefix}_MAX)" if type in _LIMIT_PREFIXES else f"{prefix}_MIN"
    return "INFINITY" if limit == "infinity" else f"{prefix}_{limit.upper()}"


def _python_literal(match: re.Match[str]) -> str:
    return repr(float(match[1])) if match[2] in ("f", "F") else match[1]


def _fold(node: Node, piece: Piece) -> Number:
    match node:
        case Constant(int() | float() as value):
            return value
        case Name(name) if name in CONSTANTS:
            return CONSTANTS[name]
        case Unary("-", operand):
            return -_fold(operand, piece)
        case Binary(symbol, left, right) if symbol in _OPERATORS:
            return _OPERATORS[symbol](_fold(left, piece), _fold(right, piece))
    raise _not_a_number(node, piece)


def _not_a_number(node: Node, piece: Piece) -> SpecError:
    hint = suggest(node.id, CONSTANTS) if isinstance(node, Name) else None
    return piece.error(f"the default {piece.text!r} is not a number", hint)
