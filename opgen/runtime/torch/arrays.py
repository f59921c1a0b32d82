"""PyTorch's tensors. A call goes through its dispatcher only if something there must see it."""

import math
import threading
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import torch
from torch import _C
from torch.autograd import forward_ad

from opgen.dtypes import DType
from opgen.runtime.arrays import ALIGNMENT, Library, Phrases
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.plans import Device

if TYPE_CHECKING:
    from opgen.runtime.op import Op

_PLAIN = (torch.Tensor, torch.nn.Parameter)
_PHRASES = Phrases(
    {
        "Array": torch.Tensor,
        "modes": _C._len_torch_dispatch_stack,
        "transforms": _C._are_functorch_transforms_active,
        "tracing": _C._is_tracing,
        "forward_ad": forward_ad,
        "grad_enabled": _C.is_grad_enabled,
        "bump_versions": _C._increment_version,
    },
    watched="modes() or transforms() or tracing() or forward_ad._current_level >= 0",
    unfit="{0}.is_neg() or {0}.requires_grad and grad_enabled()",
    note_write="bump_versions(({0},))",
)
_is_watched = eval(f"lambda: {_PHRASES.watched}", dict(_PHRASES.names))


class _Thread(threading.local):
    # Whether the dispatcher has done its part, so that calls run at once.
    below = False


thread = _Thread()


@cache
def _storage_dtype(dtype: DType) -> torch.dtype:
    # PyTorch's int4 and uint4 are names with no kernels, not even one that copies.
    named = dtype.name not in ("int4", "uint4")
    found = getattr(torch, dtype.name, None) if named else None
    if found is None and not dtype.packs:
        raise TypeError(f"PyTorch has no {dtype}")
    return found or torch.uint8


class PyTorch(Library):
    noun = "a PyTorch tensor"
    phrases = _PHRASES

    def call(self, op: "Op", arguments: Sequence[Any], out: Any, key: Hashable) -> Any:
        tensors = [each for _, each in op.tensors_in(arguments, out)]
        is_plain = all(type(each) in _PLAIN and not each.is_meta for each in tensors)
        needs_grad = torch.is_grad_enabled() and any(t.requires_grad for t in tensors)
        is_needed = needs_grad or not is_plain or _is_watched()
        if thread.below or not is_needed:
            return op.run(self, arguments, out, key if is_plain else None)
        from opgen.runtime.torch.dispatch import dispatched

        # The dispatcher's own errors would not name the op or the argument.
        call, _, _ = op.check(self, arguments, out)
        # Nor does it take all that a binding does, such as a number in a NumPy array.
        accepted = [
            given if each.kind == "tensor" else call.arguments[each.name]
            for each, given in zip(op.parameters, arguments, strict=True)
        ]
        return dispatched(op, accepted, out)

    def describe(self, array: Any) -> Meta:
        if array.layout != torch.strided or array.is_nested:
            raise TypeError("it is a sparse or nested tensor, which no kernel takes")
        return Meta.stored(tuple(array.shape), as_dtype(array.dtype), array.stride())

    def device(self, array: Any) -> Device:
        return Device(array.device.type, array.device.index or 0)

    def storage_dtype(self, dtype: DType) -> Any:
        return _storage_dtype(dtype)

    def empty(self, meta: Meta, device: Device) -> Any:
        dtype = _storage_dtype(meta.dtype)
        return torch.empty(meta.storage_shape, dtype=dtype, device=str(device))

    def aligned_empty(self, meta: Meta, device: Device) -> Any:
        if device.kind != "cpu":
            return self.empty(meta, device)
        # PyTorch's own host memory is aligned to 64 bytes only.
        size = math.prod(meta.storage_shape) * meta.dtype.itemsize
        room = torch.empty(size + ALIGNMENT, dtype=torch.uint8, device="cpu")
        start = -room.data_ptr() % ALIGNMENT
        dtype = _storage_dtype(meta.dtype)
        return room[start : start + size].view(dtype).view(meta.storage_shape)

    def export(self, array: Any) -> Any:
        return None if array.is_neg() or array._is_zerotensor() else array

    def assign(self, target: Any, source: Any) -> None:
        with torch.no_grad():
            target.copy_(source)

    def may_share(self, array: Any, other: Any) -> bool:
        return bool(_C._is_alias_of(array, other))  # type: ignore[attr-defined]

    def has_memory(self, array: Any) -> bool:
        return array.layout == torch.strided and not array.is_meta

    def note_write(self, array: Any) -> None:
        _C._increment_version((array,))

    def allocator(self, meta: Meta, device: Device) -> Callable[[], Any]:
        """`torch.empty` spends most of its time in parsing its arguments."""
        shape, dtype = meta.storage_shape, _storage_dtype(meta.dtype)
        if device.kind == "cpu":
            strides = meta._replace(strides=None).storage_strides
            return partial(_C._dynamo.guards._empty_strided_cpu, shape, strides, dtype)  # type: ignore[attr-defined]
        model = torch.empty((), dtype=dtype, device=str(device)).expand(shape)
        return partial(torch.empty_like, model)

    def allows_tf32(self) -> bool:
        precision = torch.backends.cuda.matmul.fp32_precision
        return precision == "tf32" or super().allows_tf32()


LIBRARY = PyTorch()
