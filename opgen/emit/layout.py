"""Lays Python out so that black leaves it alone, at a small part of black's cost.

black keeps a bracket that ends in a comma as one item a line, so that form is always safe.
"""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from opgen.expr.text import string_literal

WIDTH = 88
INDENT = "    "
# An item that black has no way to split.
_LONE_STRING = re.compile(r""" *(?:\w+=)?f?(["'])(?:[^"'\\]++|\\.|(?!\1).)*+\1,""")


class Group(NamedTuple):
    """Items in brackets: `head` ends with the opening one, and `tail` has the other."""

    head: str
    items: Sequence["Code"]
    tail: str = ")"
    is_tuple: bool = False


Code = str | Group


def call(function: str, *items: Code) -> Group:
    return Group(f"{function}(", items)


def tuple_of(items: Iterable[Code]) -> Group:
    return Group("(", [*items], is_tuple=True)


def list_of(items: Iterable[Code]) -> Group:
    return Group("[", [*items], "]")


def dict_of(pairs: Iterable[tuple[str, Code]]) -> Group:
    items = [prefixed(f"{string_literal(key)}: ", value) for key, value in pairs]
    return Group("{", items, "}")


def prefixed(prefix: str, code: Code) -> Code:
    return (
        prefix + code if isinstance(code, str) else Group(prefix + code[0], *code[1:])
    )


def keywords(**values: Code | None) -> list[Code]:
    """The arguments `name=value`, but for those whose value is `None`."""
    return [prefixed(f"{name}=", v) for name, v in values.items() if v is not None]


def literal(value: object) -> Code:
    match value:
        case str():
            return string_literal(value)
        case float() if not math.isfinite(value):
            return f"{'-' * (value < 0)}_rt.{'nan' if math.isnan(value) else 'inf'}"
        case tuple():
            return tuple_of(map(literal, value))
        case list():
            return list_of(map(literal, value))
        case dict():
            return dict_of((key, literal(item)) for key, item in value.items())
    return repr(value).replace("e+", "e")


def flat(code: Code) -> str:
    if isinstance(code, str):
        return code
    comma = "," if code.is_tuple and len(code.items) == 1 else ""
    return f"{code.head}{', '.join(map(flat, code.items))}{comma}{code.tail}"


def lay_out(code: Code, depth: int = 0, suffix: str = "") -> str:
    """On one line if it fits, and else an item a line."""
    indent = INDENT * depth
    line = f"{indent}{flat(code)}{suffix}"
    if isinstance(code, str) or not code.items or fits(line):
        return line
    return exploded(code, depth, suffix)


def exploded(group: Group, depth: int = 0, suffix: str = "") -> str:
    indent = INDENT * depth
    items = "\n".join([lay_out(each, depth + 1, ",") for each in group.items])
    return f"{indent}{group.head}\n{items}\n{indent}{group.tail}{suffix}"


def fits(line: str) -> bool:
    # black counts two columns for some characters.
    return len(line) * (1 if line.isascii() else 2) <= WIDTH


def settled(*statements: str) -> bool:
    """Whether black would find no line here to split."""
    lines = "\n".join(statements).split("\n")
    return all(map(_LONE_STRING.fullmatch, filterfalse(fits, lines)))


def docstring(text: str, depth: int = 1) -> str:
    """Of several lines, of which the last must not be indented."""
    escaped = text.replace("\\", "\\\\").replace('"""', '\\"\\"\\"')
    lines = [_printable(line.rstrip()) for line in escaped.strip().split("\n")]
    # black treats a docstring apart if a quote starts it, or a backslash ends a line.
    lines[0] = "\\" * lines[0].startswith('"') + lines[0]
    lines = [f"{line[:-1]}x5c" if line.endswith("\\") else line for line in lines]
    indent = INDENT * depth
    body = "\n".join(f"{indent}{line}" if line else "" for line in lines)
    return f'{indent}"""{body.lstrip()}\n{indent}"""'


def _printable(line: str) -> str:
    if line.isprintable():
        return line
    escaped = (
        c if c.isprintable() else c.encode("unicode_escape").decode() for c in line
    )
    return "".join(escaped)
