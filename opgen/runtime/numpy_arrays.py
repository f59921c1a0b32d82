"""NumPy's arrays, with the dtypes of ml_dtypes."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from opgen.dtypes import DType
from opgen.runtime.arrays import ALIGNMENT, Library, Phrases
from opgen.runtime.meta import Meta, as_dtype
from opgen.runtime.plans import Device

_CPU = Device("cpu")
_PLAIN_BITS = {size: np.dtype(f"u{size}") for size in (1, 2)}


@cache
def _storage_dtype(dtype: DType) -> Any:
    if dtype.packs:
        return np.dtype(np.uint8)
    if hasattr(np, dtype.name):
        return np.dtype(dtype.name)
    import ml_dtypes

    return np.dtype(getattr(ml_dtypes, dtype.name))


def _bits(dtype: Any) -> Any:
    """The dtype as which an ml_dtypes array crosses, since DLPack refuses its own."""
    return _PLAIN_BITS[dtype.itemsize] if dtype.isbuiltin == 2 else None


class NumPy(Library):
    noun = "a NumPy array"
    # tvm-ffi refuses a read-only array, and takes a NumPy scalar for a number.
    phrases = Phrases({"Array": np.ndarray}, refusals="(BufferError, TypeError)")

    def describe(self, array: Any) -> Meta:
        if hasattr(array, "mask"):
            raise TypeError("it is a masked array, whose mask no kernel would heed")
        strides = tuple(each // (array.itemsize or 1) for each in array.strides)
        return Meta(array.shape, as_dtype(array.dtype), strides)

    def device(self, array: Any) -> Device:
        return _CPU

    def storage_dtype(self, dtype: DType) -> Any:
        return _storage_dtype(dtype)

    def empty(self, meta: Meta, device: Device) -> Any:
        return np.empty(meta.storage_shape, _storage_dtype(meta.dtype))

    def aligned_empty(self, meta: Meta, device: Device) -> Any:
        shape, dtype = meta.storage_shape, _storage_dtype(meta.dtype)
        room = np.empty(math.prod(shape) * dtype.itemsize + ALIGNMENT, np.uint8)
        return np.ndarray(shape, dtype, room, -room.ctypes.data % ALIGNMENT)

    def export(self, array: Any) -> Any:
        array = np.asarray(array)
        if not (array.dtype.isnative and array.flags.aligned):
            return None
        if (bits := _bits(array.dtype)) is not None:
            array = array.view(bits)
        if array.flags.writeable:
            return array
        import tvm_ffi

        # Only DLPack 1.0 has a flag for it. A stub never writes what it is given to read.
        return tvm_ffi.from_dlpack(array.__dlpack__(max_version=(1, 0)))

    def assign(self, target: Any, source: Any) -> None:
        np.copyto(target, source, casting="equiv")

    def may_share(self, array: Any, other: Any) -> bool:
        return bool(np.may_share_memory(array, other))

    def refuse_unwritable(self, array: Any) -> str | None:
        return None if array.flags.writeable else "is read-only"

    def allocator(self, meta: Meta, device: Device) -> Callable[[], Any]:
        return partial(np.empty, meta.storage_shape, _storage_dtype(meta.dtype))

    def carrier(self, dtype: DType) -> Any:
        return _bits(_storage_dtype(dtype))


LIBRARY = NumPy()
