"""A kernel's template arguments, as the finite set of instances to pick from."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product

from opgen.dtypes import DTYPES
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.evaluate import EVALUATION_ERRORS, evaluate
from opgen.expr.nodes import Attribute, Binary, Call, Constant, Name, Node, fault
from opgen.expr.resolve import Resolver
from opgen.expr.text import unparse
from opgen.semantics.model import Case
from opgen.spec.backend import is_cpp_type
from opgen.spec.model import Launch, Word
from opgen.spec.source import fault as located

MAX_CASES = 256
_ALWAYS = Constant(True)
# A condition, and the template argument that it calls for.
Option = tuple[Node, Node | Word]


class Enumerator:
    def __init__(
        self,
        resolver: Resolver,
        facts: Iterable[Node],
        definitions: Mapping[Node, Node],
        declared: Mapping[Node, tuple[Node, ...]],
    ) -> None:
        """`facts` hold at the launch, and `declared` has the space's values."""
        self.resolver, self.scope = resolver, resolver.scope
        self.definitions = definitions
        self.known = dict(declared)
        for term in (each for fact in facts for each in nodes.terms_of("and", fact)):
            match term:
                case Binary("in", subject, nodes.Tuple(items)):
                    self.known.setdefault(subject, items)
                case Binary("==", subject, Constant() as item):
                    self.known.setdefault(subject, (item,))

    def cases(self, launch: Launch, template: Iterable[Node | Word]) -> list[Case]:
        found: list[tuple[list[Node], tuple[Node | Word, ...]]] = [([], ())]
        for argument in template:
            options = self._options(self.resolver, argument)
            found = [
                (joined, (*chosen, value))
                for tests, chosen in found
                for test, value in options
                if _consistent(joined := [*tests, *nodes.terms_of("and", test)])
            ]
            if len(found) > MAX_CASES:
                message = f"a launch is limited to {MAX_CASES} instances of its kernel"
                raise located(launch.span, message, "a `space` compiles one at a time")
        return [self._case(dict.fromkeys(tests), chosen) for tests, chosen in found]

    def _case(self, tests: Iterable[Node], chosen: tuple[Node | Word, ...]) -> Case:
        static = [each for each in tests if self.scope.is_static(each)]
        dynamic = [each for each in tests if each not in static]
        return Case(nodes.all_of(static), nodes.all_of(dynamic), chosen)

    def _options(self, resolver: Resolver, written: Node | Word) -> list[Option]:
        match written:
            case Word():
                return [(_ALWAYS, written)]
            case Name(name) if name not in self.scope and name not in DTYPES:
                return [(_ALWAYS, Word(name, written.span))]
            case nodes.Conditional(test, then, otherwise):
                test = resolver.test(test)
                sides = (test, then), (nodes.negation(test), otherwise)
                return [
                    (nodes.all_of([holds, inner]), value)
                    for holds, side in sides
                    for inner, value in self._options(resolver.knowing(holds), side)
                ]
        if resolver.names_tensors(written):
            return [(_ALWAYS, resolver.of(sorts.DTYPE, written))]
        value, sort = resolver.any(written)
        if sort == sorts.SIZES:
            value, sort = resolver.number(written)
        if sort != sorts.STR and self.scope.is_static(value):
            return [(_ALWAYS, value)]
        if sort == sorts.BOOL:
            return [(value, Constant(True)), (nodes.negation(value), Constant(False))]
        return self._by_value(written, value, sort)

    def _by_value(self, written: Node, value: Node, sort: sorts.Sort) -> list[Option]:
        possible = self._possible(value) if sort in (sorts.INT, sorts.STR) else None
        if not possible:
            text = unparse(written)
            hint = f"list them under `require`, as in '{text} in (64, 128)'"
            message = f"'{text}' has no finite set of values, which a template needs"
            raise fault(written, message, hint)
        options: list[Option] = []
        for each in possible:
            test = nodes.all_of([*self._bounds(value, each), Binary("==", value, each)])
            options.append(
                (_ALWAYS if value == each else test, _spelled(written, each))
            )
        return options

    def _bounds(self, value: Node, candidate: Node) -> list[Node]:
        """Spares a `gcd` with a constant the instances that cannot arise."""
        value = self.definitions.get(value, value)
        is_gcd = isinstance(value, Call) and value.function == "gcd"
        return [
            Binary("==", Binary("%", each, candidate), Constant(0))
            for each in (nodes.children(value) if is_gcd else ())
            if self.scope.is_static(each) and not isinstance(each, Constant)
        ]

    def _possible(self, node: Node) -> list[Node] | None:
        """Constants that include each value of `node`, if few enough do."""
        found = self._superset(node)
        found = found and list(dict.fromkeys(found))
        return found if found and len(found) <= MAX_CASES else None

    def _superset(self, node: Node) -> list[Node] | None:
        if all(isinstance(each, Constant) for each in self.known.get(node, [node])):
            return list(self.known.get(node, [node]))
        if node in self.definitions:
            return self._possible(self.definitions[node])
        match node:
            case Attribute(_, "itemsize"):
                return [Constant(size) for size in (1, 2, 4, 8)]
            case nodes.Conditional(_, then, otherwise):
                sides = self._possible(then), self._possible(otherwise)
                return [*sides[0], *sides[1]] if sides[0] and sides[1] else None
            case Call("gcd", operands):
                bounds = next(filter(None, map(self._possible, operands)), [])
                return _divisors(bounds)
            case Binary() | Call() | nodes.Unary():
                return self._combined(node)
        return None

    def _combined(self, node: Node) -> list[Node] | None:
        operands = list(dict.fromkeys(nodes.children(node)))
        choices = [self._possible(each) or [] for each in operands[:3]]
        if len(operands) > 2 and sum(map(len, choices)) > MAX_CASES // 4:
            return None
        found: list[Node] = []
        for chosen in product(*choices) if len(operands) <= 3 else ():
            constant = nodes.substitute(node, dict(zip(operands, chosen, strict=True)))
            with suppress(*EVALUATION_ERRORS):
                found.append(Constant(evaluate(constant, {})))
        return found


def _divisors(bounds: list[Node]) -> list[Node] | None:
    numbers = [each.value for each in bounds if isinstance(each, Constant)]
    sizes = [abs(each) for each in numbers if isinstance(each, int)]
    if not sizes or min(sizes) == 0 or max(sizes) > 4096:
        return None
    every = range(max(sizes), 0, -1)
    return [Constant(d) for d in every if any(size % d == 0 for size in sizes)]


def _spelled(written: Node, value: Node) -> Node | Word:
    """A string stands for the C++ name that it spells."""
    if not (isinstance(value, Constant) and isinstance(value.value, str)):
        return value
    if not is_cpp_type(value.value):
        raise fault(written, f"{value.value!r} is not a C++ type or name")
    return Word(value.value, written.span)


def _consistent(tests: list[Node]) -> bool:
    values: dict[Node, Node] = {}
    for test in tests:
        match test:
            case Binary("==", subject, Constant() as value):
                if values.setdefault(subject, value) != value:
                    return False
    return not any(nodes.negation(test) in tests for test in tests)
