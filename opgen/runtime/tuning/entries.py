"""Tuning files: each holds one op's entries for one device."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from opgen.errors import OpgenError
from opgen.files import digest_of, read_if_present
from opgen.runtime.tuning.calls import Signature, canonical_json

FORMAT = 1


class DamagedFileError(OpgenError):
    """A tuning file is not what opgen wrote."""


class NewerFormatError(OpgenError):
    """A later version of opgen wrote this file."""


class TuningWarning(UserWarning):
    """A call goes on without a tuning file, or without being recorded."""


class Entry(NamedTuple):
    """The variant that won one call."""

    device: str
    # A digest of the kernel's sources.
    kernel: str
    call: Signature
    variant: dict[str, Any]
    # Whether it was also right on neighbouring shapes, and so may serve other calls.
    serves_neighbours: bool
    # False where a budget left some variants untried.
    complete: bool
    microseconds: float
    # `None` where the default variant was rejected.
    default_microseconds: float | None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.call.key, self.device, self.kernel


def file_name(op: str, device: str) -> str:
    """The digest keeps apart names that differ only in case or punctuation."""
    words = (re.sub(r"[^\w.]+", "-", t, flags=re.ASCII)[:80] for t in (op, device))
    readable = ".".join(word.strip("-").lower() for word in words)
    return f"{readable}.{digest_of(op, device)[:6]}.json"


def read(path: Path) -> list[Entry]:
    """A file's entries; none if it is absent."""
    data = read_if_present(path)
    if data is None:
        return []
    try:
        match json.loads(data):
            case {"format": int(version)} if version > FORMAT:
                raise newer_format(str(path), version)
            case {"format": 1, "device": str(device), "entries": list(entries)}:
                return [_entry(device, each) for each in entries]
        raise ValueError("it needs `format`, `device` and `entries`")
    except (ValueError, RecursionError) as error:
        raise DamagedFileError(f"the tuning file {path} is damaged: {error}") from None


def read_or_warn(path: Path) -> list[Entry]:
    """As `read`, but a file that cannot be used is a miss."""
    try:
        return read(path)
    except (OpgenError, OSError) as error:
        warnings.warn(f"{error}; it is ignored", TuningWarning, stacklevel=2)
        return []


def newer_format(where: str, version: int) -> NewerFormatError:
    return NewerFormatError(
        f"{where} has the newer format {version}, and this opgen reads format {FORMAT}"
    )


def render(device: str, entries: Iterable[Entry]) -> bytes:
    """Sorted, with a line for each tensor and each field, so that diffs are small."""
    ordered = sorted(entries, key=lambda entry: entry.identity)
    stored = {"format": FORMAT, "device": device, "entries": [*map(_to_json, ordered)]}
    return f"{_laid_out(stored, '')}\n".encode()


def _to_json(entry: Entry) -> dict[str, Any]:
    call = entry.call.to_json()
    call["tensors"] = dict(sorted(call["tensors"].items()))
    fields = entry._asdict() | {"call": call}
    del fields["device"]
    return fields


def _laid_out(value: Any, indent: str, name: str = "") -> str:
    if not value or name not in ("", "entries", "call", "tensors"):
        return canonical_json(value)
    inner = f"{indent}  "
    if isinstance(value, list):
        opening, closing = "[]"
        items = [_laid_out(each, inner) for each in value]
    else:
        opening, closing = "{}"
        items = [
            f"{json.dumps(key)}: "
            + (canonical_json(v) if name == "tensors" else _laid_out(v, inner, key))
            for key, v in value.items()
        ]
    body = ",\n".join(inner + item for item in items)
    return f"{opening}\n{body}\n{indent}{closing}"


def _entry(device: str, data: Any) -> Entry:
    match data:
        case {
            "kernel": str(kernel),
            "call": call,
            "variant": dict(variant),
            "serves_neighbours": bool(serves),
            "complete": bool(complete),
            "microseconds": int() | float() as time,
            "default_microseconds": int() | float() | None as default_time,
        } if all(isinstance(each, int | float | str) for each in variant.values()):
            call = Signature.from_json(call)
            return Entry(
                device, kernel, call, variant, serves, complete, time, default_time
            )
    raise ValueError("an entry lacks a field, or has one of the wrong type")
