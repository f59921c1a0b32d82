"""Faults in a user's files, and where they lie."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

_LONGEST_WORD = 128


class Span(NamedTuple):
    """A position in a file. Lines and columns count characters, from 1."""

    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


class Diagnostic(NamedTuple):
    """One fault, written for the person who has to mend the file."""

    span: Span
    message: str
    # Shown beside the caret, as in "did you mean 'x'?".
    hint: str | None = None
    # Other places that bear on it, such as the first of two duplicates.
    notes: tuple[tuple[Span, str], ...] = ()
    severity: Literal["error", "warning"] = "error"

    def __str__(self) -> str:
        hint = f"; {self.hint}" if self.hint else ""
        notes = "".join(f"\n{span}: note: {text}" for span, text in self.notes)
        return f"{self.span}: {self.severity}: {self.message}{hint}{notes}"


class SpecError(Exception):
    """A spec or a space is faulty. Carries every diagnostic of the run."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def suggest(word: str, choices: Iterable[str]) -> str | None:
    """A hint that names the valid spelling nearest to `word`, if one is near."""
    from difflib import get_close_matches

    if len(word) > _LONGEST_WORD:
        return None
    # A slip of case is no distance at all.
    spellings = {each.lower(): each for each in sorted(choices)}
    nearest = get_close_matches(word.lower(), spellings, n=1)
    return f"did you mean {spellings[nearest[0]]!r}?" if nearest else None
