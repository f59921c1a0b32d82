"""Readers of single YAML values. Each raises a located `SpecError` on a bad one."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from opgen.diagnostics import suggest
from opgen.expr.nodes import Node, Tuple
from opgen.expr.parse import parse
from opgen.spec.model import Function, Named, Word
from opgen.spec.source import fault
from opgen.spec.tree import List, Map, Scalar, Tree

T = TypeVar("T")

_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off"), False
)
NAME_RULE = "use ASCII letters, digits and '_', and no digit first"
_ITEM = re.compile(r"[^,\s](?:[^,]*[^,\s])?")


def scalar(tree: Tree) -> Scalar:
    if isinstance(tree, Scalar):
        return tree
    hint = "put it in quotes" if isinstance(tree, List | Map) and tree.is_flow else None
    raise tree.error(f"expected text, not {tree.description}", hint)


def text(tree: Tree) -> str:
    return scalar(tree).text


def word(tree: Tree) -> Word:
    return Word(scalar(tree).text.strip(), tree.span)


def is_name(text: str) -> bool:
    """Whether Python, C++ and PyTorch all take this as a name."""
    return text.isidentifier() and text.isascii()


def is_op_name(text: str) -> bool:
    """`name`, or `name.overload`."""
    return all(map(is_name, text.split(".", 1)))


def is_cpp_name(text: str) -> bool:
    return is_name(text) or all(map(is_name, text.removeprefix("::").split("::")))


def name(tree: Tree) -> Word:
    found = word(tree)
    if not is_name(found.text):
        raise tree.error(f"{found.text!r} is not a valid name", NAME_RULE)
    return found


def boolean(tree: Tree) -> bool:
    found = _BOOLEANS.get(text(tree).lower())
    if found is None:
        hint = suggest(text(tree), ("true", "false"))
        raise tree.error(f"expected true or false, not {text(tree)!r}", hint)
    return found


def integer(tree: Tree) -> int:
    try:
        return int(text(tree), 0)
    except ValueError:
        raise tree.error(f"expected an integer, not {text(tree)!r}") from None


def choice(tree: Tree, choices: Collection[str], what: str) -> str:
    found = text(tree)
    if found not in choices:
        hint = suggest(found, choices) or f"use one of {', '.join(choices)}"
        raise tree.error(f"unknown {what} {found!r}", hint)
    return found


def expression(tree: Tree) -> Node:
    found = scalar(tree)
    return parse(found.text, found.locate)


def path(tree: Tree) -> Path:
    """A path, relative to the file that names it."""
    found = text(tree)
    if not found or not found.isprintable():
        raise tree.error(f"{found!r} is not a valid path")
    return tree.source.path.parent / found


def function(tree: Tree) -> Function:
    module, _, attribute = text(tree).strip().partition(":")
    if not all(map(is_name, f"{module}.{attribute}".split("."))):
        hint = "write it as module:function"
        raise tree.error(f"{text(tree)!r} does not name a Python function", hint)
    return Function(module, attribute, tree.span)


def mapping(tree: Tree, what: str = "this") -> Map:
    if not isinstance(tree, Map):
        raise tree.error(f"{what} must be a mapping, not {tree.description}")
    if tree.is_flow:
        _refuse_split(list(tree.values.values()))
    return tree


def items(tree: Tree) -> list[Tree]:
    """A list's items. A lone value counts as a list of one."""
    if not isinstance(tree, List):
        return [] if tree.is_null else [tree]
    if tree.is_flow:
        _refuse_split(tree.items)
    return tree.items


def _refuse_split(values: list[Tree]) -> None:
    for value in values:
        if isinstance(value, Scalar) and not value.style:
            text = value.text
            if text.count("(") > text.count(")"):
                message = f"YAML ends {text!r} at the comma inside its brackets"
                raise value.error(message, 'quote it, as in ["min(a, b)", c]')


def each(tree: Tree, read: Callable[[Tree], T]) -> tuple[T, ...]:
    """What `read` makes of each item. A faulty one is reported and left out."""
    found = []
    for item in items(tree):
        with tree.source.run:
            found.append(read(item))
    return tuple(found)


def pairs(tree: Tree, read: Callable[[Scalar, Tree], T]) -> tuple[T, ...]:
    """As `each`, for a mapping's keys and values."""
    tree = mapping(tree)
    found = []
    for text, key in tree.keys.items():
        with tree.source.run:
            found.append(read(key, tree.values[text]))
    return tuple(found)


def words(tree: Tree) -> tuple[Word, ...]:
    """A list of words, or one line of them with commas between."""
    if not isinstance(tree, Scalar):
        return tuple(map(word, items(tree)))
    found = _ITEM.finditer(tree.text)
    return tuple(Word(match[0], tree.locate(match.start())) for match in found)


def expressions(tree: Tree) -> tuple[Node, ...]:
    return each(tree, expression)


def spread(tree: Tree) -> tuple[Node, ...]:
    """A list of expressions, or one line of them with commas between."""
    found = expressions(tree)
    if isinstance(tree, Scalar) and found and isinstance(found[0], Tuple):
        return found[0].items
    return found


def named(tree: Tree, read: Callable[[Tree], tuple[Node, ...]]) -> tuple[Named, ...]:
    """A mapping from names to what `read` makes of their values."""

    def read_pair(key: Scalar, value: Tree) -> Named:
        if isinstance(value, Scalar) and not value.text:
            raise fault(key.span, f"{key.text!r} has no value")
        return Named(name(key).text, key.span, read(value))

    return pairs(tree, read_pair)


def lone(tree: Tree) -> tuple[Node]:
    """One expression, as the values of a `Named`."""
    return (expression(tree),)
