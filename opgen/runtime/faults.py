"""What a stub or a compiler says, turned into what the caller needs to know."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

from opgen.resources import SOURCES

if TYPE_CHECKING:
    from opgen.runtime.op import Op

# As `ffi.h` writes them.
_TAGGED = re.compile(r"\[(?:copy (\d+)|variant)\] (.*)", re.DOTALL)


class VariantRefused(ValueError):
    """This variant cannot take the call, though another may. Nothing was written."""


class Refusal(NamedTuple):
    reason: str
    # The place among the tensors of one to copy, or `None` to try another variant.
    place: int | None


def refusal_in(error: ValueError) -> Refusal | None:
    tagged = _TAGGED.match(str(error))
    return tagged and Refusal(tagged[2], None if tagged[1] is None else int(tagged[1]))


@contextmanager
def pointing_at_sources(op: Op) -> Iterator[None]:
    """A compile error names the user's file, and not the package's copy of it."""
    from opgen.runtime.native import CompileError

    try:
        yield
    except CompileError as error:
        folder = re.escape(str(op.folder))
        message = re.sub(rf"{folder}/(?:\w+/\.\./)?{SOURCES}/", "", str(error))
        raise type(error)(
            f"{_entry(op)}: in the entry {op.name!r}: {message}"
        ) from None


def _entry(op: Op) -> str:
    """The package holds no line numbers, which would change with every edit."""
    name = re.escape(op.name.removesuffix("_"))
    start = re.compile(rf"(?:op|schema)\s*:\s*[\"']?(?:\w+::)?{name}_?(?![\w.])")
    with suppress(OSError, UnicodeError):
        text = (op.folder.parent / op.spec).read_text(encoding="utf-8")
        for number, line in enumerate(text.splitlines(), start=1):
            if start.search(line):
                return f"{op.spec}:{number}"
    return op.spec
