"""The dtypes and modes that a call comes to, and those that make no sense."""

from collections.abc import Sequence
from functools import reduce
from typing import TypeVar

from opgen.dtypes import DTYPES, DType
from opgen.runtime.meta import Meta

MaybeMeta = TypeVar("MaybeMeta", Meta, Meta | None)
Holder = Meta | DType | None
_RANKS = {"bool": 0, "int": 1, "uint": 1, "float": 2}


def _dtype(holder: Meta | DType) -> DType:
    return holder.dtype if isinstance(holder, Meta) else holder


def first_given(*options: Holder) -> DType:
    return next(_dtype(each) for each in options if each is not None)


def list_dtype(tensors: Sequence[Meta]) -> DType:
    """A kernel is compiled for one dtype of a list, even of an empty one."""
    return tensors[0].dtype if tensors else DTYPES["float32"]


def largest(dtype: DType) -> float:
    return dtype.largest


def any_float(*values: Holder | float) -> bool:
    return any(
        _dtype(each).is_float if isinstance(each, tuple) else isinstance(each, float)
        for each in values
    )


def viewed(tensor: MaybeMeta, dtype: DType | None, name: str) -> MaybeMeta:
    """`tensor`, as the `dtype` that the caller says its bytes hold."""
    if tensor is None or dtype is None or dtype == tensor.dtype:
        return tensor
    if tensor.dtype != "uint8" or dtype.itemsize != 1 or dtype == "bool":
        raise TypeError(
            f"'{name}' is {tensor.dtype}, and cannot be read as {dtype}: only uint8 "
            "can stand for another dtype, of one byte"
        )
    return Meta.stored(tensor.shape, dtype, tensor.strides)


def unpacked(tensor: MaybeMeta, dtype: DType) -> MaybeMeta:
    """A uint8 tensor, as the packed `dtype` that the spec says it holds."""
    if tensor is None or tensor.dtype != "uint8":
        return tensor
    return Meta.stored(tensor.shape, dtype, tensor.strides)


def promote(floating: bool, *tensors: Meta | None) -> DType:
    """As in PyTorch: a tensor with no axes counts only if it is of a higher kind."""
    given = [each for each in tensors if each is not None]
    top = max((_RANKS[each.dtype.category] for each in given), default=-1)
    if top < _RANKS["float"] and (floating or not given):
        return DTYPES["float32" if floating else "int64"]
    leading = [each for each in given if _RANKS[each.dtype.category] == top]
    shaped = [each for each in leading if each.shape] or leading
    return reduce(_wider, (each.dtype for each in shaped))


def _wider(a: DType, b: DType) -> DType:
    if a == b:
        return a
    narrow, wide = sorted(
        (DTYPES[each.packs or each.name] for each in (a, b)), key=_bits
    )
    if narrow == wide:
        return wide
    if wide.is_float:
        return wide if 16 <= wide.bits > narrow.bits else DTYPES["float32"]
    if narrow.category == wide.category:
        return wide
    bits = max(each.bits * (1 + (each.category == "uint")) for each in (a, b))
    if bits > 64:
        raise TypeError(
            f"no dtype holds both {a} and {b}, so the output needs one named"
        )
    return DTYPES[f"int{bits}"]


def _bits(dtype: DType) -> int:
    return dtype.bits


def product_dtype(
    a_name: str, a: Meta, b_name: str, b: Meta, a_scaled: bool, b_scaled: bool
) -> DType:
    """The dtype that `a @ b` has by default, if the pair is one that it takes."""
    ours, theirs = a.dtype, b.dtype
    if a_scaled and b_scaled:
        return (
            DTYPES["float16"]
            if max(ours.bits, theirs.bits) <= 8
            else _wider(ours, theirs)
        )
    for plain, other, scaled in (ours, theirs, b_scaled), (theirs, ours, a_scaled):
        is_weight = other == "int4_x2" or (scaled and other.bits <= plain.bits)
        if plain.is_float and plain.bits >= 16 and (is_weight or plain == other):
            return plain
    if all(each.bits == 8 and each.is_float for each in (ours, theirs)):
        if "float8_e8m0fnu" not in (ours, theirs):
            return DTYPES["float16"]
    elif ours == theirs == "int8":
        return DTYPES["float16" if a_scaled or b_scaled else "int32"]
    raise TypeError(
        f"'{a_name}' is {ours} and '{b_name}' is {theirs}, but a product takes two "
        "float64, float32, float16, bfloat16 or int8, two 8-bit floats, or floats with "
        "int4_x2 weights"
    )


def refuse_packed(*tensors: Meta | None) -> None:
    for each in tensors:
        if each is not None and each.dtype.packs:
            raise TypeError(
                f"of a product's tensors, only a factor can be {each.dtype}"
            )


def rounding(target: Meta, mode: str) -> str:
    """The mode that `auto` and `none` stand for, so that equal casts share a binary."""
    if mode == "auto":
        return "rint" if target.dtype.is_float else "trunc"
    return "rint" if mode == "none" else mode


def overflow_rule(target: Holder, rule: str, from_float: bool) -> str:
    """Refuses a rule that means nothing for this cast. Equal rules get one name."""
    if target is None:
        return rule
    dtype = _dtype(target)
    possible = ["auto", "saturate"]
    if dtype.has_nan:
        possible.append("nonfinite")
    if dtype.category in ("int", "uint") and not from_float:
        possible.append("wrap")
    if rule not in possible:
        source = "a float" if from_float else "an integer"
        raise ValueError(
            f"overflow={rule!r} makes no sense from {source} to {dtype}: "
            f"use one of {', '.join(possible)}"
        )
    same_as_auto = "nonfinite" if dtype.has_infinity else "saturate"
    return "auto" if rule == same_as_auto else rule


def refuse_stochastic(mode: str) -> None:
    refuse_if(
        mode == "stochastic", "only a final cast can round stochastically", ValueError
    )


def refuse_if(faulty: bool, message: str, error: type[Exception] = TypeError) -> None:
    if faulty:
        raise error(message)
