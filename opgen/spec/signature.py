"""The text of `args`, `output` and `forward`, and what a PyTorch schema shares."""

import keyword
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from opgen.diagnostics import SpecError
from opgen.spec.defaults import parse_default
from opgen.spec.model import Argument, Default, Forward, Kind, Output, Record, Type
from opgen.spec.pieces import Piece
from opgen.spec.readers import NAME_RULE, is_name
from opgen.spec.source import Run, duplicate, fault
from opgen.spec.type_syntax import Annotated, parse_args_type, parse_schema_type

_WORD = re.compile(r"\w*")
# Most argument lists, whose closing bracket need not be searched for.
_FLAT = re.compile(r"\([^()]*+\)")
# `Tensor[](out@Kind){x.size()}`, or `Tensor out`.
_OUTPUT = re.compile(
    r"(?P<type>[\w:<>]++(?:\s*+\[\s*+\])?+\??+)\s*+"
    r"(?:\(\s*+(?P<name>\w++)(?:@\w++)?\s*+\)|(?P<bare>\w++))?\s*+"
    r"(?:\{(?P<size>[^{}]++)\})?"
)


class Declaration(NamedTuple):
    """`type name=default`, apart from where it was written."""

    annotated: Annotated
    name: str
    name_offset: int
    default: Default | None


class Signatures:
    """Reads signatures in one dialect, and each distinct declaration only once."""

    def __init__(
        self, run: Run, records: Mapping[str, Record], in_schema: bool = False
    ) -> None:
        self.run = run
        self.records = records
        self.in_schema = in_schema
        self._types: dict[str, Annotated] = {}
        self._declarations: dict[str, Declaration] = {}

    def type(self, piece: Piece) -> Annotated:
        if piece.text not in self._types:
            self._types[piece.text] = (
                parse_schema_type(piece)
                if self.in_schema
                else parse_args_type(piece, self.records)
            )
        return self._types[piece.text]

    def declaration(self, piece: Piece) -> Declaration:
        if piece.text not in self._declarations:
            self._declarations[piece.text] = self._declare(piece)
        return self._declarations[piece.text]

    def _declare(self, piece: Piece) -> Declaration:
        head, equals, _ = piece.text.partition("=")
        name = last_word(head.rstrip())
        name_offset = len(head.rstrip()) - len(name)
        if not name or not name_offset:
            message = f"expected a type and a name, not {piece.text!r}"
            raise piece.error(message, "as in 'Tensor x'")
        annotated = self.type(piece.cut(0, name_offset))
        if not is_name(name):
            raise piece.error(f"{name!r} is not a valid name", NAME_RULE, name_offset)
        # A schema may also say that a list, or an object, is written.
        writable = annotated.type.kind in (Kind.TENSOR, Kind.OPAQUE)
        if annotated.mutated and not (writable or self.in_schema):
            raise piece.error(f"only a tensor can be written, and {name!r} is none")
        default = None
        if equals:
            text = piece.cut(len(head) + 1)
            default = parse_default(text, annotated.type, self.in_schema)
            is_plain_list = annotated.type.is_list and not annotated.optional
            if self.in_schema and is_plain_list and default.value is None:
                raise text.error("PyTorch needs a '?' on a list that defaults to None")
        return Declaration(annotated, name, name_offset, default)

    def arguments(self, parts: Iterable[Piece]) -> tuple[Argument, ...]:
        """Each faulty one is reported and left out."""
        found = []
        keyword_only = False
        for part in parts:
            if part.text == "*" and not keyword_only:
                keyword_only = True
                continue
            try:
                annotated, name, offset, default = self.declaration(part)
            except SpecError as error:
                self.run.report(error)
                continue
            type, optional, mutated, _ = annotated
            if default and default.value is None:
                optional = True
            span = part.locate(part.offset + offset)
            found.append(
                Argument(name, type, span, default, optional, mutated, keyword_only)
            )
        return tuple(found)

    def args(self, piece: Piece) -> tuple[Argument, ...]:
        arguments = self.arguments(parenthesised(piece).split())
        check_arguments(arguments, self.run)
        return arguments

    def outputs(self, piece: Piece) -> tuple[Output, ...]:
        if piece.text.startswith("("):
            piece = parenthesised(piece)
        parts = [] if piece.text in ("void", "None") else piece.split()
        found = []
        for index, part in enumerate(parts):
            with self.run:
                found.append(self._output(part, output_name(index, len(parts))))
        return tuple(found)

    def _output(self, piece: Piece, unnamed: str) -> Output:
        match = _OUTPUT.fullmatch(piece.text)
        if not match:
            message = f"expected an output, not {piece.text!r}"
            raise piece.error(message, "as in 'Tensor(out)' or 'Tensor[](out){n}'")
        type, optional, _, _ = self.type(piece.cut(0, match.end("type")))
        group = "name" if match["name"] else "bare"
        name, offset = match[group] or unnamed, max(match.start(group), 0)
        if not is_name(name):
            raise piece.error(f"{name!r} is not a valid name", NAME_RULE, offset)
        if match["size"] and not type.is_list:
            raise piece.error(f"only a list has a size, and {name!r} is none")
        span = piece.locate(piece.offset + offset)
        return Output(name, type, span, optional, size=match["size"])

    def forward(self, piece: Piece) -> Forward:
        name, arguments, outputs = split_signature(piece)
        # Only types and names count here, so Paddle never checks these defaults.
        bare = (part.cut(0, len(part.text.split("=")[0])) for part in arguments.split())
        return Forward(
            name.text, self.arguments(bare), self.outputs(outputs), piece.span
        )


