"""Turns a plan into the function that makes its calls.

The function is written out for the plan's own arguments, as `dataclasses` does for a class's
fields: loops and tuples would double the cost of a small call. No text of the user's is in it.
"""

from collections.abc import Iterator
from functools import cache
from types import CodeType
from typing import Any

from opgen.runtime.arrays import Library
from opgen.runtime.meta import Meta
from opgen.runtime.plans import Detour, Plan, Shortcut


def shortcut(library: Library, plan: Plan) -> Shortcut:
    writer = _Writer(library, plan)
    exec(_compiled("\n    ".join(writer.lines())), writer.names)
    run: Shortcut = writer.names["run"]
    return run


@cache
def _compiled(source: str) -> CodeType:
    return compile(source, "<opgen plan>", "exec")


class _Writer:
    """Tensor `i`, among the inputs and then the outputs, is the variable `t<i>`."""

    def __init__(self, library: Library, plan: Plan) -> None:
        self.library, self.plan, self.phrases = library, plan, library.phrases
        self.names: dict[str, Any] = {
            **self.phrases.names,
            "Detour": Detour,
            "function": plan.function,
            "library": library,
        }
        outputs = (plan.inputs[o] if isinstance(o, int) else o for o in plan.outputs)
        self.metas = [*plan.inputs, *outputs]
        self.present = [i for i, meta in enumerate(plan.inputs) if meta]
        count = plan.scalars
        self.scalars = (
            ["*scalars"] if count is None else [f"s{i}" for i in range(count)]
        )

    def lines(self) -> Iterator[str]:
        plan, phrases = self.plan, self.phrases
        received = ", ".join(
            [*self.scalars, *(f"t{i}" for i in range(len(plan.inputs)))]
        )
        if plan.scalars is None:
            yield from ("def run(out, *arguments):", f"[{received}] = arguments")
        else:
            yield f"def run(out, {received}):"
        guards = [
            phrases.watched,
            *(phrases.unfit.format(f"t{i}") for i in self.present),
        ]
        other_out = "True"
        if self._given_output() is not None:
            other_out = "out.__class__ is not Array or out.dtype is not dtype"
            other_out += f" or {phrases.unfit.format('out')}"
        guards.append(f"out is not None and ({other_out})")
        yield f"if {' or '.join(guards)}: raise Detour"
        for index, output in enumerate(plan.outputs, len(plan.inputs)):
            yield from self._output(index, output)
        yield from self._call()
        for index in plan.written:
            yield phrases.note_write.format(f"t{index}")
        if self._given_output() is not None:
            yield f"if out is not None: {phrases.note_write.format('out')}"
        returned = ("returned" if i < 0 else f"t{i}" for i in plan.returns)
        yield f"return {', '.join(returned)}"

    def _given_output(self) -> int | None:
        """The tensor that `out` may stand for."""
        first, returns = len(self.plan.inputs), self.plan.returns
        if len(returns) != 1 or returns[0] < first:
            return None
        return (
            returns[0]
            if isinstance(self.plan.outputs[returns[0] - first], Meta)
            else None
        )

    def _output(self, index: int, output: Meta | int | None) -> Iterator[str]:
        if not isinstance(output, Meta):
            yield f"t{index} = {None if output is None else f't{output}'}"
            return
        self.names[f"new{index}"] = self.library.allocator(output, self.plan.device)
        if index != self._given_output():
            yield f"t{index} = new{index}()"
            return
        self.names["dtype"] = self.library.storage_dtype(output.dtype)
        yield f"t{index} = new{index}() if out is None else out"

    def _call(self) -> Iterator[str]:
        plan, scratch = self.plan, []
        if plan.workspace:
            self.names["device"] = plan.device
            yield f"scratch = library.workspace({plan.workspace:d}, device)"
            scratch = ["scratch"]
        passed = [self._passed(i, meta) for i, meta in enumerate(self.metas)]
        call = f"returned = function({', '.join([*self.scalars, *passed, *scratch])})"
        yield f"try: {call}"
        # A failed launch raises the same, and must not be tried again.
        tensors = "".join(f"t{i}, " for i, meta in enumerate(self.metas) if meta)
        yield "except RuntimeError:"
        yield f"    if all(map(library.has_memory, ({tensors}))): raise"
        yield "    raise Detour"
        if not self.phrases.refusals:
            return
        for index in set(self.present).difference(plan.written):
            passed[index] = f"library.export(t{index})"
        again = ", ".join([*self.scalars, *passed, *scratch])
        yield f"except {self.phrases.refusals}: returned = function({again})"

    def _passed(self, index: int, meta: Meta | None) -> str:
        carrier = self.library.carrier(meta.dtype) if meta else None
        if carrier is None:
            return f"t{index}"
        self.names[f"carrier{index}"] = carrier
        return f"t{index}.view(carrier{index})"
