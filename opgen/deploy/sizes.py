"""Finds sizes with which an op takes a form of call. No tensor gets any data."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partial
from random import Random
from typing import Any, NamedTuple

from opgen.deploy.ordinary import Form, leading
from opgen.dtypes import DType
from opgen.expr import nodes
from opgen.expr.evaluate import EVALUATION_ERRORS, evaluator
from opgen.expr.nodes import Node
from opgen.runtime.call import Call
from opgen.runtime.meta import Meta
from opgen.runtime.op import Op
from opgen.runtime.parameters import REQUIRED, Parameter
from opgen.semantics.model import Analysis
from opgen.semantics.patterns import WILDCARD

_SIZE = 4096
# A large call and a skinny one, which may have other default variants.
_ROWS = (4096, 16)
# For an op whose `require` lines refuse those.
_OTHER_SIZES = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)
_LONGEST_LIST = 16
_DRAWS = 500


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
        # The dimension before the last of the first tensor.
        first = self._shapes.get(next(iter(self._leading), ""), nodes.Tuple(()))
        named = (
            name for item in nodes.children(first)[-2:-1] for name in nodes.names(item)
        )
        self._rows = next(named, "rows")
        # The draw that served the last form is the likeliest to serve the next.
        self._proven: list[_Draw] = []
        self._hopeless: list[tuple[list[str], list[Any]]] = []

    def calls(self, form: Form) -> list[Call]:
        """None at all, if the op takes no call of this form."""
        try:
            found = [self._first(form, self._usual(rows)) for rows in _ROWS]
            if not any(found):
                found = [self._first(form, self._others(form))]
        except TypeError:
            return []
        return [each for each in found if each]

    def _usual(self, rows: int) -> Iterator[_Draw]:
        for rank in (1, 2):
            yield _Draw(lambda name: rows if name == self._rows else _SIZE, (2, rank))

    def _others(self, form: Form) -> Iterator[_Draw]:
        """A search that failed is not made again for a form that differs only in dtypes."""
        yield from self._proven
        absent = [name for name, dtype in form.tensors.items() if dtype is None]
        modes = [v for v in form.attributes.values() if not isinstance(v, DType)]
        if (absent, modes) in self._hopeless:
            return
        for seed in range(_DRAWS):
            sizes = defaultdict[str, int](partial(Random(seed).choice, _OTHER_SIZES))
            yield _Draw(sizes.__getitem__, (1 + seed % 4, 1 + seed // 4 % 4))
        self._hopeless.append((absent, modes))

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
        names = [each.name for each in self._entry.arguments]
        described = list(
            zip(names, self._op.parameters, self._op.defaults, strict=True)
        )
        values = dict(form.attributes)
        for name, parameter, default in described:
            if parameter.kind != "tensor" and name not in values:
                values[name] = (
                    _made_up(parameter, draw) if default is REQUIRED else default
                )
        for name, parameter, _ in described:
            if parameter.kind == "tensor":
                dtype = form.tensors[name]
                meta = dtype and Meta(self._shape(name, draw, values), dtype)
                values[name] = [meta] if meta and parameter.is_list else meta
        return [values[name] for name in names]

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
                is_batch = name == WILDCARD != self._rows
                values[name] = () if is_batch else (draw.size(name),)
            else:
                values[name] = draw.size(name)
        return _evaluator(node)(*values.values())


@cache
def _evaluator(node: Node) -> Callable[..., Any]:
    return evaluator(node, nodes.names(node))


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
    if not parameter.is_list:
        return value
    return [value] * (parameter.length or min(draw.size("length"), _LONGEST_LIST))
