"""The quantised block beside the original, eagerly and compiled."""

import torch
from fp8_mlp import QuantizedMlp


class Mlp(torch.nn.Module):
    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = torch.nn.RMSNorm(width, eps=1e-6)
        self.gate = torch.nn.Linear(width, hidden, bias=False)
        self.up = torch.nn.Linear(width, hidden, bias=False)
        self.down = torch.nn.Linear(hidden, width, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.norm(x)
        return self.down(torch.nn.functional.silu(self.gate(x)) * self.up(x))


torch.manual_seed(0)
original, x = Mlp(512, 1376).requires_grad_(False), torch.randn(64, 512)
quantized = QuantizedMlp(original)
expected, eager = original(x), quantized(x)
error = (eager - expected).norm() / expected.norm()
print(f"relative error of the 8-bit block: {error:.3f}")
assert error < 0.1
assert torch.equal(torch.compile(quantized, fullgraph=True)(x), eager)
