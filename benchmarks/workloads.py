"""Each op's inputs, and the same job in each peer's own idiom."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import ml_dtypes
import numpy as np
import torch
from jax import numpy as jnp

Array = np.ndarray[Any, Any]
# Takes a dtype and a shape. Its arrays are laid out as the row of the table says.
Make = Callable[..., Array]
FP8 = "float8_e4m3fn"


class Idioms(NamedTuple):
    """The few operations that the libraries spell differently."""

    xp: Any
    to: Callable[[Any, str], Any]
    amax: Callable[[Any], Any]
    gelu: Callable[[Any], Any]
    silu: Callable[[Any], Any]
    # For two int8 matrices.
    exact_product: Callable[[Any, Any], Any]


def _astype(x: Any, name: str) -> Any:
    return x.astype(getattr(ml_dtypes, name, name), copy=False)


def _numpy_gelu(x: Array) -> Array:
    """NumPy has no erf, so it gets the tanh form."""
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


NUMPY = Idioms(
    np,
    _astype,
    lambda x: x.max(-1, keepdims=True),
    _numpy_gelu,
    lambda x: x / (1 + np.exp(-x)),
    lambda a, b: a.astype("f4") @ b.astype("f4"),
)
TORCH = Idioms(
    torch,
    lambda x, name: x.to(getattr(torch, name)),
    lambda x: x.amax(-1, keepdim=True),
    torch.nn.functional.gelu,
    torch.nn.functional.silu,
    # It gives wrong sums for a broadcast operand.
    lambda a, b: torch._int_mm(a if a.stride(0) else a.contiguous(), b),
)
JAX = NUMPY._replace(
    xp=jnp,
    gelu=lambda x: jax.nn.gelu(x, approximate=False),
    silu=jax.nn.silu,
    exact_product=lambda a, b: jnp.matmul(a, b, preferred_element_type=jnp.int32),
)


class Workload(NamedTuple):
    # From `make`, and the rows, columns and depth of the job.
    inputs: Callable[[Make, int, int, int], tuple[Array, ...]]
    # Of the package and the inputs; and of the idioms and the inputs.
    ours: Callable[..., Any]
    peer: Callable[..., Any]
    is_product: bool = False


def _blocks(lib: Idioms, x: Any) -> Any:
    blocks = x.reshape(len(x), -1, 32)
    scale = lib.amax(abs(blocks)) / 448
    return lib.to(blocks / scale, FP8).reshape(x.shape), scale


def _int4(lib: Idioms, x: Any, weight: Any, scale: Any) -> Any:
    codes = lib.to(lib.xp.stack([weight & 15, weight >> 4], -1), "int8")
    groups = ((codes ^ 8) - 8).reshape(*scale.shape, -1) * scale[..., None]
    return x @ groups.reshape(len(weight), -1).T


def _silu_and_mul(lib: Idioms, x: Any) -> Any:
    half = x.shape[-1] // 2
    return lib.silu(x[:, :half]) * x[:, half:]


def _one(make: Make, m: int, n: int, _: int) -> tuple[Array, ...]:
    return (make("f4", m, n),)


def _two(make: Make, m: int, n: int, _: int) -> tuple[Array, ...]:
    return make("f4", m, n), np.ascontiguousarray(make("f4", m, n))


def _layer(make: Make, m: int, n: int, k: int) -> tuple[Array, ...]:
    return make("f4", m, k), make("f4", n, k).copy(), make("f4", 1, n)[0].copy()


def _factors(make: Make, m: int, n: int, k: int) -> tuple[Array, ...]:
    return make("f4", m, k), make("f4", k, n).copy(), make("f4", m, n).copy()


WORKLOADS = {
    "cast": Workload(
        _one,
        lambda ops, x: ops.cast(x, FP8),
        lambda lib, x: lib.to(x, FP8),
    ),
    "add_relu_cast": Workload(
        _two,
        lambda ops, a, b: ops.add_relu_cast(a, b, "float16"),
        lambda lib, a, b: lib.to((a + b).clip(0), "float16"),
    ),
    "sub_relu_cast": Workload(
        _two,
        lambda ops, a, b: ops.sub_relu_cast(a, b, "bfloat16"),
        lambda lib, a, b: lib.to((a - b).clip(0), "bfloat16"),
    ),
    "quantize": Workload(
        lambda make, m, n, _: (make("f4", m, n), abs(make("f4", m, 1)) + 0.01),
        lambda ops, x, scale: ops.quantize(x, scale, "int8"),
        lambda lib, x, scale: lib.to((x / scale).round().clip(-128, 127), "int8"),
    ),
    "quantize_blocks": Workload(
        _one,
        lambda ops, x: ops.quantize_blocks(x, FP8, 32),
        _blocks,
    ),
    "dequantize": Workload(
        lambda make, m, n, _: (make("i1", m, n), make("f4", m, 1).copy()),
        lambda ops, q, scale: ops.dequantize(q, scale, "float32"),
        lambda lib, q, scale: q * scale,
    ),
    "silu_and_mul": Workload(
        _one,
        lambda ops, x: ops.silu_and_mul(x),
        _silu_and_mul,
    ),
    "gemm": Workload(
        _factors,
        lambda ops, a, b, c: ops.gemm(a, b, c),
        lambda lib, a, b, c: a @ b + c,
        is_product=True,
    ),
    "linear": Workload(
        _layer,
        lambda ops, *inputs: ops.linear(*inputs),
        lambda lib, x, weight, bias: x @ weight.T + bias,
        is_product=True,
    ),
    "linear_gelu": Workload(
        _layer,
        lambda ops, *inputs: ops.linear_gelu(*inputs),
        lambda lib, x, weight, bias: lib.gelu(x @ weight.T + bias),
        is_product=True,
    ),
    "scaled_gemm": Workload(
        lambda make, m, n, k: (
            make("i1", m, k),
            make("i1", n, k).copy().T,
            make("f4", m, 1) / 1e4,
            make("f4", 1, n).copy(),
        ),
        lambda ops, *inputs: ops.scaled_gemm(*inputs),
        lambda lib, a, b, left, right: lib.to(
            lib.exact_product(a, b) * left * right, "float16"
        ),
        is_product=True,
    ),
    "linear_int4": Workload(
        lambda make, m, n, k: (
            make("f4", m, k),
            make("u1", n, k // 2).copy(),
            make("f4", n, k // 32).copy(),
        ),
        lambda ops, *inputs: ops.linear_int4(*inputs),
        _int4,
        is_product=True,
    ),
}
