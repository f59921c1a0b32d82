"""The files that a run reads, and the faults that it finds in them."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import TracebackType

from opgen.diagnostics import Diagnostic, Span, SpecError, suggest

MAX_BYTES = 16 * 2**20
# Many bad names among many good ones would otherwise take quadratic time.
_MAX_COMPARISONS = 200_000


class Run:
    """Collects every fault of one run. `with run:` notes a `SpecError` and goes on."""

    def __init__(self) -> None:
        self.diagnostics: list[Diagnostic] = []
        self.files: list[Path] = []
        self.error_count = 0
        self._comparisons_left = _MAX_COMPARISONS

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if isinstance(error, SpecError):
            self.report(error)
        return isinstance(error, SpecError)

    def report(self, error: SpecError) -> None:
        self.diagnostics += error.diagnostics
        self.error_count += sum(each.severity == "error" for each in error.diagnostics)

    def warn(self, span: Span, message: str, hint: str | None = None) -> None:
        self.diagnostics.append(Diagnostic(span, message, hint, severity="warning"))

    def suggest(self, word: str, choices: Collection[str]) -> str | None:
        """A hint of the nearest spelling, until the run has spent too long on them."""
        self._comparisons_left -= len(choices)
        return suggest(word, choices) if self._comparisons_left >= 0 else None

    @contextmanager
    def lenient(self) -> Iterator[None]:
        """As `with run:`, but what is found inside becomes a warning."""
        start, errors = len(self.diagnostics), self.error_count
        with self:
            yield
        found = self.diagnostics[start:]
        self.diagnostics[start:] = (each._replace(severity="warning") for each in found)
        self.error_count = errors

    def finish(self) -> tuple[Diagnostic, ...]:
        """The warnings, in file order. With any error, raises all that was found."""
        # A fault under a YAML anchor is met once for each alias.
        found = sorted(dict.fromkeys(self.diagnostics), key=lambda each: each.span)
        if self.error_count:
            raise SpecError(*found)
        return tuple(found)

    def open(self, path: Path, named_at: Span | None = None) -> "Source":
        """Reads a file. If that fails, the fault lies where the file was named."""
        text = read_text(path, named_at)
        self.files.append(path)
        return Source(path, text, self)


class Source:
    """A file's text."""

    def __init__(self, path: Path, text: str, run: Run) -> None:
        self.path = path
        self.name = str(path)
        self.text = text
        self.run = run

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)


def split_lines(text: str) -> list[str]:
    """The lines, as YAML counts them."""
    # The space keeps an empty last line, where a fault at the end of a file lies.
    lines = f"{text} ".splitlines()
    lines[-1] = lines[-1][:-1]
    return lines


def read_text(path: Path, named_at: Span | None = None) -> str:
    """A file's text, in any of the Unicode encodings that YAML and JSON share."""
    start = Span(str(path), 1, 1)
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise fault(named_at or start, f"cannot read {str(path)!r}: {reason}") from None
    if len(data) > MAX_BYTES:
        raise fault(start, f"a spec file is limited to {MAX_BYTES >> 20} MiB")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        message = f"this is not {error.encoding.upper()} text"
        raise fault(span_after(path, before), message, "save it as UTF-8") from None


def span_after(path: Path, text: str) -> Span:
    """The position that follows `text`, with which the file begins."""
    lines = split_lines(text)
    return Span(str(path), len(lines), len(lines[-1]) + 1)


def fault(
    span: Span, message: str, hint: str | None = None, *notes: tuple[Span, str]
) -> SpecError:
    return SpecError(Diagnostic(span, message, hint, notes))


def duplicate(what: str, span: Span, first: Span) -> SpecError:
    """The fault of saying `what` twice, with both positions."""
    return fault(span, f"duplicate {what}", None, (first, "the first is here"))