def last_word(text: str) -> str:
    match = _WORD.match(text[::-1])
    assert match
    return match[0][::-1]


def output_name(index: int, count: int) -> str:
    return "out" if count == 1 else f"out{index}"


def parenthesised(piece: Piece) -> Piece:
    if _FLAT.fullmatch(piece.text):
        return piece.cut(1, -1)
    if not piece.text.startswith("("):
        raise piece.error("expected '('", "as in (Tensor x, int n=1)")
    inner, rest = piece.bracketed()
    if rest.text:
        raise rest.error(f"unexpected {rest.text!r} after ')'")
    return inner


def split_signature(piece: Piece) -> tuple[Piece, Piece, Piece]:
    """The three parts of `name(arguments) -> results`."""
    form = "write it as name(Tensor x) -> Tensor"
    opening = piece.text.find("(")
    if opening < 0:
        raise piece.error("expected '(' after the name", form, len(piece.text))
    arguments, rest = piece.cut(opening).bracketed()
    if not rest.text.startswith("->"):
        raise rest.error("expected '->' after the arguments", form)
    return piece.cut(0, opening), arguments, rest.cut(2)


def check_unique(values: Iterable[Argument | Output], what: str, run: Run) -> None:
    seen: dict[str, Argument | Output] = {}
    for value in values:
        # In Python, `lambda` is spelled `lambda_`.
        name = value.name + "_" if keyword.iskeyword(value.name) else value.name
        first = seen.setdefault(name, value)
        if first is not value:
            shown = value.name if value.name == first.name else name
            run.report(duplicate(f"{what} {shown!r}", value.span, first.span))


def check_arguments(arguments: tuple[Argument, ...], run: Run) -> None:
    check_unique(arguments, "argument", run)
    defaulted = None
    for argument in arguments:
        if argument.default:
            defaulted = argument
        elif defaulted and not argument.keyword_only:
            message = (
                f"{argument.name!r} needs a default, "
                f"since it follows {defaulted.name!r}, which has one"
            )
            run.report(fault(argument.span, message))


def spelling(type: Type) -> str:
    return f"{type.name}({type.data_type})" if type.data_type else type.name
