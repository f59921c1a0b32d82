"""Hashing and replacing files, as the writer and both caches need them."""

import hashlib
import os
from pathlib import Path

PARTIAL_SUFFIX = ".opgen-partial"
_DIGEST_LENGTH = 32
DIGEST_GLOB = "[0-9a-f]" * _DIGEST_LENGTH


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:_DIGEST_LENGTH]


def digest_of(*parts: object) -> str:
    """A digest of strings, numbers, None, and tuples or lists of them."""
    return digest(ascii(parts).encode())


def read_if_present(path: str | Path) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None


def replace_file(path: Path, data: bytes, *, executable: bool = False) -> None:
    """Writes so that a reader, or a kill, finds the old content or the new."""
    partial = path.with_name(f".{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    try:
        mode = 0o777 if executable else 0o666
        with open(partial, "xb", opener=lambda at, how: os.open(at, how, mode)) as file:
            file.write(data)
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
