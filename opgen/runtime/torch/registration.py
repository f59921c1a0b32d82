"""An op as `torch.ops.<namespace>.<name>`: its schema, kernel, fake and autograd."""

import re
import threading
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch._compile import _disable_dynamo
from torch._library.effects import EffectType
from torch._ops import OpOverload
from torch._subclasses.fake_tensor import DataDependentOutputException

from opgen.runtime.arrays import as_result
from opgen.runtime.call import Call
from opgen.runtime.op import Op
from opgen.runtime.outputs import allocate
from opgen.runtime.parameters import Result, listed
from opgen.runtime.plans import Device
from opgen.runtime.torch.arguments import OMITTED, flattened, is_unchanged, restored
from opgen.runtime.torch.arrays import LIBRARY, thread
from opgen.runtime.torch.autograd import differentiated

_BACKENDS = (torch.DispatchKey.CPU, torch.DispatchKey.CUDA)
_lock = threading.RLock()
_registered: dict[tuple[Op, bool], "Registered"] = {}
# A definition lasts only as long as its library does.
_libraries: dict[str, torch.library.Library] = {}


class Registered:
    """One overload. With `compilable`, that is one which returns none of its arguments."""

    def __init__(self, op: Op, compilable: bool) -> None:
        self.op = op
        head, tail = _halves(op.schema)
        returns_arguments = "!" in tail
        # The results that the schema has.
        self.results: list[Result] = [
            each
            for each in op.results
            if not each.into or (returns_arguments and not compilable)
        ]
        self.overload = _define(op, _twin(head, tail) if compilable else op.schema)
        declared = self.overload._schema.arguments
        self._names = [each.name for each in declared]
        self.keywords = tuple(each.name for each in declared if each.kwarg_only)
        # Whether the binding, with its plans, gives all the results and as tensors.
        self._is_direct = not (op.python or any(r.intermediate for r in op.results))
        self._is_direct &= any(
            p.kind == "tensor" and not (p.optional or p.is_list) for p in op.parameters
        )
        returns_alike = len(self.results) in (0, len(op.results))
        has_records = any(each.record for each in op.parameters)
        self._is_like_binding = self._is_direct and returns_alike and not has_records

        library, name = _libraries[op.namespace], self.overload.name()
        # After a graph break, `torch.compile` would go on to trace the kernels.
        kernel, autograd = (
            _disable_dynamo(partial(each)) for each in (self._kernel, self._autograd)
        )
        library.impl(name, kernel, "CompositeExplicitAutograd")
        if op.has_kernel:
            library.impl(name, autograd, "Autograd", with_keyset=True)
            torch.library.register_fake(self.overload, self._fake, lib=library)

    def split(self, values: Sequence[Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """A value for each argument of the schema, as positional ones and keywords."""
        count = len(values) - len(self.keywords)
        keywords = dict(zip(self.keywords, values[count:], strict=True))
        return tuple(values[:count]), keywords

    def arguments(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """The op's own. The dispatcher leaves out those that equal their defaults."""
        rest = (kwargs.get(name, OMITTED) for name in self._names[len(args) :])
        return restored(self.op, [*args, *rest])

    def by_name(self, returned: Any) -> dict[str, Any]:
        values = returned if len(self.results) > 1 else [returned] * len(self.results)
        return {each.name: v for each, v in zip(self.results, values, strict=True)}

    def _kernel(self, *args: Any, **kwargs: Any) -> Any:
        before, thread.below = thread.below, True
        try:
            if self._is_like_binding and not kwargs and is_unchanged(self.op, args):
                returned = self.op.binding(*args)
                return returned if self.results else None
            results = self._evaluate(self.arguments(args, kwargs))
        finally:
            thread.below = before
        return as_result([results[each.name] for each in self.results])

    def _evaluate(self, arguments: Sequence[Any]) -> dict[str, Any]:
        op = self.op
        if not op.has_kernel:
            raise op.no_kernel()
        if op.python:
            return _as_promised(op, arguments, op.evaluate(LIBRARY, arguments))
        if not self._is_direct:
            return op.evaluate(LIBRARY, arguments)
        returned = op.invoke(arguments)
        values = returned if len(op.results) > 1 else [returned] * len(op.results)
        return {r.name: value for r, value in zip(op.results, values, strict=True)}

    def _fake(self, *args: Any, **kwargs: Any) -> Any:
        op = self.op
        if any(each.kind != "tensor" for each in op.results):
            raise DataDependentOutputException(self.overload)
        arguments = self.arguments(args, kwargs)
        call = Call(op, arguments)
        devices = (LIBRARY.device(each) for _, each in op.tensors_in(arguments, None))
        device = next(devices, Device(next(iter(op.backends), "cpu")))
        given = {r.name: call.arguments[r.into] for r in op.results if r.into}
        for result in (each for each in op.results if each.view_of):
            meta, source = (
                call.outputs[result.name],
                call.arguments[str(result.view_of)],
            )
            given[result.name] = source.view(listed(meta)[0].storage_shape)
        results = allocate(call, LIBRARY, device, given)
        return as_result([results[each.name] for each in self.results])

    def _autograd(self, keys: Any, *args: Any, **kwargs: Any) -> Any:
        def below(*args: Any, **kwargs: Any) -> Any:
            rest = keys & torch._C._after_autograd_keyset
            if (
                self._is_direct
                and not is_recorded
                and rest.highestPriorityTypeId() in _BACKENDS
            ):
                return self._kernel(*args, **kwargs)
            with torch._C._AutoDispatchBelowAutograd():
                return self.overload.redispatch(rest, *args, **kwargs)

        is_dual = torch.autograd.forward_ad._current_level >= 0
        is_recorded = is_dual or (
            torch.is_grad_enabled() and torch._C._any_requires_grad(*args, **kwargs)
        )
        if not is_recorded:
            return below(*args, **kwargs)

        def run(arguments: Sequence[Any]) -> dict[str, Any]:
            positional, keywords = self.split(flattened(self.op, arguments))
            return self.by_name(below(*positional, **keywords))

        results = differentiated(self.op, self.arguments(args, kwargs), run)
        return as_result([results[each.name] for each in self.results])


def _as_promised(
    op: Op, arguments: Sequence[Any], results: dict[str, Any]
) -> dict[str, Any]:
    """A Python kernel's results as the fake has them: dense, and in storage of their own."""
    seen = {
        each.untyped_storage().data_ptr() for _, each in op.tensors_in(arguments, None)
    }

    def own(tensor: torch.Tensor) -> torch.Tensor:
        is_shared = (
            tensor.untyped_storage().data_ptr() in seen or tensor.storage_offset()
        )
        if is_shared or not tensor.is_contiguous():
            tensor = tensor.clone(memory_format=torch.contiguous_format)
        seen.add(tensor.untyped_storage().data_ptr())
        return tensor

    for result in (
        each for each in op.fresh_results if not (each.into or each.view_of)
    ):
        made = [*map(own, listed(results[result.name]))]
        results[result.name] = made if result.is_list else next(iter(made), None)
    return results


def _halves(schema: str) -> tuple[str, str]:
    """Before and after the arrow, which an alias set may also have."""
    *_, arrow = re.finditer(r"(?<=\))\s*->", schema)
    return schema[: arrow.start()], schema[arrow.end() :]


def _twin(head: str, tail: str) -> str:
    """A schema without the results that are its arguments, which Inductor refuses."""
    name, _, arguments = head.partition("(")
    listed_results = re.sub(r"^\((.*)\)$", r"\1", tail.strip()).split(",")
    kept = [each.strip() for each in listed_results if "!" not in each]
    return f"_compilable_{name.strip()}({arguments} -> ({', '.join(kept)})"


def _define(op: Op, schema: str) -> OpOverload:
    name, _, overload = schema.partition("(")[0].strip().partition(".")
    try:
        if op.namespace not in _libraries:
            _libraries[op.namespace] = torch.library.Library(op.namespace, "FRAGMENT")
        tags = [torch.Tag.pt2_compliant_tag] * op.has_kernel
        _libraries[op.namespace].define(schema, tags=tags)
    except (RuntimeError, ValueError) as error:
        raise RuntimeError(
            f"{op.name} cannot be registered as torch.ops.{op.namespace}.{name}. If that "
            f"name is taken, give the spec or the entry another `namespace`. "
            f"PyTorch says: {str(error).partition('. ')[0]}"
        ) from None
    packet = getattr(getattr(torch.ops, op.namespace), name)
    found: OpOverload = getattr(packet, overload or "default")
    if op.side_effects:
        torch.fx.has_side_effect(found)
        _libraries[op.namespace]._register_effectful_op(
            found.name(), EffectType.ORDERED
        )
    return found


def registered(op: Op, compilable: bool = False) -> Registered:
    key = op, compilable and "!" in _halves(op.schema)[1]
    with _lock:
        if key not in _registered:
            _registered[key] = Registered(*key)
        return _registered[key]


def register(op: Op) -> OpOverload:
    return registered(op).overload


def dispatcher_arguments(
    op: Op, arguments: Sequence[Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """From a value for each of the op's parameters, those for its overload."""
    return registered(op).split(flattened(op, arguments))
