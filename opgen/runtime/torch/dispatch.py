"""A binding's call, made through PyTorch's dispatcher. `torch.compile` traces this file."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch._compile import _disable_dynamo

from opgen.runtime.arrays import as_result
from opgen.runtime.op import Op
from opgen.runtime.torch.arguments import flattened
from opgen.runtime.torch.registration import registered
from opgen.runtime.tracing import by_handle, constant_when_compiled


@constant_when_compiled
def _registration(handle: str) -> tuple[str, str, tuple[str, ...], tuple[str, ...]]:
    """The overload's two names, its keywords and its results. It is registered by now."""
    found = registered(by_handle(handle), compilable=True)
    schema = found.overload._schema
    names = schema.name.partition("::")[2], schema.overload_name or "default"
    return *names, found.keywords, tuple(each.name for each in found.results)


@_disable_dynamo
def _untraced(op: Op, arguments: Sequence[Any], out: Any) -> Any:
    return op.call(None, *arguments, out=out)


def dispatched(op: Op, arguments: Sequence[Any], out: Any) -> Any:
    # `torch.compile` would turn NumPy's arrays into tensors, and return those.
    if any(isinstance(each, np.ndarray) for each in arguments):
        return _untraced(op, arguments, out)
    name, overload, keywords, returned_names = _registration(op.handle)
    function = getattr(getattr(getattr(torch.ops, op.namespace), name), overload)
    values = flattened(op, arguments)
    count = len(values) - len(keywords)
    returned = function(
        *values[:count], **dict(zip(keywords, values[count:], strict=True))
    )

    given = {p.name: v for p, v in zip(op.parameters, arguments, strict=True)}
    results = []
    for each in op.results:
        if each.into:
            if not (out is None or each.intermediate) and out is not given[each.into]:
                place = f"it writes into '{each.into}'"
                raise ValueError(f"{op.name}: {place}, so 'out' can only be that")
            results.append(given[each.into])
        elif not each.intermediate:
            several = len(returned_names) > 1
            results.append(
                returned[returned_names.index(each.name)] if several else returned
            )
    if out is None or out is results[0]:
        return as_result(results)
    return _copied(op, results[0], out)


def _copied(op: Op, result: torch.Tensor, out: torch.Tensor) -> torch.Tensor:
    if result.dtype == torch.float4_e2m1fn_x2 and out.dtype == torch.uint8:
        result = result.view(torch.uint8)
    if out.dtype != result.dtype:
        raise TypeError(f"{op.name}: 'out' is {out.dtype}, but must be {result.dtype}")
    if out.shape != result.shape:
        shapes = f"{tuple(out.shape)}, but needs {tuple(result.shape)}"
        raise ValueError(f"{op.name}: 'out' has shape {shapes}")
    return out.copy_(result)
