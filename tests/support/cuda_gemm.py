"""Runs the CUDA GEMM's kernels on the CPU, each with a tile of the test's choice.

The epilogue adds its operands to the product. Data are small whole numbers, so every
sum is exact, and an output must equal NumPy's float64 result bit for bit.
"""

import math
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import ml_dtypes
import numpy as np
from numpy.lib.stride_tricks import as_strided

from opgen.dtypes import DTYPES
from opgen.runtime.gemm import cuda
from opgen.runtime.gemm.problem import View, describe
from opgen.runtime.native import EMULATE, Compilation, build
from opgen.runtime.sanitizers import SANITIZERS
from tests.support import emulated_cutlass

LAYOUTS = ("row", "column", "pitched", "offset", "strided", "reversed")


def array(rng, shape, dtype, layout="row"):
    """A view of a buffer that is random throughout, and ends where the view does."""
    dtype = np.dtype(getattr(ml_dtypes, dtype, dtype))
    order = [*range(len(shape))]
    if layout == "column":
        order[-2:] = order[:-3:-1]
    strides, step = [0] * len(shape), 2 if layout == "strided" else 1
    for axis in reversed(order):
        strides[axis] = step
        step *= max(shape[axis], 1)
        if layout == "pitched":
            step += 16 + -step % 16
    start = int(layout == "offset")
    reach = sum((size - 1) * by for size, by in zip(shape, strides, strict=True))
    count = start + (reach + 1 if math.prod(shape) else 0)
    low = 0 if dtype.kind in "ub" else -2
    buffer = rng.integers(low, 3, count).astype(np.float32).astype(dtype)
    raw = buffer.view(f"u{dtype.itemsize}")[start:]
    view = as_strided(raw, shape, [by * dtype.itemsize for by in strides]).view(dtype)
    return Stored(buffer, np.flip(view) if layout == "reversed" else view)


@dataclass
class Stored:
    buffer: np.ndarray
    view: np.ndarray
    # For bytes that hold two elements each.
    packed: str | None = None

    @property
    def layout(self):
        shape = self.view.shape
        return View(
            DTYPES[self.packed or self.view.dtype.name],
            (*shape[:-1], 2 * shape[-1]) if self.packed else shape,
            tuple(stride // self.view.itemsize for stride in self.view.strides),
        )

    @property
    def offset(self):
        return self.view.ctypes.data - self.buffer.ctypes.data if self.view.size else 0

    def values(self):
        if not self.packed:
            return self.view.astype(np.float64)
        halves = np.stack([self.view & 15, self.view >> 4], axis=-1).astype(np.int64)
        return (halves - 16 * (halves > 7)).reshape(self.layout.shape).astype(float)

    def message(self, shares_output=False):
        _, shape, strides = self.layout
        data = b"" if shares_output else self.buffer.tobytes()
        size = -1 if shares_output else len(data)
        return _numbers(size, self.offset, len(shape), *shape, *strides) + data


@dataclass
class Factor:
    data: Stored
    scale: Stored | None = None
    block: int = 0
    transposed: bool = False

    @property
    def layout(self):
        return self.data.layout.transposed() if self.transposed else self.data.layout

    def values(self):
        values = self.data.values()
        if self.scale:
            scales = self.scale.values().repeat(self.block, axis=-1)
            values = values * scales[..., : values.shape[-1]]
        return values.swapaxes(-1, -2) if self.transposed else values

    def message(self):
        scale = self.scale.message() if self.scale else b""
        return self.data.message() + scale + _numbers(self.block, self.transposed)


@dataclass
class Call:
    variant: dict
    a: Factor
    b: Factor
    out: Stored
    # `None` stands for one that is absent.
    operands: tuple = ()
    target: str = EMULATE
    round_mode: str = "automatic"
    seed: int = 0
    # The problem that the tile is chosen for, where that is not this call's.
    planned: "Call | None" = None

    @property
    def problem(self):
        return describe(
            self.a.layout,
            self.b.layout,
            self.out.layout,
            [each.layout for each in self.operands if each],
            scaled=bool(self.a.scale or self.b.scale),
            tf32=True,
            target=self.target,
        )

    @property
    def unit(self):
        problem = (self.planned or self).problem
        assert cuda.refusal(problem, self.variant) is None
        return cuda.unit(problem, self.variant)

    @property
    def instance(self):
        tensors = (self.a.data, self.a.scale, self.b.data, self.b.scale, self.out)
        types = [
            each.layout.dtype.cpp if each else "opgen::absent"
            for each in (*tensors, *self.operands)
        ]
        types.insert(len(tensors), f"opgen::RoundMode::{self.round_mode}")
        return f"harness::run<{self.unit.tile}, {', '.join(types)}>"

    def message(self):
        return b"".join(
            [
                self.out.message() + _numbers(self.seed),
                self.a.message() + self.b.message() + _numbers(self.unit.workspace),
                *(each.message(each is self.out) for each in self.operands if each),
            ]
        )

    def exact(self):
        product = self.a.values() @ self.b.values()
        return product + sum(each.values() for each in self.operands if each)

    def within(self, buffer):
        """The output's place in a copy of its buffer."""
        view = self.out.view
        return np.ndarray(view.shape, view.dtype, buffer, self.out.offset, view.strides)

    def expected(self):
        buffer, exact = bytearray(self.out.buffer.tobytes()), self.exact()
        if (dtype := self.out.view.dtype).kind == "i":
            exact = exact.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
        self.within(buffer)[...] = exact
        return bytes(buffer)


@dataclass
class Outcome:
    call: Call
    refused: bool
    buffer: bytes

    def assert_right(self):
        """The rest of the output's buffer must also be as it was."""
        call, expected = self.call, self.call.expected()
        context = f"{call.instance} on {call.problem}"
        assert not self.refused, context
        found, wanted = (call.within(b).astype(float) for b in (self.buffer, expected))
        np.testing.assert_array_equal(found, wanted, context)
        blanked = [bytearray(self.buffer), bytearray(expected)]
        for buffer in blanked:
            call.within(buffer)[...] = 0
        assert blanked[0] == blanked[1], context


def run(calls, sanitizer="none"):
    """One program serves all the calls, and compiles each of their kernels once."""
    instances = sorted({call.instance for call in calls})
    chosen = SANITIZERS[sanitizer]
    finished = subprocess.run(
        [build(_program(calls, instances, chosen.flags))],
        input=b"".join(
            _numbers(instances.index(c.instance)) + c.message() for c in calls
        ),
        env=os.environ | chosen.options,
        capture_output=True,
    )
    assert finished.returncode == 0, finished.stderr.decode()
    outcomes, at = [], 0
    for call in calls:
        end = at + 1 + call.out.buffer.nbytes
        refused, buffer = finished.stdout[at], finished.stdout[at + 1 : end]
        outcomes.append(Outcome(call, bool(refused), buffer))
        at = end
    return outcomes


def _program(calls, instances, flags):
    headers = sorted({call.unit.header for call in calls})
    text = "".join(f"#include <{header}>\n" for header in (*headers, "cuda_gemm.h"))
    text += f"void (*const instances[])() = {{{', '.join(instances)}}};\n"
    text += "int main() { return harness::serve(instances); }\n"
    folders = (Path(__file__).parent,)
    if any(call.unit.cutlass for call in calls):
        text, folders = emulated_cutlass.PRELUDE + text, emulated_cutlass.include_dirs()
        flags += emulated_cutlass.FLAGS
    return Compilation("gemm", "cuda", text, folders, flags, EMULATE, executable=True)


def _numbers(*values):
    return np.array(values, np.int64).tobytes()
