"""Ascend C's vector casts, on a CPU or a GPU.

Run `opgen build ops.yaml` in this folder before importing it.
"""

from . import generated
from .generated import BinaryRepeatParams, UnaryRepeatParams
from .state import VdeqInfo, set_deq_scale, set_vector_mask, with_state

__all__ = [
    "BinaryRepeatParams",
    "UnaryRepeatParams",
    "VdeqInfo",
    "add_relu_cast",
    "cast",
    "cast_deq",
    "set_deq_scale",
    "set_vector_mask",
    "sub_relu_cast",
]

cast = with_state(generated.cast, operands=3, reads=["deq_scale"])
add_relu_cast = with_state(generated.add_relu_cast, operands=3)
sub_relu_cast = with_state(generated.sub_relu_cast, operands=3)
cast_deq = with_state(generated.cast_deq, operands=2, reads=["vdeq", "deq"])
