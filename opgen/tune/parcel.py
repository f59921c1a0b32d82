"""Folders that go with a task to a worker that shares no disk with the client."""

import io
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import opgen
from opgen.errors import OpgenError

Relocate = Callable[[Path], Path]


class Parcel:
    """Stays a list of paths within one process, and packs their files when pickled."""

    def __init__(self, folders: Iterable[Path], without: Path | None = None) -> None:
        self._without = without and without.resolve()
        named = {folder.resolve() for folder in folders}
        self._roots = sorted(each for each in named if named.isdisjoint(each.parents))
        self._version = opgen.__version__
        self._has_travelled = False

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_archive": self._archive, "_has_travelled": True}

    @cached_property
    def _archive(self) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for index, root in enumerate(self._roots):
                for path in sorted(root.rglob("*")):
                    name = path.relative_to(root)
                    is_wanted = path.parent != self._without and not _is_clutter(name)
                    if is_wanted and path.is_file():
                        archive.writestr(
                            f"{index}/{root.name}/{name}", path.read_bytes()
                        )
        return packed.getvalue()

    @contextmanager
    def opened(self) -> Iterator[Relocate]:
        """Gives a function from the client's resolved paths to the same files here."""
        if not self._has_travelled:
            yield lambda path: path
            return
        if self._version != opgen.__version__:
            raise OpgenError(
                f"a worker has opgen {opgen.__version__}, not {self._version}"
            )
        with tempfile.TemporaryDirectory(prefix="opgen-") as folder:
            zipfile.ZipFile(io.BytesIO(self._archive)).extractall(folder)

            def relocate(path: Path) -> Path:
                for index, root in enumerate(self._roots):
                    if path.is_relative_to(root):
                        return Path(folder, str(index), path.relative_to(root.parent))
                return path

            yield relocate


def _is_clutter(name: Path) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in name.parts)
