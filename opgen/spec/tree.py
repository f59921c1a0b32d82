"""YAML values that know their positions. A scalar stays text until it is read."""

from __future__ import annotations

from bisect import bisect_right
from typing import Protocol

from opgen.diagnostics import Span, SpecError
from opgen.spec.source import Source, fault

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))


class Mark(Protocol):
    """A position as the YAML parser gives it, counting from 0."""

    line: int
    column: int


class Tree:
    """A scalar, a list or a mapping."""

    __slots__ = ("source", "start")
    description = "a value"

    source: Source
    start: Mark

    @property
    def span(self) -> Span:
        return Span(self.source.name, self.start.line + 1, self.start.column + 1)

    @property
    def is_null(self) -> bool:
        return False

    def error(self, message: str, hint: str | None = None) -> SpecError:
        return fault(self.span, message, hint)

    def report(self, message: str, hint: str | None = None) -> None:
        """Notes a fault here, and lets the run go on."""
        self.source.run.report(self.error(message, hint))

    def plain(self) -> object:
        """As Python's own lists, dicts and strings."""
        raise NotImplementedError


class Scalar(Tree):
    __slots__ = ("_pieces", "end", "style", "text")
    description = "text"

    def __init__(
        self, source: Source, start: Mark, end: Mark, text: str, style: str | None
    ) -> None:
        self.source = source
        self.start = start
        self.end = end
        self.text = text
        # The quote or block mark that it was written with, if any.
        self.style = style
        self._pieces: list[tuple[int, int, int]] | None = None

    @property
    def is_null(self) -> bool:
        return self.text in _NULLS and not self.style

    def plain(self) -> str:
        return self.text

    def locate(self, offset: int) -> Span:
        """The position of the character at `offset` in the text."""
        start, end = self.start, self.end
        if start.line == end.line:
            # From the end, since an anchor may come before the text.
            first = end.column - len(self.text) - bool(self.style)
            return Span(self.source.name, start.line + 1, first + offset + 1)
        if self._pieces is None:
            self._pieces = self._unfold()
        index = bisect_right(self._pieces, offset, key=lambda piece: piece[0])
        first, line, column = self._pieces[max(index - 1, 0)]
        return Span(self.source.name, line + 1, column + max(offset - first, 0) + 1)

    def _unfold(self) -> list[tuple[int, int, int]]:
        """For each line of the file: where it begins in the text, and its position."""
        start, text = self.start, self.text
        is_block = self.style in ("|", ">")
        lines = self.source.lines
        pieces = []
        offset = 0
        for number in range(start.line + is_block, min(self.end.line + 1, len(lines))):
            skipped = start.column + bool(self.style) if number == start.line else 0
            rest = lines[number][skipped:].lstrip()
            while text[offset : offset + 1].isspace():
                offset += 1
            if rest and offset < len(text):
                pieces.append((offset, number, len(lines[number]) - len(rest)))
                offset += len(rest.rstrip())
        return pieces or [(0, start.line, start.column)]


class List(Tree):
    __slots__ = ("is_flow", "items")
    description = "a list"

    def __init__(self, source: Source, start: Mark, is_flow: bool) -> None:
        self.source = source
        self.start = start
        self.is_flow = is_flow
        self.items: list[Tree] = []

    def plain(self) -> list[object]:
        return [item.plain() for item in self.items]


class Map(Tree):
    """A mapping, with its merge keys applied and no key twice."""

    __slots__ = ("is_flow", "keys", "values")
    description = "a mapping"

    def __init__(self, source: Source, start: Mark, is_flow: bool) -> None:
        self.source = source
        self.start = start
        self.is_flow = is_flow
        self.keys: dict[str, Scalar] = {}
        self.values: dict[str, Tree] = {}

    def plain(self) -> dict[str, object]:
        return {key: value.plain() for key, value in self.values.items()}
