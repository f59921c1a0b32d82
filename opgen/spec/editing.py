"""Adding entries to a spec and saving it, with all else left as it was."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from textwrap import indent

import yaml

from opgen.diagnostics import Span
from opgen.files import replace_file
from opgen.spec.compose import compose
from opgen.spec.layout import with_line_ends_of
from opgen.spec.source import Source, fault
from opgen.spec.tree import List, Map, Tree


def entries_text(entries: Sequence[Mapping[str, object]]) -> str:
    """A list of entries, in the canonical layout."""
    return "\n".join(
        yaml.safe_dump([each], width=math.inf, allow_unicode=True, sort_keys=False)
        for each in entries
    )


def with_entries(source: Source, entries: Sequence[Mapping[str, object]]) -> str:
    """The file's text, with `entries` after its last entry."""
    # A last line with no end is read as if it had one.
    root = compose(
        Source(source.path, source.text.removesuffix("\n") + "\n", source.run)
    )
    lines = list(source.lines)
    end = next(
        (i for i, line in enumerate(lines) if line.rstrip() == "..."), len(lines)
    )
    ops, margin, added = root, 0, []
    if isinstance(root, Map):
        _require_block_style(root)
        ops, margin = root.values.get("ops"), root.start.column + 2
        if ops:
            starts = (key.start.line for key in root.keys.values())
            end = min((at for at in starts if at > ops.start.line), default=end)
        else:
            added = ["", " " * root.start.column + "ops:"]
    if isinstance(ops, List) and ops.items:
        _require_block_style(ops)
        dashes = (
            line for line in lines[ops.start.line :] if line.lstrip()[:2].strip() == "-"
        )
        margin, added = next(dashes, "-").index("-"), [""]
    elif ops:
        _remove_empty_value(lines, ops)
    # A comment at the margin belongs to the key that follows it.
    introduces = ("#", "") if end < len(lines) else ("",)
    while end and lines[end - 1].rstrip()[:1] in introduces:
        end -= 1
    added += indent(entries_text(entries), " " * margin).splitlines()
    text = "\n".join([*lines[:end], *added, *lines[end:]]).removesuffix("\n") + "\n"
    if _parts(compose(Source(source.path, text, source.run)))[
        : -len(entries)
    ] != _parts(root):
        raise fault(
            Span(source.name, 1, 1), "adding to this file would change what it says"
        )
    return with_line_ends_of(source.text, text)


def _parts(root: Tree | None) -> list[object]:
    """A file's settings, and then each of its entries."""
    settings = root.plain() if isinstance(root, Map) else {}
    settings.pop("ops", None)
    ops = root.values.get("ops") if isinstance(root, Map) else root
    return [settings, *(ops.plain() if isinstance(ops, List) else ())]


def _require_block_style(tree: List | Map) -> None:
    if tree.is_flow:
        hint = "write it with one item a line, and no brackets"
        raise tree.error(f"cannot add to {tree.description} in brackets", hint)


def _remove_empty_value(lines: list[str], tree: Tree) -> None:
    """Takes out a `[]`, `~` or `null`, and keeps a comment after it."""
    line, column = lines[tree.start.line], tree.start.column
    _, mark, comment = line[column:].partition("#")
    lines[tree.start.line] = f"{line[:column]} {mark}{comment}".rstrip()


def save(path: Path, text: str) -> None:
    """Writes all or nothing, through any link, and keeps the file's permissions."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    mode = path.stat().st_mode if path.exists() else None
    replace_file(path, text.encode())
    if mode is not None:
        path.chmod(mode)
