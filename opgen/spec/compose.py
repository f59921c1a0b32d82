"""Text to a tree of YAML values, within the limits on nesting and size.

It is built from the C parser's events, so that a limit stops the parser at once.
PyYAML's `compose` would first build all of it, recursing in C.
"""

from typing import Any

import yaml

from opgen.diagnostics import Span, SpecError
from opgen.spec.source import Source, duplicate, fault, span_after
from opgen.spec.tree import List, Map, Mark, Scalar, Tree

MAX_DEPTH = 64
TOO_DEEP = f"nesting is limited to {MAX_DEPTH} levels"
MAX_NODES = 1_000_000
# Aliases of one long scalar are few nodes, but each is read in full.
MAX_CHARACTERS = 64 * 2**20

_CORE_TAGS = frozenset(
    f"tag:yaml.org,2002:{name}"
    for name in ("str", "int", "float", "bool", "null", "seq", "map", "merge")
)
_QUOTE_IT = "if this is text, put the whole value in quotes"


def compose(source: Source, allow_duplicates: bool = False) -> Tree | None:
    """The file's one document, or `None` if it holds nothing."""
    try:
        return _Composer(source, allow_duplicates).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from None
    except yaml.reader.ReaderError as error:
        before = source.text.encode()[: error.position].decode(errors="ignore")
        message = f"invalid YAML: {error.reason}"
        raise fault(span_after(source.path, before), message) from None


def _span(source: Source, mark: Mark) -> Span:
    return Span(source.name, mark.line + 1, mark.column + 1)


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> SpecError:
    assert error.problem_mark
    span = _span(source, error.problem_mark)
    if "nesting depth" in str(error.problem):
        # Recent releases of libyaml have a limit too, which its scanner meets first.
        return fault(span, TOO_DEEP)
    line = "".join(source.lines[span.line - 1 : span.line])
    hint = None
    if "\t" in line[: span.column]:
        hint = "indent with spaces, not tabs"
    elif "mapping values" in str(error.problem):
        hint = "check the indentation, and quote text that holds ': '"
    elif "flow" in str(error.context) or "any token" in str(error.problem):
        hint = _QUOTE_IT
    notes = []
    if error.context_mark and error.context_mark.line != error.problem_mark.line:
        notes.append((_span(source, error.context_mark), str(error.context)))
    return fault(span, f"invalid YAML: {error.problem}", hint, *notes)


class _Composer:
    def __init__(self, source: Source, allow_duplicates: bool) -> None:
        self.source = source
        self.allow_duplicates = allow_duplicates
        self.next_event: Any = yaml.CBaseLoader(source.text).get_event
        # Each anchored value, with its nodes, characters and levels of nesting.
        self.anchors: dict[str, tuple[Tree, int, int, int]] = {}
        self.nodes = 0
        self.characters = 0
        self.deepest = 0

    def document(self) -> Tree | None:
        self.next_event()
        found = None
        while type(start := self.next_event()) is yaml.DocumentStartEvent:
            tree = self.value(self.next_event(), 0)
            self.next_event()
            if not tree.is_null:
                if found:
                    raise self.error(start, "a file holds one YAML document")
                found = tree
        return found

    def error(self, event: Any, message: str, hint: str | None = None) -> SpecError:
        return fault(_span(self.source, event.start_mark), message, hint)

    def value(self, event: Any, depth: int) -> Tree:
        """The value that `event` begins, inside `depth` lists and mappings."""
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self.alias(event, depth)
        if event.anchor:
            return self.anchored(event, depth)
        if event.tag and event.tag not in _CORE_TAGS:
            message = f"YAML reads {event.tag!r} as a tag, and a spec has no such tag"
            raise self.error(event, message, _QUOTE_IT)
        self.nodes += 1
        if kind is yaml.ScalarEvent:
            text = event.value
            self.characters += len(text)
            start, end = event.start_mark, event.end_mark
            if self.nodes > MAX_NODES:
                self.check_limits(event, depth)
            return Scalar(self.source, start, end, text, event.style)
        self.check_limits(event, depth + 1)
        if kind is yaml.MappingStartEvent:
            return self.mapping(event, depth + 1)
        tree = List(self.source, event.start_mark, event.flow_style)
        while type(event := self.next_event()) is not yaml.SequenceEndEvent:
            tree.items.append(self.value(event, depth + 1))
        return tree

    def check_limits(self, event: Any, depth: int) -> None:
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise self.error(event, TOO_DEEP)
        if self.nodes > MAX_NODES:
            limit = "a million nodes"
        elif self.characters > MAX_CHARACTERS:
            limit = f"{MAX_CHARACTERS >> 20} MiB of text"
        else:
            return
        raise self.error(event, f"a spec is limited to {limit}, after YAML aliases")

    def anchored(self, event: Any, depth: int) -> Tree:
        name, event.anchor = event.anchor, None
        nodes, characters, deepest = self.nodes, self.characters, self.deepest
        self.anchors.pop(name, None)
        self.deepest = depth
        tree = self.value(event, depth)
        sizes = self.nodes - nodes, self.characters - characters, self.deepest - depth
        self.anchors[name] = (tree, *sizes)
        self.deepest = max(self.deepest, deepest)
        return tree

    def alias(self, event: Any, depth: int) -> Tree:
        if event.anchor not in self.anchors:
            message = f"the alias '*{event.anchor}' names no value that ends before it"
            raise self.error(event, message, _QUOTE_IT)
        tree, nodes, characters, levels = self.anchors[event.anchor]
        self.nodes += nodes
        self.characters += characters
        self.check_limits(event, depth + levels)
        return tree

    def mapping(self, start: Any, depth: int) -> Map:
        tree = Map(self.source, start.start_mark, start.flow_style)
        keys, values = tree.keys, tree.values
        merges = []
        while type(event := self.next_event()) is not yaml.MappingEndEvent:
            key = self.value(event, depth)
            value = self.value(self.next_event(), depth)
            if not isinstance(key, Scalar):
                key.report(f"a key must be text, not {key.description}", _QUOTE_IT)
            elif key.text == "<<" and not key.style:
                merges += value.items if isinstance(value, List) else [value]
            elif key.text not in keys or self.allow_duplicates:
                keys[key.text] = key
                values[key.text] = value
            else:
                first = keys[key.text].span
                self.source.run.report(duplicate(f"key {key.text!r}", key.span, first))
        if merges:
            _merge(tree, merges)
        return tree


def _merge(tree: Map, bases: list[Tree]) -> None:
    """Merged keys come first in order, and the mapping's own values win."""
    keys: dict[str, Scalar] = {}
    values: dict[str, Tree] = {}
    for base in bases:
        if not isinstance(base, Map):
            base.report(f"'<<' merges mappings, not {base.description}")
            continue
        for name, key in base.keys.items():
            keys.setdefault(name, key)
            values.setdefault(name, base.values[name])
    tree.keys, tree.values = keys | tree.keys, values | tree.values
