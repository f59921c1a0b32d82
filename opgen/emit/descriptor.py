"""The arguments of the `Op` value that tells the runtime of an op's kernel."""

from pathlib import Path

from opgen.emit import layout
from opgen.emit.layout import Code, keywords, literal
from opgen.emit.modules import Entry
from opgen.emit.package import Package
from opgen.emit.stub_signature import is_passed
from opgen.semantics.model import IN_PLACE, Analysis, Matmul
from opgen.spec.model import Argument, Backend, Function, Kernel, Kind, Op, Output


def kernel_parts(package: Package, entry: Entry, op: Op, infer: str) -> list[Code]:
    """`infer` is the name of the entry's inference."""
    assert op.kernel
    analysis = package.registry.analysis(op.name)
    in_place = op.name != entry.op.name or not entry.op.inplace_name
    if in_place and IN_PLACE in analysis.scope.symbols:
        infer = f"_rt.in_place({infer})"
    backends = [_backend(package, entry, analysis, n.backend) for n in analysis.natives]
    parameters = [_parameter(op.kernel, analysis, each) for each in op.arguments]
    padding_free = [each.text for each in op.padding_free]
    return keywords(
        spec=literal(package.sources.spelled(Path(op.span.file))),
        parameters=layout.list_of(parameters),
        results=layout.list_of(_result(op, each) for each in op.outputs),
        infer=infer,
        backends=layout.list_of(backends) if backends else None,
        python=_function(op.kernel.python),
        backward=_gradient(package, op),
        reference=_function(op.reference),
        side_effects=_flag(op.side_effects),
        padding_free=literal(padding_free) if padding_free else None,
    )


def _flag(value: object) -> str | None:
    return "True" if value else None


def _function(function: Function | None) -> Code | None:
    return literal(f"{function.module}:{function.name}") if function else None


def _kind(value: Argument | Output) -> Code:
    return literal(value.type.held.value)


def _copyable(kernel: Kernel, name: str, written: bool) -> str | None:
    if kernel.copy is not None:
        allowed = any(each.text == name for each in kernel.copy)
    else:
        allowed = not (written and any(each.name == name for each in kernel.strided))
    return None if allowed else "False"


def _parameter(kernel: Kernel, analysis: Analysis, argument: Argument) -> Code:
    is_tensor = argument.type.kind is Kind.TENSOR
    return _declared(
        argument,
        mutated=_flag(argument.mutated),
        keyword_only=_flag(argument.keyword_only),
        copyable=(
            _copyable(kernel, argument.name, argument.mutated) if is_tensor else None
        ),
        takes_tensor=_flag(argument.support_tensor),
        passed=_flag(analysis.natives and is_passed(analysis, argument)),
    )


def _declared(argument: Argument, **more: Code | None) -> Code:
    type, record = argument.type, argument.type.record
    return layout.call(
        "_rt.Parameter",
        literal(argument.name),
        _kind(argument),
        *keywords(
            is_list=_flag(type.is_list),
            optional=_flag(argument.optional),
            **more,
            length=literal(type.length) if type.length else None,
            record=f"_records.{record.name}" if record else None,
            fields=layout.list_of(map(_declared, record.fields)) if record else None,
        ),
    )


def _result(op: Op, output: Output) -> Code:
    assert op.kernel
    into, view_of = (
        next((pair.input for pair in pairs if pair.output == output.name), None)
        for pairs in (op.inplace, op.view)
    )
    return layout.call(
        "_rt.Result",
        literal(output.name),
        *keywords(
            kind=None if output.type.kind is Kind.TENSOR else _kind(output),
            is_list=_flag(output.type.is_list),
            intermediate=_flag(output.intermediate),
            copyable=_copyable(op.kernel, output.name, written=True),
            into=into and literal(into),
            view_of=view_of and literal(view_of),
        ),
    )


def _backend(
    package: Package, entry: Entry, analysis: Analysis, backend: Backend
) -> Code:
    kind = "FusedCast" if analysis.compute else "Backend"
    include_dirs = [*map(package.sources.include_dir(entry.op), backend.include_dirs)]
    limits = backend.min_arch, backend.max_arch
    return layout.call(
        f"_rt.{'Gemm' if isinstance(analysis.compute, Matmul) else kind}",
        literal(entry.stub(backend.device)),
        literal(f"{package.cpp_namespace}::{backend.device}::{entry.launcher}"),
        *keywords(
            space=literal(backend.space.to_data()) if backend.space else None,
            include_dirs=literal(include_dirs) if include_dirs else None,
            flags=literal([*backend.flags]) if backend.flags else None,
            architectures=literal(limits) if any(limits) else None,
            torch_headers=_flag(backend.torch_headers),
        ),
    )


def _gradient(package: Package, op: Op) -> Code | None:
    if not op.backward:
        return None
    backward = package.registry.op(op.backward.text)
    assert backward.forward
    arguments = [each.name for each in backward.forward.arguments]
    outputs = [each.name for each in backward.forward.outputs]
    return layout.call(
        "_rt.Gradient", *map(literal, (backward.name, arguments, outputs))
    )
