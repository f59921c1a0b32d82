"""Composable Kernel's tile-engine configs, as the parameters of a space.

A config has the sections `problem`, `tile_config` and `trait_config`, of which the
first may be absent, or else lists the same parameters at its top level.
"""

import json
from typing import NamedTuple

from opgen.diagnostics import Span, suggest
from opgen.spec import readers
from opgen.spec.compose import compose
from opgen.spec.source import Source, fault
from opgen.spec.tree import Map, Tree

_TILES = tuple(
    f"{part}_{axis}" for part in ("tile", "warp", "warp_tile") for axis in "mnk"
)
_TRAITS = ("pipeline", "scheduler", "epilogue", "pad_m", "pad_n", "pad_k")
# The parameters that each section must have.
_SECTIONS = {"problem": (), "tile_config": _TILES, "trait_config": _TRAITS}
_FLAT_SPELLINGS = {"kPadM": "pad_m", "kPadN": "pad_n", "kPadK": "pad_k"}


class Config(NamedTuple):
    params: dict[str, Tree]
    notes: list[str]


def compose_json(source: Source) -> Tree | None:
    """Holds a `.json` file to JSON's own grammar, which is stricter than YAML's."""
    try:
        json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        span = Span(source.name, error.lineno, error.colno)
        raise fault(span, f"invalid JSON: {error.msg}") from None
    except RecursionError:
        # The composer refuses it, and names the limit.
        pass
    return compose(source)


def is_config(tree: Map) -> bool:
    return "params" not in tree.keys and any(
        key in tree.keys for key in (*_SECTIONS, *_TILES, *_TRAITS)
    )


def read_config(tree: Map) -> Config:
    config = Config({}, [])
    if tree.keys.keys().isdisjoint(_SECTIONS):
        _read_section(tree, "the config", _TILES + _TRAITS, config)
        return config
    for name, required in _SECTIONS.items():
        with tree.source.run:
            if name in tree.values:
                section = readers.mapping(tree.values[name], repr(name))
                _read_section(section, repr(name), required, config)
            elif required:
                raise tree.error(f"the config needs the section {name!r}")
    config.notes.extend(_ignored(name) for name in tree.keys if name not in _SECTIONS)
    return config


def _read_section(
    section: Map, title: str, required: tuple[str, ...], config: Config
) -> None:
    found = {}
    for key, tree in section.values.items():
        name = _FLAT_SPELLINGS.get(key, key)
        if name in found or name in config.params:
            section.keys[key].report(f"the config declares {name!r} twice")
        elif name in required or isinstance(tree, Map):
            readers.name(section.keys[key])
            found[name] = tree
        else:
            config.notes.append(_ignored(key))
    for name in required:
        if name not in found:
            near = (
                key for key in found if key not in required and suggest(key, [name])
            )
            hint = next((f"is {key!r} a misspelling of it?" for key in near), None)
            section.report(f"{title} needs the field {name!r}", hint)
    config.params.update(found)


def _ignored(name: str) -> str:
    return f"dropped {name!r}: it is a setting of Composable Kernel, not a parameter"
