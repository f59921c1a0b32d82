"""PyTorch's schema strings: read as a signature, and printed from an `Op`."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from string import ascii_lowercase
from typing import NamedTuple

from opgen.spec.model import Alias, Argument, Kind, Op, Output, Type, Value, Word
from opgen.spec.pieces import STRING, Piece
from opgen.spec.readers import NAME_RULE, is_name, is_op_name
from opgen.spec.schema_rules import (
    NUMBER_KINDS,
    RESERVED,
    TORCH_DTYPES,
    check_for_torch,
)
from opgen.spec.signature import (
    Signatures,
    check_arguments,
    last_word,
    output_name,
    split_signature,
)
from opgen.spec.type_syntax import Annotated


class Schema(NamedTuple):
    namespace: str | None
    name: Word
    arguments: tuple[Argument, ...]
    outputs: tuple[Output, ...]
    # A result in the alias set of a written argument is that argument. In the set of
    # one that is only read, it is a view.
    inplace: tuple[Alias, ...]
    view: tuple[Alias, ...]
    # On one line, and without the namespace.
    text: str


def parse_schema(piece: Piece, signatures: Signatures) -> Schema:
    """Raises on a broken outline. Faults in the arguments are reported to the run."""
    head, inner, results = split_signature(piece)
    namespace, qualified, name = head.text.rpartition("::")
    if not is_op_name(name) or (qualified and not is_name(namespace)):
        raise head.error(f"{head.text!r} is not a valid name", NAME_RULE)
    parts = _without_ellipsis(inner.split())
    errors = signatures.run.error_count
    arguments = signatures.arguments(parts)
    owners = {}
    if signatures.run.error_count == errors:
        declared = (signatures.declaration(part) for part in parts if part.text != "*")
        owners = {
            alias_set: argument
            for argument, declaration in zip(arguments, declared, strict=True)
            for alias_set in declaration.annotated.alias_sets
        }
    check_arguments(arguments, signatures.run)
    check_for_torch(Word(name, head.span), arguments, signatures.run)
    outputs = []
    inplace: list[Alias] = []
    view: list[Alias] = []
    for output, annotated in _results(results, arguments, signatures):
        outputs.append(output)
        for alias_set in sorted(annotated.alias_sets & owners.keys())[:1]:
            owner = owners[alias_set]
            pair = Alias(output.name, owner.name, output.span)
            (inplace if owner.mutated else view).append(pair)
    return Schema(
        namespace or None,
        Word(name, head.span),
        arguments,
        tuple(outputs),
        tuple(inplace),
        tuple(view),
        _one_line(piece.text[len(namespace + qualified) :]),
    )


def _without_ellipsis(parts: list[Piece]) -> list[Piece]:
    return parts[:-1] if parts and parts[-1].text == "..." else parts


def _results(
    piece: Piece, arguments: tuple[Argument, ...], signatures: Signatures
) -> Iterator[tuple[Output, Annotated]]:
    if not piece.text:
        raise piece.error("expected a result after '->'", "write () for none")
    parts = piece.split()
    if len(parts) > 1:
        raise piece.error("several results go in parentheses")
    if piece.text.startswith("("):
        inner, rest = piece.bracketed()
        parts = parts if rest.text else inner.split()
    parts = _without_ellipsis(parts)
    taken = {argument.name for argument in arguments}
    for index, part in enumerate(parts):
        with signatures.run:
            word = last_word(part.text)
            before = part.text[: len(part.text) - len(word)]
            if word and before and not before.endswith("."):
                annotated, name, offset, _ = signatures.declaration(part)
            else:
                annotated, offset = signatures.type(part), 0
                name = output_name(index, len(parts))
                name = name.replace("out", "result") if name in taken else name
            span = part.locate(part.offset + offset)
            yield Output(name, annotated.type, span, annotated.optional), annotated


def _one_line(text: str) -> str:
    """Evens out the spaces outside strings, and drops a list's last comma."""

    def tidy(match: re.Match[str]) -> str:
        if match["string"]:
            return match[0]
        after_opening = text[match.start() - 1] in "(["
        if after_opening or text[match.end() : match.end() + 1] in ")]":
            return ""
        return ", " if "," in match[0] else " "

    return re.sub(rf"(?P<string>{STRING})|[\s,]+", tidy, text, flags=re.DOTALL)


