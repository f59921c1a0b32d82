"""Reads a parameter's values: a list, ranges, or both, less some exclusions."""

import re
from collections.abc import Sequence
from itertools import chain

from opgen.space import Parameter, SpaceError, Value
from opgen.space.space import MAX_COMBINATIONS, MAX_VARIANTS
from opgen.spec import readers
from opgen.spec.fields import (
    INTEGER,
    TEXT,
    Fields,
    Key,
    Table,
    either,
    list_of,
    one_or_more,
)
from opgen.spec.tree import List, Map, Tree

PARAMETER = Table(
    "a parameter",
    min=Key("The first value of a range.", INTEGER),
    max=Key("The range's inclusive end.", INTEGER),
    step=Key("The range's step; 1 by default.", INTEGER),
    ranges=Key(
        "Inclusive [first, last] or [first, last, step].", list_of(list_of(INTEGER))
    ),
    values=Key("Values, which follow those of the ranges.", one_or_more(TEXT)),
    exclude=Key("Values to leave out.", one_or_more(TEXT)),
    bits=Key("Its width in the key; by default the fewest that fit.", INTEGER),
    encode=Key("What the key stores.", {"enum": ["index", "value"]}),
)
SCHEMA = either(one_or_more(TEXT), PARAMETER.schema)

_INTEGER = re.compile(r"[-+]?(0x[\da-fA-F]+|\d+)", re.ASCII)
_FLOAT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?", re.ASCII)


def parameter(tree: Tree) -> Parameter:
    found = values(tree)
    keys = tree.values if isinstance(tree, Map) else {}
    bits = readers.integer(keys["bits"]) if "bits" in keys else None
    by_value = "encode" in keys and (
        readers.choice(keys["encode"], ("index", "value"), "encoding") == "value"
    )
    try:
        return Parameter(found, bits, by_value)
    except SpaceError as error:
        raise tree.error(str(error)) from None


def values(tree: Tree) -> list[Value]:
    """One value at least, in order: the ranges', then the listed ones."""
    if isinstance(tree, Map):
        return _of_mapping(tree)
    if found := _listed(tree):
        return found
    raise tree.error("a parameter needs at least one value")


def value(tree: Tree) -> Value:
    """A boolean or a number, where it looks like one and is not in quotes."""
    scalar = readers.scalar(tree)
    text = scalar.text
    if scalar.is_null:
        raise tree.error("a parameter's value cannot be null")
    if scalar.style:
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _INTEGER.fullmatch(text):
        return _integer(tree)
    return float(text) if _FLOAT.fullmatch(text) else text


def _listed(tree: Tree) -> list[Value]:
    return [value(item) for item in readers.items(tree)]


def _integer(tree: Tree) -> int:
    found = readers.integer(tree)
    if not -(2**63) <= found < 2**64:
        raise tree.error("this integer does not fit in 64 bits")
    return found


def _of_mapping(tree: Map) -> list[Value]:
    fields = Fields(tree, PARAMETER).values
    ranges = []
    if fields.keys() & {"min", "max", "step"}:
        for key in ("min", "max"):
            if key not in fields:
                raise tree.error(f"a range needs the key {key!r}")
        ranges.append(
            _range([fields[k] for k in ("min", "max", "step") if k in fields])
        )
    for each in readers.items(fields["ranges"]) if "ranges" in fields else ():
        if not isinstance(each, List) or len(each.items) not in (2, 3):
            raise each.error("a range is [first, last] or [first, last, step]")
        ranges.append(_range(each.items))
    if sum(map(len, ranges)) > MAX_VARIANTS:
        raise tree.error(
            "a space is limited to 10^6 legal variants, and a parameter to 10^6 values"
        )
    listed = _listed(fields["values"]) if "values" in fields else []
    if not ranges and not listed:
        raise tree.error("a parameter needs `values`, `ranges`, or `min` and `max`")
    excluded = set(_listed(fields["exclude"])) if "exclude" in fields else set()
    if found := [each for each in chain(*ranges, listed) if each not in excluded]:
        return found
    raise fields["exclude"].error("`exclude` leaves this range empty: no value is left")


def _range(bounds: Sequence[Tree]) -> range:
    first, last, step = [*map(_integer, bounds), 1][:3]
    if step <= 0:
        raise bounds[2].error(f"a range's step must be positive, not {step}")
    if first > last:
        raise bounds[0].error(f"this range is reversed: {first} is above {last}")
    if (last - first) // step >= MAX_COMBINATIONS:
        raise bounds[1].error("a space is limited to 10^9 combinations")
    return range(first, last + 1, step)
