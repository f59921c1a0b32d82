"""Remembers what a build read and wrote, so that an unchanged one loads no parser.

A stamp lives in the cache folder. One that is missing or damaged only costs time.
"""

import json
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import NamedTuple

from opgen.cache_folder import cache_folder
from opgen.diagnostics import Diagnostic, Span
from opgen.files import digest, digest_of, read_if_present, replace_file
from opgen.resources import PACKAGE, TEMPLATES

# File systems tell the time by a clock that lags the real one by up to this much.
_CLOCK_LAG_NS = 10_000_000


class Stamp(NamedTuple):
    # A digest of the arguments and of opgen itself.
    request: str
    # The digest of each file or folder by its path; None where there is none.
    inputs: Mapping[str, str | None]
    # The digest of each file, by its name in the output folder.
    outputs: Mapping[str, str]
    warnings: Sequence[Diagnostic]

    def holds(self, request: str, output: Path) -> bool:
        return (
            request == self.request
            and all(_state(path) == state for path, state in self.inputs.items())
            and all(
                _state(f"{output}/{name}") == state
                for name, state in self.outputs.items()
            )
        )


def request_digest(specs: Sequence[Path], compat: Path | None, output: Path) -> str:
    libraries = [PathFinder.find_spec(name) for name in ("black", "jinja2", "yaml")]
    return digest_of(
        [(str(path), str(path.resolve())) for path in [*specs, output]],
        compat and (str(compat), str(compat.resolve())),
        sys.version,
        [
            Path(each.origin).stat().st_ctime_ns
            for each in libraries
            if each and each.origin
        ],
        sorted([*_file_states(str(PACKAGE)), *_file_states(str(TEMPLATES))]),
    )


def input_states(paths: Iterable[Path], read_since: int) -> dict[str, str | None]:
    """A file that changed after `read_since` gets a state that nothing matches."""
    states = {}
    for path in paths:
        states[name := str(path.absolute())] = _state(str(path))
        with suppress(OSError):
            if read_since - _CLOCK_LAG_NS < path.stat().st_ctime_ns <= time.time_ns():
                states[name] = "changed while it was read"
    return states


def read(output: Path) -> Stamp | None:
    try:
        request, inputs, outputs, warnings = json.loads(_path(output).read_bytes())
        return Stamp(request, dict(inputs), dict(outputs), [*map(_warning, warnings)])
    except (OSError, ValueError, TypeError):
        return None


def write(output: Path, stamp: Stamp) -> None:
    with suppress(OSError):
        _path(output).parent.mkdir(parents=True, exist_ok=True)
        replace_file(_path(output), json.dumps(stamp).encode())


def forget(output: Path) -> None:
    with suppress(OSError):
        _path(output).unlink()


def _path(output: Path) -> Path:
    return cache_folder() / "stamps" / f"{digest_of(str(output.resolve()))}.json"


def _warning(stored: list[object]) -> Diagnostic:
    lists = Diagnostic._make(stored)
    notes = tuple((Span(*span), text) for span, text in lists.notes)
    return lists._replace(span=Span(*lists.span), notes=notes)


def _state(path: str) -> str | None:
    if (data := read_if_present(path)) is not None:
        return digest(data)
    if Path(path).is_dir():
        return digest_of(sorted(str(each) for each in Path(path).rglob("*")))
    return None


def _file_states(folder: str) -> Iterator[tuple[str, int, int]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_file():
                status = entry.stat()
                yield entry.path, status.st_size, status.st_ctime_ns
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from _file_states(entry.path)
