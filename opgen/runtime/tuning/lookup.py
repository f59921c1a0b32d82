"""Which tuned variants suit a call: its own, then those of the nearest shapes."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

from opgen.runtime.tuning.calls import Signature, canonical_json, listed
from opgen.runtime.tuning.entries import Entry


class Table:
    """The entries of one kernel on one device. It keeps nothing of a lookup."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._exact: dict[str, Entry] = {}
        self._families: dict[Hashable, list[tuple[list[float], Entry]]]
        self._families = defaultdict(list)
        for entry in entries:
            self._exact[entry.call.key] = entry
            if entry.serves_neighbours:
                self._families[_family(entry.call)].append((_place(entry.call), entry))

    def variants(self, call: Signature) -> Iterator[dict[str, Any]]:
        """In order of preference. The caller takes the first that is legal."""
        if exact := self._exact.get(call.key):
            yield exact.variant
        place = _place(call)
        family = self._families.get(_family(call), ())
        for _, entry in sorted(family, key=lambda each: math.dist(each[0], place)):
            if entry is not exact and _same_order(entry.call, call):
                yield entry.variant


def _family(call: Signature) -> Hashable:
    """What two calls must share for one's winner to say anything of the other."""
    tensors = {
        name: [(each.dtype, len(each.shape)) for each in listed(layouts)]
        for name, layouts in call.tensors.items()
    }
    modes = {
        name: 0 if _is_size(value) else value for name, value in call.attributes.items()
    }
    return canonical_json([tensors, modes, call.tf32, dict(call.padding_free)])


def _is_size(attribute: object) -> bool:
    return type(attribute) is int


def _place(call: Signature) -> list[float]:
    """A call's sizes, on a scale where a doubling is the same step anywhere."""
    tensors = (listed(call.tensors[name]) for name in sorted(call.tensors))
    sizes: list[Any] = [n for each in tensors for one in each for n in one.shape]
    sizes += (value for _, value in sorted(call.attributes.items()) if _is_size(value))
    return [math.log2(abs(size) + 1) for size in sizes]


def _same_order(first: Signature, second: Signature) -> bool:
    """Whether the axes that vary in both lie in memory in the same order."""
    for name, layouts in first.tensors.items():
        for one, other in zip(
            listed(layouts), listed(second.tensors[name]), strict=True
        ):
            mine, theirs = one.order, other.order
            if [a for a in mine if a in theirs] != [a for a in theirs if a in mine]:
                return False
    return True
