"""The CPU's products, untuned, against OpenBLAS and PyTorch.

Rates are GFLOP/s, through each library's Python functions. `b` is K x N, or the
transpose of an N x K weight, as in a linear layer.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import generated as ops
from benchmarks.machine import run_tables
from benchmarks.timing import best_seconds, print_table

Call = Callable[[], object]
Contest = Callable[[Tensor, Tensor], tuple[Call, Call]]

# M, N, K, and whether `b` is a transposed weight.
Shape = tuple[int, int, int, bool]
SHAPES: list[Shape] = [
    (64, 64, 64, False),
    (128, 128, 128, True),
    (512, 512, 512, False),
    (1024, 1024, 1024, False),
    (1023, 1025, 1027, True),
    (197, 771, 333, False),
    (1, 4096, 4096, True),
    (16, 4096, 4096, True),
    (16, 4096, 4096, False),
    (4096, 48, 1000, False),
]
# With any other layout, PyTorch's float16 is ten times slower still.
WEIGHTS = [*dict.fromkeys((m, n, k, True) for m, n, k, _ in SHAPES)]


def float32(a: Tensor, b: Tensor) -> tuple[Call, Call]:
    x, y, out = a.numpy(), b.numpy(), np.empty((len(a), b.shape[1]), "float32")
    return partial(ops.gemm, x, y, out=out), partial(np.matmul, x, y, out=out)


def sixteen_bits(dtype: torch.dtype, a: Tensor, b: Tensor) -> tuple[Call, Call]:
    a, b, out = a.to(dtype), b.to(dtype), torch.empty(len(a), b.shape[1], dtype=dtype)
    return partial(ops.gemm, a, b, out=out), partial(torch.mm, a, b, out=out)


def int8(a: Tensor, b: Tensor) -> tuple[Call, Call]:
    a, b = (a * 25).to(torch.int8), (b * 25).to(torch.int8)
    out = torch.empty(len(a), b.shape[1], dtype=torch.int32)
    return partial(ops.gemm, a, b, out=out), partial(torch._int_mm, a, b, out=out)


def float8(a: Tensor, b: Tensor) -> tuple[Call, Call]:
    scale = torch.tensor(0.5)
    tensors = a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn), scale, scale
    return (
        partial(ops.scaled_gemm, *tensors, out_dtype=torch.bfloat16),
        partial(torch._scaled_mm, *tensors, out_dtype=torch.bfloat16),
    )


def linear_gelu(a: Tensor, b: Tensor) -> tuple[Call, Call]:
    tensors = a / 16, b.T, torch.randn(b.shape[1])
    return (
        partial(ops.linear_gelu, *tensors),
        lambda: functional.gelu(functional.linear(*tensors)),
    )


def compare(contest: Contest, peer: str, shapes: Iterable[Shape] = SHAPES) -> None:
    def rows() -> Iterator[list[str]]:
        ratios = []
        for m, n, k, is_weight in shapes:
            b = torch.randn(n, k).T if is_weight else torch.randn(k, n)
            calls = dict(zip("ab", contest(torch.randn(m, k), b), strict=True))
            # OpenBLAS's threads spin for a long time after a call.
            rest = 0.13 if peer == "OpenBLAS" else 0.02
            ours, theirs = best_seconds(calls, rounds=6, rest=rest).values()
            ratios.append(theirs / ours)
            speeds = (f"{2e-9 * m * n * k / each:.0f}" for each in (ours, theirs))
            yield [f"{m}x{n}x{k}{', weight' * is_weight}", *speeds, f"{ratios[-1]:.2f}"]
        yield ["Geometric mean", "", "", f"{geometric_mean(ratios):.2f}"]

    print_table(["M x N x K", "opgen", peer, "Ratio"], rows())


if __name__ == "__main__":
    bfloat16, float16 = (partial(sixteen_bits, t) for t in (torch.bfloat16, torch.half))
    tables = {
        "float32": partial(compare, float32, "OpenBLAS"),
        "bfloat16": partial(compare, bfloat16, "torch.mm"),
        "int8": partial(compare, int8, "torch._int_mm"),
        "float16": partial(compare, float16, "torch.mm", WEIGHTS),
        "float8": partial(compare, float8, "torch._scaled_mm", WEIGHTS),
        "linear_gelu": partial(compare, linear_gelu, "PyTorch", WEIGHTS),
    }
    run_tables(tables, threads=2)
