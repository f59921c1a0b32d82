"""Calls of the standard ops with edges and odd views, for compute-sanitizer to watch."""

import sys

import torch

import generated as ops


def main(device: str) -> None:
    def tensor(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.randn(shape).to(dtype).to(device)

    results = []
    for x in tensor(64, 256), tensor(67, 131)[:, 1:], tensor(131, 67).T:
        q, scale = ops.quantize_blocks(x, "int8", 32)
        results += [
            ops.cast(x, "float8_e4m3fn"),
            ops.add_relu_cast(x, x[0], "float16"),
            ops.dequantize(q, scale, "bfloat16", block=32),
        ]
    results += ops.quantize_blocks(tensor(1_000_003), "int8")
    # The first takes the SIMT kernel, and the others one tensor-core tile, with padding.
    for m, n, k in (5, 7, 3), (2040, 2032, 1024), (2039, 2033, 1021):
        results.append(ops.linear_gelu(tensor(m, k), tensor(n, k), tensor(n)))
    weight = tensor(33, 48).mul(50).to(torch.int8).view(torch.uint8)
    results.append(ops.linear_int4(tensor(5, 96), weight, tensor(33, 3)))
    # Reading an element that no kernel wrote is a finding too.
    print(sum(each.cpu().numel() for each in results), "elements")


if __name__ == "__main__":
    main(sys.argv[1])
