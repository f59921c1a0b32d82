"""Slices of a signature's text that still know where they were written."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from opgen.diagnostics import Span, SpecError
from opgen.spec.compose import MAX_DEPTH, TOO_DEEP
from opgen.spec.readers import scalar
from opgen.spec.source import fault
from opgen.spec.tree import Tree

STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'"""
_MARK = re.compile(STRING + r"""|[][(){},"']""", re.DOTALL)
_CUT_SHORT = "YAML ends a value at ' #', unless the whole of it is in quotes"
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class Piece:
    """Text with no space around it, which begins at `offset` in the whole."""

    __slots__ = ("locate", "offset", "text")

    def __init__(self, text: str, offset: int, locate: Callable[[int], Span]) -> None:
        rest = text.lstrip()
        self.text = rest.rstrip()
        self.offset = offset + len(text) - len(rest)
        self.locate = locate

    @staticmethod
    def of(tree: Tree) -> Piece:
        found = scalar(tree)
        return Piece(found.text, 0, found.locate)

    @property
    def span(self) -> Span:
        return self.locate(self.offset)

    def error(self, message: str, hint: str | None = None, at: int = 0) -> SpecError:
        return fault(self.locate(self.offset + at), message, hint)

    def cut(self, start: int, end: int | None = None) -> Piece:
        return Piece(self.text[start:end], self.offset + start, self.locate)

    def split(self) -> list[Piece]:
        """The parts between commas, outside all brackets. A last comma is allowed."""
        parts = []
        start = 0
        for at in self._outer_marks():
            if self.text[at] == ",":
                parts.append(self.cut(start, at))
                start = at + 1
        last = self.cut(start)
        return [*parts, last] if last.text else parts

    def bracketed(self) -> tuple[Piece, Piece]:
        """What the bracket at the start holds, and what follows it."""
        end = next(self._outer_marks())
        return self.cut(1, end), self.cut(end + 1)

    def _outer_marks(self) -> Iterator[int]:
        """The places of the outermost commas and closing brackets."""
        opened: list[int] = []
        for match in _MARK.finditer(self.text):
            mark, at = match[0], match.start()
            if mark in _CLOSERS:
                opened.append(at)
                if len(opened) > MAX_DEPTH:
                    raise self.error(TOO_DEEP, at=at)
                continue
            if len(mark) > 1:
                continue
            if mark in "\"'":
                raise self.error("this quote is never closed", _CUT_SHORT, at)
            if mark != "," and not (
                opened and _CLOSERS[self.text[opened.pop()]] == mark
            ):
                raise self.error(f"unexpected {mark!r}", at=at)
            if not opened:
                yield at
        if opened:
            at = opened[-1]
            raise self.error(f"this {self.text[at]!r} is never closed", at=at)
