"""The unit's registers: a mask and the scales. Each thread has its own."""

import functools
import operator
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar, cast, overload

from .generated import BinaryRepeatParams, Deq, UnaryRepeatParams, pack_deq_table

Instruction = TypeVar("Instruction", bound=Callable[..., None])
Mask = int | Sequence[int]
_MASKED = ("mask", "repeat_times", "repeat_params", "is_set_mask")
_OPTIONS = ("is_vec_deq", "half_block")


class VdeqInfo(NamedTuple):
    """The 16 triples of a table, as three lists."""

    scale: Sequence[float]
    offset: Sequence[int]
    sign_mode: Sequence[bool]


class _Registers(threading.local):
    mask: Mask | None = None
    deq_scale = 1.0
    deq = Deq()
    vdeq: Any = None


_registers = _Registers()


def set_vector_mask(mask: Mask) -> None:
    """Set the mask of the calls that say `is_set_mask=False`."""
    _registers.mask = _signed(mask)


@overload
def set_deq_scale(scale: float) -> None: ...
@overload
def set_deq_scale(scale: float, offset: int, sign_mode: bool) -> None: ...
@overload
def set_deq_scale(vdeq: Any, vdeq_info: VdeqInfo) -> None: ...
def set_deq_scale(*arguments: Any, **keywords: Any) -> None:
    """Set the scale of int32 to float16 casts, or the triple or table of `cast_deq`."""
    forms: dict[int, Callable[..., None]] = {
        1: _set_scale,
        2: _set_table,
        3: _set_triple,
    }
    if (form := forms.get(len(arguments) + len(keywords))) is None:
        raise TypeError(
            "set_deq_scale takes (scale), (scale, offset, sign_mode) or (vdeq, vdeq_info)"
        )
    form(*arguments, **keywords)


def _set_scale(scale: float) -> None:
    _registers.deq_scale = float(scale)


def _set_triple(scale: float, offset: int, sign_mode: bool) -> None:
    _registers.deq = Deq(float(scale), _nine_bits(offset), bool(sign_mode))


def _set_table(vdeq: Any, vdeq_info: VdeqInfo) -> None:
    if not isinstance(vdeq_info, VdeqInfo):
        raise TypeError("set_deq_scale: the second of two arguments must be a VdeqInfo")
    scales, offsets, signs = vdeq_info
    pack_deq_table(vdeq, scales, [*map(_nine_bits, offsets)], [*map(bool, signs)])
    _registers.vdeq = vdeq


def _nine_bits(offset: int) -> int:
    if not -256 <= operator.index(offset) <= 255:
        raise ValueError(f"an offset is {offset}, but must be from -256 to 255")
    return int(offset)


def _signed(mask: Mask) -> Mask:
    """A list's words as the signed integers that an op takes."""
    if not isinstance(mask, Sequence):
        return mask
    words = [*map(operator.index, mask)]
    if len(words) != 2 or not all(0 <= each < 2**64 for each in words):
        raise ValueError(f"'mask' is {words}, but must be two unsigned 64-bit words")
    return [each - (each >> 63 << 64) for each in words]


def with_state(
    op: Instruction, operands: int, reads: Sequence[str] = ()
) -> Instruction:
    """`op`, given the registers that it `reads`. A count or mask follows its `operands`."""

    @functools.wraps(op)
    def call(*arguments: Any, **keywords: Any) -> None:
        given = _by_name(op.__name__, arguments[operands:], keywords)
        if given.get("is_set_mask") is False:
            if _registers.mask is None:
                raise ValueError(f"{op.__name__}: call set_vector_mask first")
            given |= {"mask": _registers.mask, "is_set_mask": True}
        elif "mask" in given:
            given["mask"] = _signed(given["mask"])
        state = {name: getattr(_registers, name) for name in reads}
        if given.get("is_vec_deq") is False:
            # The table may lie on another device than this call's tensors.
            state.pop("vdeq", None)
        op(*arguments[:operands], **state | given)

    return cast(Instruction, call)


def _by_name(op: str, rest: Sequence[Any], keywords: dict[str, Any]) -> dict[str, Any]:
    """The arguments after the operands, which differ from overload to overload."""
    records = UnaryRepeatParams | BinaryRepeatParams
    is_masked = any(isinstance(each, records) for each in (*rest, *keywords.values()))
    names = (*(_MASKED if is_masked else ["count"]), *_OPTIONS)
    if len(rest) > len(names) or keywords.keys() & names[: len(rest)]:
        raise TypeError(f"{op}: there are too many arguments, or one is given twice")
    return dict(zip(names, rest, strict=False)) | keywords
