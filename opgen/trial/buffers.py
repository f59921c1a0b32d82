"""Tensors of any layout, inside guard bands that show a stray write."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from opgen.dtypes import DTYPES
from opgen.runtime.arrays import ALIGNMENT, Library, library_named
from opgen.runtime.tuning.calls import Layout

# Whose array a kernel or a reference is given. The last is PyTorch's, on a GPU.
Holder = Literal["numpy", "torch", "cuda"]
Array = NDArray[Any]

_GUARD_BYTES = 16 * ALIGNMENT
_PROCESS = ctypes.CDLL(None)


def library_for(holder: Holder) -> Library:
    return library_named("numpy" if holder == "numpy" else "torch")


def numpy_dtype(name: str) -> np.dtype[Any]:
    found: np.dtype[Any] = library_for("numpy").storage_dtype(DTYPES[name])
    return found


def to_numpy(array: Any) -> Array:
    """A NumPy array with the values of any library's, from any device."""
    if not type(array).__module__.startswith("torch"):
        return np.asarray(array)
    import torch

    dense = array.detach().cpu().resolve_neg().contiguous()
    data = dense.reshape(-1).view(torch.uint8).numpy()
    dtype = numpy_dtype(str(array.dtype).removeprefix("torch."))
    return np.asarray(data.view(dtype).reshape(dense.shape))


class Buffer:
    """One tensor, `array`, that starts `offset` bytes past an aligned address.

    Until it is filled it holds poison: NaN in a float, where the format has one. Two runs
    that differ in `other_poison` disagree where a call leaves an element unwritten.
    """

    def __init__(
        self,
        layout: Layout,
        holder: Holder,
        offset: int = 0,
        other_poison: bool = False,
    ) -> None:
        self.layout = layout
        dtype = DTYPES[layout.dtype]
        self._size = dtype.itemsize
        self._poison = 0x5A if other_poison else 0xFF if dtype.is_float else 0xA5
        reaches = [
            max(size - 1, 0) * stride
            for size, stride in zip(layout.shape, layout.strides, strict=True)
        ]
        below = -sum(each for each in reaches if each < 0) * self._size
        bands = _GUARD_BYTES + -(-below // ALIGNMENT) * ALIGNMENT
        self._start = bands + offset
        above = (1 + sum(each for each in reaches if each > 0)) * self._size
        self._extent = self._start - below, self._start + above
        self._initial = _aligned(self._start + above + _GUARD_BYTES)
        self._initial.fill(self._poison)
        self._holder = holder
        self._storage = self._allocate()
        self.array = self._array()
        self.restore()

    def fill(self, values: Any) -> None:
        """Sets what the tensor holds at the start, and after each `restore`."""
        self.initial[...] = values
        self.restore()

    @property
    def initial(self) -> Array:
        return self._view(self._initial)

    def _array(self) -> Any:
        if self._holder == "numpy":
            return self._view(self._storage)
        dtype = library_for(self._holder).storage_dtype(DTYPES[self.layout.dtype])
        shape, strides = self.layout.shape, self.layout.strides
        return self._storage.view(dtype).as_strided(
            shape, strides, self._start // self._size
        )

    def restore(self) -> None:
        if self._holder == "numpy":
            self._storage[...] = self._initial
        else:
            import torch

            self._storage.copy_(torch.from_numpy(self._initial))

    def read(self) -> Array:
        """The values now. On the CPU it is a view, and changes with the tensor."""
        return self._view(self._bytes())

    def is_unchanged(self) -> bool:
        return np.array_equal(self._bytes(), self._initial)

    def has_stray_write(self) -> bool:
        """Whether any byte around or between the elements has changed."""
        now = self._bytes()
        if self.layout.is_dense:
            end = self._start + self.initial.nbytes
            outside = np.concatenate([now[: self._start], now[end:]])
        else:
            outside = now.copy()
            poison = int.from_bytes(bytes([self._poison] * self._size))
            self._view(outside, f"u{self._size}")[...] = poison
        return bool((outside != self._poison).any())

    @contextmanager
    def fenced(self) -> Iterator[None]:
        """Under AddressSanitizer, even to read the guard bands is then a fault."""
        if not hasattr(_PROCESS, "__asan_poison_memory_region"):
            yield
            return
        first, end = self._extent
        bands = self._storage[:first], self._storage[end:]
        try:
            _tell_sanitizer("poison", *bands)
            yield
        finally:
            _tell_sanitizer("unpoison", self._storage)

    def _allocate(self) -> Any:
        if self._holder == "numpy":
            return _aligned(len(self._initial))
        import torch

        if self._holder == "torch":
            return torch.from_numpy(_aligned(len(self._initial)))
        return torch.empty(len(self._initial), dtype=torch.uint8, device="cuda")

    def _bytes(self) -> Array:
        return to_numpy(self._storage)

    def _view(self, storage: Array, dtype: str | None = None) -> Array:
        layout = self.layout
        strides = [stride * self._size for stride in layout.strides]
        kind = dtype or numpy_dtype(layout.dtype)
        return np.ndarray(layout.shape, kind, storage, self._start, strides)


def _tell_sanitizer(verb: str, *regions: Array) -> None:
    function = _PROCESS[f"__asan_{verb}_memory_region"]
    for region in regions:
        function(ctypes.c_void_p(region.ctypes.data), ctypes.c_size_t(region.size))


def _aligned(size: int) -> Array:
    raw = np.empty(size + ALIGNMENT, np.uint8)
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size]
