"""Tables of keys, from which both the parser and the JSON Schema work."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from opgen.diagnostics import SpecError, suggest
from opgen.spec.readers import mapping
from opgen.spec.tree import Tree

T = TypeVar("T")
D = TypeVar("D")
Schema = Mapping[str, object]

ANYTHING: Schema = {}
# An editor's YAML reads `on` or `256` as a boolean or a number.
TEXT: Schema = {"type": ["string", "number", "boolean"]}
BOOLEAN: Schema = {"type": "boolean"}
INTEGER: Schema = {"type": "integer"}


def either(*schemas: Schema) -> Schema:
    return {"anyOf": list(schemas)}


def list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def one_or_more(item: Schema) -> Schema:
    return either(item, list_of(item))


def map_of(value: Schema) -> Schema:
    return {"type": "object", "additionalProperties": value}


class Key(NamedTuple):
    doc: str
    schema: Schema = TEXT
    required: bool = False


class Table:
    """The keys of one kind of mapping. `title` names it in messages."""

    def __init__(self, title: str, /, **keys: Key) -> None:
        self.title = title
        self.keys = keys
        self.required = [name for name, key in keys.items() if key.required]

    @property
    def schema(self) -> Schema:
        properties = {
            name: {"description": key.doc, **key.schema}
            for name, key in self.keys.items()
        }
        return {
            "type": "object",
            "properties": properties,
            "required": self.required,
            "additionalProperties": False,
        }


class Fields:
    """A mapping, checked against its table. A key with no value counts as absent."""

    __slots__ = ("run", "tree", "unknown", "values")

    def __init__(self, tree: Tree, table: Table) -> None:
        self.tree = tree = mapping(tree, table.title)
        self.run = tree.source.run
        self.values: dict[str, Tree] = {}
        self.unknown: list[str] = []
        for name, value in tree.values.items():
            if name not in table.keys:
                self.unknown.append(name)
                hint = self.run.suggest(name, table.keys) or _all_keys(table)
                tree.keys[name].report(f"unknown key {name!r} in {table.title}", hint)
            elif not value.is_null:
                self.values[name] = value
        for name in table.required:
            self.require(name, table.title)

    def require(self, name: str, owner: str) -> None:
        """Reports that a key is missing, unless a misspelling of it was reported."""
        if name not in self and not suggest(name, self.unknown):
            self.tree.report(f"{owner} needs the key {name!r}")

    def __contains__(self, name: str) -> bool:
        return name in self.values

    def get(self, name: str, read: Callable[[Tree], T], default: D) -> T | D:
        """What `read` makes of a value, or `default` if it is absent or faulty."""
        if name in self.values:
            try:
                return read(self.values[name])
            except SpecError as error:
                self.run.report(error)
        return default

    def refuse(self, name: str, reason: str, hint: str | None = None) -> None:
        """Reports the key, if it is there."""
        if name in self.values:
            self.tree.keys[name].report(f"{name!r} {reason}", hint)


def _all_keys(table: Table) -> str | None:
    return f"its keys are {', '.join(table.keys)}" if len(table.keys) < 12 else None
