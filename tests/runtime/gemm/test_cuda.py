"""The choice among the CUDA GEMM's variants. Nothing here is compiled."""

import itertools

import pytest

import opgen
from opgen.dtypes import DTYPES
from opgen.runtime.gemm import cuda
from opgen.runtime.gemm.problem import View, describe
from opgen.space import Space, SpaceError

TARGETS = ["sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_90a", "sm_120", "emulate"]


def linear(m, n, k, dtype="float16", out=None, target="sm_90a", **options):
    """Dense `x @ weight.T`."""
    return describe(
        View(DTYPES[dtype], (m, k), (k, 1)),
        View(DTYPES[dtype], (k, n), (1, k)),
        View(DTYPES[out or dtype], (m, n), (n, 1)),
        target=target,
        **options,
    )


def ranked(problem, space=None):
    return [*cuda.candidates(problem, space or cuda.default_space(problem.target))]


@pytest.mark.parametrize("target", TARGETS)
def test_every_problem_has_legal_candidates_that_end_in_simt(target):
    dtypes = [
        "float64",
        "float32",
        "bfloat16",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "int8",
    ]
    for dtype, size in itertools.product(dtypes, (0, 1, 33, 4096)):
        problem = linear(size, 4096, size, dtype, target=target, tf32=True)
        found = ranked(problem)
        assert all(variant in cuda.default_space(target) for variant in found)
        assert not any(cuda.refusal(problem, variant) for variant in found)
        assert found[-1]["kernel"] == "simt"


@pytest.mark.parametrize(
    ("dtype", "target", "kernel"),
    [
        ("bfloat16", "sm_90a", "wgmma"),
        ("float8_e4m3fn", "sm_90a", "wgmma"),
        ("int8", "sm_90a", "wgmma"),
        ("bfloat16", "sm_90", "mma"),
        ("int8", "sm_80", "mma"),
        ("float8_e4m3fn", "sm_89", "mma"),
        ("float8_e4m3fn", "sm_80", "simt"),
        ("float8_e4m3fnuz", "sm_90a", "simt"),
        ("float64", "sm_90a", "simt"),
        ("float16", "sm_75", "simt"),
    ],
)
def test_a_large_product_gets_the_best_kernel_that_the_gpu_has(dtype, target, kernel):
    assert ranked(linear(4096, 4096, 4096, dtype, target=target))[0]["kernel"] == kernel


def test_float32_uses_tensor_cores_only_when_tf32_is_asked_for():
    exact = linear(4096, 4096, 4096, "float32")
    assert {variant["kernel"] for variant in ranked(exact)} == {"simt"}
    assert "tf32" in cuda.refusal(exact, {"kernel": "wgmma"})
    assert not cuda.unit(exact, {"tile_m": 64}).cutlass
    assert ranked(exact._replace(tf32=True))[0]["kernel"] == "wgmma"


def test_block_scales_take_the_simt_kernel():
    problem = linear(4096, 4096, 4096, scaled=True)
    assert {variant["kernel"] for variant in ranked(problem)} == {"simt"}


@pytest.mark.parametrize(("target", "blocks"), [("sm_90a", 128), ("sm_80", 64)])
def test_a_skinny_product_is_cut_finely_enough_to_fill_the_gpu(target, blocks):
    best = ranked(linear(8, 4096, 4096, target=target))[0]
    assert best["kernel"] != "simt"
    assert 4096 // best["tile_n"] >= blocks


def test_a_tiny_product_does_not_wait_for_cutlass_to_compile():
    assert ranked(linear(2, 4, 3))[0]["kernel"] == "simt"


def test_only_what_is_unaligned_is_padded():
    for sizes, copied in [
        ((4095, 4096, 4096), ()),
        ((4096, 4095, 4096), ("out",)),
        ((4096, 4096, 4095), ("a", "b")),
    ]:
        problem = linear(*sizes)
        best = ranked(problem)[0]
        assert cuda.padded(problem, best) == copied
        each = 4096 * 4096 * 2 + 128
        assert cuda.unit(problem, best).workspace == len(copied) * each
        assert bool(cuda.refusal(problem, {**best, "pad": "none"})) == bool(copied)


def test_a_weight_is_not_copied_to_multiply_one_row():
    assert ranked(linear(1, 4096, 4095))[0]["kernel"] == "simt"


def test_a_misaligned_pointer_falls_back_to_the_same_binary_with_a_workspace():
    problem = linear(4096, 4096, 4096)
    first, second = (cuda.unit(problem, variant) for variant in ranked(problem)[:2])
    assert second._replace(workspace=0) == first
    assert second.workspace >= 3 * 4096 * 4096 * 2


