namespace: fp8_mlp
# The standard ops, as `opgen init` writes them.
include: [ops.yaml]

ops:
  - op: rms_norm
    doc: Divide each row by its root mean square, and multiply by a weight.
    args: (Tensor x, Tensor weight, float epsilon=1e-6)
    output: Tensor(out)
    infer_meta:
      shape:
        x: (*rows, d)
        weight: (d,)
        out: (*rows, d)
      dtype:
        x: [float32]
        weight: x
    kernel:
      param: [out, x, weight, epsilon, rows, d]
      cpu:
        source: kernels/rms_norm.cc
        space:
          params:
            lanes: [8, 32, 64]
    reference: reference:rms_norm

  - op: silu_mul_quantize
    doc: SiLU, multiply and quantise with a scale for each row, in one pass.
    args: (Tensor gate, Tensor up)
    output: Tensor(q), Tensor(scale)
    infer_meta:
      dtype: {q: float8_e4m3fn, scale: float32}
      let:
        hidden: silu(gate) * up
    kernel:
      compute:
        scale: max(block_max(abs(hidden), 0), 1e-12) / largest(float8_e4m3fn)
        q: hidden / block_repeat(scale, 0)
