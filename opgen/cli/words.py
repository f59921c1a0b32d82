"""Reads the kinds of word that several commands take."""

import re
from argparse import ArgumentTypeError
from collections.abc import Sequence
from pathlib import Path

from opgen import dtypes
from opgen.diagnostics import suggest

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


def specs_and_rest(paths: Sequence[Path]) -> tuple[list[Path], list[str]]:
    """The positional words: one spec or more, and then words that are no files."""
    count = 1
    while count < len(paths) and paths[count].suffix in (".yaml", ".yml", ".json"):
        count += 1
    return [*paths[:count]], [*map(str, paths[count:])]


def duration(text: str) -> float:
    """In seconds."""
    match = re.fullmatch(r"(\d{1,6}(?:\.\d*)?|\.\d+)([smh]?)", text)
    if not match or not float(match[1]):
        raise ArgumentTypeError(f"{text!r} is not a time such as 90s, 10m or 2h")
    return float(match[1]) * _UNITS[match[2]]


def count(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def dtype(text: str) -> str:
    """Its canonical name."""
    if not (found := dtypes.find(text)):
        hint = suggest(text, dtypes.DTYPES) or f"use one of {', '.join(dtypes.DTYPES)}"
        raise ArgumentTypeError(f"unknown dtype {text!r}; {hint}")
    return found.name
