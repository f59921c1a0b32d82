"""CUTLASS's kernels with opgen's epilogue and padding, with their PTX interpreted."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.cuda_gemm import array, run
from tests.support.tensor_cores import Kernel

BFLOAT16 = ("bfloat16",) * 3
MIXED_FLOAT8 = ("float8_e4m3fn", "float8_e5m2", "float8_e5m2")
# The first of each family reads dense, aligned rows as they are. The second swaps them.
FAMILIES = {
    "mma": [
        Kernel(
            "sm_80", {"tile_m": 128, "tile_n": 128}, BFLOAT16, "rcr", ("row", "out")
        ),
        Kernel(
            "sm_89",
            {"tile_m": 64, "tile_n": 64},
            MIXED_FLOAT8,
            "rrc",
            ("absent", "row"),
        ),
        Kernel("sm_80", {"tile_m": 16, "tile_n": 64}, ("int8", "int8", "int32"), "rcr"),
        Kernel(
            "sm_80", {"tile_m": 64, "tile_n": 64}, ("float32",) * 3, "crr", ("strided",)
        ),
    ],
    "wgmma": [
        Kernel(
            "sm_90a",
            {"tile_m": 128, "tile_n": 256, "cluster_m": 2},
            BFLOAT16,
            "rcr",
            ("row", "out"),
        ),
        Kernel(
            "sm_90a",
            {"tile_m": 128, "tile_n": 64},
            MIXED_FLOAT8,
            "rrc",
            ("absent", "row"),
        ),
    ],
}


@pytest.fixture(scope="module", params=FAMILIES)
def kernels(request):
    return FAMILIES[request.param]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run_in_family(kernels, calls):
    """Adds a call of each kernel, so that every test uses the same program."""
    rng = np.random.default_rng(0)
    others = [with_rounding(kernel.call(rng, 16, 16, 16)) for kernel in kernels]
    return run([*map(with_rounding, calls), *others])[: len(calls)]


def with_rounding(call):
    is_float8 = call.out.view.itemsize == 1
    return replace(call, round_mode="stochastic", seed=7) if is_float8 else call


def test_edges_batches_and_padded_copies_agree_with_float64(kernels, rng):
    exact = [kernel for kernel in kernels if kernel.dtypes != MIXED_FLOAT8]
    for outcome in run_in_family(kernels, [c for k in exact for c in k.calls(rng)]):
        outcome.assert_right()


def test_stochastic_rounding_of_a_swapped_product_gives_the_simt_kernels_bits(
    kernels, rng
):
    outcomes = run_in_family(kernels, [*kernels[1].calls(rng)])
    simt = {"kernel": "simt", "tile_m": 64, "tile_n": 64}
    references = run([replace(each.call, variant=simt) for each in outcomes])
    for outcome, reference in zip(outcomes, references, strict=True):
        assert outcome.buffer == reference.buffer
        found = outcome.call.within(outcome.buffer).astype(float)
        np.testing.assert_allclose(found, outcome.call.exact(), rtol=0.25)
    assert outcomes[0].buffer != outcomes[0].call.expected()


def test_aligned_matrices_need_no_workspace(kernels, rng):
    call = kernels[0].call(rng, 24, 40, 72, ((3,), (3,)), pad="none")
    assert call.unit.workspace == 0
    run_in_family(kernels, [call])[0].assert_right()


def test_what_a_tile_cannot_take_is_refused_before_any_write(kernels, rng):
    kernel = kernels[0]
    calls = [kernel.call(rng, 16, 16, 16, misaligned=index) for index in range(3)]
    planned = kernel.call(rng, 16, 16, 16)
    calls += [replace(kernel.call(rng, 16, 16, k), planned=planned) for k in (0, 12)]
    # The tile assumes a dense bias.
    bias = array(rng, (16,), "float16", "strided")
    calls.append(replace(planned, operands=(bias, planned.out), planned=planned))
    # Only the second of two launches would meet a misaligned matrix.
    late = kernel.call(rng, 16, 16, 16, ((2, 3), (3,)))
    late.a.data.buffer = np.zeros(2 * 769, late.a.data.view.dtype)
    late.a.data.view = late.a.data.buffer.reshape(2, 769)[:, :768].reshape(2, 3, 16, 16)
    calls.append(replace(late, planned=planned))
    for outcome in run_in_family(kernels, calls):
        assert outcome.refused
        assert outcome.buffer == outcome.call.out.buffer.tobytes()
