"""The value of an argument's default, from its C++, Python or PyTorch text."""

import re
from dataclasses import replace

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.spec.model import Default, Kind, Record, Type, Value
from opgen.spec.number_syntax import parse_number
from opgen.spec.pieces import STRING, Piece

_NONE = frozenset(("None", "null", "nullptr", "std::nullopt", "paddle::none"))
_MODES = {Kind.ROUND_MODE: dtypes.ROUND_MODES, Kind.OVERFLOW: dtypes.OVERFLOWS}
_INTEGER_RANGES = {
    "int": range(-(2**31), 2**31),
    "int32_t": range(-(2**31), 2**31),
    "int64_t": range(-(2**63), 2**63),
    "uint32_t": range(2**32),
    "uint64_t": range(2**64),
    "size_t": range(2**64),
}
# Dtypes that a declared-only op may name, though no kernel of opgen's takes them.
_FOREIGN_DTYPES = ("complex32", "complex64", "complex128", "pstring", "all_dtype")
_TORCH_DTYPES = {"float": "float32", "int": "int32", "complex": "complex64"}
# PyTorch prints a ScalarType default as its place in this order.
_TORCH_DTYPE_ORDER = (
    "uint8 int8 int16 int32 int64 float16 float32 float64 complex32 complex64 "
    "complex128 bool"
)
_TORCH_DTYPES |= {str(i): name for i, name in enumerate(_TORCH_DTYPE_ORDER.split())}
_TORCH_DTYPES["15"] = "bfloat16"
_ESCAPES = dict(zip("abfnrtv\\\"'?", "\a\b\f\n\r\t\v\\\"'?", strict=True))
_ESCAPE = (
    r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{2})|u((?![dD][89a-fA-F])[0-9a-fA-F]{4})|(.))"
)
_STRING = re.compile(STRING, re.DOTALL)


def parse_default(piece: Piece, type: Type, in_schema: bool) -> Default:
    if not piece.text:
        raise piece.error("a default is missing after '='")
    return Default(piece.text, _value(piece, type, in_schema))


def _value(piece: Piece, type: Type, in_schema: bool) -> Value:
    if piece.text in _NONE:
        return None
    if type.kind is Kind.OPAQUE:
        return _opaque(piece, type, in_schema)
    if type.record:
        return _record(piece, type.record)
    if type.is_list:
        return _list(piece, type, in_schema)
    if type.kind is Kind.TENSOR:
        raise piece.error(f"a tensor's default can only be None, not {piece.text!r}")
    if type.kind is Kind.DTYPE:
        return _dtype(piece, in_schema)
    if type.kind in _MODES:
        return _mode(piece, type)
    if type.kind is not Kind.STR:
        return _number(piece, type)
    if (text := _string(piece)) is None:
        message = f"the default {piece.text!r} is not a string"
        raise piece.error(message, "put it in quotes")
    return text


def _string(piece: Piece) -> str | None:
    if not _STRING.fullmatch(piece.text):
        return None
    body = piece.text[1:-1]
    return re.sub(_ESCAPE, _unescape, body) if "\\" in body else body


def _unescape(match: re.Match[str]) -> str:
    octal, byte, code, letter = match.groups()
    if letter:
        return _ESCAPES.get(letter, match[0])
    return chr(int(octal, 8) if octal else int(byte or code, 16))


def _items(piece: Piece) -> list[Piece] | None:
    if piece.text[:1] not in ("{", "[", "("):
        return None
    inner, rest = piece.bracketed()
    return None if rest.text else inner.split()


def _list(piece: Piece, type: Type, in_schema: bool) -> Value:
    item = replace(type, name=type.name.partition("[")[0], is_list=False)
    parts = _items(piece)
    if parts is None:
        return (_value(piece, item, in_schema),) * (type.length or 1)
    values = tuple(_value(part, item, in_schema) for part in parts)
    if None in values and "?" not in type.name:
        raise parts[values.index(None)].error(f"{type.name} cannot hold None")
    return values


def _record(piece: Piece, record: Record) -> Value:
    """`{1, 2}` or `Name(1, 2)`. The fields that it leaves out keep their defaults."""
    has_name = piece.text.startswith(record.name)
    parts = _items(piece.cut(len(record.name)) if has_name else piece)
    if parts is None or len(parts) > len(record.fields):
        names = ", ".join(field.name for field in record.fields)
        message = f"the default {piece.text!r} is not a {record.name}"
        raise piece.error(message, f"write it as {{{names}}}")
    values = []
    for index, field in enumerate(record.fields):
        if index < len(parts):
            values.append(_value(parts[index], field.type, False))
        elif field.default:
            values.append(field.default.value)
        else:
            raise piece.error(f"this {record.name} needs a value for {field.name!r}")
    return tuple(values)


def _number(piece: Piece, type: Type) -> Value:
    # Paddle's Scalar also takes a number in quotes.
    if type.kind is Kind.SCALAR and _string(piece):
        piece = piece.cut(1, -1)
    value = parse_number(piece)
    if type.kind is Kind.SCALAR and not type.data_type:
        if isinstance(value, float) or value in _INTEGER_RANGES["int64_t"]:
            return value
    elif type.cpp == "bool":
        if value in (0, 1):
            return bool(value)
    elif type.cpp in _INTEGER_RANGES:
        if value % 1 == 0 and int(value) in _INTEGER_RANGES[type.cpp]:
            return int(value)
    elif isinstance(value, float) or value.bit_length() < 1000:
        return float(value)
    name = type.data_type or type.name
    raise piece.error(f"the default {piece.text!r} does not fit the type {name!r}")


def _enumerator(piece: Piece) -> str:
    """`phi::DataType::FLOAT32`, `torch.float32` and `"float32"` are all `float32`."""
    return re.split(r"::|\.", _string(piece) or piece.text)[-1].lower()


def _dtype(piece: Piece, in_schema: bool) -> Value:
    name = _enumerator(piece)
    if in_schema:
        name = _TORCH_DTYPES.get(name, name)
    if dtype := dtypes.find(name):
        return dtype.name
    if name == "undefined":
        return None
    if name not in _FOREIGN_DTYPES:
        hint = suggest(name, dtypes.DTYPES)
        raise piece.error(f"the default {piece.text!r} is not a dtype", hint)
    return name


def _mode(piece: Piece, type: Type) -> Value:
    name, modes = _enumerator(piece), _MODES[type.kind]
    if name not in modes:
        hint = suggest(name, modes) or f"use one of {', '.join(modes)}"
        raise piece.error(f"the default {piece.text!r} is no {type.name}", hint)
    return name


def _opaque(piece: Piece, type: Type, in_schema: bool) -> Value:
    """opgen passes such a value on, so its text will do. `{}` is no value."""
    if piece.text == "{}":
        return None
    if (text := _string(piece)) is not None:
        return text
    if in_schema or re.fullmatch(r"(?:\w+::)+\w+|[\w:]+\(\w*\)", piece.text):
        return piece.text
    raise piece.error(f"the default {piece.text!r} is no {type.name}")
