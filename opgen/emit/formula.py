"""`compute` as the C++ struct that the kernel cores apply."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opgen.emit.cpp import Names, wrapped
from opgen.emit.dependence import names_in
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.cpp import ElementPrinter, SizePrinter
from opgen.expr.nodes import Attribute, Binary, Call, Name, Node, call
from opgen.expr.scope import has_elements
from opgen.semantics.blocks import outermost_blocks
from opgen.semantics.matmul import keeps_product
from opgen.semantics.model import ACCUMULATOR, Blocked, Matmul

_HOST_CALLS = ("product", "len", "stride_along", "is_aligned")
_ALWAYS = nodes.Constant(True)
_FIELD_TYPES = {sorts.BOOL.noun: "bool", sorts.INT.noun: "int64_t"}


class Field(NamedTuple):
    """A value that is the same for every element, and that the stub fills in."""

    type: str
    name: str
    # As the stub spells it.
    value: str


class Member(NamedTuple):
    name: str
    # Each parameter's type is deduced.
    parameters: list[tuple[str, str]]
    statements: list[str]


class Formula:
    def __init__(self, names: Names, struct: str) -> None:
        analysis = names.analysis
        assert analysis.compute
        self.names, self.struct = names, struct
        self.compute, self.scope = analysis.compute, analysis.scope
        lines = [each.value for each in self.compute.all_targets]
        self.statics = [s for s in names.statics if s.name in self._static_names(lines)]
        self._known: dict[Node, str] = {}
        guards: dict[Node, list[Node]] = {}
        for leaf, guard in self._host_values(nodes.Tuple(tuple(lines)), _ALWAYS):
            guards.setdefault(leaf, []).append(guard)
        self.fields = [self._field(n, nodes.any_of(g)) for n, g in guards.items()]
        self.members = self._members()

    @property
    def template(self) -> list[str]:
        return ["class Real", "class Whole", *map(self.names.declaration, self.statics)]

    def _static_names(self, lines: list[Node]) -> set[str]:
        elements: dict[Node, Node] = dict.fromkeys(
            nodes.calls(nodes.Tuple(tuple(lines)), "element"), nodes.Constant(0)
        )
        return names_in(nodes.substitute(each, elements) for each in lines)

    def _host_values(self, node: Node, guard: Node) -> Iterator[tuple[Node, Node]]:
        """Each with the test of the call under which it is reached.

        Arithmetic on them is left to the kernel, whose floats and rules are its own.
        """
        match node:
            case Call("element"):
                return
            case Call("block_max" | "block_repeat", (inner, _)):
                yield from self._host_values(inner, guard)
            case _ if self.scope.is_static(node) and not has_elements(node):
                return
            case Name() | Attribute() | nodes.Index() | Binary("is" | "is not"):
                yield node, guard
            case Call(function) if function in _HOST_CALLS:
                yield node, guard
            case Binary(_, left) if self._compares_lists(node, left):
                yield node, guard
            case _:
                for child, test in _parts_and_tests(node):
                    terms = (
                        t for t in nodes.terms_of("and", test) if not has_elements(t)
                    )
                    yield from self._host_values(child, nodes.all_of([guard, *terms]))

    def _compares_lists(self, node: Binary, left: Node) -> bool:
        in_list = "in" in node.operator and not isinstance(node.right, nodes.Tuple)
        return not has_elements(node) and (in_list or self.scope.is_sizes(left))

    def _field(self, node: Node, guard: Node) -> Field:
        symbols, type = self.scope.symbols, "int64_t"
        match node:
            case Name(name) if symbols[name].sort == sorts.NUMBER:
                type = f"opgen::wide_t<Real, {self.names.type_of(name)}>"
            case Name(name) | nodes.Index(Name(name)):
                sort = symbols[name].sort
                type = _FIELD_TYPES.get((sort.item or sort).noun, "Real")
            case Attribute(Name(name), field) if fields := symbols[name].sort.fields:
                type = _FIELD_TYPES.get(fields[field].noun, "Real")
            case Binary() | Call("is_aligned"):
                type = "bool"
        spell = self.names.spell
        wish = " ".join([*nodes.names(node), getattr(node, "name", "value")])
        name = spell(node.id) if isinstance(node, Name) else spell.fresh(wish)
        self._known[node] = name
        if isinstance(node, nodes.Index | Call):
            # An axis or an item may be there only where it is reached.
            node = nodes.choice(guard, node, nodes.Constant(False))
        value = self.names.printer(SizePrinter, self.scope)(node)
        return Field(
            type, name, value if type in ("bool", "int64_t") else f"{type}({value})"
        )

    def _members(self) -> list[Member]:
        compute = self.compute
        product = [ACCUMULATOR] * isinstance(compute, Matmul)
        inputs: list[Node] = [
            call("element", Name(n)) for n in (*product, *compute.inputs)
        ]
        lines = [each.value for each in compute.targets]
        if isinstance(compute, Matmul):
            return [
                self._member("operator()", inputs, lines),
                *self._shortcut(lines[0]),
            ]
        if not isinstance(compute, Blocked):
            return [self._member("operator()", inputs, lines)]

        whole = nodes.Tuple(tuple(each.value for each in compute.all_targets))
        maxima = nodes.calls(whole, "block_max")
        maximands = [each.arguments[0] for each in maxima]
        carried = [*dict.fromkeys(b for line in lines for b in outermost_blocks(line))]
        kept = _kept(maximands, lines)
        scales = [call("element", Name(name)) for name in compute.block_inputs]
        per_block = [each.value for each in compute.block_targets]
        per_block += [each.arguments[0] for each in carried]
        return [
            self._member("keep", inputs, kept),
            self._member("reduce", kept, maximands, exact=False),
            self._member(
                "per_block", [*maxima, *scales], per_block, len(compute.block_targets)
            ),
            self._member("per_element", [*kept, *carried], lines),
        ]

    def _shortcut(self, epilogue: Node) -> Iterator[Member]:
        if (test := keeps_product(epilogue)) != nodes.Constant(False):
            show = self.names.printer(ElementPrinter, self.scope, self._known)
            yield Member("keeps_product", [], [f"return {show(test)};"])

    def _member(
        self, name: str, given: Sequence[Node], results: list[Node], exact: int = -1
    ) -> Member:
        """The first `exact` results are only converted or handed on; -1 is for all."""
        known = dict(self._known)
        parameters = []
        for index, node in enumerate(given):
            if _is_element(node):
                parameter = self.names.spell(nodes.names(node)[0])
            else:
                known[node] = parameter = self._local(node)
            parameters.append((f"V{index}", parameter))
        show = self.names.printer(ElementPrinter, self.scope, known)
        statements = []
        for node in _repeated(results, known):
            value = show(node)
            known[node] = self._local(node)
            statements.append(f"auto {known[node]} = {value};")
        split = len(results) if exact < 0 else exact
        values = [*map(show.exact, results[:split]), *map(show, results[split:])]
        statements.append(wrapped("return opgen::values(", values, ");", 4))
        return Member(name, parameters, statements)

    def _local(self, node: Node) -> str:
        """A value has the name that `let` or its line gave it, if there is one."""
        inner = node.arguments[0] if isinstance(node, Call) and node.arguments else node
        for name, (value, _) in self.scope.macros.items():
            if value == node:
                return self.names.spell(name)
        match inner:
            case Call("to", (_, Attribute(Name(name), "dtype"), *_)):
                return self.names.spell(f"{name} stored")
            case Call("element", (Name(name),)) if node is not inner:
                return self.names.spell.fresh(f"{name} value")
        return self.names.spell.numbered("part")


def _parts_and_tests(node: Node) -> list[tuple[Node, Node]]:
    """Each child, with what must hold for it to be evaluated."""
    match node:
        case nodes.Conditional(test, then, otherwise):
            return [(test, _ALWAYS), (then, test), (otherwise, nodes.negation(test))]
        case Binary("and", left, right):
            return [(left, _ALWAYS), (right, left)]
        case Binary("or", left, right):
            return [(left, _ALWAYS), (right, nodes.negation(left))]
    return [(child, _ALWAYS) for child in nodes.children(node)]


def _is_element(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "element"


def _kept(maximands: list[Node], lines: list[Node]) -> list[Node]:
    """What the two sweeps of a block need of each element, with shared work done once."""

    def own(node: Node) -> Iterator[Node]:
        if not (isinstance(node, Call) and node.function.startswith("block_")):
            yield node
            for child in nodes.children(node):
                yield from own(child)

    first = {n for each in maximands for n in own(each)}
    shared = {n for each in lines for n in own(each) if n in first and has_elements(n)}

    def outermost(node: Node) -> Iterator[Node]:
        if node in shared or _is_element(node):
            yield node
        elif not (isinstance(node, Call) and node.function.startswith("block_")):
            for child in nodes.children(node):
                yield from outermost(child)

    return [*dict.fromkeys(n for each in (*maximands, *lines) for n in outermost(each))]


def _repeated(results: list[Node], known: dict[Node, str]) -> list[Node]:
    """The parts that are used twice or more, each after its own parts."""
    uses: Counter[Node] = Counter()
    order: list[Node] = []

    def visit(node: Node) -> None:
        if node in known or _is_element(node) or not has_elements(node):
            return
        uses[node] += 1
        if uses[node] == 1:
            for child in nodes.children(node):
                visit(child)
            order.append(node)

    for each in results:
        visit(each)
    return [n for n in order if uses[n] > 1 and not isinstance(n, nodes.Tuple)]
