"""The things about a call that can vary, each with the values that it may take."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from opgen.expr import nodes
from opgen.spec.model import Argument, Default, Kind, Sample
from opgen.trial.outline import Options, Outline

# Multiples of any vector's width, and unlike each other, so that no two get confused.
_ROUND_SIZES = (16, 32, 8, 64)
_SPARE_SIZES = (1, 2, 3, 4, 8, 16, 32, 64, 128, 256)
_SPARE_LENGTHS = (1, 3, 4, 8, 16)
_GROUPS = ((8,), (), (2, 3))
# Its low end, its high end and its middle.
_PLACES_IN_RANGE = (0.0, 1.0, 0.5)
_MADE_UP: dict[Kind, Sequence[Any]] = {
    Kind.BOOL: [False, True],
    Kind.STR: [""],
    Kind.INT: [2],
    Kind.FLOAT: [0.5],
    Kind.SCALAR: [0.5],
    Kind.DTYPE: ["float32"],
    Kind.ROUND_MODE: ["auto"],
    Kind.OVERFLOW: ["auto"],
}


class Knob(NamedTuple):
    # A dimension; a starred one; a tensor's form, dtype or number; an attribute's value.
    kind: Literal["size", "group", "form", "dtype", "count", "value"]
    name: str


Setting = Mapping[Knob, Any]
# One for all the lists that are made up, since their lengths must often agree.
LENGTH = Knob("count", "the lists")


def knobs_of(outline: Outline, samples: Mapping[str, Sample]) -> dict[Knob, Options]:
    forms = [f for each in outline.shapes.values() for f in (*each.usual, *each.spare)]
    used = [node for form in forms for node in nodes.walk(form)]
    starred = dict.fromkeys(n.id for n in used if isinstance(n, nodes.Starred))
    named = dict.fromkeys(n.id for n in used if isinstance(n, nodes.Name))
    taken = {*outline.lets, *starred, *(each.name for each in outline.arguments)} - {
        "_"
    }
    sizes = [*outline.sizes, *_SPARE_SIZES]

    knobs = {
        Knob("group", name): Options(_GROUPS, [(1,), (16,), (8, 8)]) for name in starred
    }
    for index, name in enumerate(each for each in named if each not in taken):
        knobs[Knob("size", name)] = Options([_ROUND_SIZES[index % 4]], sizes)
    knobs |= {Knob("form", name): o for name, o in outline.shapes.items()}
    knobs |= {Knob("dtype", name): o for name, o in outline.dtypes.items()}
    for argument in outline.arguments:
        name, type_ = argument.name, argument.type
        if type_.kind is Kind.TENSOR:
            counts = [2, 1, 3] if type_.is_list else [1]
            knobs[Knob("count", name)] = Options(counts + [0] * argument.optional)
        elif name in samples:
            places = range(len(samples[name].values)) or _PLACES_IN_RANGE
            knobs[Knob("value", name)] = Options(places)
        elif name in named and type_.kind is Kind.INT and not argument.default:
            knobs[Knob("size", name)] = Options([_ROUND_SIZES[1]], sizes)
        elif name not in outline.dtypes:
            knobs |= _attribute(outline, argument, name, sizes)
    return knobs


def _attribute(
    outline: Outline, argument: Argument, name: str, sizes: Sequence[int]
) -> Iterator[tuple[Knob, Options]]:
    """A record has a knob for each field. A default comes first, where there is one."""
    record, default = argument.type.record, argument.default
    if record and (default is None or default.value):
        for index, field in enumerate(record.fields):
            if default and isinstance(default.value, tuple):
                field = replace(field, default=Default("", default.value[index]))
            yield from _attribute(outline, field, f"{name}.{field.name}", sizes)
        return
    kind = argument.type.kind
    words = outline.words[name.partition(".")[0]]
    made = words if kind is Kind.STR and words else _MADE_UP.get(kind, [None])
    spare: Sequence[Any] = [0, *sizes] if kind is Kind.INT else ()
    if argument.type.is_list:
        length = argument.type.length or 2
        made, spare = ([[v] * length for v in each] for each in (made, spare))
        yield LENGTH, Options([2], _SPARE_LENGTHS)
    if argument.default:
        # A user's kernel may trust a number that its entry puts no limit on.
        is_safe = outline.is_builtin and kind in (Kind.INT, Kind.FLOAT)
        is_listed = kind is Kind.BOOL or (kind is Kind.STR and bool(words))
        made = [argument.default.value, *(made if is_safe or is_listed else ())]
    yield Knob("value", name), Options(made, spare)


def settings_near(
    start: Setting, knobs: Mapping[Knob, Options], draws: int
) -> Iterator[Setting]:
    """`start`, then each turn of one of the knobs, then draws that turn ever more."""
    free = {knob: [*each.usual, *each.spare] for knob, each in knobs.items()}
    free = {knob: values for knob, values in free.items() if len(values) > 1}
    yield start
    yield from ({**start, knob: v} for knob, values in free.items() for v in values)
    rng = random.Random(0)
    for index in range(draws):
        share = 0.2 + 0.8 * index / draws
        turned = {k: rng.choice(v) for k, v in free.items() if rng.random() < share}
        yield {**start, **turned}
