"""Where an op's gradient comes from: its `backward` entry, or else its `compute` lines."""

import sys
from collections.abc import Sequence
from typing import Any

import torch

from opgen.runtime.call import Call
from opgen.runtime.op import Op
from opgen.runtime.package import package_of
from opgen.runtime.torch.algebra import Algebra

Values = dict[str, Any]


class Gradient:
    """This one is for an op that has none."""

    def __init__(self, op: Op) -> None:
        self.op = op

    def needs(self, arguments: Values, outputs: Values) -> Values:
        """The tensors to save."""
        return {}

    def __call__(self, saved: Values, grads: Values, wanted: Sequence[str]) -> Values:
        """The gradients of the `wanted` arguments, from those of the outputs."""
        raise RuntimeError(
            f"{self.op.name} has no gradient: give its entry a `backward`, or call it "
            "on detached tensors"
        )


class _ByEntry(Gradient):
    """As in Paddle, its names are those of its `forward`, and `x_grad` goes with `x`."""

    def __init__(self, op: Op, arguments: Values) -> None:
        super().__init__(op)
        assert op.backward
        self.entry = package_of(sys.modules[op.package]).op(op.backward.op)
        self.arguments = dict(zip(arguments, op.backward.arguments, strict=True))
        outputs = (each.name for each in op.results)
        self.outputs = dict(zip(outputs, op.backward.outputs, strict=True))
        tensors = {each.name for each in op.parameters if each.kind == "tensor"}
        self.attributes = {
            self.arguments[name]: v
            for name, v in arguments.items()
            if name not in tensors
        }

    def needs(self, arguments: Values, outputs: Values) -> Values:
        offered = {self.arguments[name]: value for name, value in arguments.items()}
        offered |= {self.outputs[name]: value for name, value in outputs.items()}
        tensors = (each.name for each in self.entry.parameters if each.kind == "tensor")
        return {name: offered[name] for name in tensors if name in offered}

    def __call__(self, saved: Values, grads: Values, wanted: Sequence[str]) -> Values:
        entry, names = self.entry, self.arguments | self.outputs
        if not entry.has_kernel:
            raise entry.no_kernel()
        offered = self.attributes | saved
        offered |= {f"{names[name]}_grad": grad for name, grad in grads.items()}
        declared = zip(entry.parameters, entry.defaults, strict=True)
        returned = entry.invoke([offered.get(p.name, own) for p, own in declared])
        shown = [each.name for each in entry.results if not each.intermediate]
        values = returned if len(shown) > 1 else [returned] * len(shown)
        found = dict(zip(shown, values, strict=True))
        for name in wanted:
            if f"{self.arguments[name]}_grad" not in found:
                raise RuntimeError(
                    f"{self.op.name}: '{name}' requires grad, but {entry.name} has no "
                    f"output '{self.arguments[name]}_grad'"
                )
        return {name: found[f"{self.arguments[name]}_grad"] for name in wanted}


class _ByFormula(Gradient):
    """PyTorch differentiates the lines themselves, so this holds to any order."""

    def __init__(self, op: Op, formula: Any) -> None:
        super().__init__(op)
        self.formula = formula

    def needs(self, arguments: Values, outputs: Values) -> Values:
        tensors = (each.name for each in self.op.parameters if each.kind == "tensor")
        return {name: arguments[name] for name in tensors}

    def __call__(self, saved: Values, grads: Values, wanted: Sequence[str]) -> Values:
        recorded = torch.is_grad_enabled()
        with torch.enable_grad():
            # Aliases keep apart the gradients of a tensor that was given twice.
            inputs = [
                (
                    saved[n].view_as(saved[n])
                    if recorded
                    else saved[n].detach().requires_grad_()
                )
                for n in wanted
            ]
            lines = self.formula(
                Algebra(saved | dict(zip(wanted, inputs, strict=True)))
            )
            pairs = [
                (line.expand(grads[name].shape), grads[name].to(line.dtype))
                for name, line in lines.items()
                if isinstance(line, torch.Tensor) and line.requires_grad
                if grads[name].is_floating_point()
            ]
        if not pairs:
            return dict.fromkeys(wanted)
        outputs, incoming = zip(*pairs, strict=True)
        found = torch.autograd.grad(
            outputs, inputs, incoming, create_graph=recorded, allow_unused=True
        )
        return dict(zip(wanted, found, strict=True))


def gradient_of(op: Op, arguments: Values) -> Gradient:
    if op.backward:
        return _ByEntry(op, arguments)
    formula = Call(op, [*arguments.values()]).inference.formula
    return _ByFormula(op, formula) if formula else Gradient(op)
