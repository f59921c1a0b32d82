"""What an op's `reference` says that a call should write."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opgen.errors import OpgenError
from opgen.runtime.tuning.calls import Layout
from opgen.trial.buffers import Array, Buffer, Library, to_numpy
from opgen.trial.samples import imported
from opgen.trial.subject import Plan

# By name. A lone tensor is a list of one, and an absent one a list of none.
Values = Mapping[str, Sequence[Array]]


def expected_values(plan: Plan, inputs: Mapping[str, Sequence[Buffer]]) -> Values:
    """Runs the reference on copies of `inputs`, in NumPy or PyTorch as it was written."""
    assert plan.op.reference
    function = imported(plan.op.reference)
    libraries: list[Library] = ["numpy"]
    if "torch" in sys.modules:
        own: Library = "cuda" if plan.library == "cuda" else "torch"
        libraries.insert(0 if _module_uses_torch(function) else 1, own)
    errors = []
    for library in libraries:
        try:
            return _run(function, plan, inputs, library)
        except Exception as error:
            errors.append(error)
    message = f"the reference of {plan.op.name} failed: {errors[0]!r}"
    raise OpgenError(f"{plan.op.reference.span}: {message}")


def _module_uses_torch(function: Callable[..., Any]) -> bool:
    names = getattr(function, "__globals__", {"": function}).values()
    homes = (
        getattr(each, "__module__", None) or getattr(each, "__name__", "")
        for each in names
    )
    return any(str(home).partition(".")[0] == "torch" for home in homes)


def _run(
    function: Callable[..., Any],
    plan: Plan,
    inputs: Mapping[str, Sequence[Buffer]],
    library: Library,
) -> Values:
    copies = {name: [_copy(b, library) for b in each] for name, each in inputs.items()}
    positional, keywords = plan.arguments(copies, library)
    returned = function(*positional, **keywords)
    values = {name: [each.read() for each in copies[name]] for name in plan.mutated}

    # Where the op returns nothing, its reference may return what it would have written.
    names = plan.returned or (() if returned is None else plan.mutated)
    results = [returned] if len(names) == 1 else [*returned] if names else []
    if len(results) != len(names):
        raise ValueError(f"it returned {len(results)} values for {len(names)} outputs")
    for name, result in zip(names, results, strict=True):
        items = result if isinstance(result, list | tuple) else [result]
        values[name] = [to_numpy(each) for each in items if each is not None]
    return values


def _copy(buffer: Buffer, library: Library) -> Buffer:
    copy = Buffer(Layout.of(buffer.layout.dtype, buffer.layout.shape), library)
    copy.fill(buffer.initial)
    return copy
