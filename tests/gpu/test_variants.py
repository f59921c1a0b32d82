"""Each default GEMM variant on the GPU, against the SIMT kernel and float64.

The data are small whole numbers, so that every order of summation gives the same bits.
"""

import pytest
import torch

from opgen.runtime.arrays import library_named
from opgen.runtime.op import route_for
from tests.support.gemm_variants import cases

SIMT = {"kernel": "simt", "tile_m": 64, "tile_n": 64}
# Whole tiles; edges; a K that goes round every stage; padding; more tiles than fit at once.
SHAPES = [
    (256, 512, 256),
    (144, 304, 208),
    (16, 48, 4160),
    (131, 67, 259),
    (2304, 2560, 64),
]


def exact(case, arguments):
    a, b, *rest = (each.cpu().double() for each in arguments)
    if case.dtype == "bfloat16":
        return torch.nn.functional.gelu(a @ b.T + rest[0])
    return a @ b * rest[0] * rest[1] if rest else a @ b


@pytest.mark.parametrize("case", cases("sm_90a", "sm_80"), ids=str)
def test_a_variant_gives_the_simt_kernels_bits(gpu, ops, case):
    generator, library = torch.Generator().manual_seed(0), library_named("torch")

    def make(shape, dtype):
        whole = torch.randint(-2, 3, shape, generator=generator)
        return whole.float().to(getattr(torch, dtype)).to(gpu)

    for shape in SHAPES:
        arguments = case.arguments(make, *shape)
        route = route_for(library, library.device(arguments[0]))
        found = case.run(ops, library, route, arguments)
        wanted = case._replace(variant=SIMT).run(ops, library, route, arguments)
        assert torch.equal(found, wanted), shape
        torch.testing.assert_close(
            found.cpu().double(), exact(case, arguments), rtol=2**-7, atol=1e-6
        )
