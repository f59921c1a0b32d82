"""What a call needs of an array library, and which library a value belongs to."""

from __future__ import annotations

import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from opgen.dtypes import DTYPES, DType
from opgen.runtime.meta import Meta
from opgen.runtime.plans import Device

if TYPE_CHECKING:
    from opgen.runtime.op import Op

# Copies and workspaces start on such a boundary, as those of `cudaMalloc` do.
ALIGNMENT = 256
# A library that has not been imported can have made no array.
_HOMES = {
    "numpy": (("ndarray", "generic"), "opgen.runtime.numpy_arrays"),
    "torch": (("Tensor",), "opgen.runtime.torch.arrays"),
    "jax": (("Array",), "opgen.runtime.jax.arrays"),
}


class Phrases(NamedTuple):
    """A library's part of a shortcut, as Python. `{0}` stands for an array."""

    # The globals that they use, and `Array`, the library's plain class.
    names: Mapping[str, Any]
    # Whether no call, and whether this array, may take a shortcut now.
    watched: str = "False"
    unfit: str = "False"
    note_write: str = "pass"
    # What is raised for an input that tvm-ffi takes only through `export`.
    refusals: str = ""


class Library(ABC):
    # As in "'x' is a NumPy array".
    noun: str
    phrases: Phrases

    def call(self, op: Op, arguments: Sequence[Any], out: Any, key: Hashable) -> Any:
        """Runs an op. A library that traces or differentiates steps in here."""
        return op.run(self, arguments, out, key)

    @abstractmethod
    def describe(self, array: Any) -> Meta:
        """Raises `TypeError` for a dtype or a kind of array that no kernel takes."""

    @abstractmethod
    def device(self, array: Any) -> Device: ...

    @abstractmethod
    def storage_dtype(self, dtype: DType) -> Any:
        """The library's own dtype object, or `TypeError` if it has none."""

    @abstractmethod
    def empty(self, meta: Meta, device: Device) -> Any:
        """An uninitialised array in C order."""

    @abstractmethod
    def export(self, array: Any) -> Any:
        """What tvm-ffi takes for the array's memory, or `None` if only a copy will do."""

    @abstractmethod
    def assign(self, target: Any, source: Any) -> None: ...

    def aligned_empty(self, meta: Meta, device: Device) -> Any:
        return self.empty(meta, device)

    def workspace(self, size: int, device: Device) -> Any:
        return self.aligned_empty(Meta((size,), DTYPES["uint8"]), device)

    def has_memory(self, array: Any) -> bool:
        """Whether it is a kind of array that tvm-ffi can be given."""
        return True

    def refuse_unwritable(self, array: Any) -> str | None:
        """Why the array cannot be written, if it cannot."""
        return None

    def may_share(self, array: Any, other: Any) -> bool:
        """Whether a write to one may change the other."""
        return False

    def note_write(self, array: Any) -> None:  # noqa: B027
        """Tells the library that native code has written the array."""

    def allocator(self, meta: Meta, device: Device) -> Callable[[], Any]:
        """The quickest way to make many arrays as `empty` does."""
        return partial(self.empty, meta, device)

    def carrier(self, dtype: DType) -> Any:
        """The dtype to view an array as for tvm-ffi, if that cannot take its own."""
        return None

    def allows_tf32(self) -> bool:
        return os.environ.get("OPGEN_TF32", "0") == "1"


def as_result(values: Sequence[Any]) -> Any:
    return tuple(values) if len(values) > 1 else values[0] if values else None


def library_named(name: str) -> Library:
    library: Library = import_module(_HOMES[name][1]).LIBRARY
    return library


def library_of(value: object) -> Library | None:
    for name, (classes, _) in _HOMES.items():
        module = sys.modules.get(name)
        if any(isinstance(value, getattr(module, each, ())) for each in classes):
            return library_named(name)
    return None
