"""What a call needs to know of `torch.compile`, without importing PyTorch."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
_by_handle: dict[str, object] = {}


def compiling() -> bool:
    """Whether `torch.compile` is tracing the caller."""
    torch = sys.modules.get("torch")
    return torch is not None and torch.compiler.is_dynamo_compiling()


def quickest_compiling() -> Callable[[], bool]:
    """Every call asks. Once PyTorch is loaded, its own function answers in half the time."""
    return getattr(sys.modules.get("torch.compiler"), "is_dynamo_compiling", compiling)


def shorten_compiling() -> None:
    """Not once a graph may have been traced, whose guards would see the change."""
    if "torch._dynamo" not in sys.modules:
        vars(sys.modules["opgen.runtime.api"])["compiling"] = quickest_compiling()


def handle_for(value: object) -> str:
    """Text that stands for a lasting object, which a constant function cannot be given."""
    _by_handle[handle := f"{id(value):x}"] = value
    return handle


def by_handle(handle: str) -> Any:
    return _by_handle[handle]


def constant_when_compiled(function: Function) -> Function:
    """As `torch.compiler.assume_constant_result`, which takes a second to import."""
    vars(function)["_dynamo_marked_constant"] = True
    return function
