"""The calls to tune, from the command line's words or from a recording."""

import json
import re
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.errors import OpgenError, UsageError
from opgen.registry import Registry
from opgen.runtime.tuning import recording
from opgen.runtime.tuning.calls import Layout, Plain, Tensors
from opgen.runtime.tuning.entries import TuningWarning
from opgen.spec.model import Kind, Op, Type
from opgen.trial.subject import Request

_TENSOR = re.compile(
    r"(\w+)\[((?:\d{1,18},?)*)\](?:\.(T)|:((?:-?\d{1,18},?)+))?", re.ASCII
)
_WORDS = (Kind.STR, Kind.DTYPE, Kind.ROUND_MODE, Kind.OVERFLOW)


def from_words(op: Op, words: Sequence[str]) -> Iterator[Request]:
    """`name=value` for each argument. A name that comes again starts another call."""
    types = {each.name: each.type for each in op.outputs}
    types |= {each.name: each.type for each in op.arguments}
    tensors: dict[str, Tensors] = {}
    attributes: dict[str, Plain] = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals:
            raise UsageError(f"{word!r} should be name=value, as in x=float32[64,128]")
        if name not in types:
            hint = suggest(name, types) or f"it has {', '.join(types)}"
            raise UsageError(f"{op.name} has no argument {name!r}; {hint}")
        if name in tensors or name in attributes:
            yield Request(op.name, tensors, attributes)
            tensors, attributes = {}, {}
        if types[name].kind is Kind.TENSOR:
            tensors[name] = _tensors(text, types[name])
        else:
            attributes[name] = _attribute(word, text, types[name])
    yield Request(op.name, tensors, attributes)


def from_recording(registry: Registry, path: Path, only: str | None) -> list[Request]:
    """The distinct calls of this spec's ops. A program may have called others too."""
    requests: dict[tuple[str, str], Request] = {}
    others = set()
    for call, device, attributes in recording.read(path):
        if call.op not in registry or not registry.op(call.op).has_kernel:
            others.add(call.op)
        elif only in (None, call.op):
            given = {**call.attributes, **attributes}
            request = Request(call.op, dict(call.tensors), given, device, call.tf32)
            requests.setdefault((device, call.key), request)
    if others:
        message = (
            f"{path} has calls of ops that the spec lacks: {', '.join(sorted(others))}"
        )
        warnings.warn(message, TuningWarning, stacklevel=2)
    if not requests:
        raise OpgenError(f"{path} has no call of {only or 'an op of this spec'}")
    return [*requests.values()]


def _tensors(text: str, type: Type) -> Tensors:
    if text in ("None", "null"):
        return None
    return [*map(_layout, text.split("+"))] if type.is_list else _layout(text)


def _layout(text: str) -> Layout:
    if not (match := _TENSOR.fullmatch(text.replace(" ", ""))):
        raise UsageError(
            f"{text!r} should be a tensor, such as float32[64,128], float32[128,64].T "
            "or, with strides, float32[64,128]:256,1"
        )
    name, sizes, transposed, steps = match.groups(default="")
    if not (dtype := dtypes.find(name)):
        hint = suggest(name, dtypes.DTYPES) or f"use one of {', '.join(dtypes.DTYPES)}"
        raise UsageError(f"unknown dtype {name!r}; {hint}")
    shape, strides = ([*map(int, filter(None, t.split(",")))] for t in (sizes, steps))
    if strides and len(strides) != len(shape):
        raise UsageError(f"{text!r} needs a stride for each of its {len(shape)} axes")
    layout = Layout.of(dtype.name, shape, strides or None)
    if not transposed:
        return layout
    shape, strides = ([*each[:-2], *each[-2:][::-1]] for each in layout[1:])
    return Layout.of(dtype.name, shape, strides)


def _attribute(word: str, text: str, type: Type) -> Plain:
    text = {"None": "null", "True": "true", "False": "false"}.get(text, text)
    if type.kind in _WORDS and not type.is_list and text != "null":
        return text
    try:
        value: Plain = json.loads(text)
    except (ValueError, RecursionError):
        raise UsageError(
            f"{word!r} is not a valid {type.name}; write it as JSON"
        ) from None
    return value
