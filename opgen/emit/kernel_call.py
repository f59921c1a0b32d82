"""The part of a stub that guards and launches a user's own kernel."""

from collections.abc import Iterator
from itertools import combinations

from opgen.dtypes import DTYPES
from opgen.emit.cpp import Names, wrapped
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.cpp import SizePrinter, string_literal
from opgen.expr.nodes import Constant, Name, Node
from opgen.expr.text import unparse
from opgen.semantics.model import Case, KernelCall, Native, Passed
from opgen.spec.model import Kernel, Kind, Launch, Word


class KernelCalls:
    def __init__(self, names: Names, native: Native, types: str) -> None:
        """`types` names the C++ struct that maps dtypes to the kernel's types."""
        analysis = names.analysis
        assert analysis.entry.kernel
        self.names, self.native, self.types = names, native, types
        self.op, self.scope = analysis.entry, native.scope
        self.kernel: Kernel = analysis.entry.kernel
        self.show = names.printer(SizePrinter, self.scope)
        tensors = [each for each in self.op.arguments if each.type.kind is Kind.TENSOR]
        self.tensors = [*(each.name for each in tensors), *analysis.outputs]
        self.written = [*(a.name for a in tensors if a.mutated), *analysis.outputs]
        self.returns = any(
            each.type.kind is not Kind.TENSOR for each in self.op.outputs
        )

    def type_map(self) -> str:
        base = (
            "CudaTypes" if self.native.backend.device == "cuda" else "opgen::OwnTypes"
        )
        pairs = self.kernel.types.items()
        mapped = (f"opgen::As<{DTYPES[name].cpp}, {word.text}>" for name, word in pairs)
        return f"opgen::Types<{', '.join([base, *mapped])}>"

    def guards(self) -> Iterator[str]:
        yield from self._overlaps()
        for name in self.tensors:
            free = [
                self.show(end) for a in self.scope.free.get(name, ()) for end in a[:2]
            ]
            named = string_literal(name), self.names.spell(name)
            need = string_literal(self._density(name))
            yield wrapped(
                "opgen::require_dense(", [named[0], need, named[1], *free], ");", 2
            )
            if size := self.names.analysis.alignments.get(name):
                parts = [*named, self.show(size), *free]
                yield wrapped("opgen::require_aligned(", parts, ");", 2)
        for line in self.native.requirements:
            message = string_literal(f"this variant needs {unparse(line)}")
            yield self._refusal(nodes.negation(line), "variant", message)
        if size := self.native.workspace:
            test = (
                f"{self.names.spell('workspace')}.bytes() < {self.show.operand(size)}"
            )
            yield f'if ({test}) opgen::refuse(Fault::value, "its workspace is too small");'

    def _density(self, name: str) -> str:
        entry = next((each for each in self.kernel.strided if each.name == name), None)
        if not entry:
            return "must be dense"
        free = " and ".join(map(unparse, entry.values))
        return f"must be dense but for one stride along {free}"

    def _overlaps(self) -> Iterator[str]:
        allowed = [{a.text, b.text} for a, b in self.kernel.may_alias]
        in_place = [{pair.input, pair.output} for pair in self.op.inplace]

        def named(name: str) -> str:
            return f"{string_literal(name)}, {self.names.spell(name)}"

        for name in (each for each in self.written if {each} not in allowed):
            yield f"opgen::require_distinct_elements({named(name)});"
        read = [name for name in self.tensors if name not in self.written]
        for pair in combinations([*self.written, *read], 2):
            if pair[0] in self.written and {*pair} not in allowed:
                sharing = ["opgen::Sharing::same_view"] * ({*pair} in in_place)
                parts = [*map(named, pair), *sharing]
                yield wrapped("opgen::require_apart(", parts, ");", 2)

    def _refusal(self, test: Node, fault: str, message: str) -> str:
        return f"if ({self.show(test)}) {{\n  opgen::refuse(Fault::{fault}, {message});\n}}"

    def early_exit(self) -> list[str]:
        if self.returns or self.op.side_effects or not self.written:
            return []
        written = ", ".join(map(self.names.spell, self.written))
        return [f"if (opgen::all_empty({written})) return;"]

    def statements(self) -> list[str]:
        calls, lines = self.native.calls, []
        fits = nodes.any_of(each.launch.when or Constant(True) for each in calls)
        if fits != Constant(True):
            message = string_literal("the call fits the `when` of none of its launches")
            lines.append(self._refusal(nodes.negation(fits), "value", message))
        several = len(calls) > 1
        launches = [text for each in calls for text in self._launch(each, several)]
        if not several:
            return lines + launches
        comment = (
            "// The first pass only checks, so that a refusal comes before any write."
        )
        body = ["const bool rehearsal = pass == 0;", *launches]
        return [*lines, comment, _nested("for (int pass = 0; pass < 2; ++pass)", body)]

    def _launch(self, call: KernelCall, rehearsed: bool) -> list[str]:
        caller = self._caller(call.launch, rehearsed)
        texts = [string_literal(each.text) for each in call.arguments] or ['""']
        body = [
            f"const auto caller = {caller};",
            wrapped("const char* const names[] = {", texts, "};", 6),
        ]
        for case in call.cases:
            body += self._under(case.static, case.dynamic, [self._call(call, case)])
        terms = nodes.terms_of("and", call.launch.when or Constant(True))
        static = nodes.all_of(filter(self.scope.is_static, terms))
        dynamic = nodes.all_of(each for each in terms if not self.scope.is_static(each))
        guarded = self._under(static, dynamic, body)
        return [_nested("", body)] if rehearsed and guarded is body else guarded

    def _under(self, static: Node, dynamic: Node, body: list[str]) -> list[str]:
        for keyword, test in ("if", dynamic), ("if constexpr", static):
            if test != Constant(True):
                body = [_nested(f"{keyword} ({self.show(test)})", body)]
        return body

    def _caller(self, launch: Launch, rehearsed: bool) -> str:
        last, name = ["rehearsal"] * rehearsed, string_literal(launch.func.text)
        if self.native.backend.device == "cpu":
            return f"opgen::OnHost{{{', '.join(last)}}}"
        if not launch.grid:
            return f"opgen::cuda::ByLauncher{{{', '.join([name, 'stream', *last])}}}"
        sizes = (launch.grid, launch.block, launch.cluster)
        parts = [name, *(f"{{{', '.join(map(self.show, each))}}}" for each in sizes)]
        parts.append(self.show(launch.shared_memory or Constant(0)))
        flags = launch.cooperative, launch.programmatic_stream_serialization
        parts += [str(each).lower() for each in flags]
        while parts[-1] in ("{}", "0", "false") and len(parts) > 3:
            parts.pop()
        items = [f"{{{', '.join(parts)}}}", "stream", *last]
        return wrapped("opgen::cuda::OnDevice{", items, "}", 24)

    def _call(self, call: KernelCall, case: Case) -> str:
        template = ", ".join(map(self._template_argument, case.template))
        kernel = f"::{call.launch.func.text.removeprefix('::')}"
        kernel += f"<{template}>" * bool(template)
        values = ["caller", kernel, "names", *map(self._value, call.arguments)]
        head = f"{'returned = ' * self.returns}opgen::call<{self.types}>("
        return wrapped(head, values, ");", 6)

    def _template_argument(self, argument: Node | Word) -> str:
        if isinstance(argument, Word):
            return argument.text
        if self.scope.is_dtype(argument):
            return f"{self.types}::of<{self.show(argument)}>"
        return self.show.operand(argument)

    def _value(self, passed: Passed) -> str:
        match passed:
            case Passed(_, value, sorts.DTYPE):
                return f"dtype_id<{self.show(value)}>"
            case Passed(_, Name(name)):
                return self.names.spell(name)
            case Passed(_, Constant(str(text))):
                return f"opgen::Text({string_literal(text)})"
            case Passed(_, Constant(None)):
                return "opgen::Tensor<opgen::absent>()"
        return self.show(passed.value)


def _nested(head: str, body: list[str]) -> str:
    lines = (line for each in body for line in each.split("\n"))
    return "\n".join([f"{head} {{".lstrip(), *(f"  {line}" for line in lines), "}"])
