"""An op's place in the autograd graph. It has a gradient there, or raises for lack of one."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils import _pytree

from opgen.runtime.op import Op
from opgen.runtime.parameters import listed
from opgen.runtime.torch.gradients import Values, gradient_of

# From a value for each parameter to the results that the schema has, by name.
Run = Callable[[Sequence[Any]], Values]


def differentiated(op: Op, arguments: Sequence[Any], run: Run) -> Values:
    """An argument that is written is computed apart, and then copied in.

    So autograd checks and records the write as it does for any `copy_`.
    """
    given = {p.name: value for p, value in zip(op.parameters, arguments, strict=True)}
    written = {p.name for p in op.parameters if p.mutated}
    written |= {each.into for each in op.results if each.into}
    before = {n: _cloned(v) if n in written else v for n, v in given.items()}
    node = _Node(op, before, written, run)
    flat = _Function.apply(node, *node.inputs)  # type: ignore[no-untyped-call]
    results, after = _pytree.tree_unflatten(list(flat), node.structure)
    for name, new in after.items():
        for target, source in zip(listed(given[name]), listed(new), strict=True):
            target.copy_(source)
    outputs: Values = results | {r.name: given[r.into] for r in op.results if r.into}
    return outputs


def _cloned(value: Any) -> Any:
    return _pytree.tree_map_only(torch.Tensor, torch.clone, value)


class _Node:
    """One call. It keeps no tensor past the forward pass: autograd saves those."""

    def __init__(self, op: Op, given: Values, written: set[str], run: Run) -> None:
        self.op, self.written, self.run = op, sorted(written), run
        tensors = {p.name: given[p.name] for p in op.parameters if p.kind == "tensor"}
        self.attributes = {n: v for n, v in given.items() if n not in tensors}
        self.inputs, self.input_structure = _pytree.tree_flatten(tensors)
        self.structure: Any = None

    def named(self, inputs: Sequence[Any]) -> Values:
        values = (
            _pytree.tree_unflatten(list(inputs), self.input_structure) | self.attributes
        )
        return {each.name: values[each.name] for each in self.op.parameters}


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, node: _Node, *inputs: Any) -> tuple[Any, ...]:
        op, given = node.op, node.named(inputs)
        after = {name: _cloned(given[name]) for name in node.written}
        returned = node.run([*(given | after).values()])
        fresh = {r.name: returned[r.name] for r in op.results if not r.into}
        flat, node.structure = _pytree.tree_flatten((fresh, after))
        node.inputs = []

        ctx.node, ctx.gradient = node, gradient_of(op, given)
        outputs = fresh | {r.name: after[r.into] for r in op.results if r.into}
        saved, ctx.saved_structure = _pytree.tree_flatten(
            ctx.gradient.needs(given, outputs)
        )
        ctx.save_for_backward(*saved)
        return tuple(flat)

    @staticmethod
    def backward(ctx: Any, *grads: Any) -> tuple[Any, ...]:
        node: _Node = ctx.node
        fresh, after = _pytree.tree_unflatten(list(grads), node.structure)
        incoming = (
            after | fresh | {r.name: after[r.into] for r in node.op.results if r.into}
        )
        saved = _pytree.tree_unflatten(list(ctx.saved_tensors), ctx.saved_structure)
        wanted = node.named(ctx.needs_input_grad[1:])
        names = [p.name for p in node.op.parameters if p.kind == "tensor"]
        needed = [name for name in names if any(listed(wanted[name]))]
        found = ctx.gradient(saved, incoming, needed)
        outgoing = [
            grad
            for name in names
            for grad in (listed(found[name]) if name in needed else ())
            or [None] * len(listed(wanted[name]))
        ]
        return None, *outgoing
