"""Casts on a GPU, beside PyTorch in eager mode and compiled, and a device copy.

Rates are GB/s of the bytes that must be read and written, on 2^27 elements.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

import generated as ops
from benchmarks.gpu_timing import best_gpu_seconds
from benchmarks.timing import print_table

SHAPE = (16384, 8192)
BLOCK = 128
E4M3 = torch.float8_e4m3fn
Function = Callable[..., Tensor | tuple[Tensor, ...]]


class Contest(NamedTuple):
    name: str
    ours: Function
    theirs: Function
    inputs: tuple[Tensor, ...]


def quantize_blocks(x: Tensor) -> tuple[Tensor, Tensor]:
    blocks = x.float().unflatten(-1, (-1, BLOCK))
    scale = blocks.abs().amax(-1, keepdim=True) / 448
    return (blocks / scale).to(E4M3).flatten(-2), scale.squeeze(-1)


def dequantize(q: Tensor, scale: Tensor) -> Tensor:
    blocks = q.float().unflatten(-1, (-1, BLOCK)) * scale.unsqueeze(-1)
    return blocks.flatten(-2).bfloat16()


def contests(wide: Tensor) -> Iterator[Contest]:
    half = wide.bfloat16()
    for x, dtype in (wide, torch.bfloat16), (wide, E4M3), (half, E4M3):
        name = f"{x.dtype} to {dtype}".replace("torch.", "")
        ours = partial(ops.cast, dtype=dtype)
        yield Contest(name, ours, lambda x, dtype=dtype: x.to(dtype), (x,))
    yield Contest(
        "transposed bfloat16 to float32",
        partial(ops.cast, dtype=torch.float32),
        lambda x: x.to(torch.float32, memory_format=torch.contiguous_format),
        (half.T,),
    )
    yield Contest(
        "add_relu_cast",
        partial(ops.add_relu_cast, dtype=E4M3),
        lambda a, b: (a + b).relu().to(E4M3),
        (half, half.flip(0)),
    )
    ours = partial(ops.quantize_blocks, dtype=E4M3, block=BLOCK)
    yield Contest("quantize_blocks", ours, quantize_blocks, (half,))
    ours = partial(ops.dequantize, dtype=torch.bfloat16, block=BLOCK)
    yield Contest("dequantize", ours, dequantize, quantize_blocks(half))


def main(device: str = "cuda") -> None:
    wide = torch.randn(SHAPE, device=device)
    copy = partial(torch.empty_like(wide).copy_, wide)
    copy_rate = 2e-9 * wide.nbytes / best_gpu_seconds({"copy": copy})["copy"]
    rows, shares, gains = [], [], {}
    for name, ours, theirs, inputs in contests(wide):
        outputs = ours(*inputs)
        tensors = (*inputs, *(outputs if isinstance(outputs, tuple) else [outputs]))
        compiled = torch.compile(theirs, dynamic=False)
        functions = {"opgen": ours, "eager": theirs, "compiled": compiled}
        seconds = best_gpu_seconds(
            {k: partial(f, *inputs) for k, f in functions.items()}
        )
        rates = [1e-9 * sum(t.nbytes for t in tensors) / s for s in seconds.values()]
        shares.append(rates[0] / copy_rate)
        gains[name] = [rates[0] / each for each in rates[1:]]
        rows.append([name, *(f"{each:.0f}" for each in rates), f"{shares[-1]:.0%}"])
    print_table(["Cast", "opgen", "Eager", "Compiled", "opgen / copy"], rows)
    print(
        f"\n{min(shares):.0%} to {max(shares):.0%} of a copy's {copy_rate:.0f} GB/s;",
        "quantize_blocks {:.1f}x eager, {:.2f}x compiled".format(
            *gains["quantize_blocks"]
        ),
    )


if __name__ == "__main__":
    main()
