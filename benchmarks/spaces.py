"""Listing large spaces, against nested loops that test each combination."""

import itertools
import json
import tempfile
from pathlib import Path

import opgen
from benchmarks.timing import best_seconds, print_table

# What makes a float16 tile legal on AMD's gfx942.
GFX942_RULES = [
    "(warp_m, warp_n, warp_k) in [(1, 4, 1), (2, 2, 1), (4, 1, 1)]",
    *(f"tile_{axis} % (warp_{axis} * warp_tile_{axis}) == 0" for axis in "mnk"),
    '2 * (tile_m + tile_n) * tile_k <= (32768 if pipeline == "compv4" else 65536)',
    'pipeline == "mem" or scheduler == "intrawave"',
    "(warp_tile_m, warp_tile_n, warp_tile_k) in [(32, 32, 8), (16, 16, 16),"
    " (32, 32, 16), (16, 16, 32), (4, 64, 16), (64, 4, 16)]",
]


def gemm_tiles(tiles: range) -> dict[str, list[object]]:
    return {
        **{f"tile_{axis}": [*tiles] for axis in "mnk"},
        "warp_m": [4, 2, 1],
        "warp_n": [4, 2, 1],
        "warp_k": [1],
        "warp_tile_m": [4, 16, 32],
        "warp_tile_n": [16, 32, 64],
        "warp_tile_k": [8, 16, 32, 64, 128],
        "pipeline": ["compv3", "compv4", "mem"],
        "scheduler": ["intrawave", "interwave"],
    }


CASES = {
    "GEMM tiles, small": (gemm_tiles(range(64, 257, 64)), GFX942_RULES),
    "GEMM tiles": (gemm_tiles(range(32, 353, 32)), GFX942_RULES),
    "GEMM tiles, fine steps": (gemm_tiles(range(16, 257, 16)), GFX942_RULES),
    "One rule over all": (
        {name: [*range(12)] for name in "abcdef"},
        ["a * b + c * d + e * f == 100"],
    ),
}


def count_by_loops(params: dict[str, list[object]], rules: list[str]) -> int:
    """The quickest plain Python: all the rules in one compiled function."""
    test = eval(f"lambda {', '.join(params)}: ({') and ('.join(rules)})")
    return sum(itertools.starmap(test, itertools.product(*params.values())))


def measure(name: str, path: Path) -> list[str]:
    params, rules = CASES[name]
    path.write_text(json.dumps({"params": params, "require": rules}))
    space = opgen.load_space(path)
    assert len(space) == count_by_loops(params, rules)
    ours, loops = best_seconds(
        {
            "opgen": lambda: list(opgen.load_space(path)),
            "loops": lambda: count_by_loops(params, rules),
        },
        rounds=2,
    ).values()
    sizes = [f"{space.combinations:,}", f"{len(space):,}"]
    return [name, *sizes, f"{ours:.3f}", f"{loops:.3f}", f"{loops / ours:.1f}"]


def main() -> None:
    header = ["Space", "Combinations", "Legal", "opgen (s)", "Loops (s)", "Ratio"]
    with tempfile.TemporaryDirectory() as folder:
        print_table(header, (measure(name, Path(folder, "s.yaml")) for name in CASES))


if __name__ == "__main__":
    main()
