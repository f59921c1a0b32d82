"""A user's space in C++: its keys as constants, and its parameters read from a key."""

import re
from collections.abc import Iterator
from itertools import islice

from opgen.dtypes import DTYPES
from opgen.emit.cpp import Names
from opgen.emit.names import Speller, cpp_name
from opgen.expr.cpp import string_literal
from opgen.space import Parameter, Space

MOST_CONSTANTS = 1024


def key_constants(space: Space) -> list[tuple[str, str]]:
    """The names and values of the first keys."""
    spell = Speller(cpp_name)
    return [
        (spell.fresh(re.sub(r"\W+", "_", name, flags=re.ASCII)), hex(key))
        for variant, key in islice(
            zip(space, space.keys(), strict=True), MOST_CONSTANTS
        )
        if (name := space.name(variant))
    ]


def decoded(names: Names, space: Space) -> Iterator[str]:
    shift = 0
    for name, parameter in space.parameters.items():
        code = f"(variant_key >> {shift} & {(1 << parameter.bits) - 1:#x})"
        shift += parameter.bits
        if not parameter.is_dtype:
            value = _value(parameter, code)
            yield f"[[maybe_unused]] constexpr auto {names.spell(name)} = {value};"
            continue
        types = ", ".join(DTYPES[str(each)].cpp for each in parameter.values)
        found = f"opgen::pick_t<{code}, {types}>"
        found = f"dtype_with_id<{code}>" if parameter.by_value else found
        yield f"using {names.type_of(name)} [[maybe_unused]] = {found};"


def _value(parameter: Parameter, code: str) -> str:
    if parameter.is_boolean or parameter.by_value:
        return f"{'bool' if parameter.is_boolean else 'int64_t'}{code}"
    kinds = set(map(type, parameter.values))
    held = "opgen::Text" if str in kinds else "double" if float in kinds else "int64_t"
    spelled = (string_literal(v) if isinstance(v, str) else v for v in parameter.values)
    return f"opgen::pick<{held}>({code}, {', '.join(map(str, spelled))})"
