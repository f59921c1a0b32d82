"""PyTorch's tensors, in eager mode."""

from collections.abc import Hashable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import torch

from opgen.dtypes import DType
from opgen.runtime.arrays import Library
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.plans import Device

if TYPE_CHECKING:
    from opgen.runtime.op import Op


@cache
def _storage_dtype(dtype: DType) -> torch.dtype:
    # PyTorch's int4 and uint4 are names with no kernels, not even one that copies.
    found = (
        None if dtype.name in ("int4", "uint4") else getattr(torch, dtype.name, None)
    )
    if found is None and not dtype.packs:
        raise TypeError(f"PyTorch has no {dtype}")
    return found or torch.uint8


class PyTorch(Library):
    noun = "a PyTorch tensor"

    def call(self, op: "Op", arguments: Sequence[Any], out: Any, key: Hashable) -> Any:
        tensors = [each for _, each in op.tensors_in(arguments, out)]
        if torch.is_grad_enabled() and any(each.requires_grad for each in tensors):
            raise RuntimeError(f"{op.name}: a tensor requires grad")
        return op.run(self, arguments, out, key)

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

    def export(self, array: Any) -> Any:
        return None if array.is_neg() or array._is_zerotensor() else array

    def assign(self, target: Any, source: Any) -> None:
        target.copy_(source)

    def note_write(self, array: Any) -> None:
        torch.autograd.graph.increment_version(array)

    def needs_care(self, arrays: Sequence[Any]) -> bool:
        return any(each is not None and each.requires_grad for each in arrays)


LIBRARY = PyTorch()
