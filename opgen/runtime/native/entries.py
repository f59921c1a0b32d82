"""A binary on disk, with the record that says what it was made from."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opgen.files import digest, read_if_present, replace_file

_FORMAT = 1


class Record(NamedTuple):
    name: str
    device: str
    target: str
    compiler: str
    # Files that the compiler read: relative to an include folder, or the system's.
    files: list[str]
    # Of those files' contents.
    fingerprint: str
    binary_digest: str
    # What the compiler printed.
    log: str = ""
    # Ahead of time: the instructions that it may use, and its "native" processor.
    extensions: list[str] | None = None
    processor: str | None = None


class Entry(NamedTuple):
    binary: Path
    record: Record

    def is_intact(self) -> bool:
        """Loading a binary that was cut short would kill the process."""
        data = read_if_present(self.binary)
        return data is not None and digest(data) == self.record.binary_digest

    def remove(self) -> None:
        self.binary.with_suffix(".json").unlink(missing_ok=True)
        self.binary.unlink(missing_ok=True)


def read_entries(folder: Path, pattern: str = "*.json") -> Iterator[Entry]:
    """A record that is damaged, or of another format, is passed over."""
    for path in sorted(folder.glob(pattern)):
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] == _FORMAT:
                yield Entry(path.with_suffix(".so"), Record(**stored["record"]))
        except (OSError, ValueError, KeyError, TypeError):
            continue


def write_entry(binary: Path, data: bytes, record: Record) -> Entry:
    """The record goes last, so that a kill leaves no entry rather than half of one."""
    stored = {"format": _FORMAT, "record": record._asdict()}
    replace_file(binary, data, executable=True)
    replace_file(binary.with_suffix(".json"), f"{json.dumps(stored)}\n".encode())
    return Entry(binary, record)