@pytest.mark.parametrize(
    ("dtype", "target", "variant", "reason"),
    [
        (
            "float16",
            "sm_90a",
            {"tile_m": 256, "tile_k": 128, "stages": 4},
            "411,648 bytes.*232,448",
        ),
        (
            "float16",
            "sm_86",
            {"tile_n": 256, "tile_k": 64, "stages": 3},
            "147,456 bytes.*101,376",
        ),
        ("float16", "sm_90a", {"tile_m": 256, "tile_n": 256}, "256 accumulators"),
        ("float8_e5m2", "sm_90a", {"tile_n": 256}, "256 accumulators"),
        ("float16", "sm_90a", {"tile_m": 64, "schedule": "cooperative"}, "128 or 256"),
        ("int8", "sm_90a", {"tile_n": 256}, "epilogue to integers would spill"),
        ("float16", "sm_90a", {"stages": 1}, "stages"),
        ("float16", "sm_80", {"kernel": "wgmma"}, "needs sm_90a"),
        ("float32", "sm_80", {"stages": 2}, "stages"),
        ("float64", "sm_80", {"tile_k": 64}, "bytes of shared memory"),
    ],
)
def test_a_bad_tile_is_pruned_with_its_reason(dtype, target, variant, reason):
    space = Space({name: [value] for name, value in variant.items()})
    with pytest.raises(SpaceError, match=reason):
        cuda.adapt(space, target, dtype)
    assert cuda.refusal(linear(512, 512, 512, dtype, target=target, tf32=True), variant)


def test_a_sum_that_mma_might_saturate_takes_another_kernel():
    problem = linear(4096, 4096, 1 << 18, "int8", "int32", target="sm_80")
    assert {variant["kernel"] for variant in ranked(problem)} == {"simt"}


@pytest.mark.parametrize(
    ("variant", "message"),
    [
        ({"tile_mm": 64}, "did you mean 'tile_m'"),
        ({"schedule": "ping"}, "pingpong"),
        ({"tile_m": 0}, "whole number"),
        ({"tile_k": True}, "whole number"),
    ],
)
def test_a_faulty_parameter_is_named(variant, message):
    with pytest.raises(SpaceError, match=message):
        ranked(linear(64, 64, 64), [variant])


def test_a_users_space_comes_before_the_defaults():
    space = Space({"tile_m": [64], "tile_n": [192], "stages": [3]})
    problem = linear(64, 64, 64)
    assert (
        "WgmmaTile<64, 192, 64, 1, 1,"
        in cuda.unit(problem, ranked(problem, space)[0]).tile
    )


@pytest.mark.parametrize("target", ["sm_80", "sm_90a"])
@pytest.mark.parametrize(
    "name", ["with_problem", "ranges", "persistent", "no_problem", "flat"]
)
def test_a_composable_kernel_config_drives_the_gemm(corpora, name, target):
    space = opgen.load_space(corpora / "ck" / f"{name}.json")
    problem = linear(4096, 4096, 4096, target=target)
    best = ranked(problem, space)[0]
    adapted = cuda.adapt(space, target)
    assert best in adapted
    assert cuda.unit(problem, best).cutlass
    assert best["tile_k"] in space.params["tile_k"]
    assert len(adapted) + adapted.pruned.total() == space.combinations
    assert any("dropped scheduler" in note for note in adapted.notes)


CK = {"tile_m": 128, "tile_n": 128, "tile_k": 64, "warp_m": 4, "warp_n": 1, "warp_k": 1}


@pytest.mark.parametrize(
    ("target", "traits", "tile"),
    [
        ("sm_80", {"pipeline": "compv4"}, "MmaTile<128, 128, 64, 4, 1, 1, 2,"),
        (
            "sm_80",
            {"pipeline": "compv3", "tile_m": 256},
            "MmaTile<256, 128, 64, 4, 2, 1, 3,",
        ),
        ("sm_90a", {"pipeline": "mem", "persistent": False}, "Schedule::single, 6,"),
        ("sm_90a", {"tile_m": 256, "tile_n": 256}, "WgmmaTile<128, 256, 64, 2, 1,"),
    ],
)
def test_composable_kernel_traits_carry_over(target, traits, tile):
    assert tile in cuda.unit(linear(512, 512, 512, target=target), CK | traits).tile


def test_a_config_serves_only_its_own_dtypes_and_layouts():
    config = CK | {"datatype_a": "float16", "layout_b": "c"}
    problem = linear(4096, 4096, 4096)
    assert cuda.refusal(problem, config) is None
    assert "layout_b is row" in cuda.refusal(problem, config | {"layout_b": "r"})
    other = linear(4096, 4096, 4096, "bfloat16")
    assert ranked(other, [config]) == ranked(other)
