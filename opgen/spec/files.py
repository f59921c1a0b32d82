"""Spec files, their settings and their includes, as one `Spec`."""

import gc
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from opgen.diagnostics import Span
from opgen.spec import keys, readers
from opgen.spec.backend import folder
from opgen.spec.compat import read_compat
from opgen.spec.compose import MAX_DEPTH, compose
from opgen.spec.entry import Entries
from opgen.spec.fields import Fields
from opgen.spec.links import check_links
from opgen.spec.model import Spec
from opgen.spec.records import read_records
from opgen.spec.source import Run, Source, fault
from opgen.spec.tree import List, Map, Tree

PathLike = str | os.PathLike[str]


class _Entry(NamedTuple):
    tree: Tree
    namespace: str | None


def read(paths: Iterable[PathLike], compat: PathLike | None = None) -> Spec:
    """Reads spec files. Raises `SpecError` with every fault in them."""
    run = Run()
    spec = read_sound_part(run, paths, compat)
    run.finish()
    return spec


def read_sound_part(
    run: Run, paths: Iterable[PathLike], compat: PathLike | None = None
) -> Spec:
    """Reports every fault to `run`, and gives the ops that have none."""
    with collector_paused():
        files = _Files(run)
        if compat is not None:
            files.add_compat(Path(compat), None)
        for path in paths:
            files.add(Path(path), None, None)
        records = read_records(run, files.types)
        entries = Entries(run, records, files.compat)
        ops, sound = [], []
        for tree, namespace in files.entries:
            with run:
                errors = run.error_count
                ops.append(entries.read(tree, namespace))
                if run.error_count == errors:
                    sound.append(ops[-1])
        check_links(run, ops, sound)
    return Spec(
        tuple(sound),
        tuple(dict.fromkeys(run.files)),
        tuple(records.values()),
        files.namespace,
        tuple(files.templates),
    )


@contextmanager
def collector_paused() -> Iterator[None]:
    """Loading makes many objects and no garbage, so collections only cost time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class _Files:
    """What the files hold, in order. An included file comes before its includer."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.entries: list[_Entry] = []
        self.types: list[Tree] = []
        self.templates: list[Path] = []
        self.compat: dict[str, set[str]] = {}
        self.namespace: str | None = None
        self._seen: set[str] = set()
        self._open: list[str] = []

    def add(self, path: Path, named_at: Span | None, namespace: str | None) -> None:
        real = os.path.realpath(path)
        with self.run:
            if named_at and real in self._open:
                raise fault(
                    named_at, f"this include is a cycle: {str(path)!r} leads here"
                )
            if named_at and len(self._open) >= MAX_DEPTH:
                raise fault(named_at, f"nesting of includes is limited to {MAX_DEPTH}")
            if real in self._seen:
                return
            source = self.run.open(path, named_at)
            self._seen.add(real)
            self._open.append(real)
            with self.run:
                self._read(source, namespace)
            self._open.pop()

    def add_compat(self, path: Path, named_at: Span | None) -> None:
        with self.run:
            if path not in self.run.files:
                self.compat = read_compat(self.run.open(path, named_at)) | self.compat

    def _read(self, source: Source, namespace: str | None) -> None:
        tree = compose(source)
        if not tree:
            self.run.warn(Span(source.name, 1, 1), "this file is empty")
        if isinstance(tree, Map):
            if tree.keys.keys() & {"schema", *keys.FORWARD_NAMES, *keys.BACKWARD_NAMES}:
                raise tree.error("a spec is a list of entries", "begin each with '- '")
            fields = Fields(tree, keys.SETTINGS)
            namespace = self._settings(fields, namespace)
            tree = fields.values.get("ops")
        if isinstance(tree, List):
            self.entries += (_Entry(item, namespace) for item in tree.items)
        elif tree:
            message = f"expected a list of entries, not {tree.description}"
            raise tree.error(message, "begin each with '- '")

    def _settings(self, fields: Fields, namespace: str | None) -> str | None:
        """Takes in a file's settings, and gives the namespace of its entries."""
        if own := fields.get("namespace", readers.name, None):
            namespace = own.text
            if len(self._open) == 1:
                self.namespace = self.namespace or namespace
        if templates := fields.get("templates", folder, None):
            self.templates.append(templates)
        if compat := fields.get("compat", readers.path, None):
            self.add_compat(compat, fields.values["compat"].span)

        def include(tree: Tree) -> None:
            self.add(readers.path(tree), tree.span, namespace)

        fields.get("include", lambda tree: readers.each(tree, include), ())
        if "types" in fields:
            self.types.append(fields.values["types"])
        return namespace
