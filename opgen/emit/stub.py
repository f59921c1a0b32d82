"""The context of the templates `cpu/stub.cc` and `cuda/stub.cu`."""

import posixpath
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from opgen.diagnostics import Span
from opgen.emit import variant_keys
from opgen.emit.core_call import CoreCall
from opgen.emit.cpp import Names, wrapped
from opgen.emit.formula import Formula
from opgen.emit.kernel_call import KernelCalls
from opgen.emit.modules import Entry
from opgen.emit.package import Package
from opgen.emit.spelling import parameter_type, scalar_type
from opgen.emit.stub_signature import is_passed, native_steps
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.cpp import SizePrinter, string_literal
from opgen.expr.nodes import Name, Node
from opgen.expr.text import unparse
from opgen.semantics.model import LIST_INDEX, Check, Define, Demand, Let, Native, Step
from opgen.spec.model import Kind
from opgen.spec.source import fault

_LOCALS = {
    sorts.BOOL.noun: "bool",
    sorts.INT.noun: "int64_t",
    sorts.FLOAT.noun: "double",
    sorts.SIZES.noun: "opgen::Shape",
}


class Stub(NamedTuple):
    """Each statement is laid out in full, but for its indentation."""

    op: str
    # opgen's own headers, and then the package's files by their paths from the stub.
    headers: list[str]
    includes: list[str]
    # The name and definition of the map from dtypes to a user's kernel's types.
    types: tuple[str, str] | None
    launcher: str
    keys: list[tuple[str, str]]
    template: str
    header: str
    checks: list[str]
    guards: list[str]
    # For CUDA: the expression for the tensors' device.
    device: str
    launches: list[str]
    returns: str


