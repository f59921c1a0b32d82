# The standard ops. `opgen build ops.yaml` turns this file into the package `generated`.

# The ops are also `torch.ops.<namespace>.<name>`.
namespace: generated

ops:
  - op: cast
    doc: Convert to another dtype, rounding each exact value once.
    args: (Tensor x, DataType dtype, RoundMode round_mode=auto, Overflow overflow=auto,
      int64_t seed=0, DataType source_dtype=None)
    output: Tensor(out)
    infer_meta:
      dtype:
        x: source_dtype
    kernel:
      compute: x

  - op: add_relu_cast
    doc: Add, clamp at zero and convert, in one pass.
    args: (Tensor a, Tensor b, DataType dtype, RoundMode round_mode=auto, Overflow overflow=auto)
    output: Tensor(out)
    kernel:
      compute: relu(a + b)

  - op: sub_relu_cast
    doc: Subtract, clamp at zero and convert, in one pass.
    args: (Tensor a, Tensor b, DataType dtype, RoundMode round_mode=auto, Overflow overflow=auto)
    output: Tensor(out)
    kernel:
      compute: relu(a - b)

  - op: quantize
    doc: Divide by a scale, round, add a zero point and saturate.
    args: (Tensor x, Tensor scale, DataType dtype, Tensor zero_point=None)
    output: Tensor(out)
    infer_meta:
      let:
        scaled: x / scale
    kernel:
      compute: scaled if zero_point is None
        else (scaled if dtype.is_float else rint(scaled)) + zero_point
      round_mode: rint
      overflow: saturate

  - op: quantize_blocks
    doc: Quantise with a scale for each block of the last axis, or each row if that is 0.
    args: (Tensor x, DataType dtype, int64_t block=0, str scale_rule="exact")
    output: Tensor(q), Tensor(scale)
    infer_meta:
      dtype:
        scale: float32 if scale_rule == "exact" else float8_e8m0fnu
      let:
        amax: block_max(abs(x), block)
        ratio: amax / largest(dtype)
        exponent: floor(log2(amax)) - floor(log2(largest(dtype))) if scale_rule == "floor"
          else ceil(log2(ratio))
      require: scale_rule in ("exact", "floor", "rceil")
    kernel:
      compute:
        # A scale is never zero: 1e-45 is the smallest float32.
        scale: (1 if amax == 0 else max(ratio, 1e-45)) if scale_rule == "exact" else exp2(exponent)
        q: x / block_repeat(scale, block)
      round_mode: rint
      overflow: {q: saturate}

  - op: dequantize
    doc: Subtract a zero point and multiply by a scale, which may be those of a block.
    args: (Tensor q, Tensor scale, DataType dtype, Tensor zero_point=None, int64_t block=0,
      DataType source_dtype=None)
    output: Tensor(out)
    infer_meta:
      dtype:
        q: source_dtype
    kernel:
      compute: (q - block_repeat(zero_point, block)) * block_repeat(scale, block)

  - op: gemm
    doc: Multiply two matrices, or batches of them, and add a third.
    args: (Tensor a, Tensor b, Tensor c=None, double alpha=1.0, double beta=1.0,
      DataType out_dtype=None)
    output: Tensor(out)
    inplace: (c -> out)
    kernel:
      compute: alpha * (a @ b) + (0 if c is None or beta == 0 else beta * c)

  - op: linear
    doc: A linear layer. The weight is N x K.
    args: (Tensor x, Tensor weight, Tensor bias=None)
    output: Tensor(out)
    kernel:
      compute: x @ weight.T + bias

  - op: linear_gelu
    doc: A linear layer with GELU fused into it. The weight is N x K.
    args: (Tensor x, Tensor weight, Tensor bias=None)
    output: Tensor(out)
    kernel:
      compute: gelu(x @ weight.T + bias)

  - op: scaled_gemm
    doc: Multiply quantised matrices, scaled as a whole or by row and column.
    args: (Tensor a, Tensor b, Tensor scale_a, Tensor scale_b, Tensor bias=None,
      DataType out_dtype=None)
    output: Tensor(out)
    infer_meta:
      shape:
        a: (*_, M, K)
        b: (*_, K, N)
        scale_a: ["(M, 1)", "()", "(1,)", "(1, 1)"]
        scale_b: ["(1, N)", "()", "(1,)", "(1, 1)"]
      dtype:
        out: float16 if a.itemsize == 1 else a
    kernel:
      compute: (a @ b) * scale_a * scale_b + bias

  - op: linear_int4
    doc: A linear layer with 4-bit weights, N x K/2 bytes, scaled in groups along K.
    args: (Tensor x, Tensor weight, Tensor scale, Tensor bias=None)
    output: Tensor(out)
    infer_meta:
      shape:
        x: (*_, K)
        weight: (N, K)
        scale: (N, groups)
      dtype:
        x: [float16, bfloat16, float32]
        weight: int4_x2
      require: K == 0 or (groups > 0 and K % groups == 0)
    kernel:
      compute: x @ (weight * block_repeat(scale, K // max(groups, 1))).T + bias