def torch_schema(op: Op) -> str:
    """The schema that a registry's op registers under, without its namespace.

    An entry that was given as a schema keeps it. Otherwise a record's fields become the
    arguments `p_field`, and an output that is written in place is not returned:
    `torch.compile` refuses an op that returns one of its inputs. A name that PyTorch
    reserves gets a trailing underscore.
    """
    if op.schema:
        return op.schema
    written = {pair.input for pair in op.inplace}
    written |= {argument.name for argument in op.arguments if argument.mutated}
    shared = written | {pair.input for pair in op.view}
    names = [argument.name for argument in op.arguments if argument.name in shared]
    marks = {
        name: f"({ascii_lowercase[i % 26]}{i // 26 or ''}{'!' * (name in written)})"
        for i, name in enumerate(names)
    }
    parts = []
    first_keyword = next((each for each in op.arguments if each.keyword_only), None)
    for argument in op.arguments:
        if argument is first_keyword:
            parts.append("*")
        parts += _declarations(argument, marks.get(argument.name, ""))
    viewed = {pair.output: marks[pair.input] for pair in op.view}
    in_place = {pair.output for pair in op.inplace}
    results = [
        _type(output.type, output.optional, viewed.get(output.name, ""))
        for output in op.outputs
        if output.name not in in_place
    ]
    name = ".".join(map(_unreserved, op.name.split(".")))
    returns = results[0] if len(results) == 1 else f"({', '.join(results)})"
    return f"{name}({', '.join(parts)}) -> {returns}"


def _unreserved(name: str) -> str:
    return f"{name}_" if name in RESERVED else name


def _type(type: Type, optional: bool, mark: str = "") -> str:
    text = type.torch or "Any"
    base = re.split(r"[?\[]", text)[0] if mark else text
    return f"{base}{mark}{text[len(base):]}{'?' * optional}"


def _declarations(argument: Argument, mark: str) -> Iterator[str]:
    for each in _flattened(argument):
        literal = _literal(each.default.value, each.type) if each.default else ""
        # What a schema cannot spell is left for the op's own function to fill in.
        text = _type(each.type, each.optional or literal is None, mark)
        yield f"{text} {_unreserved(each.name)}" + (
            f"={literal or None}" if each.default else ""
        )


def _flattened(argument: Argument) -> Iterator[Argument]:
    """The argument, or one for each field of its record."""
    if not argument.type.record:
        yield argument
        return
    default = argument.default
    for index, field in enumerate(argument.type.record.fields):
        values = default.value if default else None
        value = values[index] if isinstance(values, tuple) else None
        yield replace(
            field,
            name=f"{argument.name}_{field.name}",
            default=replace(default, value=value) if default else None,
            optional=argument.optional or field.optional,
        )


def _literal(value: Value, type: Type) -> str | None:
    if value is None or type.kind is Kind.OPAQUE:
        return None
    if isinstance(value, tuple):
        items = [_literal(item, type) or "" for item in value]
        numeric = type.kind in NUMBER_KINDS
        return f"[{', '.join(items)}]" if numeric and all(items) else None
    if type.kind is Kind.DTYPE:
        return str(value) if value in TORCH_DTYPES else None
    if isinstance(value, str):
        escaped = value.replace("\\", "\\\\").replace('"', '\\"')
        return f'"{escaped}"' if value.isascii() and value.isprintable() else None
    limit = math.inf if isinstance(value, float) else 2**63
    return repr(value) if abs(value) < limit else None
