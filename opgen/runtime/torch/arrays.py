"""PyTorch's tensors. A call goes through its dispatcher only if something there must see it."""

import math
import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import torch
from torch import _C
from torch.autograd import forward_ad

from opgen.dtypes import DType
from opgen.runtime.arrays import ALIGNMENT, Library
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.plans import Detour, Device, Plan, Shortcut

if TYPE_CHECKING:
    from opgen.runtime.op import Op

_PLAIN = (torch.Tensor, torch.nn.Parameter)
# Each look-up saved here is a twentieth of a small call.
_dispatch_modes = _C._len_torch_dispatch_stack
_function_modes = _C._is_torch_function_mode_enabled
_transforms = _C._are_functorch_transforms_active
_jit_tracing = _C._is_tracing  # type: ignore[attr-defined]
_grad_enabled = _C.is_grad_enabled
_bump_versions = _C._increment_version
_thread = threading.local()


def _is_watched() -> bool:
    """Whether a mode, a transform, a tracer or forward-mode autograd is on."""
    return bool(
        _dispatch_modes()
        or _function_modes()
        or _transforms()
        or _jit_tracing()
        or forward_ad._current_level >= 0
    )


@contextmanager
def below_dispatcher() -> Iterator[None]:
    """The dispatcher has done its part, so calls in here run at once."""
    before = getattr(_thread, "below", False)
    _thread.below = True
    try:
        yield
    finally:
        _thread.below = before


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

    def call(self, op: "Op", arguments: Sequence[Any], out: Any, key: Hashable) -> Any:
        tensors = [each for _, each in op.tensors_in(arguments, out)]
        is_plain = all(type(each) in _PLAIN and not each.is_meta for each in tensors)
        is_needed = not is_plain or _is_watched() or _needs_grad(tensors)
        if getattr(_thread, "below", False) or not is_needed:
            return op.run(self, arguments, out, key if is_plain else None)
        from opgen.runtime.torch.dispatch import dispatched

        # The dispatcher's own errors would not name the op or the argument.
        op.check(self, arguments, out)
        return dispatched(op, arguments, out)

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

    def note_write(self, array: Any) -> None:
        _bump_versions((array,))

    def needs_care(self, arrays: Sequence[Any]) -> bool:
        tensors = [each for each in arrays if each is not None]
        return _is_watched() or _needs_grad(tensors) or any(t.is_neg() for t in tensors)

    def allows_tf32(self) -> bool:
        precision = torch.backends.cuda.matmul.fp32_precision
        return precision == "tf32" or super().allows_tf32()

    def shortcut(self, plan: Plan) -> Shortcut:
        if (meta := plan.lone_output) is None:
            return super().shortcut(plan)
        function, empty_like, tensor = plan.function, torch.empty_like, torch.Tensor
        places = [i - len(plan.inputs) for i, each in enumerate(plan.inputs) if each]
        # `empty_like` parses its argument in half the time that `empty` takes.
        dtype = _storage_dtype(meta.dtype)
        model = torch.empty((), dtype=dtype, device=str(plan.device))
        model = model.expand(meta.storage_shape)

        def run(out: Any, *arguments: Any) -> Any:
            if _is_watched():
                raise Detour
            for place in places:
                each = arguments[place]
                if each.is_neg() or (each.requires_grad and _grad_enabled()):
                    raise Detour
            if out is None:
                out = empty_like(model)
                function(*arguments, out)
                return out
            if type(out) is not tensor or out.dtype is not dtype or out.is_neg():
                raise Detour
            if out.requires_grad:
                raise Detour
            function(*arguments, out)
            _bump_versions((out,))
            return out

        return run


def _needs_grad(tensors: Sequence[torch.Tensor]) -> bool:
    return _grad_enabled() and any(each.requires_grad for each in tensors)


LIBRARY = PyTorch()
