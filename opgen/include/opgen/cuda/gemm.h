// GEMM with a fused epilogue on CUDA.
//
// `Tile` chooses the kernel: `SimtTile`, which takes every call, or `MmaTile` or `WgmmaTile`
// from gemm/mma.h and gemm/wgmma.h, which need CUTLASS.
#pragma once

#include <opgen/cuda/gemm/simt.h>

namespace opgen::cuda {

// Writes `formula(a @ b, operands...)` to `output`. A tensor-core tile copies the matrices that it
// cannot address into `workspace`, and throws `Fault::variant` if they do not fit there.
template <class Tile, class A, class SA, class B, class SB, class Formula, class Out, RoundMode R,
          Overflow O, class... E>
void gemm(cudaStream_t stream, Tensor<uint8_t> workspace, const Operand<A, SA>& a,
          const Operand<B, SB>& b, const Formula& formula, const Output<Out, R, O>& output,
          const Tensor<const E>&... operands) {
  static_assert(((lanes_of<Out> == 1) && ... && (lanes_of<E> == 1)), "only a factor is packed");
  const GemmProblem problem(a, b, output.tensor, operands...);
  if (problem.empty()) return;
  using Epilogue = matmul::Epilogue<Formula, Output<Out, R, O>, typename Tile::Spreads, E...>;
  using Call = matmul::Call<A, SA, B, SB, Epilogue>;
  Tile::run(Call{stream, workspace, problem, formula, output.seed});
}

}  // namespace opgen::cuda
