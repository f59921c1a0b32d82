"""Calls that try one tensor-core kernel on edges, paddings and batches."""

from typing import NamedTuple

import numpy as np

from tests.support.cuda_gemm import Call, Factor, Stored, array


class Kernel(NamedTuple):
    target: str
    variant: dict
    # These are of `a`, `b` and the output. A layout is `r` or `c`.
    dtypes: tuple[str, str, str]
    layouts: str
    # The epilogue's: "scalar", "row", "column", "strided", "absent", or "out" itself.
    operands: tuple[str, ...] = ()

    def __str__(self):
        return "-".join(
            map(str, [self.target, *self.variant.values(), *self.dtypes, self.layouts])
        )

    def call(self, rng, m, n, k, batches=((), ()), pad="needed", misaligned=None):
        batch = np.broadcast_shapes(*batches)
        shapes = [(*batches[0], m, k), (*batches[1], k, n), (*batch, m, n)]
        a, b, out = (
            _matrix(rng, shape, dtype, layout, index == misaligned)
            for index, (shape, dtype, layout) in enumerate(
                zip(shapes, self.dtypes, self.layouts, strict=True)
            )
        )
        operands = tuple(_operand(rng, kind, out) for kind in self.operands)
        variant = {**self.variant, "pad": pad}
        return Call(variant, Factor(a), Factor(b), out, operands, self.target)

    def calls(self, rng):
        m, n = self.variant["tile_m"], self.variant["tile_n"]
        # Whole tiles and part ones.
        yield self.call(rng, m + 16, n + 48, 144)
        # A K that goes round all the stages.
        yield self.call(rng, 16, 16, 2208)
        yield self.call(rng, 3, 5, 7)
        yield self.call(rng, 35, 67, 32)
        # More tiles than the emulator has multiprocessors.
        yield self.call(rng, 16, 32, 16, ((9,), (9,)))
        yield self.call(rng, 18, 20, 21, ((2, 1), (3,)))
        for index in range(3):
            yield self.call(rng, 32, 16, 16, pad="all", misaligned=index)


def _matrix(rng, shape, dtype, layout, misaligned):
    if layout == "c":
        stored = _matrix(rng, (*shape[:-2], *shape[:-3:-1]), dtype, "r", misaligned)
        return Stored(stored.buffer, stored.view.swapaxes(-1, -2))
    return array(rng, shape, dtype, "offset" if misaligned else "row")


def _operand(rng, kind, out):
    *batch, m, n = out.view.shape
    shapes = {"scalar": (), "row": (n,), "column": (*batch, m, 1), "strided": (m, n)}
    if kind in shapes:
        return array(
            rng, shapes[kind], "float16", "strided" if kind == "strided" else "row"
        )
    return out if kind == "out" else None
