"""Products on a GPU, untuned, beside PyTorch's cuBLAS. Rates are TFLOP/s."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import geometric_mean

import torch
from torch import Tensor
from torch.nn import functional

import generated as ops
from benchmarks.gpu_timing import best_gpu_seconds
from benchmarks.timing import print_table

Calls = tuple[Callable[[], object], Callable[[], object]]
Shape = tuple[int, int, int]

ALIGNED = [(4096, 4096, 4096), (8192, 8192, 8192), (512, 4096, 4096), (16, 8192, 8192)]
SMALL_K = [(8192, 4096, 256), (8192, 4096, 512), (8192, 4096, 1024)]
UNALIGNED = [(4095, 4097, 4099), (2047, 8191, 1023)]


def bfloat16(x: Tensor, weight: Tensor) -> Calls:
    return partial(ops.linear, x, weight), partial(torch.mm, x, weight.T)


def float8(x: Tensor, weight: Tensor) -> Calls:
    scale = torch.tensor(0.5, device=x.device)
    a, b = x.to(torch.float8_e4m3fn), weight.to(torch.float8_e4m3fn).T
    return (
        partial(ops.scaled_gemm, a, b, scale, scale, out_dtype=torch.bfloat16),
        partial(torch._scaled_mm, a, b, scale, scale, out_dtype=torch.bfloat16),
    )


def linear_gelu(x: Tensor, weight: Tensor) -> Calls:
    tensors = x / 16, weight, weight[:, 0].contiguous()
    return (
        partial(ops.linear_gelu, *tensors),
        lambda: functional.gelu(functional.linear(*tensors)),
    )


def main(device: str = "cuda") -> None:
    tables = {"bfloat16": (bfloat16, ALIGNED), "float8": (float8, ALIGNED)}
    tables |= {
        "linear_gelu": (linear_gelu, SMALL_K),
        "unaligned": (bfloat16, UNALIGNED),
    }
    if device == "cuda" and torch.cuda.get_device_capability() < (8, 9):
        del tables["float8"]
    tensor = partial(torch.randn, dtype=torch.bfloat16, device=device)
    contests: dict[tuple[str, Shape], Calls] = {
        (name, (m, n, k)): contest(tensor(m, k), tensor(n, k))
        for name, (contest, shapes) in tables.items()
        for m, n, k in shapes
    }
    # Each tile takes a minute to compile, so the first calls are made side by side.
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda calls: calls[0](), contests.values()))

    rows, ratios = [], {name: list[float]() for name in tables}
    for (name, (m, n, k)), calls in contests.items():
        ours, theirs = best_gpu_seconds(dict(zip("ab", calls, strict=True))).values()
        ratios[name].append(theirs / ours)
        speeds = (f"{2e-12 * m * n * k / each:.1f}" for each in (ours, theirs))
        rows.append([name, f"{m}x{n}x{k}", *speeds, f"{theirs / ours:.2f}"])
    print_table(["Product", "M x N x K", "opgen", "PyTorch", "Ratio"], rows)
    means = (f"{name} {geometric_mean(each):.2f}x" for name, each in ratios.items())
    print(f"\nAgainst PyTorch: {', '.join(means)}")


if __name__ == "__main__":
    main()
