import pytest

from opgen.dtypes import DTYPES
from opgen.runtime.gemm import cpu
from opgen.runtime.gemm.problem import Matrix, Problem
from opgen.space import Space

SQUARE = Matrix(DTYPES["float32"], 64, 1)
PROBLEM = Problem(64, 64, 64, 1, SQUARE, SQUARE, SQUARE)


def tiles(space):
    return [cpu.unit(PROBLEM, each).tile for each in cpu.candidates(PROBLEM, space)]


def test_every_default_variant_is_a_candidate_of_its_own():
    space = cpu.default_space(None)
    assert len(set(tiles(space))) == len(space)
    assert tiles(space)[0] == "opgen::cpu::GemmTile<6, 512, 50>"


def test_a_users_space_takes_defaults_and_loses_illegal_variants():
    assert tiles(Space({"tile_m": [5, 8, 6]})) == [
        "opgen::cpu::GemmTile<6, 512, 50>",
        "opgen::cpu::GemmTile<8, 512, 50>",
    ]


@pytest.mark.parametrize(
    ("variant", "reason"),
    [
        ({"tile_m": 5}, "tile_m is 5, and the CPU takes 2, 4, 6, 8, 12"),
        ({"tile_k": 2048}, "tile_k is 2048, and the CPU takes 8, 16, ..., 1024"),
        ({"cache_percent": True}, "cache_percent is True"),
        ({"tile_k": "8>; int x<"}, "tile_k is 8>"),
    ],
)
def test_a_refusal_says_what_is_legal(variant, reason):
    assert cpu.refusal(PROBLEM, variant).startswith(reason)
