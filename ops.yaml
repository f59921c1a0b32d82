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
