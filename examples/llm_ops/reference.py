"""What each kernel should compute, in plain PyTorch. `opgen verify` compares them."""

import torch


def silu_and_mul(x):
    gate, up = x.double().chunk(2, dim=-1) if x.shape[-1] else (x, x)
    return (torch.nn.functional.silu(gate) * up).to(x.dtype)


def silu_and_mul_grad(x, out_grad):
    _, pull_back = torch.func.vjp(silu_and_mul, x.double())
    return pull_back(out_grad.double())[0].to(x.dtype)


def fused_add_rms_norm(x, residual, weight, epsilon):
    residual += x
    total = residual.double()
    scale = torch.rsqrt(total.square().mean(dim=-1, keepdim=True) + epsilon)
    x.copy_(total * scale * weight)


def rotary_embedding(positions, query, key, head_size, cos_sin_cache, is_neox):
    cos, sin = cos_sin_cache[positions].double().unsqueeze(-2).chunk(2, dim=-1)
    pairs = cos.shape[-1]
    first = slice(0, pairs) if is_neox else slice(0, 2 * pairs, 2)
    second = slice(pairs, 2 * pairs) if is_neox else slice(1, 2 * pairs, 2)
    for tensor in (query,) if key is None else (query, key):
        heads = tensor.unflatten(-1, (tensor.shape[-1] // head_size, head_size))
        a, b = heads[..., first].double(), heads[..., second].double()
        heads[..., first] = a * cos - b * sin
        heads[..., second] = b * cos + a * sin
