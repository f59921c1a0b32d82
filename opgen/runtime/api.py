"""Every name that generated code uses. It imports this module as `_rt`."""

import builtins
from builtins import abs, len, range
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, exp, exp2, floor, gcd, inf, log, log2, nan, sqrt, tanh
from typing import Any, Protocol, TypeAlias, TypeVar, dataclass_transform, overload

from opgen.dtypes import DTYPES, DType, Overflow, RoundMode
from opgen.expr.functions import (
    aligned,
    ceil_div,
    clamp,
    gelu,
    gelu_tanh,
    max,
    min,
    power,
    relu,
    rint,
    round_up,
    shift_left,
    sigmoid,
    silu,
)
from opgen.runtime.call import Inference, Product, in_place
from opgen.runtime.functions import delegate
from opgen.runtime.kernels import Backend, FusedCast, Gemm
from opgen.runtime.meta import Meta
from opgen.runtime.op import Gradient, Op
from opgen.runtime.overloads import Overloads
from opgen.runtime.parameters import Parameter, Result
from opgen.runtime.plans import UNPLANNED, frozen, key_of, keys_of, strides
from opgen.runtime.promotion import (
    any_float,
    first_given,
    largest,
    list_dtype,
    overflow_rule,
    product_dtype,
    promote,
    refuse_if,
    refuse_packed,
    refuse_stochastic,
    rounding,
    unpacked,
    viewed,
)
from opgen.runtime.shapes import (
    between,
    block_size,
    blocks_of,
    broadcast,
    check_broadcast,
    output,
    product,
    product_shape,
)
from opgen.runtime.spelling import (
    cpp_list_type,
    cpp_overflow,
    cpp_round_mode,
    cpp_type,
    cpp_word,
)
from opgen.runtime.tracing import quickest_compiling

__all__ = [
    "DTYPES", "UNPLANNED", "Any", "AnyArray", "Array", "Backend", "DType",
    "DTypeLike", "FusedCast", "Gemm", "Gradient", "Inference", "Meta", "Op", "Overflow",
    "Overloads", "Parameter", "Product", "Result", "RoundMode", "Sequence", "abs",
    "aligned", "any_float", "between", "block_size", "blocks_of", "broadcast",
    "builtins", "ceil", "ceil_div", "check_broadcast", "clamp", "compiling",
    "cpp_list_type", "cpp_overflow", "cpp_round_mode", "cpp_type", "cpp_word",
    "delegate", "exp", "exp2", "first_given", "floor", "frozen", "gcd", "gelu",
    "gelu_tanh", "in_place", "inf", "key_of", "keys_of", "largest", "len", "list_dtype",
    "log", "log2", "max", "min", "nan", "output", "overflow_rule", "overload", "power",
    "product", "product_dtype", "product_shape", "promote", "range", "record",
    "refuse_if", "refuse_packed", "refuse_stochastic", "relu", "rint", "round_up",
    "rounding", "shift_left", "sigmoid", "silu", "sqrt", "strides", "tanh", "unpacked",
    "viewed",
]  # fmt: skip

compiling = quickest_compiling()


class AnyArray(Protocol):
    """An array of NumPy, PyTorch or JAX."""

    @property
    def shape(self) -> Sequence[Any]: ...
    @property
    def dtype(self) -> Any: ...
    @property
    def device(self) -> Any: ...


# A call returns the kind of array that it was given.
Array = TypeVar("Array", bound=AnyArray)
# A name, or a dtype of any of the libraries, none of which need be installed.
DTypeLike: TypeAlias = Any
_Record = TypeVar("_Record")


@dataclass_transform(frozen_default=True)
def record(fields: type[_Record]) -> type[_Record]:
    return dataclass(frozen=True)(fields)
