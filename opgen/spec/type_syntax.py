"""The types of arguments and outputs, in Paddle's spelling and in PyTorch's."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from opgen.diagnostics import suggest
from opgen.spec.model import Kind, Record, Type
from opgen.spec.pieces import Piece


def _table(*types: Type) -> dict[str, Type]:
    return {each.name: each for each in types}


def _integer(name: str, cpp: str | None = None, torch: str = "SymInt") -> Type:
    return Type(name, Kind.INT, cpp=cpp or name, torch=torch)


_SHARED = _table(
    Type("Tensor", Kind.TENSOR, torch="Tensor"),
    Type("bool", Kind.BOOL, cpp="bool", torch="bool"),
    Type("str", Kind.STR, torch="str"),
    Type("Scalar", Kind.SCALAR, cpp="double", torch="Scalar"),
    Type("ScalarType", Kind.DTYPE, torch="ScalarType"),
    _integer("SymInt", "int64_t"),
)
ARGS_TYPES = _SHARED | _table(
    *map(_integer, ("int", "int32_t", "int64_t", "uint32_t", "uint64_t", "size_t")),
    _integer("long", "int64_t"),
    Type("float", Kind.FLOAT, cpp="float", torch="float"),
    Type("double", Kind.FLOAT, cpp="double", torch="float"),
    Type("IntArray", Kind.INT, is_list=True, cpp="int64_t", torch="SymInt[]"),
    Type("ScalarArray", Kind.INT, is_list=True, cpp="int64_t", torch="SymInt[]"),
    Type("SelectedRows", Kind.TENSOR, torch="Tensor"),
    Type("DataType", Kind.DTYPE, torch="ScalarType"),
    Type("RoundMode", Kind.ROUND_MODE, torch="str"),
    Type("Overflow", Kind.OVERFLOW, torch="str"),
    Type("Place", Kind.OPAQUE, torch="Device"),
    Type("Backend", Kind.OPAQUE, torch="str"),
    Type("DataLayout", Kind.OPAQUE, torch="str"),
)
_TORCH_OPAQUE = (
    "Any AnyClassType AnyEnumType Capsule complex Device Dimname Generator Layout "
    "MemoryFormat None NoneType PyObject QScheme Quantizer Storage Stream"
)
SCHEMA_TYPES = _SHARED | _table(
    _integer("int", "int64_t", "int"),
    _integer("DeviceIndex", "int64_t", "DeviceIndex"),
    Type("SymBool", Kind.BOOL, cpp="bool", torch="SymBool"),
    Type("float", Kind.FLOAT, cpp="double", torch="float"),
    Type("number", Kind.SCALAR, cpp="double", torch="Scalar"),
    Type("SymFloat", Kind.FLOAT, cpp="double", torch="SymFloat"),
    *(Type(name, Kind.OPAQUE, torch=name) for name in _TORCH_OPAQUE.split()),
)
_TORCH_GENERICS = ("Await", "Dict", "Future", "RRef", "Union")
_CLASS_PREFIX = "__torch__.torch.classes."
# PyTorch takes any lower-case word for a type variable, which would hide `flaot`.
_TYPE_VARIABLE = re.compile(r"[a-z](?:[0-9]|Val)?")

_BASE = re.compile(r"[\w.]*")
_SETS = r"(?:\w++|\*)(?:\|(?:\w++|\*))*+"
_SUFFIX = re.compile(rf"\?|!|\[([0-9]{{0,4}})\]|\(({_SETS})(!?)(?:->{_SETS})?\)")
_CPP_DECORATION = re.compile(r"^const\s+|&$|\b(?:phi|paddle)::")
_CPP_VECTOR = re.compile(r"std::vector<(.*)>")


class Annotated(NamedTuple):
    """A type, with the marks that were written on it."""

    type: Type
    optional: bool = False
    mutated: bool = False
    # The `a` of `Tensor(a!)`: values that share a set share storage.
    alias_sets: frozenset[str] = frozenset()


def parse_args_type(piece: Piece, records: Mapping[str, Record]) -> Annotated:
    """A type as `args` spells it. Paddle's first releases spell it as C++."""
    text = _CPP_DECORATION.sub("", piece.text).strip().replace("std::string", "str")
    if vector := _CPP_VECTOR.fullmatch(text):
        text = f"{vector[1]}[]"
    name, rest = _base(Piece(text, piece.offset, piece.locate))
    if name in records:
        found = Type(name, Kind.RECORD, record=records[name])
    else:
        found = _look_up(name, piece, ARGS_TYPES, *records)
    if name == "Scalar" and rest.text.startswith("("):
        inner, rest = rest.bracketed()
        number = _look_up(inner.text, inner, ARGS_TYPES)
        if number.is_list or number.kind not in (Kind.BOOL, Kind.INT, Kind.FLOAT):
            raise inner.error(f"a Scalar holds a number, not {inner.text!r}")
        found = replace(found, data_type=number.name, cpp=number.cpp)
    return _apply_suffixes(Annotated(found), rest)


def parse_schema_type(piece: Piece) -> Annotated:
    name, rest = _base(piece)
    if name in ("", *_TORCH_GENERICS) and rest.text.startswith("("):
        inner, rest = rest.bracketed()
        parts = [parse_schema_type(part) for part in inner.split()]
        spelled = (each.type.name + "?" * each.optional for each in parts)
        name = f"{name}({', '.join(spelled)})"
        mutated = any(each.mutated for each in parts)
        found = Annotated(Type(name, Kind.OPAQUE, torch=name), mutated=mutated)
    elif name.startswith(_CLASS_PREFIX) or _TYPE_VARIABLE.fullmatch(name):
        found = Annotated(Type(name, Kind.OPAQUE, torch=name))
    else:
        found = Annotated(_look_up(name, piece, SCHEMA_TYPES))
    return _apply_suffixes(found, rest)


def _base(piece: Piece) -> tuple[str, Piece]:
    match = _BASE.match(piece.text)
    assert match
    return match[0], piece.cut(match.end())


def _look_up(name: str, piece: Piece, table: Mapping[str, Type], *more: str) -> Type:
    if name not in table:
        hint = suggest(name, [*table, *more])
        raise piece.error(f"unknown type {name or piece.text!r}", hint)
    return table[name]


def _apply_suffixes(found: Annotated, rest: Piece) -> Annotated:
    type, optional, mutated, _ = found
    alias_sets: set[str] = set()
    text = "".join(rest.text.split())
    at = 0
    while at < len(text):
        match = _SUFFIX.match(text, at)
        if not match or type.name.count("[") > 8:
            hint = "is a comma missing?" if text[at].isalpha() else None
            raise rest.error(f"unexpected {rest.text!r} after a type", hint)
        at = match.end()
        if match[0] == "?":
            optional = True
        elif match[0][0] == "[":
            type, optional = _list_of(type, optional, match[1]), False
        else:
            mutated = mutated or match[0] == "!" or bool(match[3])
            alias_sets.update((match[2] or "*").split("|"))
    return Annotated(type, optional, mutated, frozenset(alias_sets - {"*"}))


def _list_of(item: Type, optional: bool, length: str) -> Type:
    suffix = f"{'?' * optional}[{length}]"
    name, torch = item.name + suffix, item.torch and item.torch + suffix
    if item.is_list or item.record:
        return Type(name, Kind.OPAQUE, is_list=True, torch=torch)
    size = int(length) if length else None
    return replace(item, name=name, is_list=True, length=size, torch=torch)
