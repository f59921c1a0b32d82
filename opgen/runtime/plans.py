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
    # The tensors that end the native arguments.
    inputs: Sequence[Meta | None]
    # Each is one to allocate, the index of the input that it is written into, or absent.
    outputs: Sequence[Meta | int | None]
    # The inputs that are written.
    written: Sequence[int]
    workspace: int
    # What the op returns, where -1 is the native function's own result.
    returns: Sequence[int]

    @property
    def lone_output(self) -> Meta | None:
        """The output, if the call only reads its inputs and returns one new tensor."""
        plain = not (self.written or self.workspace) and len(self.outputs) == 1
        if plain and [*self.returns] == [len(self.inputs)]:
            return self.outputs[0] if isinstance(self.outputs[0], Meta) else None
        return None


def key_of(tensor: Any, with_strides: bool = False) -> Hashable:
    """The part of a plan's key for an optional tensor."""
    if tensor is None:
        return None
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
    return tensor.stride() if hasattr(tensor, "stride") else tensor.strides


def frozen(items: Any) -> Any:
    """The part of a plan's key for a list of attributes."""
    return tuple(items) if type(items) is list else items