class StubBuilder:
    def __init__(
        self, package: Package, entry: Entry, names: Names, native: Native
    ) -> None:
        self.package, self.entry, self.names, self.native = (
            package,
            entry,
            names,
            native,
        )
        self.analysis, self.device = names.analysis, native.backend.device
        self.show = names.printer(SizePrinter, native.scope)
        self.tensors = [a for a in entry.op.arguments if a.type.kind is Kind.TENSOR]

    def of_formula(self, formula: Formula) -> Stub:
        call = CoreCall(self.names, formula, self.device)
        is_gemm = call.core == "gemm"
        default = {"cpu": "opgen::cpu::GemmTile<>", "cuda": "opgen::cuda::SimtTile<>"}
        tile = [f"class Tile = {default[self.device]}"] * is_gemm
        stub = self._frame(
            tile, "workspace" if is_gemm and self.device == "cuda" else ""
        )
        headers = [f"{self.device}/{call.core}.h", "layouts.h", "overlap.h", "shapes.h"]
        return stub._replace(
            headers=sorted(headers + ["cuda/launch.h"] * (self.device == "cuda")),
            includes=[*stub.includes, f"../common/formulas/{self.entry.file}.h"],
            guards=[*call.guards()],
            launches=call.statements(),
        )

    def of_kernel(self) -> Stub:
        backend, space = self.native.backend, self.native.backend.space
        types = f"{self.entry.launcher}_types"
        calls = KernelCalls(self.names, self.native, types)
        key = [f"uint64_t variant_key = {next(space.keys()):#x}"] if space else []
        stub = self._frame(
            key, self.names.spell("workspace") if backend.workspace else ""
        )
        sources = [
            self._include(self.package.sources.placed(s), backend.span)
            for s in backend.sources
        ]
        table = "cuda_types" if self.device == "cuda" else "dtypes"
        decoded = variant_keys.decoded(self.names, space) if space else ()
        return stub._replace(
            headers=["cuda/kernel.h" if self.device == "cuda" else "kernel.h"],
            includes=[f"../common/{table}.h", *stub.includes, *sources],
            types=(types, calls.type_map()),
            keys=variant_keys.key_constants(space) if space else [],
            checks=[*decoded, *stub.checks],
            guards=[*calls.guards(), *calls.early_exit()],
            launches=calls.statements(),
        )

    def _include(self, path: str, span: Span) -> str:
        if '"' in path or "\\" in path:
            raise fault(
                span, f"C++ cannot include a file named {posixpath.basename(path)!r}"
            )
        return f"../{path}"

    def _frame(self, last_template: list[str], workspace: str) -> Stub:
        op, names = self.entry.op, self.names
        parameters = [*self._parameters()]
        parameters += [f"opgen::Workspace {workspace}"] * bool(workspace)
        parameters += ["cudaStream_t stream"] * (self.device == "cuda")
        numbers = [
            each.type for each in op.outputs if each.type.kind is not Kind.TENSOR
        ]
        returns = scalar_type(numbers[0]) if numbers else "void"
        template = [*map(names.declaration, names.statics), *last_template]
        tensors = [*(each.name for each in self.tensors), *self.analysis.outputs]
        sure = any(not (each.optional or each.type.is_list) for each in self.tensors)
        otherwise = "0" if sure else "opgen::cuda::current_device()"
        return Stub(
            op=op.name,
            headers=[],
            includes=["../common/records.h"] * any(a.type.record for a in op.arguments),
            types=None,
            launcher=self.entry.launcher,
            keys=[],
            template=wrapped("template <", template, ">") if template else "inline",
            header=wrapped(f"{returns} {self.entry.launcher}(", parameters, ")"),
            checks=[*map(self._step, native_steps(self.analysis))],
            guards=[],
            device=f"opgen::device_of({', '.join([otherwise, *map(names.spell, tensors)])})",
            launches=[],
            returns=returns,
        )

    def _parameters(self) -> Iterator[str]:
        op, spell, type_of = self.entry.op, self.names.spell, self.names.type_of
        for each in op.arguments:
            if is_passed(self.analysis, each):
                is_any_number = (
                    self.analysis.scope.symbols[each.name].sort == sorts.NUMBER
                )
                item = scalar_type(each.type)
                item = (
                    f"opgen::scalar_t<{type_of(each.name)}>" if is_any_number else item
                )
                yield f"{parameter_type(each, item)} {spell(each.name)}"
        for each in self.tensors:
            item = f"opgen::Tensor<{'const ' * (not each.mutated)}{type_of(each.name)}>"
            yield f"{parameter_type(each, item)} {spell(each.name)}"
        for output in (
            each for each in op.outputs if each.name in self.analysis.outputs
        ):
            item = f"opgen::Tensor<{type_of(output.name)}>"
            yield f"{parameter_type(output, item)} {spell(output.name)}"

    def _step(self, step: Step) -> str:
        match step:
            case Let(name, value):
                type = _LOCALS[self.analysis.scope.symbols[name].sort.noun]
                return f"const {type} {self.names.spell(name)} = {self.show(value)};"
            case Demand(demand):
                return f"{self.show(demand)};"
            case Define():
                return self._define(step)
        assert isinstance(step, Check)
        return self._check(step)

    def _define(self, step: Define) -> str:
        name, spelled = string_literal(step.name), self.names.spell(step.name)
        shape = self.show(step.shape)
        if not step.length:
            check = wrapped("checked::check_shape(", [name, spelled, shape], ");", 2)
            present = (
                f"if constexpr (!opgen::is_absent<{self.names.type_of(step.name)}>) "
            )
            return present * bool(step.absent_with) + check
        index = self.names.spell(LIST_INDEX)
        return (
            f"checked::check_length({name}, {spelled}, {self.show(step.length)});\n"
            f"for (int64_t {index} = 0; {index} < {spelled}.count; ++{index}) {{\n"
            f"  checked::check_shape({name}, {spelled}[{index}], {shape});\n}}"
        )

    def _check(self, check: Check) -> str:
        condition, scope = check.condition, self.analysis.scope
        parts = [*self._shown(check.message)]
        if any(isinstance(p, Node) and scope.is_dtype(p) for p in check.message):
            parts = [string_literal(f"needs {unparse(condition)}")]
        if check.fault == "type" and scope.is_static(condition):
            return wrapped("static_assert(", [self.show(condition), parts[0]], ");", 2)
        refusal = wrapped("opgen::refuse(", [f"Fault::{check.fault}", *parts], ");", 4)
        loop = ""
        if check.over:
            item, items = check.over
            loop = f"for (const auto& {self.names.spell(item)} : {self.show(Name(items))}) "
        body = refusal.replace("\n", "\n  ")
        return f"{loop}if ({self.show(nodes.negation(condition))}) {{\n  {body}\n}}"

    def _shown(self, message: tuple[str | Node, ...]) -> Iterator[str]:
        for is_text, parts in groupby(message, lambda part: isinstance(part, str)):
            if is_text:
                yield string_literal("".join(map(str, parts)))
            else:
                yield from (self.show(each) for each in parts if isinstance(each, Node))
