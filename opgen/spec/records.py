"""The `types` setting: frozen records of scalars."""

import keyword
from collections.abc import Iterable

from opgen.spec import readers
from opgen.spec.model import Argument, Kind, Record
from opgen.spec.pieces import Piece
from opgen.spec.signature import Signatures, check_arguments, parenthesised
from opgen.spec.source import Run, duplicate, fault
from opgen.spec.tree import Map, Scalar, Tree
from opgen.spec.type_syntax import ARGS_TYPES


def read_records(run: Run, settings: Iterable[Tree]) -> dict[str, Record]:
    """The records of every file's `types`. Any file may use any of them."""
    records: dict[str, Record] = {}
    signatures = Signatures(run, {})

    def read_pair(key: Scalar, value: Tree) -> None:
        name = readers.name(key).text
        if name in ARGS_TYPES or keyword.iskeyword(name):
            raise key.error(f"the name {name!r} is taken", "rename this type")
        if name in records:
            raise duplicate(f"type {name!r}", key.span, records[name].span)
        # A faulty record is still a type, so that its uses raise no more errors.
        records[name] = Record(name, (), key.span)
        records[name] = Record(name, _fields(value, signatures), key.span)

    for tree in settings:
        with run:
            readers.pairs(tree, read_pair)
    return records


def _fields(tree: Tree, signatures: Signatures) -> tuple[Argument, ...]:
    """From `(float eps=1e-5, int n)`, a list of such, or `{eps: float=1e-5}`."""
    if isinstance(tree, Map):
        parts = list(readers.pairs(tree, _declaration))
    elif isinstance(tree, Scalar):
        parts = parenthesised(Piece.of(tree)).split()
    else:
        parts = [Piece.of(item) for item in readers.items(tree)]
    if not parts:
        raise tree.error("a record needs a field")
    fields = signatures.arguments(parts)
    check_arguments(fields, signatures.run)
    for field in fields:
        if field.type.is_list or field.type.kind in (Kind.TENSOR, Kind.OPAQUE):
            message = (
                f"a record holds scalars, and {field.name!r} is a {field.type.name}"
            )
            signatures.run.report(fault(field.span, message))
    return fields


def _declaration(key: Scalar, value: Tree) -> Piece:
    type, equals, default = readers.text(value).partition("=")
    text = f"{type.strip()} {readers.name(key).text}{equals}{default}"
    return Piece(text, 0, lambda _: value.span)
