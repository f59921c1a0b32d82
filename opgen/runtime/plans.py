"""The quick way through a call that is like one made before.

A binding looks its arguments' shapes and dtypes up in `Op.plans`, and calls what it finds
with `out` and the native arguments. If that raises one of `UNPLANNED`, nothing has been
written, and the binding takes the careful way, which explains or mends the fault.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from opgen.runtime.meta import Meta

MAX_PLANS = 1024
Returned = TypeVar("Returned")


class Shortcut(Protocol):
    def __call__(self, out: Returned | None, /, *arguments: Any) -> Returned: ...


class Detour(Exception):
    """This call needs the careful way."""


# A failed launch is a RuntimeError, and is never tried again.
UNPLANNED = (Detour, KeyError, AttributeError, TypeError, ValueError, BufferError)


class Device(NamedTuple):
    kind: str
    ordinal: int = 0

    def __str__(self) -> str:
        return self.kind if self.kind == "cpu" else f"{self.kind}:{self.ordinal}"


class Plan(NamedTuple):
    """All that a key settles. An index counts `inputs`, then `outputs`."""

    function: Callable[..., Any]
    device: Device
    # How many scalars start the native arguments, unless that varies.
    scalars: int | None
    # The tensors that end the native arguments.
    inputs: Sequence[Meta | None]
    # Each is one to allocate, the index of the input that it is written into, or absent.
    outputs: Sequence[Meta | int | None]
    # The inputs that are written.
    written: Sequence[int]
    workspace: int
    # What the op returns, where -1 is the native function's own result.
    returns: Sequence[int]


def key_of(tensor: Any, with_strides: bool = False) -> Hashable:
    """The part of a plan's key for an optional tensor that is present."""
    layout = with_strides and strides(tensor)
    return tensor.__class__, tensor.dtype, tensor.shape, tensor.device, layout


def keys_of(tensors: Sequence[Any] | None, with_strides: bool = False) -> Hashable:
    """The part for a list of tensors."""
    if tensors is None:
        return None
    if type(tensors) not in (list, tuple):
        raise Detour
    return tuple([key_of(each, with_strides) for each in tensors])


def strides(tensor: Any) -> Any:
    """In the library's own units."""
    try:
        return tensor.stride() if hasattr(tensor, "stride") else tensor.strides
    except RuntimeError:  # It is sparse.
        raise Detour from None


def frozen(items: Any) -> Any:
    """The part of a plan's key for a list of attributes."""
    return tuple(items) if type(items) is list else items
