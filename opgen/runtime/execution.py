"""The careful way through a native call: copies what does not fit, and tries variants."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from opgen.runtime.arrays import Library
from opgen.runtime.call import Call
from opgen.runtime.copies import copy, report_copy
from opgen.runtime.faults import VariantRefused, refusal_in
from opgen.runtime.kernels import Backend, Choice, FusedCast, Route
from opgen.runtime.meta import Meta
from opgen.runtime.padding import padded_copy, padding
from opgen.runtime.parameters import listed
from opgen.runtime.plans import Detour, Device, Plan

if TYPE_CHECKING:
    from opgen.space import Variant

_SMALL = 4096


class FallbackWarning(UserWarning):
    """A compiled package lacks the best variant for a call, and ran another."""


@dataclass
class _Slot:
    """One tensor of a native call."""

    name: str
    array: Any
    written: bool = False
    copyable: bool = True
    copy: Any = None

    @property
    def passed(self) -> Any:
        return self.array if self.copy is None else self.copy


class Execution:
    """A call with its outputs, which the caller has allocated or checked."""

    def __init__(
        self,
        call: Call,
        library: Library,
        device: Device,
        route: Route,
        outputs: Mapping[str, Any],
        out: Meta | None = None,
    ) -> None:
        """`out` describes an output that the user gave, whose strides may be any."""
        self.call, self.library, self.device = call, library, device
        self.route, self.out = route, out
        self.backend: Backend = call.op.backend(route.device)
        self.scalars = call.native_scalars()
        self.slots: list[_Slot] = []
        for each in call.op.parameters:
            if each.kind == "tensor":
                self._add(each, call.arguments[each.name], each.mutated)
        self.input_count = len(self.slots)
        for result in call.op.fresh_results:
            self._add(
                result._replace(name=result.into or result.name),
                outputs[result.name],
                True,
            )
        # The variant that ran, if it was the first to be tried.
        self.settled: Choice | None = None

    def _add(self, declared: Any, value: Any, written: bool) -> None:
        for array in listed(value) if declared.is_list else [value]:
            self.slots.append(_Slot(declared.name, array, written, declared.copyable))

    def run(self, variants: Iterable[Variant]) -> Any:
        """Runs the first variant that takes the call, and gives what its stub returns."""
        from opgen.runtime.native import NotPrebuiltError, SlowKernelError

        record_if_asked(self.call, self.route, self.out)
        faults: list[Exception] = []
        for variant in variants:
            choice = self.backend.choose(self.call, self.route, variant, self.out)
            try:
                returned = self._attempt(choice)
            except (NotPrebuiltError, SlowKernelError, VariantRefused) as error:
                faults.append(error)
                continue
            if faults and isinstance(faults[0], NotPrebuiltError):
                message = f"a variant that may be slower stands in. {faults[0]}"
                warnings.warn(message, FallbackWarning, stacklevel=2)
            # Another call with this key may have addresses that suit an earlier variant.
            if not any(isinstance(each, VariantRefused) for each in faults):
                self.settled = choice
            return returned
        raise faults[0] if faults else VariantRefused("no variant suits this call")

    def launcher(self, choice: Choice) -> Callable[[], Any]:
        """After `run`: the bare native call again, as for timing it."""
        function, arguments = self._repeated(choice), self._arguments(choice)
        return lambda: function(*arguments)

    def _repeated(self, choice: Choice) -> Callable[..., Any]:
        """The native function, with any padding that must come before it."""
        function = self.backend.load(self.call, choice.compilation)
        places = [len(self.scalars) + index for index in self._to_pad(choice)]
        return padding(function, self.library, places) if places else function

    def _to_pad(self, choice: Choice) -> list[int]:
        """A CUDA kernel makes its own padded copies, in its workspace."""
        names = choice.padded if self.backend.device == "cpu" else ()
        return [index for index, slot in enumerate(self.slots) if slot.name in names]

    def _arguments(self, choice: Choice) -> list[Any]:
        exported = []
        for slot in self.slots:
            if slot.array is not None and self.library.export(slot.passed) is None:
                self._copy(slot, f"'{slot.name}' does not lie plainly in memory", True)
            exported.append(
                None if slot.array is None else self.library.export(slot.passed)
            )
        if choice.workspace:
            scratch = self.library.workspace(choice.workspace, self.device)
            exported.append(self.library.export(scratch))
        return [*self.scalars, *exported]

    def _attempt(self, choice: Choice) -> Any:
        function = self.backend.load(self.call, choice.compilation)
        for slot in map(self.slots.__getitem__, self._to_pad(choice)):
            slot.copy = padded_copy(self.library, slot.array)
        while True:
            try:
                returned = function(*self._arguments(choice))
                break
            except ValueError as error:
                if (refusal := refusal_in(error)) is None:
                    raise
                if refusal.place is None:
                    raise VariantRefused(refusal.reason) from None
                self._copy(self.slots[refusal.place], refusal.reason)
        for slot in self.slots:
            if slot.written and slot.array is not None:
                if slot.copy is not None:
                    copy(self.library, slot.array, slot.copy)
                self.library.note_write(slot.array)
        return returned

    def _copy(self, slot: _Slot, reason: str, always: bool = False) -> None:
        if slot.copy is not None:
            raise ValueError(f"{reason}, which not even a dense copy does") from None
        if not (always or slot.copyable):
            raise ValueError(
                f"{reason}, and kernel.copy does not allow a copy"
            ) from None
        report_copy(self.call.op.name, reason)
        meta = self.library.describe(slot.array)
        slot.copy = self.library.aligned_empty(meta, self.device)
        copy(self.library, slot.copy, slot.array)
        # A user's kernel may rely on two of its pointers being equal.
        for other in () if self.backend.is_builtin else self.slots:
            if other.array is slot.array:
                other.copy = slot.copy

    def plan(self) -> Plan | None:
        """After `run`: how to make calls like this one, if they can go the quick way."""
        call, op, choice = self.call, self.call.op, self.settled
        if choice is None or any(each.is_list for each in op.results):
            return None
        # A call like this one would be refused by its plan, after paying for the attempt.
        if not choice.padded and any(each.copy is not None for each in self.slots):
            return None
        inputs = self.slots[: self.input_count]
        places = {slot.name: index for index, slot in enumerate(inputs)}
        outputs: list[Any] = []
        for result in op.fresh_results:
            places[result.name] = len(inputs) + len(outputs)
            outputs.append(
                places[result.into] if result.into else call.outputs[result.name]
            )
        written = [index for index, slot in enumerate(inputs) if slot.written]
        written += [each for each in outputs if isinstance(each, int)]
        shown = (each for each in op.results if not each.intermediate)
        return Plan(
            self._guarded(self._without_release(self._repeated(choice))),
            self.device,
            len(self.scalars) if all(p.is_plain for p in op.parameters) else None,
            [
                None if s.array is None else self.library.describe(s.array)
                for s in inputs
            ],
            outputs,
            [index for index in written if inputs[index].array is not None],
            choice.workspace,
            [places.get(each.into or each.name, -1) for each in shown],
        )

    def _without_release(self, function: Any) -> Any:
        """A small cast is over in less time than it takes to hand the GIL on."""
        import tvm_ffi

        present = (each.array for each in self.slots if each.array is not None)
        elements = sum(math.prod(each.shape) for each in present)
        is_small = isinstance(self.backend, FusedCast) and elements < _SMALL
        # A plan that allocates nothing also serves larger calls.
        allocates = self.out is None and any(
            not r.into for r in self.call.op.fresh_results
        )
        if is_small and allocates and self.device.kind == "cpu":
            function = tvm_ffi.Array([function])[0]  # Another handle.
            function.release_gil = False
        return function

    def _guarded(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The tf32 setting is no part of a key, so a plan that it chose must ask."""
        product = self.call.inference.product
        if not (
            product and self.route.device == "cuda" and product.a.dtype == "float32"
        ):
            return function
        planned, allows_tf32 = self.route.tf32, self.library.allows_tf32

        def guarded(*arguments: Any) -> Any:
            if allows_tf32() != planned:
                raise Detour
            return function(*arguments)

        return guarded


def record_if_asked(call: Call, route: Route, out: Meta | None = None) -> None:
    if path := os.environ.get("OPGEN_RECORD"):
        from opgen.runtime.tuning import recording

        recording.record(path, recording.of(call, route, out))
