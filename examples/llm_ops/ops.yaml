# Three kernels of a transformer's decoder. opgen writes all that surrounds them.
namespace: llm_ops

ops:
  - op: silu_and_mul
    doc: SiLU of the first half of the last axis, times the second half.
    args: (Tensor x)
    output: Tensor(out)
    infer_meta:
      shape:
        x: (*rows, 2 * d)
        out: (*rows, d)
      dtype:
        x: [float32, float16, bfloat16, float64]
        out: x
    kernel:
      func: silu_and_mul
      param: [out, x, rows, d]
      data_type: x
      cuda:
        source: kernels/silu_and_mul.cu
        grid: rows
        block: min(d, 256)
      cpu:
        source: kernels/silu_and_mul.cc
    backward: silu_and_mul_grad
    reference: reference:silu_and_mul

  - backward_op: silu_and_mul_grad
    forward: silu_and_mul(Tensor x) -> Tensor(out)
    args: (Tensor x, Tensor out_grad)
    output: Tensor(x_grad)
    infer_meta:
      shape:
        x: (*rows, 2 * d)
        out_grad: (*rows, d)
        x_grad: (*rows, 2 * d)
      dtype:
        x: [float32, float16, bfloat16, float64]
        out_grad: x
    kernel:
      param: [x_grad, x, out_grad, rows, d]
      data_type: x
      cuda:
        source: kernels/silu_and_mul.cu
        grid: rows
        block: min(d, 256)
      cpu:
        source: kernels/silu_and_mul.cc
    reference: reference:silu_and_mul_grad

  - schema: "fused_add_rms_norm(Tensor! x, Tensor! residual, Tensor weight, float epsilon) -> ()"
    doc: Add `x` to `residual`, and put the sum's RMS norm in `x`.
    infer_meta:
      shape:
        x: (*rows, d)
        residual: (*rows, d)
        weight: (d,)
      dtype:
        x: [float32, float16, bfloat16]
        residual: x
        weight: x
      let:
        lanes: 16 // x.itemsize
        in_vectors: d % lanes == 0 and aligned(x, 16) and aligned(residual, 16)
          and aligned(weight, 16)
    kernel:
      param: [x, x.stride(rows), residual, weight, epsilon, rows, d]
      data_type: x
      strided: {x: [rows]}
      cuda:
        source: kernels/fused_add_rms_norm.cu
        template: [x, lanes if in_vectors else 1]
        grid: rows
        block: 256
      cpu:
        source: kernels/fused_add_rms_norm.cc
    reference: reference:fused_add_rms_norm
    sample:
      epsilon: {values: [1e-6]}

  - schema: "rotary_embedding(Tensor positions, Tensor! query, Tensor!? key, int head_size,
      Tensor cos_sin_cache, bool is_neox) -> ()"
    doc: Rotate each head of `query` and `key` by its token's position, in place.
    infer_meta:
      shape:
        positions: (*tokens,)
        query: (*tokens, heads * head_size)
        key: (*tokens, kv_heads * head_size)
        cos_sin_cache: (max_position, 2 * pairs)
      dtype:
        positions: int64
        query: [float32, float16, bfloat16]
        key: query
        cos_sin_cache: query
      require: 0 < 2 * pairs <= head_size
    kernel:
      param: [positions, query, query.stride(tokens), key, 0 if key is None else key.stride(tokens),
        cos_sin_cache, max_position, tokens, heads, kv_heads, head_size, pairs]
      template: [query, is_neox]
      strided: {query: [tokens], key: [tokens]}
      cuda:
        source: kernels/rotary_embedding.cu
        grid: tokens
        block: min((heads + kv_heads) * pairs, 512)
      cpu:
        source: kernels/rotary_embedding.cc
    reference: reference:rotary_embedding
    sample:
      positions: {range: [0, max_position]}
