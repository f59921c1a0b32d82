"""Finds the combinations of a product that pass some rules, without trying each.

A set of combinations is an integer, with a bit for each in the order of
`itertools.product`. A rule is evaluated over its own few parameters and widened to such
a mask, so that applying it is one `&`. Large products go by in blocks: the leading
parameters are fixed, and the mask covers the rest.
"""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import product, zip_longest

from opgen.expr.evaluate import EVALUATION_ERRORS
from opgen.space.parameter import SpaceError, Value, spell
from opgen.space.rules import Rule

Row = tuple[Value, ...]

_BLOCK = 1 << 16
# Summaries that seldom repeat are not worth more memory than this many masks.
_REMEMBERED = 1 << 16


class Sieve:
    """Yields the rows that pass. `pruned[i]` counts those that fail first at `i`."""

    def __init__(
        self, names: Sequence[str], axes: Sequence[Row], rules: Sequence[Rule]
    ) -> None:
        self.names, self.axes, self.rules = names, axes, rules
        self.pruned = [0] * len(rules)
        # `sizes[i]` counts the combinations of the parameters from `i` on.
        self.sizes = [math.prod(map(len, axes[i:])) for i in range(len(axes) + 1)]
        self.fixed = sum(size >= _BLOCK for size in self.sizes[1:])
        self._tails: dict[int, Row] = {}

    def __iter__(self) -> Iterator[Row]:
        masks = [_Masks(self, rule, undefined=False) for rule in self.rules]
        lenient = [_Masks(self, rule, undefined=True) for rule in self.rules]
        for head in product(*self.axes[: self.fixed]):
            alive = self.everything(self.fixed)
            count = self.sizes[self.fixed]
            for index, rule in enumerate(self.rules):
                if count * 64 < masks[index].table_size:
                    alive = self._one_by_one(rule, head, alive)
                else:
                    passed = alive & masks[index].of_block(head)
                    if masks[index].met_undefined:
                        # Only a row that the earlier rules let through is at fault.
                        either = alive & lenient[index].of_block(head)
                        self._one_by_one(rule, head, either ^ passed)
                    alive = passed
                self.pruned[index] += count - (count := alive.bit_count())
                if not alive:
                    break
            for bit in _set_bits(alive):
                yield head + self._tail(bit)

    def everything(self, position: int) -> int:
        return (1 << self.sizes[position]) - 1

    def _tail(self, bit: int) -> Row:
        """The values of the parameters that vary within a block."""
        if (tail := self._tails.get(bit)) is None:
            tail = self._tails[bit] = tuple(
                [
                    self.axes[i][bit // self.sizes[i + 1] % len(self.axes[i])]
                    for i in range(self.fixed, len(self.axes))
                ]
            )
        return tail

    def _one_by_one(self, rule: Rule, head: Row, alive: int) -> int:
        passed = bytearray((alive.bit_length() + 7) // 8)
        for bit in _set_bits(alive):
            row = head + self._tail(bit)
            try:
                if rule.test(*[row[i] for i in rule.positions]):
                    passed[bit >> 3] |= 1 << (bit & 7)
            except EVALUATION_ERRORS as error:
                where = (f" {self.names[i]}={spell(row[i])}" for i in rule.positions)
                message = f"cannot evaluate this for{','.join(where) or ' any variant'}"
                raise SpaceError(f"{message}: {error}", rule.span) from None
        return int.from_bytes(passed, "little")


class _Masks:
    """One rule's mask for each block. A row that it cannot judge gets `undefined`."""

    def __init__(self, sieve: Sieve, rule: Rule, undefined: bool) -> None:
        self.sieve, self.rule, self.undefined = sieve, rule, undefined
        self.met_undefined = False
        self.table_size = math.prod(
            len(sieve.axes[i]) for i in rule.positions if i >= sieve.fixed
        )
        self._known: dict[tuple[int, Hashable], int] = {}
        self._widen = lru_cache(_REMEMBERED)(self._widened)

    def of_block(self, head: Row) -> int:
        values = tuple(head[i] for i in self.rule.positions if i < len(head))
        if len(values) == len(self.rule.positions):
            return self.sieve.everything(len(head)) if self._passes(values) else 0
        return self._mask(values, len(head))

    def _mask(self, values: Row, start: int) -> int:
        """The mask over the parameters from `start` on, given the earlier values."""
        depth = len(values)
        try:
            state = (depth, self.rule.summaries[depth](*values))
        except EVALUATION_ERRORS:
            state = (-depth, values)
        if (mask := self._known.get(state)) is not None:
            return mask

        position = self.rule.positions[depth]
        axis = self.sieve.axes[position]
        if depth + 1 < len(self.rule.positions):
            parts = [self._mask((*values, each), position + 1) for each in axis]
        else:
            full = self.sieve.everything(position + 1)
            parts = [full if self._passes((*values, each)) else 0 for each in axis]
        if len(self._known) == _REMEMBERED:
            self._known.clear()
        mask = self._known[state] = self._widen(tuple(parts), position, start)
        return mask

    def _widened(self, parts: tuple[int, ...], position: int, start: int) -> int:
        """Joins a parameter's masks, and repeats them over those the rule ignores."""
        axes, sizes = self.sieve.axes, self.sieve.sizes
        mask = _joined(parts, sizes[position + 1])
        for ignored in reversed(range(start, position)):
            mask = _joined([mask] * len(axes[ignored]), sizes[ignored + 1])
        return mask

    def _passes(self, values: Row) -> object:
        try:
            return self.rule.test(*values)
        except EVALUATION_ERRORS:
            self.met_undefined = True
            return self.undefined


def _joined(masks: Sequence[int], width: int) -> int:
    """Masks of `width` bits, end to end. Pairing them keeps the work near linear."""
    while len(masks) > 1:
        pairs = zip_longest(masks[::2], masks[1::2], fillvalue=0)
        masks = [low | high << width for low, high in pairs]
        width *= 2
    return masks[0]


def _set_bits(mask: int) -> Iterator[int]:
    return (match.start() for match in re.finditer("1", f"{mask:b}"[::-1]))
