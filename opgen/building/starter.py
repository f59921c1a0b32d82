"""The project that `opgen init` writes."""

import re
from pathlib import Path

from opgen.errors import UsageError
from opgen.resources import STARTER_DEMO, STARTER_SPEC


def write_starter(folder: Path, namespace: str | None = None) -> dict[Path, bool]:
    """Returns each file's path, and whether it was written: none is overwritten."""
    spec = STARTER_SPEC.read_bytes()
    if namespace is not None:
        if not (namespace.isascii() and namespace.isidentifier()):
            raise UsageError(f"the namespace {namespace!r} is not an identifier")
        spec = re.sub(rb"(?m)(?<=^namespace: ).*", namespace.encode(), spec)
    folder.mkdir(parents=True, exist_ok=True)
    files = {folder / "ops.yaml": spec, folder / "demo.py": STARTER_DEMO.read_bytes()}
    return {path: _create(path, data) for path, data in files.items()}


def _create(path: Path, data: bytes) -> bool:
    try:
        with path.open("xb") as file:
            file.write(data)
    except FileExistsError:
        return False
    return True
