"""Writes the `tuning/` folder. No entry is lost to a race, a kill or damage."""

import fcntl
import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from opgen.errors import OpgenError
from opgen.files import digest, replace_file
from opgen.registry import Registry
from opgen.runtime.kernels import TUNING
from opgen.runtime.tuning import entries
from opgen.runtime.tuning.entries import DamagedFileError, Entry, TuningWarning


def folder_of(registry: Registry) -> Path:
    return registry.spec.files[0].parent / TUNING


def save(folder: Path, entry: Entry) -> None:
    """Adds an entry, in place of any for the same call, whichever kernel that timed."""

    def replaced(present: list[Entry]) -> list[Entry]:
        return [entry, *(each for each in present if each.call.key != entry.call.key)]

    _update(folder, entry.call.op, entry.device, replaced)


def merge(folder: Path, sources: Iterable[Path]) -> int:
    """Adds the entries of other files or folders, and counts them.

    Of two entries for one call the more thorough wins, then the faster, so the result
    does not depend on the order of merging.
    """
    incoming: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for source in sources:
        if not source.exists():
            raise OpgenError(f"cannot merge {source}: there is no such file or folder")
        for path in sorted(source.glob("*.json")) if source.is_dir() else [source]:
            for entry in entries.read(path):
                incoming[entry.call.op, entry.device].append(entry)
    for (op, device), added in incoming.items():
        _update(folder, op, device, partial(_best_of, added))
    return sum(map(len, incoming.values()))


def _best_of(added: list[Entry], present: list[Entry]) -> list[Entry]:
    def rank(entry: Entry) -> tuple[bool, float, bytes]:
        return entry.complete, -entry.microseconds, entries.render("", [entry])

    return [*{e.identity: e for e in sorted(added + present, key=rank)}.values()]


def _update(
    folder: Path, op: str, device: str, change: Callable[[list[Entry]], list[Entry]]
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / entries.file_name(op, device)
    with _locked(folder):
        try:
            present = entries.read(path)
        except DamagedFileError as error:
            kept = path.with_suffix(f".{digest(path.read_bytes())[:8]}.damaged")
            path.replace(kept)
            message = f"{error}; it is kept as {kept.name}"
            warnings.warn(message, TuningWarning, stacklevel=2)
            present = []
        replace_file(path, entries.render(device, change(present)))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Unlike filelock's, this lock leaves no file in a folder that is committed."""
    path = folder / ".lock"
    while True:
        with path.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The last holder may have removed the file that this process waited on.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    path.unlink()
                return
