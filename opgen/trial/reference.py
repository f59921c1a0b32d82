"""Runs the user's Python, a reference or a kernel, in the library that it was written for."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from opgen.errors import OpgenError
from opgen.runtime.call import Call
from opgen.runtime.functions import call_function, load_function
from opgen.runtime.parameters import listed
from opgen.runtime.tuning.calls import Layout
from opgen.trial.buffers import Array, Buffer, Holder, library_for, to_numpy
from opgen.trial.subject import Subject

Buffers = Mapping[str, Sequence[Buffer]]
# What a call wrote and returned. A lone value is a list of one, and an absent one of none.
Values = Mapping[str, Sequence[Array]]


class OracleError(OpgenError):
    """There is no expected result, so no variant is to blame."""


def arrays_of(buffers: Sequence[Buffer], is_list: bool) -> Any:
    arrays = [each.array for each in buffers]
    return arrays if is_list else next(iter(arrays), None)


def call_on(subject: Subject, buffers: Buffers) -> Call:
    """The subject's call, with the buffers' arrays for its tensors."""
    arguments = dict(subject.call.arguments)
    for each in subject.op.parameters:
        if each.kind == "tensor" and arguments[each.name] is not None:
            arguments[each.name] = arrays_of(buffers[each.name], each.is_list)
    return Call(subject.op, [*arguments.values()])


def values_of(subject: Subject, results: Mapping[str, Any]) -> dict[str, list[Array]]:
    """A Python function's results. One that is written in place goes by its argument."""
    op = subject.op
    shown = [*op.fresh_results, *(each for each in op.results if each.kind != "tensor")]
    return {r.into or r.name: [*map(to_numpy, listed(results[r.name]))] for r in shown}


def holders_for(subject: Subject, name: str) -> list[Holder]:
    """Whose arrays the function may want, the likelier first."""
    function = load_function(subject.op, name)
    if "torch" not in sys.modules:
        return ["numpy"]
    own: Holder = "cuda" if subject.holder == "cuda" else "torch"
    return [own, "numpy"] if _module_uses_torch(function) else ["numpy", own]


def _module_uses_torch(function: Callable[..., Any]) -> bool:
    names = getattr(function, "__globals__", {"": function}).values()
    homes = (
        getattr(each, "__module__", None) or getattr(each, "__name__", "")
        for each in names
    )
    return any(str(home).partition(".")[0] == "torch" for home in homes)


def expected_values(subject: Subject, inputs: Buffers) -> Values:
    """What the reference makes of dense copies of `inputs`."""
    name, errors = subject.op.reference, []
    assert name
    try:
        for holder in holders_for(subject, name):
            try:
                return _run(name, subject, inputs, holder)
            except Exception as error:
                errors.append(error)
    except ImportError as error:
        raise OracleError(str(error)) from None
    cause = f"{type(errors[0]).__name__}: {errors[0]}"
    raise OracleError(f"the reference {name} failed: {cause}")


def _run(name: str, subject: Subject, inputs: Buffers, holder: Holder) -> Values:
    copies = {key: [_copy(b, holder) for b in each] for key, each in inputs.items()}
    results = call_function(call_on(subject, copies), library_for(holder), name)
    written = {key: [each.read() for each in copies[key]] for key in subject.mutated}
    return written | values_of(subject, results)


def _copy(buffer: Buffer, holder: Holder) -> Buffer:
    copy = Buffer(Layout.of(buffer.layout.dtype, buffer.layout.shape), holder)
    copy.fill(buffer.initial)
    return copy
