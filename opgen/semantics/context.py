"""The state of one entry's analysis: the names so far, the steps, and the faults."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from opgen.diagnostics import Span
from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Binary, Constant, Name, Node
from opgen.expr.resolve import Resolver
from opgen.expr.scope import Scope, Sort, Symbol
from opgen.semantics.model import Let, Step
from opgen.spec.model import Argument, Kind, Op, Type
from opgen.spec.source import Run

_SORTS = {
    Kind.TENSOR: sorts.TENSOR,
    Kind.BOOL: sorts.BOOL,
    Kind.INT: sorts.INT,
    Kind.FLOAT: sorts.FLOAT,
    Kind.SCALAR: sorts.NUMBER,
    Kind.STR: sorts.STR,
    Kind.DTYPE: sorts.DTYPE,
    Kind.ROUND_MODE: sorts.ROUND_MODE,
    Kind.OVERFLOW: sorts.OVERFLOW,
    Kind.OPAQUE: sorts.OPAQUE,
}
# What an expression waits for if it reads strides: every shape has been matched.
LAYOUTS = "the layouts"


def sort_of(type: Type) -> Sort:
    if type.record:
        found = {field.name: sort_of(field.type) for field in type.record.fields}
        # A record's fields are no template arguments, as dtypes and modes must be.
        fields = {n: s for n, s in found.items() if s not in sorts.FAMILIES.values()}
        return Sort(f"a {type.record.name}", fields=fields)
    sort = _SORTS[type.held]
    if not type.is_list:
        return sort
    if "?[" in type.name or sort not in (sorts.TENSOR, *sorts.NUMBERS):
        return sorts.OPAQUE
    return sorts.list_of(sorts.FLOAT if sort == sorts.NUMBER else sort)


class Pending(NamedTuple):
    """Work that can be done once the names in `needs` have values."""

    needs: frozenset[str]
    run: Callable[[], None]
    # The name that it gives a value to, if any, and where that was written.
    gives: str | None
    span: Span


class Context:
    def __init__(self, op: Op) -> None:
        assert op.kernel
        self.op, self.kernel = op, op.kernel
        self.scope = Scope({each.name: self._symbol(each) for each in op.arguments})
        self.steps: list[Step] = []
        self.faults = Run()
        # Names that will have a value later.
        self.awaited = {LAYOUTS, *(each.name for each in op.infer_meta.let)}
        self.awaited |= {each.name for each in op.outputs}
        self.pending: list[Pending] = []

    def _symbol(self, argument: Argument) -> Symbol:
        sort = sort_of(argument.type)
        static = sort in sorts.FAMILIES.values()
        static |= sort == sorts.STR and bool(self.kernel.compute)
        return Symbol(sort, argument.optional, static=static)

    @property
    def resolver(self) -> Resolver:
        return Resolver(self.scope)

    def stop_if_faulty(self) -> None:
        """What follows would only report the same faults again, less clearly."""
        self.faults.finish()

    def unknown(self, *expressions: Node) -> set[str]:
        """The names in these that have no value yet, but will."""
        used = {name for each in expressions for name in nodes.names(each)}
        if any(nodes.calls(each, "stride", "aligned") for each in expressions):
            used.add(LAYOUTS)
        return used & self.awaited

    def later(
        self,
        expressions: Iterable[Node],
        run: Callable[[], None],
        span: Span,
        gives: str | None = None,
    ) -> None:
        needs = frozenset(self.unknown(*expressions))
        self.pending.append(Pending(needs, run, gives, span))

    def run_ready(self) -> None:
        """Checks go before each `let`, which may divide by what they check."""
        while ready := [p for p in self.pending if self.awaited.isdisjoint(p.needs)]:
            batch = [each for each in ready if not each.gives] or ready[:1]
            done = set(map(id, batch))
            self.pending = [each for each in self.pending if id(each) not in done]
            for each in batch:
                with self.faults:
                    each.run()

    def declare(self, name: str, symbol: Symbol) -> Name:
        self.scope.symbols[name] = symbol
        self.awaited.discard(name)
        return Name(name)

    def let(self, name: str, value: Node, symbol: Symbol) -> Name:
        self.steps.append(Let(name, value, python_only=symbol.static))
        return self.declare(name, symbol)

    def is_absent(self, name: str) -> Node:
        optional = self.scope.symbols[name].optional
        return Binary("is", Name(name), Constant(None)) if optional else Constant(False)

    def tensor_arguments(self) -> list[Argument]:
        return [each for each in self.op.arguments if each.type.kind is Kind.TENSOR]
