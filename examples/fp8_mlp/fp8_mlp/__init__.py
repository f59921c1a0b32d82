"""A transformer's gated MLP block, with 8-bit float weights and activations."""

import torch

from . import ops


class QuantizedLinear(torch.nn.Module):
    """Each row of the weight, and of the input, has a scale of its own."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        weight, scale = ops.quantize_blocks(linear.weight.detach(), "float8_e4m3fn")
        self.weight, self.scale = torch.nn.Buffer(weight), torch.nn.Buffer(scale)

    def forward(self, q: torch.Tensor, scale: torch.Tensor) -> torch.Tensor:
        weight, weight_scale = self.weight.T, self.scale.T
        return ops.scaled_gemm(q, weight, scale, weight_scale, out_dtype="float32")


class QuantizedMlp(torch.nn.Module):
    def __init__(self, mlp: torch.nn.Module) -> None:
        """`mlp` has the layers `norm`, `gate`, `up` and `down`."""
        super().__init__()
        self.norm_weight = torch.nn.Buffer(mlp.norm.weight.detach())
        self.gate, self.up, self.down = map(
            QuantizedLinear, (mlp.gate, mlp.up, mlp.down)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """`x` has a row for each token."""
        normed = ops.quantize_blocks(ops.rms_norm(x, self.norm_weight), "float8_e4m3fn")
        return self.down(*ops.silu_mul_quantize(self.gate(*normed), self.up(*normed)))
