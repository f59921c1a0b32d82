"""Every default variant of the CUDA GEMM, with an op for each kind of factor."""

from typing import NamedTuple

import pytest

from opgen.runtime.execution import Execution
from opgen.runtime.gemm import cuda
from opgen.runtime.outputs import allocate
from opgen.runtime.package import package_of

_OPS = {
    "bfloat16": "linear_gelu",
    "float8_e4m3fn": "scaled_gemm",
    "int8": "gemm",
    "float32": "gemm",
}


class Case(NamedTuple):
    dtype: str
    variant: dict

    def __str__(self):
        return "{}-{kernel}-{tile_m}x{tile_n}".format(self.dtype, **self.variant)

    def arguments(self, make, m, n, k):
        """`make` gives a tensor of a shape and a dtype."""
        a = make((m, k), self.dtype)
        match _OPS[self.dtype]:
            case "linear_gelu":
                return a, make((n, k), self.dtype), make((n,), self.dtype)
            case "scaled_gemm":
                scales = make((m, 1), "float32"), make((1, n), "float32")
                return a, make((k, n), self.dtype), *scales
        return a, make((k, n), self.dtype)

    def run(self, ops, library, route, arguments):
        """With this variant and no other. Skips the test if it is not for the route."""
        op, route = package_of(ops).op(_OPS[self.dtype]), route._replace(tf32=True)
        values = [*op.bind(*arguments).arguments.values()]
        call, device, given = op.check(library, values, None)
        problem = op.backend("cuda").problem(call, route)
        if reason := cuda.refusal(problem, self.variant):
            pytest.skip(reason)
        outputs = allocate(call, library, device, given)
        Execution(call, library, device, route, outputs).run([self.variant])
        return outputs["out"]


def cases(*targets):
    """A tensor-core tile is one binary whatever its `pad`, so it comes once."""
    variants = {
        (*each.values(),): each
        for target in targets
        for each in cuda.default_space(target)
        if each["pad"] == "all" or each["kernel"] == "simt"
    }
    return [Case(dtype, each) for dtype in _OPS for each in variants.values()]
