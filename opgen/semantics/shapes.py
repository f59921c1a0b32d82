"""`infer_meta.shape` of the inputs: binds each dimension once, and checks every use."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Binary, Constant, Name, Node, Starred, call
from opgen.expr.resolve import Resolver
from opgen.expr.scope import INT, SIZES, TENSOR, Axes, Symbol
from opgen.expr.text import unparse
from opgen.semantics import patterns
from opgen.semantics.context import LAYOUTS, Context
from opgen.semantics.model import Check, Let
from opgen.semantics.patterns import ONE, WILDCARD, ZERO, Placed, Placement
from opgen.spec.model import Named
from opgen.spec.source import fault as located


@dataclass
class _Shaped:
    """An input and its shapes. A list's first tensor binds, and all are checked."""

    written: Named
    source: Node
    absent: Node
    is_list: bool
    placements: list[Placement] = field(default_factory=list)
    # Which of several shapes it has, once that is known.
    form: Node | None = None
    # The names that it gave values to.
    gave: set[str] = field(default_factory=set)

    @property
    def is_single(self) -> bool:
        return len(self.written.values) == 1

    @property
    def is_sure(self) -> bool:
        return self.absent == Constant(False)


class Binder:
    def __init__(self, context: Context) -> None:
        self.context = context
        written = [s for s in context.op.infer_meta.shape if s.name in context.scope]
        self.tensors = [self._shaped(each) for each in written]
        shapes = [shape for each in written for shape in each.values]
        found = (name for shape in shapes for name in patterns.dimensions_in(shape))
        self.dimensions = [
            name
            for name in dict.fromkeys(found)
            if name not in context.scope and name not in context.awaited
        ]
        self.groups = {name for shape in shapes for name in patterns.stars(shape)}
        context.awaited.update(self.dimensions)

    def _shaped(self, written: Named) -> _Shaped:
        name, absent = Name(written.name), self.context.is_absent(written.name)
        if self.context.scope.symbols[written.name].sort == TENSOR:
            return _Shaped(written, name, absent, is_list=False)
        absent = nodes.any_of([absent, Binary("==", call("len", name), ZERO)])
        return _Shaped(written, nodes.Index(name, ZERO), absent, is_list=True)

    def bind(self) -> None:
        """A tensor that is always there has the first say on a dimension."""
        context = self.context
        attempts = [
            partial(attempt, sure)
            for sure in (True, False)
            for attempt in (self._bind_dimension, self._choose_form)
        ]
        while True:
            context.run_ready()
            self._place()
            context.run_ready()
            if not any(attempt() for attempt in attempts):
                break
        context.stop_if_faulty()
        self._refuse_unsolved()
        for tensor in self.tensors:
            self._record_axes(tensor)

    def _place(self) -> None:
        context = self.context
        for tensor in self.tensors:
            shapes = tensor.written.values
            open_ended = {*context.awaited, WILDCARD}
            counts = [sum(s in open_ended for s in patterns.stars(p)) for p in shapes]
            if tensor.placements or max(counts) > 1:
                continue
            tensor.placements = self._placed(tensor, tensor.source)
            if tensor.is_single:
                self._check(tensor, ranks_only=True)
            if tensor.is_single or tensor.is_list:
                context.later(shapes, partial(self._check, tensor), tensor.written.span)

    def _placed(self, tensor: _Shaped, source: Node) -> list[Placement]:
        unknown = self.context.awaited
        return [patterns.place(each, source, unknown) for each in tensor.written.values]

    def _symbol(self, name: str) -> Symbol:
        return Symbol(SIZES, group=True) if name in self.groups else Symbol(INT)

    def _expected(self, item: Node) -> Node:
        """An item, resolved as if every dimension had its value."""
        symbols = {name: self._symbol(name) for name in self.dimensions}
        resolver = Resolver(self.context.scope.with_symbols(symbols))
        if isinstance(item, Starred):
            return resolver.of(SIZES, Name(item.id, span=item.span))
        return resolver.integer(item)

    def _solution(self, placed: Placed, unknown: set[str]) -> tuple[str, Node] | None:
        if len(unknown) != 1 or (name := min(unknown)) not in self.dimensions:
            return None
        if WILDCARD in nodes.names(placed.item):
            return None
        value = patterns.solve(self._expected(placed.item), name, placed.actual)
        return None if value is None else (name, value)

    def _bind_dimension(self, sure: bool) -> bool:
        found = [
            (not isinstance(placed.item, Name | Starred), tensor, *solution)
            for tensor in self.tensors
            if tensor.is_single and tensor.is_sure == sure and tensor.placements
            for placed in tensor.placements[0].items
            if (solution := self._solution(placed, self.context.unknown(placed.item)))
        ]
        if not found:
            return False
        found.sort(key=lambda each: each[0])
        name = found[0][2]
        sources = [each for each in found if each[2] == name][: 1 if sure else None]
        value = self._filler(name, ZERO)
        for _, tensor, _, solved in reversed(sources):
            value = nodes.choice(nodes.negation(tensor.absent), solved, value)
        self._let(sources[0][1], name, value)
        return True

    def _filler(self, name: str, size: Node) -> Node:
        return call("shape") if name in self.groups else size

    def _let(self, tensor: _Shaped, name: str, value: Node) -> None:
        tensor.gave.add(name)
        self.context.let(name, value, self._symbol(name))

    def _choose_form(self, sure: bool) -> bool:
        for tensor in self.tensors:
            if tensor.is_single or tensor.form or tensor.is_sure != sure:
                continue
            solved = [self._solve_all(each) for each in tensor.placements]
            if solved and None not in solved:
                self._bind_form(tensor, [each or {} for each in solved])
                return True
        return False

    def _solve_all(self, placement: Placement) -> dict[Node, Node] | None:
        """The values that one shape gives its unknown names, if it gives them all."""
        values: dict[Node, Node] = {}

        def unknown(placed: Placed) -> set[str]:
            return {
                n for n in self.context.unknown(placed.item) if Name(n) not in values
            }

        while left := [each for each in placement.items if unknown(each)]:
            solutions = (self._solution(each, unknown(each)) for each in left)
            if (solution := next(filter(None, solutions), None)) is None:
                return None
            values[Name(solution[0])] = nodes.substitute(solution[1], values)
        return values

    def _bind_form(self, tensor: _Shaped, solved: list[dict[Node, Node]]) -> None:
        value: Node = Constant(-1)
        for index in reversed(range(len(solved))):
            fits = self._fits(tensor.placements[index], solved[index])
            value = nodes.choice(fits, Constant(index), value)
        value = nodes.choice(tensor.absent, ZERO, value)
        form = self.context.let(f"{tensor.written.name} form", value, Symbol(INT))
        tensor.form = form
        message = self._complaint(tensor, tensor.source)
        self.context.steps.append(Check(Binary("!=", form, Constant(-1)), message))
        for name in dict.fromkeys(unparse(n) for each in solved for n in each):
            omitted = self._filler(name, ONE)
            value = _by_form(form, [each.get(Name(name), omitted) for each in solved])
            absent = self._filler(name, ZERO)
            self._let(tensor, name, nodes.choice(tensor.absent, absent, value))

    def _fits(self, placement: Placement, values: dict[Node, Node]) -> Node:
        return nodes.all_of([placement.has_rank, *self._equations(placement, values)])

    def _equations(
        self, placement: Placement, values: dict[Node, Node]
    ) -> Iterator[Node]:
        lets = (step for step in self.context.steps if isinstance(step, Let))
        bound: dict[Node, Node] = {Name(each.name): each.value for each in lets}
        for placed in placement.items:
            if placed.item in (Name(WILDCARD), Starred(WILDCARD)):
                continue
            expected = nodes.substitute(self._expected(placed.item), values)
            if placed.actual not in (expected, bound.get(expected)):
                yield Binary("==", placed.actual, expected)
            if any(
                isinstance(n, Binary) and n.operator == "+"
                for n in nodes.walk(expected)
            ):
                used = [
                    Name(n) for n in nodes.names(placed.item) if n in self.dimensions
                ]
                sizes = (values.get(n, n) for n in used if n.id not in self.groups)
                yield from (Binary(">=", size, ZERO) for size in sizes)

    def _check(self, tensor: _Shaped, ranks_only: bool = False) -> None:
        name = tensor.written.name
        source, absent, over = tensor.source, tensor.absent, None
        placements = tensor.placements
        if tensor.is_list:
            over = (f"{name} item", name)
            source, absent = self.context.declare(over[0], Symbol(TENSOR)), Constant(
                False
            )
            placements = [_moved(each, tensor.source, source) for each in placements]
        if ranks_only:
            fits = placements[0].has_rank
        elif tensor.is_single:
            fits = nodes.all_of(self._equations(placements[0], {}))
        else:
            fits = nodes.any_of(self._fits(each, {}) for each in placements)
        if (condition := nodes.any_of([absent, fits])) != Constant(True):
            message = self._complaint(tensor, source, with_values=not ranks_only)
            self.context.steps.append(Check(condition, message, over=over))

    def _complaint(
        self, tensor: _Shaped, source: Node, with_values: bool = True
    ) -> tuple[str | Node, ...]:
        shapes = tensor.written.values
        subject = "a tensor of " * tensor.is_list + f"'{tensor.written.name}'"
        needed = " or ".join(map(unparse, shapes))
        message: list[str | Node] = [
            f"{subject} has shape ",
            Attribute(source, "shape"),
        ]
        message.append(f", but needs {needed}")
        symbols = self.context.scope.symbols
        shown = [
            name
            for name in nodes.names(nodes.Tuple(shapes))
            if with_values and name in symbols and symbols[name].sort in (INT, SIZES)
            if (name not in tensor.gave or tensor.is_list)
            and not symbols[name].optional
        ]
        for index, name in enumerate(shown):
            message += [f", {'with ' * (index == 0)}{name} = ", Name(name)]
        return tuple(message)

    def _refuse_unsolved(self) -> None:
        for tensor in self.tensors:
            for shape in tensor.written.values:
                if not (unknown := sorted(self.context.unknown(shape))):
                    continue
                if LAYOUTS in unknown:
                    raise located(shape.span, "a shape cannot depend on strides")
                hint = "give it a place of its own in some input's shape"
                if not tensor.placements:
                    hint = "only one starred name of a shape can be unknown"
                message = f"the inputs' shapes do not settle '{unknown[0]}'"
                raise located(shape.span, message, hint)
            if not tensor.placements:
                message = "only one starred name of a shape can be unknown"
                raise located(tensor.written.span, message)

    def _record_axes(self, tensor: _Shaped) -> None:
        if not tensor.is_list:
            record_axes(
                self.context, tensor.written.name, tensor.placements, tensor.form
            )


