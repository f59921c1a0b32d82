"""What a variant of the CUDA GEMM may say, and the tile that it then stands for."""

from collections.abc import Collection
from typing import Any

from opgen import dtypes
from opgen.diagnostics import suggest
from opgen.runtime.gemm.cuda_gpus import Gpu
from opgen.runtime.gemm.cuda_tiles import AUTO, KERNELS, SCHEDULES, Tile, Widths, settle
from opgen.space import SpaceError, Value, Variant

PADS = ("none", "needed", "all")
LAYOUTS = ("row", "column")
ROLES = ("a", "b", "out")

_WORDS: dict[str, Collection[str]] = {
    "kernel": ("auto", *KERNELS),
    "schedule": ("auto", *SCHEDULES),
    "pad": PADS,
    **{f"layout_{role}": LAYOUTS for role in ROLES},
    **{f"dtype_{role}": dtypes.DTYPES for role in ROLES},
}
_MAY_BE_AUTO = [name for name, value in Tile._field_defaults.items() if value == AUTO]
_NAMES = [*dict.fromkeys([*Tile._fields, *_WORDS])]


def check(name: str, value: Value) -> None:
    if name not in _NAMES:
        hint = suggest(name, _NAMES) or f"it has {', '.join(_NAMES)}"
        raise SpaceError(f"the CUDA GEMM has no parameter {name!r}; {hint}")
    if name in _WORDS:
        if value not in _WORDS[name]:
            words = ", ".join(_WORDS[name])
            raise SpaceError(f"{name} is {value!r}, and must be one of {words}")
    elif name in _MAY_BE_AUTO and value == "auto":
        return
    elif type(value) is not int or value < 1:
        raise SpaceError(f"{name} is {value!r}, and must be a whole number from 1")


def tile_of(variant: Variant, best_kernel: str, widths: Widths, gpu: Gpu) -> Tile:
    """The tile, with a default for each parameter that is left out or `auto`."""
    given: dict[str, Any] = {
        name: value
        for name, value in variant.items()
        if name in Tile._fields and value != "auto"
    }
    return settle(Tile(best_kernel)._replace(**given), widths, gpu)
