"""Which tensors share storage: `inplace`, `view` and `may_alias`."""

import re
from itertools import combinations

from opgen.spec import readers
from opgen.spec.model import Alias, Word
from opgen.spec.scope import Scope
from opgen.spec.signature import spelling
from opgen.spec.source import duplicate, fault
from opgen.spec.tree import List, Map, Scalar, Tree

# Paddle's files have both `(a -> b), (c -> d)` and `(a -> b, c -> d)`.
_PAIR = re.compile(r"[\s(),]*+(?:(\w++)\s*+->\s*+(\w++)|\Z|())")
_MAX_GROUP = 256


def _pairs(tree: Tree) -> list[tuple[Word, Word]]:
    found = []
    for item in [tree] if isinstance(tree, Scalar) else readers.items(tree):
        text = readers.scalar(item)
        for match in _PAIR.finditer(text.text):
            if match[3] is not None:
                raise fault(text.locate(match.end()), "expected (input -> output)")
            if match[1]:
                first, second = (
                    Word(match[i], text.locate(match.start(i))) for i in (1, 2)
                )
                found.append((first, second))
    return found


def read_aliases(tree: Tree, key: str, scope: Scope) -> tuple[Alias, ...]:
    inputs = scope.inputs
    found: dict[str, Alias] = {}
    for input, output in _pairs(tree):
        sound = scope.check(key, input.text, input.span, inputs, "a tensor argument")
        sound &= scope.check(key, output.text, output.span, scope.outputs, "an output")
        if not sound:
            continue
        if output.text in found:
            what = f"{key} output {output.text!r}"
            raise duplicate(what, input.span, found[output.text].span)
        found[output.text] = Alias(output.text, input.text, input.span)
    return tuple(found.values())


def check_alias_types(key: str, pairs: tuple[Alias, ...], scope: Scope) -> None:
    """Holds the pairs of an op with a kernel to what a kernel can do."""
    written: dict[str, Alias] = {}
    for pair in pairs:
        input = scope.arguments[pair.input].type
        output = scope.outputs[pair.output].type
        if (input.kind, input.is_list) != (output.kind, output.is_list):
            message = (
                f"{key} pairs the {spelling(input)} {pair.input!r} "
                f"with the {spelling(output)} {pair.output!r}"
            )
            scope.run.report(fault(pair.span, message))
        first = written.setdefault(pair.input, pair)
        if key == "inplace" and first is not pair:
            what = f"inplace input {pair.input!r}"
            scope.run.report(duplicate(what, pair.span, first.span))


def read_may_alias(tree: Tree, scope: Scope) -> tuple[tuple[Word, Word], ...]:
    """Every pair within each group. A group of one may overlap itself."""
    tensors = scope.tensors
    found: list[tuple[Word, Word]] = []
    for group in _groups(tree):
        if len(group) > _MAX_GROUP:
            raise tree.error(f"a may_alias group is limited to {_MAX_GROUP} tensors")
        known = scope.known("may_alias", group, tensors, "a tensor")
        found += combinations(known * 2 if len(group) == 1 else known, 2)
    return tuple(found)


def _groups(tree: Tree) -> list[tuple[Word, ...]]:
    if isinstance(tree, Map):
        return [
            (readers.word(tree.keys[name]), other)
            for name, others in tree.values.items()
            for other in readers.words(others)
        ]
    items = readers.items(tree)
    if any(isinstance(item, Scalar) and "->" in item.text for item in items):
        return list(_pairs(tree))
    if any(isinstance(item, List) for item in items):
        return [readers.words(item) for item in items]
    return [readers.words(tree)]
