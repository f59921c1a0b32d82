"""A space: the legal combinations of some parameters, each with a key."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, reduce
from itertools import accumulate
from operator import and_, getitem, or_
from types import MappingProxyType
from typing import Any, NamedTuple

from opgen.expr import nodes
from opgen.expr.nodes import Node
from opgen.expr.parse import parse
from opgen.expr.text import unparse
from opgen.space import rules
from opgen.space.parameter import KEY_BITS, Parameter, SpaceError, Value, Variant, spell
from opgen.space.sieve import Row, Sieve

MAX_COMBINATIONS = 10**9
MAX_VARIANTS = 10**6
UNSELECTED = "in no `select` group"

# Says why a variant is illegal, or gives `None`.
Predicate = Callable[[Variant], str | None]


class Group(NamedTuple):
    """An entry of `select`: some values of every parameter."""

    values: Mapping[str, Sequence[Value]]
    tags: Mapping[str, Value] = MappingProxyType({})


def _empty(pruned: Mapping[str, int]) -> SpaceError:
    reasons = "; ".join(f"{why} ({count:,})" for why, count in pruned.items())
    return SpaceError(f"this space has no legal variant. Pruned by: {reasons}")


class Space:
    """Iterates over its legal variants: group by group, the last parameter fastest.

    `require` holds expressions and predicates. An expression that names more than
    parameters is left in `per_call`. `pruned` counts each illegal combination once,
    under the first rule that it breaks, predicates coming last. `notes` are remarks for
    `opgen variants` to show. A faulty or empty space raises `SpaceError`.
    """

    def __init__(
        self,
        params: Mapping[str, Parameter | Iterable[Value]],
        select: Iterable[Group] = (),
        require: Iterable[str | Node | Predicate] = (),
        notes: Iterable[str] = (),
    ) -> None:
        self.parameters = {
            name: each if isinstance(each, Parameter) else Parameter(each)
            for name, each in params.items()
        }
        self.params = {name: each.values for name, each in self.parameters.items()}
        self.select = tuple(map(self._declared, select))
        self.require = tuple(parse(r) if isinstance(r, str) else r for r in require)
        self.notes = tuple(notes)
        self.per_call = tuple(
            each
            for each in self.require
            if isinstance(each, Node) and not self.params.keys() >= {*nodes.names(each)}
        )
        self.bits = sum(each.bits for each in self.parameters.values())
        self.combinations = math.prod(map(len, self.params.values()))
        self.pruned: Counter[str] = Counter()

        groups = self.select or (Group(self.params),)
        selected = sum(math.prod(map(len, each.values.values())) for each in groups)
        if selected > MAX_COMBINATIONS:
            raise SpaceError(
                "a space is limited to 10^9 combinations, and this has more"
            )
        if self.bits > KEY_BITS:
            raise SpaceError(
                f"a key has {KEY_BITS} bits, but these parameters take {self.bits}"
            )
        self._rows = self._legal_rows(groups)
        if not self._rows:
            raise _empty(self.pruned)

    @classmethod
    def of(
        cls, variants: Iterable[Variant], pruned: Mapping[str, int] | None = None
    ) -> Space:
        """Exactly these variants, in order. `pruned` says why others were left out."""
        listed = list(variants)
        if not listed:
            raise _empty(pruned or {})
        space = cls(
            {name: dict.fromkeys(each[name] for each in listed) for name in listed[0]},
            [Group({name: (value,) for name, value in v.items()}) for v in listed],
        )
        space.pruned = Counter(pruned)
        space.combinations = len(space) + space.pruned.total()
        return space

    def __len__(self) -> int:
        return len(self._rows)

    def __iter__(self) -> Iterator[dict[str, Value]]:
        names = tuple(self.params)
        return (dict(zip(names, row, strict=True)) for row in self._rows)

    def __contains__(self, variant: Variant) -> bool:
        try:
            self.encode(variant)
        except ValueError:
            return False
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Space) and self._declaration == other._declaration

    def __hash__(self) -> int:
        return hash(self._declaration)

    def __repr__(self) -> str:
        return f"<Space of {len(self):,} variants over {', '.join(self.params)}>"

    def keys(self) -> Iterator[int]:
        """Each legal variant's key, in order."""
        return iter(self._by_key)

    def encode(self, variant: Variant) -> int:
        """A legal variant's key: its parameters' codes, the first lowest."""
        if variant.keys() != self.params.keys():
            given = ", ".join(map(str, variant))
            raise ValueError(f"a variant names {', '.join(self.params)}; got {given}")
        key = 0
        for (name, parameter), shift in zip(
            self.parameters.items(), self._shifts, strict=True
        ):
            key |= parameter.codes[self._value(name, variant[name])] << shift
        if key not in self._by_key:
            raise ValueError(f"{self.name(variant)} is not a legal variant")
        return key

    def decode(self, key: int) -> dict[str, Value]:
        """The legal variant that has this key."""
        if key not in self._by_key:
            raise ValueError(f"{key!r} is not the key of a legal variant")
        return dict(zip(self.params, self._by_key[key], strict=True))

    def name(self, variant: Variant) -> str:
        """A readable name, from the parameters that have more than one value."""
        return ",".join([f"{name}={spell(variant[name])}" for name in self._varying])

    def tags(self, variant: Variant) -> dict[str, Value]:
        """The tags of the groups that hold `variant`. The earlier group's tag wins."""
        tags: dict[str, Value] = {}
        for group in reversed(self._tagged):
            if all(variant[n] in v for n, v in group.values.items()):
                tags.update(group.tags)
        return tags

    def to_data(self) -> dict[str, Any]:
        """The declaration in plain literals, for a space without predicates."""
        lines = [unparse(each) for each in self.require if isinstance(each, Node)]
        if len(lines) < len(self.require):
            raise TypeError("a Python predicate cannot be written as a literal")
        params = {
            name: {
                "values": [*each.values],
                "bits": each.bits,
                "by_value": each.by_value,
            }
            for name, each in self.parameters.items()
        }
        select = [
            {
                "values": {n: [*v] for n, v in group.values.items()},
                "tags": {**group.tags},
            }
            for group in self.select
        ]
        data = {"params": params, "select": select, "require": lines}
        return {key: value for key, value in data.items() if value}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Space:
        return cls(
            {name: Parameter(**each) for name, each in data["params"].items()},
            [Group(**each) for each in data.get("select", ())],
            data.get("require", ()),
        )

    @cached_property
    def _declaration(self) -> tuple[object, ...]:
        fields = [(n, p.values, p.bits, p.by_value) for n, p in self.parameters.items()]
        return repr(fields), repr(self.select), self.require

    @cached_property
    def _varying(self) -> list[str]:
        return [n for n, values in self.params.items() if values[1:]] or [*self.params]

    @cached_property
    def _tagged(self) -> list[Group]:
        return [group for group in self.select if group.tags]

    @cached_property
    def _shifts(self) -> list[int]:
        widths = [each.bits for each in self.parameters.values()]
        return [*accumulate(widths, initial=0)][:-1]

    @cached_property
    def _by_key(self) -> dict[int, Row]:
        fields = [
            {value: code << shift for value, code in each.codes.items()}
            for each, shift in zip(self.parameters.values(), self._shifts, strict=True)
        ]
        return {sum(map(getitem, fields, row)): row for row in self._rows}

    def _declared(self, group: Group) -> Group:
        """`group`, with its parameters in order and its values as declared."""
        values = {
            name: tuple(self._value(name, each) for each in group.values[name])
            for name in self.params
        }
        return Group(values, dict(group.tags))

    def _value(self, name: str, given: object) -> Value:
        if (value := self.parameters[name].find(given)) is None:
            raise SpaceError(f"{given!r} is not a value of {name!r}")
        return value

    def _legal_rows(self, groups: Sequence[Group]) -> list[Row]:
        names = tuple(self.params)
        predicates = [each for each in self.require if not isinstance(each, Node)]
        rows: list[Row] = []
        for row in self._sifted(groups):
            if predicates:
                variant = dict(zip(names, row, strict=True))
                if reason := next(filter(None, (p(variant) for p in predicates)), None):
                    self.pruned[reason] += 1
                    continue
            if len(rows) == MAX_VARIANTS:
                raise SpaceError(
                    "a space is limited to 10^6 legal variants, and this has more"
                )
            rows.append(row)
        self.pruned[UNSELECTED] = self.combinations - len(rows) - self.pruned.total()
        self.pruned = +self.pruned
        return rows

    def _sifted(self, groups: Sequence[Group]) -> Iterator[Row]:
        """The rows of the groups' union that pass the expressions."""
        names = tuple(self.params)
        required = [
            rules.requirement(each, names)
            for each in self.require
            if isinstance(each, Node) and each not in self.per_call
        ]
        members: list[dict[Value, int]] = [defaultdict(int) for _ in names]
        for index, group in enumerate(groups):
            axes = [tuple(group.values[name]) for name in names]
            overlapping = reduce(
                and_,
                (
                    reduce(or_, (holders.get(value, 0) for value in axis))
                    for holders, axis in zip(members, axes, strict=True)
                ),
                (1 << index) - 1,
            )
            fresh = [rules.in_no_group(members, overlapping)] if overlapping else []
            sieve = Sieve(names, axes, fresh + required)
            yield from sieve
            for rule, count in zip(required, sieve.pruned[len(fresh) :], strict=True):
                self.pruned[rule.reason] += count
            for holders, axis in zip(members, axes, strict=True):
                for value in axis:
                    holders[value] |= 1 << index
