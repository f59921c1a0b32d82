"""One call on data of its own: run a variant, and say whether it was right."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from opgen.errors import OpgenError
from opgen.runtime.execution import Execution
from opgen.runtime.functions import call_function, load_function
from opgen.runtime.plans import Device
from opgen.space import Variant
from opgen.trial.buffers import Array, Buffer, library_for
from opgen.trial.compare import difference, tolerance_of
from opgen.trial.reference import (
    Values,
    arrays_of,
    call_on,
    expected_values,
    holders_for,
    values_of,
)
from opgen.trial.samples import draw
from opgen.trial.subject import Subject


class WrongError(OpgenError):
    """A variant's result is not the expected one."""


class HarmError(WrongError):
    """A variant wrote where it must not, so nothing in its process can be trusted."""


def draw_inputs(subject: Subject, seed: int = 0) -> dict[str, list[Array]]:
    """Those with no `sample` first, then the rest in order, each seeing the earlier."""
    call, rng = subject.call, np.random.default_rng(seed)
    samples = {
        each.name: each for each in subject.site.samples if each.name in call.metas
    }
    known: dict[str, Any] = {
        **call.inference.dimensions,
        **call.arguments,
        **call.metas,
    }
    for name, value in call.inference.dimensions.items():
        # As a number, a starred name is the product of its sizes.
        known[name] = int(np.prod(value)) if isinstance(value, tuple) else value
    load, inputs = partial(load_function, subject.op), {}
    for name in (*(each for each in call.metas if each not in samples), *samples):
        layouts = subject.layouts[name]
        inputs[name] = [
            draw(each, samples.get(name), known, rng, load) for each in layouts
        ]
        if inputs[name] and name not in (
            p.name for p in call.op.parameters if p.is_list
        ):
            known[name] = inputs[name][0]
    return inputs


class Trial:
    """Fresh outputs start as poison, and mutated arguments as the reference's do."""

    def __init__(
        self,
        subject: Subject,
        inputs: Mapping[str, Sequence[Array]],
        other_poison: bool = False,
    ) -> None:
        self.subject, op = subject, subject.op
        self.holder = (
            holders_for(subject, op.python)[0] if op.python else subject.holder
        )
        offsets = subject.request.offsets
        self.buffers = {
            name: [
                Buffer(b, self.holder, offsets.get(name, 0), other_poison) for b in each
            ]
            for name, each in subject.layouts.items()
        }
        self._inputs = {name: self.buffers[name] for name in inputs}
        for name, values in inputs.items():
            for buffer, each in zip(self.buffers[name], values, strict=True):
                buffer.fill(each)
        self.call = call_on(subject, self.buffers)
        self._expected: Values | None = None

    def expect(self, judge: Variant | None) -> None:
        """From the reference, which may raise `OracleError`, or else from the `judge`.

        With neither, the first variant that agrees with itself becomes the judge.
        """
        if self.subject.op.reference:
            self._expected = expected_values(self.subject, self._inputs)
        elif judge is not None:
            self._expected = self._dense_values(judge)

    def _dense_values(self, variant: Variant) -> Values:
        """What it gives on dense, aligned tensors that hold other poison."""
        inputs = {n: [each.initial for each in b] for n, b in self._inputs.items()}
        return Trial(self.subject.made_dense(), inputs, other_poison=True).run(variant)

    @cached_property
    def _tolerance(self) -> float:
        dtypes = [each.layout.dtype for each in chain(*self._inputs.values())]
        # Variants share a type to compute in, but a reference may use its inputs' own.
        if not self.subject.op.reference:
            dtypes = ["float32" if "float16" in each else each for each in dtypes]
        return tolerance_of(dtypes + ["tf32"] * self.subject.signature.tf32)

    def check(self, variant: Variant) -> None:
        """Raises `WrongError`, or `ValueError` if the stub refuses the call."""
        found, expected = self.run(variant), self._expected
        if expected is None:
            expected = self._dense_values(variant)
        for name, values in expected.items():
            dtypes = [each.dtype for each in self.subject.layouts.get(name, ())]
            for index, (ours, theirs) in enumerate(
                zip(found[name], values, strict=True)
            ):
                dtype = dtypes[index] if dtypes else ours.dtype.name
                if fault := difference(ours, theirs, dtype, self._tolerance):
                    raise WrongError(f"wrong: {name} {fault}")
        self._expected = expected

    def run(self, variant: Variant) -> Values:
        """What it wrote and returned. Raises `HarmError` if it wrote anything else."""
        for _, buffer in self._written():
            buffer.restore()
        with ExitStack() as fences:
            for buffer in chain(*self.buffers.values()):
                fences.enter_context(buffer.fenced())
            returned = self._call(variant)
        for name, buffer in self._written():
            if buffer.has_stray_write():
                raise HarmError(f"wrong: it wrote outside {name}")
        # A built-in kernel gets const pointers, and its operands can be large.
        is_builtin = self.subject.backend and self.subject.backend.is_builtin
        for name, buffers in () if is_builtin else self._inputs.items():
            is_read_only = name not in self.subject.mutated
            if is_read_only and not all(each.is_unchanged() for each in buffers):
                raise HarmError(f"wrong: it wrote to {name}, which is an input")
        names = (*self.subject.fresh, *self.subject.mutated)
        return {n: [each.read() for each in self.buffers[n]] for n in names} | returned

    def launcher(self, variant: Variant) -> Callable[[], object]:
        """The bare native call, to time. Any copies that it shares with others are made."""
        execution = self._execution()
        execution.run([variant])
        return execution.launcher(self.subject.choose(variant))

    def restore_mutated(self) -> None:
        for name in self.subject.mutated:
            for buffer in self.buffers[name]:
                buffer.restore()

    def _call(self, variant: Variant) -> dict[str, list[Array]]:
        """Gives the results that are in no buffer."""
        op = self.subject.op
        if op.python:
            results = call_function(self.call, library_for(self.holder), op.python)
            return values_of(self.subject, results)
        number = self._execution().run([variant])
        return {r.name: [np.asarray(number)] for r in op.results if r.kind != "tensor"}

    def _execution(self) -> Execution:
        subject = self.subject
        outputs = {
            each.name: arrays_of(self.buffers[each.into or each.name], each.is_list)
            for each in subject.op.fresh_results
        }
        device = Device("cuda" if self.holder == "cuda" else "cpu")
        library = library_for(self.holder)
        return Execution(
            self.call, library, device, subject.route, outputs, subject.out
        )

    def _written(self) -> Iterator[tuple[str, Buffer]]:
        for name in (*self.subject.fresh, *self.subject.mutated):
            for buffer in self.buffers[name]:
                yield name, buffer
