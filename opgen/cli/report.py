"""Diagnostics as a compiler prints them, as JSON, and as GitHub annotations."""

import json
import sys
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from opgen.diagnostics import Diagnostic, Span, SpecError
from opgen.spec.source import read_text, split_lines

FORMATS = ("text", "json", "github")
# Characters of a source line that are shown on each side of the caret.
_CONTEXT = 100
_LONGEST_MESSAGE = 600


def print_diagnostics(diagnostics: Sequence[Diagnostic], format: str = "text") -> None:
    """Text goes to standard error, and the formats for programs to standard output."""
    if format == "json":
        print(json.dumps([_as_data(each) for each in diagnostics], indent=2))
    elif format == "github":
        sys.stdout.writelines(f"{_annotation(each)}\n" for each in diagnostics)
    else:
        sys.stderr.writelines(f"{line}\n" for line in _as_text(diagnostics))


def _as_data(diagnostic: Diagnostic) -> dict[str, object]:
    return {
        **diagnostic.span._asdict(),
        "severity": diagnostic.severity,
        "message": diagnostic.message,
        "hint": diagnostic.hint,
        "notes": [{**at._asdict(), "message": text} for at, text in diagnostic.notes],
    }


def _annotation(diagnostic: Diagnostic) -> str:
    def escape(text: str, characters: str) -> str:
        return text.translate({ord(each): f"%{ord(each):02X}" for each in characters})

    span, message, hint, notes, severity = diagnostic
    lines = [message, hint, *(f"{at}: {text}" for at, text in notes)]
    body = escape("\n".join(filter(None, lines)), "%\r\n")
    file = escape(span.file, "%\r\n:,")
    return f"::{severity} file={file},line={span.line},col={span.column}::{body}"


def _as_text(diagnostics: Sequence[Diagnostic]) -> Iterator[str]:
    files: dict[str, list[str]] = {}

    def block(span: Span, label: str, text: str, hint: str | None) -> Iterator[str]:
        if span.file not in files:
            files[span.file] = _lines(span.file)
        lines = files[span.file]
        yield printable(f"{span}: {label}: {_shortened(text)}")
        if 0 < span.line <= len(lines):
            yield from _excerpt(lines[span.line - 1], span, hint)
        elif hint:
            yield printable(f"      = {hint}")

    for span, message, hint, notes, severity in diagnostics:
        yield from block(span, severity, message, hint)
        for place, text in notes:
            yield from block(place, "note", text, None)


def _lines(file: str) -> list[str]:
    try:
        # A pipe has been read already, and would block.
        return split_lines(read_text(Path(file))) if Path(file).is_file() else []
    except (SpecError, OSError):
        return []


def _excerpt(line: str, span: Span, hint: str | None) -> Iterator[str]:
    at = max(span.column - 1, 0)
    start, end = max(at - _CONTEXT, 0), at + _CONTEXT
    before = printable("..." * (start > 0) + line[start:at])
    after = printable(line[at:end] + "..." * (end < len(line)))
    number = f"{span.line:5}"
    indent = " " * sum(map(_width, before))
    yield f"{number} | {before}{after}".rstrip()
    yield f"{' ' * len(number)} | {indent}^ {printable(hint or '')}".rstrip()


def _shortened(text: str) -> str:
    half = _LONGEST_MESSAGE // 2
    return text if len(text) <= 2 * half else f"{text[:half]} ... {text[-half:]}"


def printable(text: str) -> str:
    """A file's control characters must not reach the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def _width(character: str) -> int:
    if unicodedata.combining(character):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
