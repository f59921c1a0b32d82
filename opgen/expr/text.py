"""Syntax tree to text, spelled as black would spell it."""

import json
import math

from opgen.expr import nodes
from opgen.expr.nodes import Binary, Constant, Name, Node, Unary

_LEVELS = (
    ("if",),
    ("or",),
    ("and",),
    ("not",),
    ("==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"),
    ("|",),
    ("^",),
    ("&",),
    ("<<", ">>"),
    ("+", "-"),
    ("*", "@", "/", "//", "%"),
    ("negate",),
    ("**",),
    ("atom",),
)
_RANK = {operator: rank for rank, level in enumerate(_LEVELS) for operator in level}
COMPARISONS = frozenset(_LEVELS[_RANK["=="]])


def unparse(node: Node) -> str:
    """The text that `parse` reads back as `node`."""
    return _show(node, 0)


def string_literal(text: str) -> str:
    """`text` as a Python literal, in the quotes that need the fewest escapes."""
    body = json.dumps(text, ensure_ascii=False)[1:-1]
    if not body.isprintable():
        body = "".join(c if c.isprintable() else _escaped(c) for c in body)
    if text.count('"') > text.count("'"):
        return "'" + body.replace('\\"', '"').replace("'", "\\'") + "'"
    return f'"{body}"'


def _escaped(character: str) -> str:
    return character.encode("unicode_escape").decode()


def _show(node: Node, needed: int) -> str:
    text, operator = _spell(node)
    return f"({text})" if _RANK[operator] < needed else text


def _spell(node: Node) -> tuple[str, str]:
    """A node's text, and the operator that says how tightly it holds together."""
    match node:
        case Constant(str(text)):
            return string_literal(text), "atom"
        case Constant(float(number)) if math.isinf(number):
            return "1e999", "atom"
        case Constant(value):
            text = repr(value).replace("e+", "e")
            return text, "negate" if text.startswith("-") else "atom"
        case Name(name) | nodes.Member(_, name):
            return name, "atom"
        case nodes.Starred(name):
            return f"*{name}", "atom"
        case nodes.Tuple((item,)):
            return f"({unparse(item)},)", "atom"
        case nodes.Tuple(items):
            return f"({', '.join(map(unparse, items))})", "atom"
        case nodes.Attribute(Constant() as target, name):
            return f"({unparse(target)}).{name}", "atom"
        case nodes.Attribute(target, name):
            return f"{_show(target, _RANK['atom'])}.{name}", "atom"
        case nodes.Index(target, index):
            return f"{_show(target, _RANK['atom'])}[{unparse(index)}]", "atom"
        case nodes.Call("stride", (Name(tensor), dimension)):
            return f"{tensor}.stride({unparse(dimension)})", "atom"
        case nodes.Call(function, arguments):
            return f"{function}({', '.join(map(unparse, arguments))})", "atom"
        case Unary("not", operand):
            return f"not {_show(operand, _RANK['not'])}", "not"
        case Unary(_, operand):
            return f"-{_show(operand, _RANK['atom'])}", "negate"
        case Binary("**", left, right):
            base, power = _show(left, _RANK["atom"]), _show(right, _RANK["atom"])
            return f"{base}**{power}", "**"
        case Binary(operator, left, right):
            rank = _RANK[operator]
            first = _show(left, rank + (operator in COMPARISONS))
            return f"{first} {operator} {_show(right, rank + 1)}", operator
        case nodes.Conditional(test, then, otherwise):
            return (
                f"{_show(then, 1)} if {_show(test, 1)} else {unparse(otherwise)}",
                "if",
            )
    raise TypeError(node)