def record_axes(
    context: Context, tensor: str, placements: list[Placement], form: Node | None = None
) -> None:
    """Notes where each dimension lies in a tensor, for `stride` and `strided`."""
    found = [dict(_axes_in(context, each)) for each in placements]
    for name in dict.fromkeys(name for each in found for name in each):
        options = [each.get(name, Axes(ZERO, ZERO)) for each in found]
        parts = (_by_form(form, list(part)) for part in zip(*options, strict=True))
        context.scope.axes[tensor, name] = Axes(*parts)


def _axes_in(context: Context, placement: Placement) -> Iterator[tuple[str, Axes]]:
    for item, _, start, stop in reversed(placement.items):
        factor: Node = ONE
        for term in reversed(nodes.terms_of("*", item)):
            if term in (Name(WILDCARD), Starred(WILDCARD)):
                break
            if isinstance(term, Name | Starred):
                yield term.id, Axes(start, stop, factor)
            if not isinstance(term, Starred):
                size = context.resolver.integer(term)
                factor = size if factor == ONE else Binary("*", size, factor)


def _by_form(form: Node | None, options: list[Node]) -> Node:
    value = options[-1]
    for index in reversed(range(len(options) - 1)):
        assert form
        value = nodes.choice(Binary("==", form, Constant(index)), options[index], value)
    return value


def _moved(placement: Placement, old: Node, new: Node) -> Placement:
    def move(node: Node) -> Node:
        return nodes.substitute(node, {old: new})

    items = (Placed(each.item, *map(move, each[1:])) for each in placement.items)
    return Placement(move(placement.has_rank), tuple(items))
