"""Reads a variant space: a back end's `space` key, or a file of its own."""

from collections import Counter
from difflib import get_close_matches
from os import PathLike
from pathlib import Path

from opgen import dtypes
from opgen.diagnostics import Span, SpecError, suggest
from opgen.expr import nodes
from opgen.expr.functions import FUNCTIONS
from opgen.expr.nodes import Node
from opgen.space import Group, Parameter, Space, SpaceError, Value
from opgen.space.parameter import KEY_BITS, spell
from opgen.spec import ck, readers, space_values
from opgen.spec.compose import compose
from opgen.spec.fields import (
    TEXT,
    Fields,
    Key,
    Table,
    either,
    map_of,
    one_or_more,
)
from opgen.spec.source import Run, Source, fault
from opgen.spec.tree import Map, Scalar, Tree

SPACE = Table(
    "a space",
    params=Key("Each compile-time parameter's values.", map_of(space_values.SCHEMA)),
    select=Key(
        "Groups of values. The legal variants are the union of their products.",
        one_or_more(map_of(either(space_values.SCHEMA, map_of(TEXT)))),
    ),
    require=Key("Conditions that every variant must meet.", one_or_more(TEXT)),
    file=Key("A Composable Kernel config, or a space file, to take `params` from."),
)
# A path stands for the space that the file holds.
SCHEMA = either(SPACE.schema, TEXT)

# How alike a name and a parameter must be for the name to count as a misspelling.
_MISSPELT = 0.8


def load_space(path: str | PathLike[str]) -> Space:
    """Reads a space file or a Composable Kernel config. Raises `SpecError`."""
    run = Run()
    with run:
        space = _Reader(run).space(_document(run.open(Path(path))))
        _refuse_misspellings(space, run)
    run.finish()
    return space


def read_space(tree: Tree) -> Space:
    """A back end's `space`: a mapping, or the path of a file that holds one."""
    reader = _Reader(tree.source.run)
    return reader.space(_opened(tree) if isinstance(tree, Scalar) else tree)


def holds_space(path: Path) -> bool:
    """Whether a file is a space or a config, rather than a spec."""
    tree = _document(Run().open(path))
    if not isinstance(tree, Map) or "ops" in tree.keys:
        return False
    return ck.is_config(tree) or not tree.keys.keys().isdisjoint([*SPACE.keys, "space"])


def _opened(path: Tree) -> Tree:
    return _document(path.source.run.open(readers.path(path), path.span))


def _document(source: Source) -> Tree:
    tree = ck.compose_json(source) if source.path.suffix == ".json" else compose(source)
    if tree is None:
        raise fault(Span(source.name, 1, 1), "this file is empty")
    if isinstance(tree, Map) and list(tree.keys) == ["space"]:
        return tree.values["space"]
    return tree


