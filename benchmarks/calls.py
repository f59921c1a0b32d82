"""What one call costs, on 16 elements, beside the other ways to bind the same cast."""

import numpy as np
import torch

import generated as ops
from benchmarks.timing import best_seconds, print_table
from opgen.runtime.native import Compilation, build

# The peers wrap the least kernel there is, so they pay for nothing but their glue.
TORCH_LIBRARY = """
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
#include <torch/library.h>
static void into(const at::Tensor& x, at::Tensor out) {
  TORCH_CHECK(x.is_contiguous() && out.is_contiguous() && x.sizes() == out.sizes());
  const float* from = x.const_data_ptr<float>();
  at::Half* to = out.mutable_data_ptr<at::Half>();
  for (int64_t i = 0; i < x.numel(); ++i) to[i] = from[i];
}
static at::Tensor fresh(const at::Tensor& x) {
  at::Tensor out = at::empty_like(x, at::kHalf);
  into(x, out);
  return out;
}
TORCH_LIBRARY(peer, m) {
  m.def("into(Tensor x, Tensor(a!) out) -> ()", into);
  m.def("fresh", fresh);
}
"""


@torch.library.custom_op("python_peer::into", mutates_args=["out"])
def custom_into(x: torch.Tensor, out: torch.Tensor) -> None:
    out.copy_(x)


@torch.library.custom_op("python_peer::fresh", mutates_args=[])
def custom_fresh(x: torch.Tensor) -> torch.Tensor:
    return x.to(torch.float16)


def main() -> None:
    unit = Compilation("peer", "cpu", TORCH_LIBRARY, torch_headers=True)
    torch.ops.load_library(str(build(unit)))
    ops.register_torch()
    half, numpy_half = torch.float16, np.dtype(np.float16)
    x, out, array = torch.ones(16), torch.empty(16, dtype=half), np.ones(16, np.float32)
    cast, peer, registered = ops.cast, torch.ops.peer, torch.ops.generated.cast
    into, fresh = peer.into, peer.fresh
    groups = {
        "PyTorch, `out=`": {
            "opgen": lambda: cast(x, half, out=out),
            "`torch.library.custom_op`": lambda: custom_into(x, out),
            "C++ `TORCH_LIBRARY`": lambda: into(x, out),
        },
        "PyTorch, allocating": {
            "opgen": lambda: cast(x, half),
            "`x.to(dtype)`": lambda: x.to(half),
            "C++ `TORCH_LIBRARY`": lambda: fresh(x),
        },
        "PyTorch, through `torch.ops`": {
            "opgen": lambda: registered(x, half),
            "`torch.library.custom_op`": lambda: custom_fresh(x),
        },
        "NumPy, allocating": {
            "opgen": lambda: cast(array, numpy_half),
            "`astype`": lambda: array.astype(numpy_half),
        },
    }
    rows = []
    for name, contenders in groups.items():
        seconds = best_seconds(contenders, rounds=40, turn=0.005)
        ours = seconds.pop("opgen")
        for rival, theirs in seconds.items():
            times = f"{ours * 1e9:.0f}", rival, f"{theirs * 1e9:.0f}"
            rows.append([name, *times, f"{theirs / ours:.2f}"])
    print_table(["Call", "opgen, ns", "Peer", "Peer, ns", "Speed-up"], rows)


if __name__ == "__main__":
    main()
