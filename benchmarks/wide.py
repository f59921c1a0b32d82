"""Every op through every interface, beside the same job in NumPy, PyTorch and JAX.

python -m benchmarks.wide [OP...] [--chart FILE] [--commands]
"""

import argparse
import ctypes
import importlib
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import numpy as np
import torch

import generated
from benchmarks.timing import best_seconds, print_table
from benchmarks.workloads import JAX, NUMPY, TORCH, WORKLOADS, Array, Workload
from opgen.building import build

INTERFACES = ("NumPy", "PyTorch", "`torch.compile`", "JAX")
# Rows, columns and depth: of an elementwise op, and of a product.
SIZES = {
    "tiny": ((2, 32, 0), (3, 8, 32)),
    "in cache": ((163, 992, 0), (211, 337, 288)),
    "large": ((4099, 3104, 0), (907, 1429, 1184)),
}
CASES = [
    ("tiny", "dense"),
    ("in cache", "dense"),
    ("in cache", "transposed"),
    ("in cache", "broadcast"),
    ("large", "dense"),
    ("large", "transposed"),
]


class Row(NamedTuple):
    op: str
    case: str
    # By interface.
    ours: dict[str, float]
    peers: dict[str, float]
    megabytes: tuple[float, float] | None

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=self.peers.__getitem__)

    @property
    def overall(self) -> float:
        """Through PyTorch, against the fastest peer of all."""
        return self.peers[self.fastest_peer] / self.ours["PyTorch"]

    def cells(self) -> list[str]:
        ratios = (
            f"{self.peers[name] / self.ours[name]:.2f}" if name in self.ours else ""
            for name in INTERFACES
        )
        memory = "{:.0f} / {:.0f}".format(*self.megabytes) if self.megabytes else ""
        time = f"{self.ours['PyTorch'] * 1e6:,.0f}"
        return [
            f"`{self.op}`",
            self.case,
            time,
            f"**{self.overall:.2f}**",
            self.fastest_peer,
            *ratios,
            memory,
        ]


def make(layout: str, dtype: str, rows: int, columns: int) -> Array:
    values = np.random.default_rng(rows).standard_normal((rows, columns), np.float32)
    array = values if dtype == "f4" else (values * 30).astype(int).astype(dtype)
    if layout == "broadcast":
        return np.lib.stride_tricks.as_strided(array, strides=(0, array.itemsize))
    return np.asfortranarray(array) if layout == "transposed" else array


def calls(
    functions: list[Callable[..., Any]], inputs: tuple[Array, ...], is_dense: bool
) -> dict[str, Callable[[], object]]:
    """`functions` are for NumPy, PyTorch and JAX."""
    on_numpy, on_torch, on_jax = functions
    tensors, arrays = [*map(torch.from_numpy, inputs)], [
        *map(jax.numpy.asarray, inputs)
    ]
    jitted = jax.jit(on_jax)
    found = (
        partial(on_numpy, *inputs),
        partial(on_torch, *tensors),
        partial(torch.compile(on_torch, fullgraph=True, dynamic=False), *tensors),
        lambda: jax.block_until_ready(jitted(*arrays)),
    )
    # JAX has no views, so it would be timed on other work.
    return dict(zip(INTERFACES, found[: 3 + is_dense], strict=False))


def peak_megabytes(call: Callable[[], object]) -> float:
    """How far one call raises the process's resident memory."""

    def status(field: str) -> int:
        return int(
            re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]
        )

    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    call()
    return (status("VmHWM") - before) / 1024


def measure(name: str, workload: Workload, ops: Any) -> Iterator[Row]:
    for size, layout in CASES:
        torch.compiler.reset()
        inputs = workload.inputs(
            partial(make, layout), *SIZES[size][workload.is_product]
        )
        ours = calls([partial(workload.ours, ops)] * 3, inputs, layout == "dense")
        peers = calls(
            [partial(workload.peer, lib) for lib in (NUMPY, TORCH, JAX)],
            inputs,
            layout == "dense",
        )
        both = ours | {f"peer {key}": call for key, call in peers.items()}
        # OpenBLAS's threads spin for a tenth of a second.
        seconds = best_seconds(
            both, rounds=3, turn=0.01, rest=0.12 if workload.is_product else 0.03
        )
        memory = None
        if size == "large":
            memory = peak_megabytes(ours["PyTorch"]), peak_megabytes(peers["PyTorch"])
        times = ({key: seconds[p + key] for key in ours} for p in ("", "peer "))
        yield Row(name, f"{size}, {layout}".removesuffix(", dense"), *times, memory)


def draw(rows: list[Row], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "opgen"}
    figure, axes = pyplot.subplots(figsize=(8, 4.5), layout="constrained")
    for case, marker in zip(dict.fromkeys(r.case for r in rows), "xo^sDv", strict=True):
        shown = [each for each in rows if each.case == case]
        axes.plot(
            [r.overall for r in shown],
            [r.op for r in shown],
            marker,
            label=case,
            fillstyle="none",
        )
    axes.axvline(1, color="black", linewidth=1)
    axes.set(
        xscale="log",
        xlabel="Speed-up over the fastest of NumPy, PyTorch, torch.compile and JAX",
    )
    axes.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["0.25", "0.5", "1", "2", "4", "8"])
    axes.invert_yaxis()
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("ops", nargs="*", default=[*WORKLOADS])
    parser.add_argument("--chart", type=Path)
    parser.add_argument("--commands", action="store_true", help="time the commands too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        build([Path("examples/llm_ops/ops.yaml")], Path(folder, "llm_ops"))
        sys.path.append(folder)
        ops = SimpleNamespace(
            **{name: getattr(generated, name) for name in generated.__all__}
        )
        ops.silu_and_mul = importlib.import_module("llm_ops").silu_and_mul
        measured = (
            row for name in options.ops for row in measure(name, WORKLOADS[name], ops)
        )
        header = ["Op", "Case", "µs", "Overall", "Fastest peer", *INTERFACES, "Peak MB"]
        print_table(header, (rows.append(row) or row.cells() for row in measured))
    if options.chart:
        draw(rows, options.chart)
    if options.commands:
        subprocess.run([sys.executable, "-m", "benchmarks.build"], check=True)


if __name__ == "__main__":
    main()
