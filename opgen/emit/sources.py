"""The user's own files that a package carries, so that it works when it is moved.

Each copy lies under `src/` as its original lies beside the spec, so relative includes hold.
"""

import ast
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from opgen.emit.writer import LISTING
from opgen.files import read_if_present
from opgen.resources import SOURCES
from opgen.spec.model import Op, Spec

_INCLUDE = re.compile(
    rb'(?m)^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*include[ \t]*(["<])([^">\r\n]+)'
)


class Sources:
    def __init__(self, spec: Spec) -> None:
        self.home = spec.files[0].parent
        # Every path that was looked at, since a file that appears there changes the output.
        self.looked_at: dict[Path, bytes | None] = {}
        # By their paths from the spec's folder, which may begin with "..".
        self._native: dict[str, bytes] = {}
        self._python: dict[str, bytes] = {}
        self._searched: set[tuple[str, tuple[Path, ...]]] = set()
        folders: list[str] = []
        for op in (each for each in spec.ops if each.has_kernel and each.kernel):
            for backend in op.kernel.backends if op.kernel else ():
                carried = tuple(d for d in backend.include_dirs if _travels(op, d))
                folders += map(self.spelled, carried)
                for source in backend.sources:
                    self._add_native(source, self.spelled(source), carried)
            for module in _modules_of(op):
                self._add_python(Path(op.span.file).parent, module)
        ups = (name.split("/").count("..") for name in (*self._native, *folders))
        # Folders above the spec's have no name here: those differ between machines.
        self._base = posixpath.join(SOURCES, *["_"] * max(ups, default=0))

    def spelled(self, path: Path) -> str:
        """From the spec's folder."""
        return Path(os.path.relpath(path, self.home)).as_posix()

    def placed(self, path: Path) -> str:
        """Where in the package its copy lies."""
        return self._place(self.spelled(path))

    def include_dir(self, op: Op) -> Callable[[Path], str]:
        return lambda path: self.placed(path) if _travels(op, path) else str(path)

    def files(self) -> dict[str, bytes]:
        native = {self._place(name): data for name, data in self._native.items()}
        return native | {
            f"{SOURCES}/python/{n}": data for n, data in self._python.items()
        }

    def _place(self, name: str) -> str:
        return posixpath.normpath(f"{self._base}/{name}")

    def _read(self, path: Path) -> bytes | None:
        if path not in self.looked_at:
            self.looked_at[path] = read_if_present(path)
        return self.looked_at[path]

    def _add_native(self, path: Path, name: str, folders: tuple[Path, ...]) -> None:
        waiting = [(path, name)]
        while waiting:
            path, name = waiting.pop()
            if (name, folders) in self._searched:
                continue
            self._searched.add((name, folders))
            self._native[name] = data = self._read(path) or b""
            for opening, included in _INCLUDE.findall(data):
                target = os.fsdecode(included)
                places = [(path.parent, posixpath.dirname(name))] * (opening == b'"')
                places += [(each, self.spelled(each)) for each in folders]
                for folder, spelled in [] if target.startswith("/") else places:
                    if self._read(folder / target) is not None:
                        joined = posixpath.normpath(posixpath.join(spelled, target))
                        waiting.append((folder / target, joined))
                        break

    def _add_python(self, home: Path, module: str) -> None:
        parts = module.split(".")
        # A module may well import the package that is generated beside it.
        if (home / parts[0] / LISTING).exists():
            return
        for depth in range(1, len(parts) + 1):
            stem = "/".join(parts[:depth])
            for name in f"{stem}/__init__.py", f"{stem}.py":
                if (
                    name not in self._python
                    and (data := self._read(home / name)) is not None
                ):
                    self._python[name] = data
                    for imported in _imports(data, name.split("/")[:-1]):
                        self._add_python(home, imported)


def _travels(op: Op, folder: Path) -> bool:
    """An absolute include folder is the machine's own, as a toolkit's is."""
    home = Path(op.span.file).parent
    return not folder.is_absolute() or (
        home.is_absolute() and folder.is_relative_to(home)
    )


def _modules_of(op: Op) -> Iterator[str]:
    functions = [op.kernel and op.kernel.python, op.reference]
    yield from (f.module for f in (*functions, *(s.generator for s in op.sample)) if f)
    if (rule := op.infer_meta.func) and rule.is_function:
        yield rule.text.partition(":")[0]


def _imports(source: bytes, package: list[str]) -> Iterator[str]:
    """The modules that may be imported. A syntax error is for the import to report."""
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (each.name for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else []
                base += [node.module] if node.module else []
                yield from (".".join([*base, each.name]) for each in node.names)
