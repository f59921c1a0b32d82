"""The table of functions, and what each means on Python's numbers.

`<opgen/sizes.h>` gives the same meanings to a stub's sizes, and `<opgen/formula.h>`
to a kernel's elements.
"""

import builtins
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

Number = TypeVar("Number", bound=float)
MANY = 64


class Function(NamedTuple):
    fewest: int
    most: int
    # `same`: as its operands. `whole`: an integer in a size, but as its operand in a
    # kernel. `special`: its operands are not all numbers.
    result: Literal["same", "whole", "int", "float", "special"]
    # `None` for one that has a meaning only on a kernel's elements or types.
    python: Callable[..., Any] | None


def min(*values: Number) -> Number:
    return next((each for each in values if each != each), builtins.min(values))


def max(*values: Number) -> Number:
    return next((each for each in values if each != each), builtins.max(values))


def clamp(value: Number, low: Number, high: Number) -> Number:
    return min(max(value, low), high)


def relu(value: Number) -> Number | int:
    return 0 if value < 0 else value


def rint(value: float) -> int:
    return round(value)


def where(test: object, then: Number, otherwise: Number) -> Number:
    return then if test else otherwise


def ceil_div(value: int, divisor: int) -> int:
    # The first form is the one that PyTorch's symbolic sizes simplify well.
    return (value + divisor - 1) // divisor if divisor > 0 else -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def aligned(value: int, multiple: int) -> bool:
    return value % multiple == 0


def power(base: Number, exponent: Number) -> Any:
    if isinstance(base, float) or isinstance(exponent, float):
        return math.pow(base, exponent)
    if exponent < 0:
        raise ValueError("an integer's power must not be negative")
    if exponent >= 64 and abs(base) > 1:
        raise OverflowError("a size does not fit in 64 bits")
    return base**exponent


def shift_left(value: int, count: int) -> int:
    if count >= 64:
        raise OverflowError("a size does not fit in 64 bits")
    return value << count


def sigmoid(value: float) -> float:
    small = math.exp(-abs(value))
    return (1 if value >= 0 else small) / (1 + small)


def silu(value: float) -> float:
    return value * sigmoid(value)


def gelu(value: float) -> float:
    return value * math.erfc(-value / math.sqrt(2)) / 2


def gelu_tanh(value: float) -> float:
    inner = math.sqrt(2 / math.pi) * (value + 0.044715 * value**3)
    return value * sigmoid(2 * inner)


FUNCTIONS = {
    "min": Function(2, MANY, "same", min),
    "max": Function(2, MANY, "same", max),
    "abs": Function(1, 1, "same", abs),
    "clamp": Function(3, 3, "same", clamp),
    "relu": Function(1, 1, "same", relu),
    "gcd": Function(2, 2, "int", math.gcd),
    "ceil_div": Function(2, 2, "int", ceil_div),
    "round_up": Function(2, 2, "int", round_up),
    "rint": Function(1, 1, "whole", rint),
    "floor": Function(1, 1, "whole", math.floor),
    "ceil": Function(1, 1, "whole", math.ceil),
    "gelu": Function(1, 1, "float", gelu),
    "gelu_tanh": Function(1, 1, "float", gelu_tanh),
    "silu": Function(1, 1, "float", silu),
    "sigmoid": Function(1, 1, "float", sigmoid),
    "tanh": Function(1, 1, "float", math.tanh),
    "exp": Function(1, 1, "float", math.exp),
    "exp2": Function(1, 1, "float", math.exp2),
    "log": Function(1, 1, "float", math.log),
    "log2": Function(1, 1, "float", math.log2),
    "sqrt": Function(1, 1, "float", math.sqrt),
    "where": Function(3, 3, "special", where),
    "aligned": Function(2, 2, "special", aligned),
    "len": Function(1, 1, "special", len),
    "stride": Function(2, 2, "special", None),
    "largest": Function(1, 1, "special", None),
    "to": Function(2, 4, "special", None),
    "block_max": Function(2, 2, "special", None),
    "block_repeat": Function(2, 2, "special", None),
}
