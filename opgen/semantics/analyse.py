"""The order in which an entry's keys are given their meaning."""

from opgen.expr.nodes import Name
from opgen.expr.scope import Typed
from opgen.semantics import layouts
from opgen.semantics.compute import analyse_compute
from opgen.semantics.constraints import queue_constraints
from opgen.semantics.context import LAYOUTS, Context, sort_of
from opgen.semantics.launches import analyse_backend, check_native_signature
from opgen.semantics.model import Analysis, Check, Fused, Let, Matmul, Native
from opgen.semantics.outputs import define_outputs, fresh_outputs
from opgen.semantics.shapes import Binder
from opgen.spec.model import Backend, Op
from opgen.spec.source import fault as located


def analyse(entry: Op) -> Analysis:
    """Raises `SpecError` with the faults of an entry that has a kernel."""
    context = Context(entry)
    kernel = context.kernel
    if not (kernel.compute or kernel.python):
        check_native_signature(context)

    binder = Binder(context)
    queue_constraints(context)
    binder.bind()
    compute = analyse_compute(context) if kernel.compute else None
    if not compute:
        define_outputs(context, {})
    _name_returned_arguments(context)
    layouts.record_free_axes(context)
    context.awaited.discard(LAYOUTS)
    context.run_ready()
    _refuse_leftovers(context)

    alignments = layouts.alignments(context)
    natives = _natives(context, compute)
    context.stop_if_faulty()
    symbols = context.scope.symbols
    named = [*binder.dimensions, *(each.name for each in entry.infer_meta.let)]
    return Analysis(
        entry,
        context.scope,
        tuple(context.steps),
        tuple(name for name in named if name in symbols and not symbols[name].layout),
        tuple(each.name for each in fresh_outputs(entry)),
        compute,
        natives,
        alignments,
    )


def _name_returned_arguments(context: Context) -> None:
    """An output that returns a mutated argument is another name for it."""
    fresh = {each.name for each in fresh_outputs(context.op)}
    outputs = {each.name: each for each in context.op.outputs}
    for pair in context.op.inplace:
        if pair.output not in fresh:
            sort = sort_of(outputs[pair.output].type)
            context.scope.macros[pair.output] = Typed(Name(pair.input), sort)
            context.awaited.discard(pair.output)


def _refuse_leftovers(context: Context) -> None:
    context.stop_if_faulty()
    for each in context.pending:
        waits = min(each.needs & context.awaited)
        raise located(each.span, f"this needs '{waits}', which never gets a value")
    if context.kernel.python:
        for step in context.steps:
            if isinstance(step, Let | Check):
                node = step.value if isinstance(step, Let) else step.condition
                if context.scope.reads_layout(node):
                    message = "strides and alignment are only for native kernels"
                    raise located(node.span, message)


def _natives(context: Context, compute: Fused | None) -> tuple[Native, ...]:
    kernel = context.kernel
    backends = kernel.backends
    if compute:
        span = kernel.span
        backends = kernel.cpu or Backend("cpu", span), kernel.cuda or Backend(
            "cuda", span
        )
    natives = []
    for backend in backends:
        with context.faults:
            if compute and backend.space and not isinstance(compute, Matmul):
                raise located(
                    backend.span, "a fused cast has no variants to choose from"
                )
            natives.append(analyse_backend(context, backend))
    return tuple(natives)
