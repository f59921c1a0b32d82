"""Casts and quantisers, against NumPy, PyTorch and `torch.compile`.

Rates are elements per nanosecond, through each library's Python functions.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import torch
from torch import Tensor
from torch._inductor import config as inductor

import generated as ops
from benchmarks.machine import run_tables
from benchmarks.timing import best_seconds, print_table
from opgen.dtypes import RoundMode

IN_CACHE, IN_MEMORY = (512, 512), (8192, 4096)
E4M3, E5M2, E8M0 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu
F32, F16, BF16 = torch.float32, torch.float16, torch.bfloat16
MODES: list[RoundMode] = [
    "rint",
    "round",
    "floor",
    "ceil",
    "trunc",
    "odd",
    "stochastic",
]


class Case(NamedTuple):
    """`ours` and `theirs` take `tensors`. The first has one element for each timed."""

    name: str
    tensors: tuple[Tensor, ...]
    ours: Callable[..., object]
    theirs: Callable[..., object]
    numpy: Callable[[], object] | None = None


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.").removeprefix("float8_")


def sample(dtype: torch.dtype, shape: tuple[int, ...] = IN_CACHE) -> Tensor:
    values = torch.randn(shape)
    return (values if dtype.is_floating_point else values.abs() * 20).to(dtype)


def as_numpy(tensor: Tensor) -> Any:
    name = str(tensor.dtype).removeprefix("torch.")
    return tensor.view(torch.uint8).numpy().view(getattr(ml_dtypes, name, name))


def cast(
    source: torch.dtype,
    target: torch.dtype,
    shape: tuple[int, ...] = IN_CACHE,
    allocating: bool = False,
) -> Case:
    name = f"{name_of(source)} to {name_of(target)}"
    x, out = sample(source, shape), torch.zeros(shape, dtype=target)
    if allocating:
        return Case(
            f"{name}, allocating",
            (x,),
            lambda x: ops.cast(x, target),
            lambda x: x.to(target),
            partial(as_numpy(x).astype, as_numpy(out).dtype),
        )
    return Case(
        name,
        (x, out),
        lambda x, out: ops.cast(x, target, out=out),
        lambda x, out: out.copy_(x),
        partial(np.copyto, as_numpy(out), as_numpy(x), "unsafe"),
    )


def blocks(
    source: torch.dtype, block: int, rule: str, shape: tuple[int, ...] = IN_CACHE
) -> Case:
    def theirs(x: Tensor) -> tuple[Tensor, Tensor]:
        cut = x.view(len(x), -1, block or shape[-1]).float()
        amax = cut.abs().amax(-1, keepdim=True)
        if rule == "exact":
            scale = stored = torch.where(amax == 0, 1, amax / 448)
        else:
            field = ((amax.view(torch.int32) >> 23) - 8).clamp(min=1)
            scale, stored = (field << 23).view(F32), field.to(torch.uint8)
        return (cut / scale).clamp(-448, 448).to(E4M3), stored

    return Case(
        f"`quantize_blocks`, {name_of(source)}, {block or 'rows'}, `{rule}`",
        (sample(source, shape),),
        lambda x: ops.quantize_blocks(x, E4M3, block, rule),
        theirs,
    )


def fused_cases() -> Iterator[Case]:
    def add_relu(name: str, a: Tensor, b: Tensor, dtype: torch.dtype) -> Case:
        return Case(
            f"`add_relu_cast`, {name}",
            (a, b, torch.empty(a.shape, dtype=dtype)),
            lambda a, b, out: ops.add_relu_cast(a, b, dtype, out=out),
            lambda a, b, out: out.copy_((a + b).relu()),
        )

    x, odd = sample(F32), sample(F32, (2621, 100))
    yield add_relu("dense", x, sample(F32), F16)
    yield add_relu("one transposed", x, sample(F32).T, F16)
    yield add_relu("a row broadcast", odd, odd[0], F16)
    yield add_relu("a column broadcast", odd, odd[:, :1].clone(), F16)
    yield add_relu("int16", sample(torch.int16), sample(torch.int16), torch.int8)
    yield Case(
        "`cast`, transposed, to e4m3fn",
        (sample(F32, (500, 523)).T, torch.empty((523, 500), dtype=E4M3)),
        lambda x, out: ops.cast(x, E4M3, out=out),
        lambda x, out: out.copy_(x),
    )
    q, scale, zero = (
        sample(torch.uint8),
        torch.rand(512, 1),
        sample(torch.uint8, (512, 1)),
    )
    yield Case(
        "`quantize`, rows, to uint8",
        (x, scale, zero, q.clone()),
        lambda x, s, z, out: ops.quantize(x, s, torch.uint8, z, out=out),
        lambda x, s, z, out: out.copy_(((x / s).round() + z).clamp(0, 255)),
    )
    yield Case(
        "`dequantize`, rows, from uint8",
        (q, scale, zero, x.clone()),
        lambda q, s, z, out: ops.dequantize(q, s, F32, z, out=out),
        lambda q, s, z, out: torch.mul(q.float() - z, s, out=out),
    )
    yield Case(
        "`dequantize`, 32, from e4m3fn",
        (sample(E4M3), torch.rand(512, 16), sample(BF16)),
        lambda q, s, out: ops.dequantize(q, s, BF16, block=32, out=out),
        lambda q, s, out: out.view(512, 16, 32).copy_(
            q.view(512, 16, 32).float() * s[..., None]
        ),
    )


def rates(case: Case) -> dict[str, float]:
    torch.compiler.reset()
    compiled = torch.compile(case.theirs, dynamic=False, fullgraph=True)
    functions = {"opgen": case.ours, "PyTorch": case.theirs, "compiled": compiled}
    contenders: dict[str, Callable[[], object]] = {
        name: partial(each, *case.tensors) for name, each in functions.items()
    }
    if case.numpy:
        contenders["NumPy"] = case.numpy
    seconds = best_seconds(contenders, rounds=5, turn=0.01, rest=0.015)
    return {
        name: case.tensors[0].numel() / each / 1e9 for name, each in seconds.items()
    }


def compare(cases: Iterable[Case]) -> None:
    def rows() -> Iterator[list[str]]:
        ratios = []
        for case in cases:
            found = rates(case)
            cells = [f"{found[n]:.1f}" if n in found else "" for n in columns]
            ratios.append(found.pop("opgen") / max(found.values()))
            yield [case.name, *cells, f"{ratios[-1]:.2f}"]
        yield ["Geometric mean", *[""] * len(columns), f"{geometric_mean(ratios):.2f}"]

    columns = ["opgen", "NumPy", "PyTorch", "compiled"]
    print_table(["Case", *columns, "opgen / best"], rows())


def eight_bits() -> None:
    encodes = [(F32, E4M3), (F32, E5M2), (BF16, E4M3), (F16, E5M2)]
    compare(cast(*pair) for pair in [*encodes, *(pair[::-1] for pair in encodes)])


def sixteen_bits() -> None:
    compare(cast(*p) for p in [(F32, F16), (F32, BF16), (F16, F32), (BF16, F32)])


def quantize_blocks() -> None:
    kinds = [(BF16, 128, "exact"), (F32, 32, "floor"), (BF16, 32, "floor")]
    compare(blocks(*kind) for kind in [*kinds, (F32, 0, "exact")])


def large() -> None:
    pairs = [(F32, BF16), (F32, E4M3), (F16, F32)]
    compare(cast(*pair, IN_MEMORY, fresh) for pair in pairs for fresh in (False, True))


def modes() -> None:
    def row(target: torch.dtype) -> list[str]:
        x, out = sample(F32), torch.empty(IN_CACHE, dtype=target)
        calls = {str(m): partial(ops.cast, x, target, m, out=out) for m in MODES}
        rint, *others = best_seconds(calls, turn=0.005).values()
        return [name_of(target), *(f"{each / rint:.2f}" for each in others)]

    header = ["Time over `rint`'s, from float32 to", *(f"`{m}`" for m in MODES[1:])]
    print_table(header, map(row, [F16, BF16, E4M3, E5M2, torch.int8, torch.int32]))


# tvm_ffi is imported beforehand, since it imports PyTorch where that is installed.
_FIRST_CALL = """
import time, numpy, tvm_ffi, generated
start = time.perf_counter()
generated.cast(numpy.ones(16, "float32"), "float8_e4m3fn")
print(f"{time.perf_counter() - start:.2f}")
"""


def first_call() -> None:
    with tempfile.TemporaryDirectory() as cache:
        run = partial(
            subprocess.check_output,
            [sys.executable, "-c", _FIRST_CALL],
            env=os.environ | {"OPGEN_CACHE_DIR": cache},
            text=True,
        )
        rows = [[name, run().strip()] for name in ("Empty cache", "Second process")]
    print_table(["First call of `cast`", "Seconds"], rows)


if __name__ == "__main__":
    # Inductor cannot read a CXX that has flags.
    inductor.cpp.cxx = (None, "g++")
    tables = {
        "8-bit": eight_bits,
        "16-bit": sixteen_bits,
        "blocks": quantize_blocks,
        "fused": lambda: compare(fused_cases()),
        "large": large,
        "modes": modes,
        "first-call": first_call,
    }
    run_tables(tables, threads=1)
