"""One call on data of its own: run a variant, and say whether it was right."""

import time
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from opgen.errors import OpgenError
from opgen.runtime.tuning.calls import listed
from opgen.space import Variant
from opgen.trial.buffers import Buffer
from opgen.trial.compare import difference, tolerance_of
from opgen.trial.reference import Values, expected_values
from opgen.trial.samples import draw
from opgen.trial.subject import Plan


class WrongError(OpgenError):
    """A variant's result is not the expected one."""


class HarmError(WrongError):
    """A variant wrote where it must not, so nothing in its process can be trusted."""


class Trial:
    """Fresh outputs start as poison, and mutated arguments as the reference's do.

    Every tensor starts `offset` elements past an aligned address. Without a `reference`,
    the first variant that is checked says what is expected of the others.
    """

    def __init__(self, plan: Plan, offset: int = 0, seed: int = 0) -> None:
        self.plan = plan
        self.buffers = {
            name: [Buffer(each, plan.library, offset) for each in listed(layouts)]
            for name, layouts in plan.call.tensors.items()
        }
        self._inputs = {n: b for n, b in self.buffers.items() if n not in plan.fresh}
        self._fill(np.random.default_rng(seed))
        self.expected: Values | None = None
        if plan.op.reference:
            self.expected = expected_values(plan, self._inputs)

        dtypes = [each.layout.dtype for each in chain(*self._inputs.values())]
        # Variants share a type to compute in, but a reference may use its inputs' own.
        if not plan.op.reference:
            dtypes = ["float32" if "float16" in name else name for name in dtypes]
        self._tolerance = tolerance_of(dtypes + ["tf32"] * plan.call.tf32)

    def bind(self, variant: Variant) -> Callable[[], object]:
        """Compiles or loads the variant, and gives what runs it on this trial's data."""
        return self.plan.bind(variant, self.buffers)

    def restore_mutated(self) -> None:
        for name in self.plan.mutated:
            for buffer in self.buffers[name]:
                buffer.restore()

    def check(self, run: Callable[[], object]) -> float:
        """Runs what `bind` gave, and returns the seconds it took. Raises `WrongError`."""
        for _, buffer in self._written():
            buffer.restore()
        started = time.perf_counter()
        run()
        self.plan.synchronize()
        seconds = time.perf_counter() - started

        for name, buffer in self._written():
            if buffer.has_stray_write():
                raise HarmError(f"wrong: it wrote outside {name}")
        # Built-in kernels get const pointers, and their operands can be large.
        for name in () if self.plan.is_built_in else self._inputs:
            if name not in self.plan.mutated:
                if not all(each.is_unchanged() for each in self.buffers[name]):
                    raise HarmError(f"wrong: it wrote to {name}, which is an input")
        self._compare()
        return seconds

    def _written(self) -> Iterator[tuple[str, Buffer]]:
        for name in (*self.plan.fresh, *self.plan.mutated):
            for buffer in self.buffers[name]:
                yield name, buffer

    def _compare(self) -> None:
        if self.expected is None:
            self.expected = {
                name: [each.read().copy() for each in self.buffers[name]]
                for name, _ in self._written()
            }
            return
        for name, values in self.expected.items():
            buffers = self.buffers[name]
            if len(buffers) != len(values):
                counts = f"{len(buffers)} tensors, where {len(values)} are expected"
                raise WrongError(f"wrong: {name} is {counts}")
            for buffer, expected in zip(buffers, values, strict=True):
                dtype = buffer.layout.dtype
                if fault := difference(buffer.read(), expected, dtype, self._tolerance):
                    raise WrongError(f"wrong: {name} {fault}")

    def _fill(self, rng: np.random.Generator) -> None:
        """Those with no `sample` first, then the rest in order, each seeing the earlier."""
        samples = {each.name: each for each in self.plan.op.sample}
        known = dict(self.plan.values)
        known |= {n: b[0].initial for n, b in self._inputs.items() if len(b) == 1}
        order = [name for name in self._inputs if name not in samples]
        for name in (*order, *samples):
            for buffer in self._inputs.get(name, ()):
                buffer.fill(draw(buffer.layout, samples.get(name), known, rng))
