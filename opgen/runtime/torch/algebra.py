"""The functions of `compute` on whole tensors, in operations that PyTorch differentiates."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from opgen.runtime.meta import Meta

_FLOAT4 = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
_FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    "both": torch.logical_and,
    "either": torch.logical_or,
    "opposite": torch.logical_not,
    "power": torch.pow,
    "rint": torch.round,
    "gelu": functional.gelu,
    "gelu_tanh": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "min": lambda *values: reduce(torch.minimum, values),
    "max": lambda *values: reduce(torch.maximum, values),
    "clamp": lambda value, low, high: torch.minimum(torch.maximum(value, low), high),
}


class Algebra:
    """What the `formula` of a generated op is called with."""

    def __init__(self, tensors: Mapping[str, Tensor | None]) -> None:
        self._tensors = tensors
        given = [each for each in tensors.values() if each is not None]
        is_double = any(each.dtype == torch.float64 for each in given)
        self._real = torch.float64 if is_double else torch.float32
        self._device = given[0].device

    def __getattr__(self, name: str) -> Callable[..., Tensor]:
        function = _FUNCTIONS.get(name) or getattr(torch, name)
        return lambda *values: function(*map(self._as_tensor, values))

    def _as_tensor(self, value: Any) -> Tensor:
        if isinstance(value, Tensor):
            return value
        dtype = torch.bool if isinstance(value, bool) else self._real
        return torch.full((), value, dtype=dtype, device=self._device)

    def tensor(self, name: str, meta: Meta | None) -> Tensor | int:
        """Its values, in the type that they are computed in. An absent one is 0."""
        tensor = self._tensors[name]
        if tensor is None or meta is None:
            return 0
        if meta.dtype.bits < 8 and meta.dtype != "bool":
            return self._nibbles(tensor.view(torch.uint8).long(), meta)
        tensor = (
            tensor.view(getattr(torch, meta.dtype.name))
            if tensor.dtype == torch.uint8
            else tensor
        )
        if meta.dtype == "bool":
            return tensor
        return tensor.to(self._real if meta.dtype.is_float else torch.int64)

    def _nibbles(self, codes: Tensor, meta: Meta) -> Tensor:
        if meta.dtype.bits != 4:
            raise RuntimeError(f"there is no gradient through a tensor of {meta.dtype}")
        if meta.dtype.packs:
            codes = torch.stack([codes, codes >> 4], dim=-1).flatten(-2)
        if meta.dtype.is_float:
            sizes = torch.tensor(_FLOAT4, dtype=self._real, device=self._device)[
                codes & 7
            ]
            return torch.where(codes & 8 > 0, -sizes, sizes)
        sign = 8 * (meta.dtype.category == "int")
        return (codes & 15 ^ sign) - sign

    def factor(self, name: str, meta: Meta) -> Tensor | int:
        """An operand of `@`. A 16-bit one stays so, for the tensor cores."""
        tensor = self._tensors[name]
        is_half = meta.dtype.is_float and meta.dtype.bits == 16
        return tensor if is_half and tensor is not None else self.tensor(name, meta)

    def transposed(self, value: Tensor) -> Tensor:
        return value.mT if value.ndim > 1 else value

    def block_repeat(self, value: Any, block: int, shape: Sequence[int]) -> Any:
        if not isinstance(value, Tensor) or value.shape[-1:] in ((), (1,)):
            return value
        return value.repeat_interleave(block, dim=-1)[..., : shape[-1]]

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        return torch.matmul(*self._alike(a, b)).to(self._real)

    def linear_product(self, a: Tensor, b: Tensor) -> Tensor:
        """A product whose value no gradient needs, and which is therefore not computed."""
        left, right = self._alike(
            a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
        )
        product: Tensor = _Unevaluated.apply(left, right)  # type: ignore[no-untyped-call]
        product = product.squeeze(-2) if a.ndim == 1 else product
        return (product.squeeze(-1) if b.ndim == 1 else product).to(self._real)

    def _alike(self, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        if a.dtype == b.dtype and a.is_floating_point():
            return a, b
        return a.to(self._real), b.to(self._real)


class _Unevaluated(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, a: Tensor, b: Tensor) -> Tensor:
        ctx.save_for_backward(a, b)
        batch = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return a.new_zeros(()).expand(*batch, a.shape[-2], b.shape[-1])

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, Tensor | None]:
        a, b = ctx.saved_tensors
        for_a = (grad @ b.mT).sum_to_size(a.shape) if ctx.needs_input_grad[0] else None
        if not ctx.needs_input_grad[1]:
            return for_a, None
        if b.ndim == 2:
            a, grad = a.flatten(0, -2), grad.flatten(0, -2)
        return for_a, (a.mT @ grad).sum_to_size(b.shape)
