"""An op of a generated package, and the careful way through a call of it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from opgen.runtime.arrays import Library, as_result, library_named, library_of
from opgen.runtime.call import Call, Inference, naming
from opgen.runtime.execution import Execution
from opgen.runtime.functions import call_function
from opgen.runtime.kernels import Backend, Route
from opgen.runtime.outputs import OUT, allocate, filled, given_outputs
from opgen.runtime.parameters import REQUIRED, Parameter, Result, listed
from opgen.runtime.plans import MAX_PLANS, Device, Returned, Shortcut
from opgen.runtime.shortcuts import shortcut
from opgen.runtime.tracing import compiling, handle_for, shorten_compiling


class Gradient(NamedTuple):
    """The backward op, and its own names for this op's arguments and outputs."""

    op: str
    arguments: Sequence[str]
    outputs: Sequence[str]


class Op:
    def __init__(
        self,
        module: str,
        name: str,
        binding: Callable[..., Any],
        *,
        namespace: str,
        schema: str,
        spec: str = "",
        parameters: Sequence[Parameter] = (),
        results: Sequence[Result] = (),
        infer: Callable[..., Inference] | None = None,
        backends: Sequence[Backend] = (),
        python: str | None = None,
        backward: Gradient | None = None,
        reference: str | None = None,
        side_effects: bool = False,
        padding_free: Sequence[str] = (),
    ) -> None:
        """`module` is the generated one that declares it. With no `infer`, it is
        declared only. `spec` is the name of the file that has its entry."""
        self.name, self.binding = name, binding
        self.package = module.rsplit(".", 2)[0]
        self.folder = Path(str(sys.modules[module].__file__)).absolute().parents[1]
        self.namespace, self.schema, self.spec = namespace, schema, spec
        self.parameters, self.results, self._infer = parameters, results, infer
        self.backends = {each.device: each for each in backends}
        self.python = python
        self.backward, self.reference = backward, reference
        self.side_effects, self.padding_free = side_effects, padding_free
        self.plans: dict[Hashable, Shortcut] = {}
        # Whether keys must hold the device. The CPU's stubs refuse any other themselves.
        self.keys_devices = False
        self.handle = handle_for(self)
        self.functions: dict[str, Any] = {}

    def __repr__(self) -> str:
        return f"<op {self.namespace}::{self.name}>"

    @property
    def has_kernel(self) -> bool:
        return self._infer is not None

    def no_kernel(self) -> NotImplementedError:
        return NotImplementedError(
            f"{self.name} is declared only: give its 'kernel' the key 'compute', "
            "'python', 'cpu' or 'cuda', and run `opgen build`"
        )

    def infer(self, *arguments: Any) -> Inference:
        if self._infer is None:
            raise self.no_kernel()
        return self._infer(*arguments)

    @cached_property
    def fresh_results(self) -> list[Result]:
        """The tensor results, but for those that only return a mutated argument."""
        mutated = {each.name for each in self.parameters if each.mutated}
        return [r for r in self.results if r.kind == "tensor" and r.into not in mutated]

    def backend(self, device: str) -> Backend:
        if device not in self.backends:
            has = " and ".join(self.backends)
            raise ValueError(
                f"its tensors are on {device}, but it has a kernel for {has} only"
            )
        return self.backends[device]

    def bind(self, *arguments: Any, **keywords: Any) -> Call:
        """Checks and infers a call, given as to the binding. A `Meta` does for a tensor."""
        if not self.has_kernel:
            raise self.no_kernel()
        with naming(self.name):
            bound = self.signature.bind(*arguments, **keywords)
        bound.apply_defaults()
        return Call(self, [*bound.arguments.values()][: len(self.parameters)])

    @cached_property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.binding)

    def spread(self, index: int, value: Any) -> Iterator[Any]:
        """The native scalars for one argument that is no plain number or string."""
        parameter = self.parameters[index]
        return parameter.spread(parameter.accept(value))

    def call(
        self, key: Hashable, *arguments: Any, out: Returned | None = None
    ) -> Returned:
        """What a binding does with a call that it has no plan for, under `key`."""
        returned: Returned
        if compiling():
            from opgen.runtime.torch.dispatch import dispatched

            returned = dispatched(self, arguments, out)
        else:
            shorten_compiling()
            returned = self.library_for(arguments, out).call(self, arguments, out, key)
        return returned

    def tensors_in(
        self, arguments: Sequence[Any], out: Any
    ) -> Iterator[tuple[Parameter, Any]]:
        for parameter, value in zip(
            (*self.parameters, OUT), (*arguments, out), strict=True
        ):
            if parameter.kind == "tensor" and value is not None:
                for each in listed(value) if parameter.is_list else [value]:
                    yield parameter, each

    def library_for(self, arguments: Sequence[Any], out: Any) -> Library:
        """The one library of a call's tensors."""
        first: tuple[str, Library] | None = None
        with naming(self.name):
            for parameter, value in self.tensors_in(arguments, out):
                if (library := library_of(value)) is None:
                    raise parameter.wrong_type(
                        value, "an array of NumPy, PyTorch or JAX"
                    )
                first = first or (parameter.name, library)
                if library is not first[1]:
                    raise TypeError(
                        f"'{parameter.name}' is {library.noun}, but must be "
                        f"{first[1].noun} like '{first[0]}'"
                    )
        return first[1] if first else library_named("numpy")

    def check(
        self, library: Library, arguments: Sequence[Any], out: Any
    ) -> tuple[Call, Device, dict[str, Any]]:
        """The call, its device, and the outputs that are the caller's own arrays."""
        call = Call(self, arguments)
        with naming(self.name):
            device = self._device(library, arguments, out)
            return call, device, given_outputs(call, library, out)

    def invoke(self, arguments: Sequence[Any]) -> Any:
        """Calls the binding with a value for each parameter."""
        if not self._keywords:
            return self.binding(*arguments)
        count = len(arguments) - len(self._keywords)
        keywords = dict(zip(self._keywords, arguments[count:], strict=True))
        return self.binding(*arguments[:count], **keywords)

    @cached_property
    def _keywords(self) -> list[str]:
        names = zip(self.signature.parameters, self.parameters, strict=False)
        return [name for name, parameter in names if parameter.keyword_only]

    @cached_property
    def defaults(self) -> list[Any]:
        """Each parameter's, or `REQUIRED`."""
        declared = [*self.signature.parameters.values()][: len(self.parameters)]
        return [REQUIRED if p.default is p.empty else p.default for p in declared]

    def run(
        self,
        library: Library,
        arguments: Sequence[Any],
        out: Any = None,
        key: Hashable = None,
        route: Route | None = None,
    ) -> Any:
        """Makes a call here and now, and gives what the binding returns."""
        results = self.evaluate(library, arguments, out, key, route)
        return as_result([results[r.name] for r in self.results if not r.intermediate])

    def evaluate(
        self,
        library: Library,
        arguments: Sequence[Any],
        out: Any = None,
        key: Hashable = None,
        route: Route | None = None,
    ) -> dict[str, Any]:
        """Every result by name. With a `key`, it leaves a plan for the next such call."""
        call, device, given = self.check(library, arguments, out)
        results = {r.name: call.arguments[r.into] for r in self.results if r.into}
        if self.python:
            returned = call_function(call, library, self.python)
            return filled(call, library, returned, given) | results
        with naming(self.name):
            route = route or route_for(library, device)
            results |= allocate(call, library, device, given)
            layout = None if out is None else library.describe(out)
            execution = Execution(call, library, device, route, results, layout)
            returned = execution.run(execution.backend.variants(call, route, layout))
        if key is not None and call.may_be_planned and (plan := execution.plan()):
            self.remember(key, shortcut(library, plan), device.kind == "cpu")
        return {each.name: results.get(each.name, returned) for each in self.results}

    def remember(
        self, key: Hashable, run: Shortcut, checks_device: bool = False
    ) -> None:
        if not (checks_device or self.keys_devices):
            self.keys_devices = True
            self.plans.clear()
            return
        if len(self.plans) >= MAX_PLANS:
            self.plans.clear()
        self.plans[key] = run

    def _device(self, library: Library, arguments: Sequence[Any], out: Any) -> Device:
        found = {library.device(v): p.name for p, v in self.tensors_in(arguments, out)}
        if len(found) > 1:
            places = " and ".join(
                f"'{name}' is on {each}" for each, name in found.items()
            )
            raise ValueError(f"{places}, but they must be on one device")
        return next(iter(found), Device(next(iter(self.backends), "cpu")))


def route_for(library: Library, device: Device) -> Route:
    """The back end and target of this machine's device."""
    if device.kind != "cuda":
        return Route(device.kind)
    from opgen.runtime.native import cuda_target

    target = cuda_target(device.ordinal)
    return Route("cuda", target, library.allows_tf32(), ordinal=device.ordinal)
