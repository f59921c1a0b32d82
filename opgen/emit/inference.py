"""An entry's steps as the Python function that checks a call and infers its outputs."""

from opgen.emit import layout
from opgen.emit.algebra import formula_of
from opgen.emit.dependence import expressions, names_in
from opgen.emit.layout import INDENT, Code
from opgen.emit.names import Speller, python_name
from opgen.emit.signature import Annotator
from opgen.emit.stub_signature import Static, statics
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Constant, Node, call
from opgen.expr.python import as_python
from opgen.expr.scope import Scope
from opgen.expr.text import string_literal, unparse
from opgen.semantics.model import (
    IN_PLACE,
    LIST_INDEX,
    Analysis,
    Check,
    Define,
    Delegate,
    Demand,
    Let,
    Matmul,
    Native,
    Step,
)
from opgen.spec.model import Argument, Kind

_SPELLERS = {
    sorts.ROUND_MODE.noun: "cpp_round_mode",
    sorts.OVERFLOW.noun: "cpp_overflow",
    sorts.STR.noun: "cpp_word",
}
_CHECKED_FORMS = {Kind.TENSOR: "_rt.Meta", Kind.DTYPE: "_rt.DType"}


class InferFunction:
    def __init__(self, analysis: Analysis, constant: str, annotate: Annotator) -> None:
        """`constant` is the name of the entry's `Op`."""
        self.analysis, self.constant, self.annotate = analysis, constant, annotate
        self.scope = analysis.scope
        self.spell = Speller(python_name, self.scope.symbols, [constant])
        self._used = names_in(e for step in analysis.steps for e in expressions(step))
        self._used |= {each.name for each in statics(analysis)}

    def lines(self, name: str) -> list[str]:
        parameters = [*map(self._parameter, self.analysis.entry.arguments)]
        if IN_PLACE in self.scope.symbols:
            flag = self.annotate.builtin("bool")
            parameters.append(f"{self.spell(IN_PLACE)}: {flag} = False")
        header = layout.Group(f"def {name}(", parameters, ") -> _rt.Inference")
        lines = [layout.lay_out(header, 0, ":")]
        for step in self.analysis.steps:
            lines += self._statement(step)
        return [*lines, layout.lay_out(self._returned(), 1)]

    def _parameter(self, argument: Argument) -> str:
        type = argument.type
        text = _CHECKED_FORMS.get(type.kind) or self.annotate.item(type)
        if type.is_list:
            text = f"{self.annotate.builtin('tuple')}[{text}, ...]"
        # A type checker cannot follow all the ways that the steps rule out None.
        return (
            f"{self.spell(argument.name)}: {'_rt.Any' if argument.optional else text}"
        )

    def text(self, node: Node, scope: Scope | None = None) -> str:
        return unparse(as_python(node, scope or self.scope, self.spell))

    def code(self, node: Node) -> Code:
        """A call or a tuple may be laid out an item a line."""
        return _as_code(as_python(node, self.scope, self.spell))

    def _statement(self, step: Step) -> list[str]:
        code: Code
        match step:
            case Let(name) if self.scope.symbols[name].layout:
                return []
            case Check():
                return self._check(step)
            case Let(name, value, python_only=True) if name not in self._used:
                code = self.code(value)
            case Let(name, value):
                code = layout.prefixed(f"{self.spell(name)} = ", self.code(value))
            case Demand(demand):
                code = self.code(demand)
            case Define(name):
                code = layout.prefixed(f"{self.spell(name)} = ", self._output(step))
            case Delegate(function, arguments, outputs):
                targets = f"[{', '.join(map(self.spell, outputs))}] = " * bool(outputs)
                rule = self.constant, string_literal(function.text)
                code = layout.call(
                    f"{targets}_rt.delegate", *rule, *map(self.code, arguments)
                )
        return [layout.lay_out(code, 1)]

    def _check(self, check: Check) -> list[str]:
        if self.scope.reads_layout(check.condition):
            return []
        lines = []
        if check.over:
            item, items = map(self.spell, check.over)
            optional = self.scope.symbols[check.over[1]].optional
            lines.append(f"{INDENT}for {item} in {items}{' or ()' * optional}:")
        depth = len(lines) + 1
        lines.append(
            f"{INDENT * depth}if {self.text(nodes.negation(check.condition))}:"
        )
        error = "TypeError" if check.fault == "type" else "ValueError"
        raising = layout.call(f"raise {error}", self._message(check.message))
        return [*lines, layout.lay_out(raising, depth + 1)]

    def _message(self, parts: tuple[str | Node, ...]) -> str:
        if all(isinstance(each, str) for each in parts):
            return string_literal("".join(map(str, parts)))
        pieces = (
            (
                each.replace("{", "{{").replace("}", "}}")
                if isinstance(each, str)
                else f"{{{self.text(each)}}}"
            )
            for each in parts
        )
        return "f" + string_literal("".join(pieces))

    def _output(self, step: Define) -> Code:
        made: Node = call("output", Constant(step.name), step.shape, step.dtype)
        if not (step.length or step.absent_with):
            return self.code(made)
        text = self.text(made)
        if step.length:
            count = self.text(step.length)
            text = f"[{text} for {self.spell(LIST_INDEX)} in _rt.range({count})]"
        if step.absent_with:
            text = f"None if {self.spell(step.absent_with)} is None else {text}"
        return text

    def _returned(self) -> Code:
        analysis, natives = self.analysis, self.analysis.natives
        template = [*map(self._template_argument, statics(analysis))] if natives else []
        accepts = [
            (each.backend.device, self._of_variant(each, nodes.all_of(tests)))
            for each in natives
            if (
                tests := [
                    r for r in each.requirements if not each.scope.reads_layout(r)
                ]
            )
        ]
        workspace = [
            (each.backend.device, self._of_variant(each, each.workspace))
            for each in natives
            if each.workspace
        ]
        parts = layout.keywords(
            outputs=self._by_name(analysis.outputs),
            dimensions=self._by_name(analysis.dimensions),
            template=layout.list_of(template) if template else None,
            product=self._product(),
            accepts=layout.dict_of(accepts) if accepts else None,
            workspace=layout.dict_of(workspace) if workspace else None,
            formula=formula_of(analysis, self.text),
        )
        return layout.call("return _rt.Inference", *parts)

    def _by_name(self, names: tuple[str, ...]) -> Code | None:
        return layout.dict_of((n, self.spell(n)) for n in names) if names else None

    def _template_argument(self, static: Static) -> str:
        name = self.spell(static.name)
        if static.sort.item:
            return f"_rt.cpp_list_type({string_literal(static.name)}, {name})"
        return f"_rt.{_SPELLERS.get(static.sort.noun, 'cpp_type')}({name})"

    def _of_variant(self, native: Native, value: Node) -> str:
        space = native.backend.space
        parameters = ", ".join(map(self.spell, space.params if space else ()))
        return f"{f'lambda {parameters}'.strip()}: {self.text(value, native.scope)}"

    def _product(self) -> Code | None:
        compute = self.analysis.compute
        if not isinstance(compute, Matmul):
            return None
        left, right = compute.left, compute.right
        return layout.call(
            "_rt.Product",
            *map(self.spell, (left.tensor, right.tensor)),
            *layout.keywords(
                transposed=layout.literal((left.transposed, right.transposed)),
                scaled=layout.literal(bool(left.scale or right.scale)),
                operands=layout.list_of(map(self.spell, compute.inputs)),
                names=layout.literal((left.tensor, right.tensor)),
            ),
        )


def _as_code(node: Node) -> Code:
    match node:
        case nodes.Call(function, arguments):
            return layout.call(function, *map(_as_code, arguments))
        case nodes.Tuple(items):
            return layout.tuple_of(map(_as_code, items))
    return unparse(node)
