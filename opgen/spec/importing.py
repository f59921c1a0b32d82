"""Entries from a list of PyTorch schemas."""

from collections.abc import Iterator, Sequence
from functools import partial

from opgen.diagnostics import Span
from opgen.spec.checks import has_no_effect, no_effect_message
from opgen.spec.model import Op
from opgen.spec.pieces import Piece
from opgen.spec.schema import Schema, parse_schema
from opgen.spec.signature import Signatures, check_unique
from opgen.spec.source import Source, duplicate


def import_schemas(
    source: Source, existing: Sequence[Op], side_effects: bool
) -> list[dict[str, object]]:
    """An entry for each new and sound schema. The rest are reported to the run."""
    run = source.run
    known = {op.name: (op.span, op.schema) for op in existing}
    known |= {op.inplace_name: (op.span, None) for op in existing if op.inplace_name}
    entries: list[dict[str, object]] = []
    for schema in _sound_schemas(source):
        name, span = schema.name.text, schema.name.span
        prefix = f"{schema.namespace}::" if schema.namespace else ""
        entry: dict[str, object] = {"schema": prefix + schema.text}
        if name in known:
            first, text = known[name]
            if text != schema.text:
                run.report(duplicate(f"op {name!r}", span, first))
            continue
        if has_no_effect(schema.arguments, schema.outputs):
            if not side_effects:
                hint = "left out: mark what it writes 'Tensor!', or pass --side-effects"
                run.warn(span, no_effect_message(name), hint)
                continue
            entry["side_effects"] = True
        known[name] = span, schema.text
        entries.append(entry)
    return entries


def _sound_schemas(source: Source) -> Iterator[Schema]:
    run = source.run
    signatures = Signatures(run, {}, in_schema=True)
    for number, line in enumerate(source.lines, 1):
        piece = Piece(line, 0, partial(_locate, source.name, number))
        if not piece.text or piece.text.startswith(("#", "//")):
            continue
        errors = run.error_count
        with run:
            schema = parse_schema(piece, signatures)
            check_unique(schema.outputs, "output", run)
        if run.error_count == errors:
            yield schema


def _locate(file: str, line: int, offset: int) -> Span:
    return Span(file, line, offset + 1)
