"""The variants of the CPU's GEMM, which are `GemmTile`s of cpu/gemm.h."""

from collections.abc import Iterator
from functools import cache

from opgen.runtime.gemm.problem import Problem, Unit
from opgen.space import Space, Variant

# In the order of `GemmTile`'s template arguments.
_DEFAULT = {"tile_m": 6, "tile_k": 512, "cache_percent": 50}
_LEGAL = {
    "tile_m": (2, 4, 6, 8, 12),
    "tile_k": range(8, 1025, 8),
    "cache_percent": range(1, 101),
}


@cache
def default_space(target: str | None = None) -> Space:
    """The same for any processor: C++ sizes a tile by the registers and cache it finds."""
    return Space(
        {"tile_m": [6, 4, 8], "tile_k": [512, 256, 1024], "cache_percent": [50, 25]}
    )


def candidates(problem: Problem, space: Space) -> Iterator[Variant]:
    """The legal variants, those most like the default first.

    Shape plays no part. Each variant picks its kernel and blocks at run time, so one
    compile serves a program's small, skinny and large products alike.
    """

    def departures(variant: Variant) -> int:
        return sum(variant.get(name, best) != best for name, best in _DEFAULT.items())

    legal = (variant for variant in space if refusal(problem, variant) is None)
    return iter(sorted(legal, key=departures))


def refusal(problem: Problem, variant: Variant) -> str | None:
    """Why the core cannot be compiled with this variant, if it cannot."""
    for name, legal in _LEGAL.items():
        value = variant.get(name, _DEFAULT[name])
        if type(value) is not int or value not in legal:
            listed = legal if len(legal) < 6 else (*legal[:2], "...", legal[-1])
            return f"{name} is {value}, and the CPU takes {', '.join(map(str, listed))}"
    return None


def unit(problem: Problem, variant: Variant) -> Unit:
    arguments = (str(variant.get(name, value)) for name, value in _DEFAULT.items())
    return Unit("opgen/cpu/gemm.h", f"opgen::cpu::GemmTile<{', '.join(arguments)}>")
