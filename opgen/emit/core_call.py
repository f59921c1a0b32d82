"""The part of a stub that hands a `compute` line to its kernel core."""

from collections.abc import Iterator
from itertools import combinations

from opgen.emit.cpp import Names, wrapped
from opgen.emit.formula import Formula
from opgen.emit.widths import narrow_operand_bits
from opgen.expr import nodes
from opgen.expr.cpp import SizePrinter, string_literal
from opgen.semantics.elements import tensors_in
from opgen.semantics.model import ACCUMULATOR, Blocked, Factor, Matmul, Target
from opgen.spec.model import Kind


class CoreCall:
    def __init__(self, names: Names, formula: Formula, device: str) -> None:
        self.names, self.formula, self.device = names, formula, device
        self.compute = formula.compute
        self.lines = nodes.Tuple(tuple(t.value for t in self.compute.all_targets))
        self.show = names.printer(SizePrinter, names.analysis.scope)
        self.mutated = {a.name for a in names.analysis.entry.arguments if a.mutated}

    @property
    def core(self) -> str:
        if isinstance(self.compute, Matmul):
            return "gemm"
        return "fused_blocks" if isinstance(self.compute, Blocked) else "fused_cast"

    def guards(self) -> Iterator[str]:
        """An input that an output would overwrite too early is asked for as a copy."""
        spell, compute = self.names.spell, self.compute
        written = [each.name for each in compute.all_targets]
        for name in written:
            yield f"opgen::require_distinct_elements({self._named(name)});"
        for pair in combinations(written, 2):
            yield f"opgen::require_apart({', '.join(map(self._named, pair))});"
        in_step = {each.name for each in compute.targets}
        early = self._read_out_of_step()
        for target in written:
            for name in dict.fromkeys((*compute.inputs, *early)):
                free = name not in early and target in in_step
                if name not in self.mutated or (name == target and not free):
                    sharing = ", opgen::Sharing::same_view" * free
                    operands = f"{spell(target)}, {self._named(name)}{sharing}"
                    yield f"opgen::keep_apart({operands});"

    def _read_out_of_step(self) -> list[str]:
        compute = self.compute
        if isinstance(compute, Matmul):
            sides = compute.left, compute.right
            return [name for f in sides for name in (f.tensor, f.scale) if name]
        return [*compute.block_inputs] if isinstance(compute, Blocked) else []

    def _named(self, name: str) -> str:
        return f"{string_literal(name)}, {self.names.spell(name)}"

    def statements(self) -> list[str]:
        formula, names = self.formula, self.names
        arguments = ", ".join(["Real", "Whole", *map(names.argument, formula.statics)])
        made = f"const {formula.struct}<{arguments}> formula = {{"
        stream = ["stream"] * (self.device == "cuda")
        tile = "<Tile>" * (self.core == "gemm")
        head = f"opgen::{self.device}::{self.core}{tile}("
        return [
            f"using Real = {self._real()};",
            f"using Whole = {self._whole()};",
            wrapped(made, [each.value for each in formula.fields], "};", 2),
            wrapped(head, [*stream, *self._operands()], ");", 2),
        ]

    def _operand_types(self) -> list[str]:
        """Those of the tensors that the lines read, and of the values of `to`."""
        read = (name for name in tensors_in(self.lines) if name != ACCUMULATOR)
        tensors = map(self.names.type_of, read)
        casts = (each.arguments[1] for each in nodes.calls(self.lines, "to"))
        return [*dict.fromkeys([*tensors, *map(self.show, casts)])]

    def _whole(self) -> str:
        if isinstance(self.compute, Matmul):
            return "int64_t"
        parts = [str(narrow_operand_bits(self.lines)), *self._operand_types()]
        return f"opgen::whole_t<{', '.join(parts)}>"

    def _real(self) -> str:
        compute, type_of = self.compute, self.names.type_of
        if not isinstance(compute, Matmul):
            return f"opgen::real_t<{', '.join(self._operand_types())}>"
        sides = compute.left, compute.right
        factors = [type_of(each.tensor) for each in sides]
        if compute.left.scale or compute.right.scale:
            factors += [type_of(f.scale) if f.scale else "opgen::absent" for f in sides]
        parts = [f"opgen::accumulator_t<{', '.join(factors)}>"]
        parts += [type_of(compute.targets[0].name), *self._operand_types()]
        return f"opgen::epilogue_real_t<{', '.join(parts)}>"

    def _operands(self) -> list[str]:
        compute = self.compute
        outputs = [*map(self._output, compute.targets)]
        inputs = [*map(self._input, compute.inputs)]
        if isinstance(compute, Matmul):
            scratch = ["workspace"] * (self.device == "cuda")
            sides = map(self._factor, (compute.left, compute.right))
            return [*scratch, *sides, "formula", *outputs, *inputs]
        if not isinstance(compute, Blocked):
            return ["formula", _values(outputs), *inputs]
        block_outputs = [*map(self._output, compute.block_targets)]
        scales = [*map(self._input, compute.block_inputs)]
        sizes = map(self.show, (compute.shape, compute.block))
        lists = outputs, block_outputs, inputs, scales
        return ["formula", *sizes, *map(_values, lists)]

    def _input(self, name: str) -> str:
        spelled, type = self.names.spell(name), self.names.type_of(name)
        return (
            f"opgen::Tensor<const {type}>({spelled})"
            if name in self.mutated
            else spelled
        )

    def _output(self, target: Target) -> str:
        spell, arguments = self.names.spell, self.names.analysis.entry.arguments
        modes = spell(target.round_mode), spell(target.overflow)
        parts = [spell(target.name)]
        for each in arguments:
            if (
                each.name == "seed"
                and each.type.kind is Kind.INT
                and not each.type.is_list
            ):
                parts.append(f"uint64_t({spell('seed')}{'.value' * each.optional})")
        types = ", ".join([self.names.type_of(target.name), *modes])
        return f"opgen::Output<{types}>{{{', '.join(parts)}}}"

    def _factor(self, factor: Factor) -> str:
        tensors = [factor.tensor, *filter(None, [factor.scale])]
        parts = [
            self._input(factor.tensor),
            self._input(factor.scale) if factor.scale else "{}",
            self.show(factor.block) if factor.block else "0",
            str(factor.transposed).lower(),
        ]
        types = ", ".join(map(self.names.type_of, tensors))
        return f"opgen::Operand<{types}>{{{', '.join(parts)}}}"


def _values(items: list[str]) -> str:
    return f"opgen::values({', '.join(items)})"