class _Reader:
    """Gathers one space from its mapping and from the file that it names."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.params: dict[str, Parameter | None] = {}
        self.select: list[Tree] = []
        self.require: list[Node] = []
        self.notes: list[str] = []

    def space(self, tree: Tree) -> Space:
        errors = self.run.error_count
        self.gather(tree, may_include=True)
        if not self.params and self.run.error_count == errors:
            raise tree.error("a space needs `params` or `file`")
        params = {name: each for name, each in self.params.items() if each}
        groups = []
        for each in self.select:
            with self.run:
                groups.append(self.group(each))
        require = [_resolved(node, params, self.run) for node in self.require]
        if self.run.error_count > errors:
            # Each fault has been reported where it lies.
            raise SpecError
        try:
            return Space(params, groups, require, self.notes)
        except SpaceError as error:
            raise fault(error.span or tree.span, str(error)) from None

    def gather(self, tree: Tree, may_include: bool) -> None:
        if isinstance(tree, Map) and ck.is_config(tree):
            config = ck.read_config(tree)
            self.notes += config.notes
            self.read_params(config.params)
            return
        fields = Fields(tree, SPACE)
        if not may_include:
            fields.refuse("file", "cannot be used in a file that a `file` key names")
        elif "file" in fields:
            self.gather(_opened(fields.values["file"]), may_include=False)
        self.read_params(fields.get("params", _named_trees, {}))
        self.select = fields.get("select", _groups, self.select)
        self.require += fields.get("require", readers.expressions, ())

    def read_params(self, trees: dict[str, Tree]) -> None:
        for name, tree in trees.items():
            self.params[name] = None
            with self.run:
                self.params[name] = space_values.parameter(tree)
            if len(self.params) > KEY_BITS:
                message = f"a key has {KEY_BITS} bits, and each parameter takes one"
                raise tree.error(f"too many parameters: {message} at least")

    def group(self, tree: Tree) -> Group:
        tree = readers.mapping(tree, "a `select` group")
        values: dict[str, tuple[Value, ...]] = {}
        tags: dict[str, Value] = {}
        for name, value in tree.values.items():
            with self.run:
                if parameter := self.params.get(name):
                    values[name] = _selected(value, name, parameter)
                elif name == "tags" and name not in self.params:
                    tags = dict(readers.pairs(value, _tag))
                elif name not in self.params:
                    hint = suggest(name, [*self.params, "tags"])
                    raise tree.keys[name].error(f"{name!r} is not a parameter", hint)
        if missing := [name for name in self.params if name not in tree.keys]:
            message = f"this group leaves out {', '.join(map(repr, missing))}"
            raise tree.error(message, f"`{missing[0]}: all` takes every value")
        return Group(values, tags)


def _named_trees(tree: Tree) -> dict[str, Tree]:
    return dict(readers.pairs(tree, lambda key, each: (readers.name(key).text, each)))


def _groups(tree: Tree) -> list[Tree]:
    if groups := readers.items(tree):
        return groups
    raise tree.error("`select` lists no group, so no variant is legal")


def _tag(key: Scalar, tree: Tree) -> tuple[str, Value]:
    return key.text, space_values.value(tree)


def _selected(tree: Tree, name: str, parameter: Parameter) -> tuple[Value, ...]:
    if isinstance(tree, Scalar) and tree.text == "all":
        return parameter.values
    found = []
    for value in space_values.values(tree):
        if (declared := parameter.find(value)) is None:
            words = [each for each in parameter.values if isinstance(each, str)]
            message = f"{spell(value)} is not a declared value of {name!r}"
            raise tree.error(message, suggest(str(value), [*words, "all"]))
        found.append(declared)
    [(commonest, count)] = Counter(found).most_common(1)
    if count > 1:
        raise tree.error(f"the value {spell(commonest)} is selected twice")
    return tuple(found)


def _resolved(node: Node, params: dict[str, Parameter], run: Run) -> Node:
    """`node`, with each dtype that it names as a constant in the canonical spelling."""

    def rule(each: Node) -> Node | None:
        match each:
            case nodes.Call(function) if function not in FUNCTIONS:
                hint = suggest(function, FUNCTIONS)
                run.report(fault(each.span, f"unknown function {function!r}", hint))
            case nodes.Name(word) if word not in params and word in dtypes.DTYPES:
                return nodes.Constant(word, span=each.span)
            case nodes.Name(word) | nodes.Constant(str(word)) if is_alias(word):
                return nodes.Constant(dtypes.ALIASES[word], span=each.span)
        return None

    def is_alias(word: str) -> bool:
        return (
            word in dtypes.ALIASES
            and word not in params
            and not any(word in each.codes for each in params.values())
        )

    return nodes.rewrite(node, rule)


def _refuse_misspellings(space: Space, run: Run) -> None:
    """With no op at hand, any other unknown name may be one of a call's dimensions."""
    for line in space.per_call:
        for node in nodes.walk(line):
            if isinstance(node, nodes.Name) and node.id not in space.params:
                for near in get_close_matches(node.id, space.params, 1, _MISSPELT):
                    message = f"{node.id!r} is not a parameter"
                    run.report(fault(node.span, message, f"did you mean {near!r}?"))
