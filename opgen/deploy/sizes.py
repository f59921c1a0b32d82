"""Finds sizes with which an op takes a form of call. No tensor gets any data."""

import random
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from opgen.deploy.ordinary import Form, leading
from opgen.expr import nodes
from opgen.expr.evaluate import EVALUATION_ERRORS, evaluate
from opgen.expr.nodes import Node
from opgen.runtime.call import Call
from opgen.runtime.meta import Meta
from opgen.runtime.op import Op
from opgen.runtime.parameters import Parameter
from opgen.semantics.model import Analysis

_SIZE = 4096
# A large call and a skinny one, which may have other default variants.
_ROWS = (4096, 16)
# For an op whose `require` lines refuse those.
_OTHER_SIZES = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)
_DRAWS = 2000


class _Draw(NamedTuple):
    """One choice of every size."""

    # Of a dimension or an attribute, by its name.
    size: Callable[[str], int]
    # The ranks of the tensors with no written shape: the leading ones, and the rest.
    ranks: tuple[int, int]


class Sizer:
    def __init__(self, op: Op, analysis: Analysis) -> None:
        self._op, self._entry, self._leading = op, analysis.entry, leading(analysis)
        self._shapes = {
            each.name: each.values[0] for each in self._entry.infer_meta.shape
        }
        first = self._shapes.get(next(iter(self._leading), ""))
        self._rows = next(iter(nodes.names(first) if first else ()), "rows")
        # Draws that served another form, and so are the likeliest to serve the next.
        self._proven: list[_Draw] = []

    def calls(self, form: Form) -> list[Call]:
        """None at all, if the op takes no call of this form."""
        try:
            usual = (self._first(form, self._usual(rows)) for rows in _ROWS)
            found = [*filter(None, usual)] or [self._first(form, self._random())]
        except TypeError:
            return []
        return [*filter(None, found)]

    def _usual(self, rows: int) -> Iterator[_Draw]:
        for rank in (1, 2):
            yield _Draw(lambda name: rows if name == self._rows else _SIZE, (2, rank))

    def _random(self) -> Iterator[_Draw]:
        yield from self._proven
        for seed in range(0 if self._proven else _DRAWS):

            def size(name: str, seed: int = seed) -> int:
                return random.Random(f"{seed} {name}").choice(_OTHER_SIZES)

            yield _Draw(size, (1 + seed % 4, 1 + seed // 4 % 4))

    def _first(self, form: Form, draws: Iterator[_Draw]) -> Call | None:
        for draw in draws:
            try:
                call = Call(self._op, self._arguments(form, draw))
            except ValueError:
                continue
            self._proven = [draw]
            return call
        return None

    def _arguments(self, form: Form, draw: _Draw) -> list[Any]:
        pairs = list(zip(self._op.parameters, self._entry.arguments, strict=True))
        values = dict(form.attributes)
        for parameter, argument in pairs:
            if parameter.kind != "tensor" and argument.name not in values:
                default = argument.default
                given = default.value if default else _made_up(parameter, draw)
                values[argument.name] = given
        for parameter, argument in pairs:
            if parameter.kind == "tensor":
                dtype = form.tensors[argument.name]
                meta = dtype and Meta(self._shape(argument.name, draw, values), dtype)
                values[argument.name] = [meta] if meta and parameter.is_list else meta
        return [values[argument.name] for _, argument in pairs]

    def _shape(self, name: str, draw: _Draw, known: dict[str, Any]) -> tuple[int, ...]:
        if name in self._shapes:
            try:
                return tuple(self._value(self._shapes[name], draw, known))
            except EVALUATION_ERRORS as error:
                raise ValueError(error) from None
        rank = draw.ranks[name not in self._leading]
        has_rows = rank > 1 and name not in self._leading[1:]
        first = draw.size(self._rows if has_rows else "columns")
        return (first, *[draw.size("columns")] * (rank - 1))

    def _value(self, node: Node, draw: _Draw, known: dict[str, Any]) -> Any:
        lets = {each.name: each.values[0] for each in self._entry.infer_meta.let}
        starred = {n.id for n in nodes.walk(node) if isinstance(n, nodes.Starred)}
        values = {}
        for name in nodes.names(node):
            if name in known:
                values[name] = known[name]
            elif name in lets:
                values[name] = self._value(lets[name], draw, known)
            elif name in starred:
                values[name] = (
                    () if name == "_" and self._rows != "_" else (draw.size(name),)
                )
            else:
                values[name] = draw.size(name)
        return evaluate(node, values)


def _made_up(parameter: Parameter, draw: _Draw) -> Any:
    """A value for an attribute that has no default."""
    value: Any
    if parameter.record:
        value = parameter.record(*(_made_up(each, draw) for each in parameter.fields))
    elif parameter.kind == "int":
        value = draw.size(parameter.name)
    else:
        plain = {"bool": False, "float": 1.0, "scalar": 1.0, "str": "", "opaque": None}
        value = (plain | {"dtype": "float32"}).get(parameter.kind, "auto")
    return [value] * (parameter.length or 1) if parameter.is_list else value
