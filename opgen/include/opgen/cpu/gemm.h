// The CPU's matrix product with a fused epilogue.
//
// The output is cut into blocks, and a thread takes a block through all of K by itself: there
// are no barriers, and a thread's memory is fixed. The parts, in the order that data meets them:
//
//   source.h   any dtype, strides and scales, as lines of the engine's elements; factor.h
//              makes one from decode.h and scaled.h
//   pack.h     lines as panels
//   tiles.h    the general kernel, and dots.h, the one for a few rows; both run on engines.h
//   store.h    the epilogue and the cast
//   plan.h     which kernel, and what blocks
#pragma once

#include <opgen/cpu/gemm/factor.h>
#include <opgen/cpu/gemm/plan.h>
#include <opgen/cpu/gemm/store.h>

namespace opgen::cpu {

// A variant: the rows of a register tile, which takes as many columns as then fit; the words of
// K in one pass; and the share of the L2 cache that packed `b` may fill.
template <int Rows = 6, int Depth = 512, int CachePercent = 50>
struct GemmTile {
  static constexpr int rows = Rows, depth = Depth, cache_percent = CachePercent;
  static_assert(0 < Depth && Depth <= matmul::max_depth && Depth % 8 == 0);
};

namespace matmul {

template <class Tile, class A, class SA, class B, class SB, class Epilogue, class Out, class... E>
class Product {
 public:
  using Problem = GemmProblem<sizeof...(E)>;

  Product(const Problem& problem, const Epilogue& epilogue, uint64_t seed)
      : problem_(problem), epilogue_(epilogue), seed_(seed), plan_(make_plan()) {}

  void run() const {
    const int64_t blocks = problem_.batches * plan_.rows.count * plan_.columns.count;
    bool starved = false;
    parallel_for(pieces(blocks, plan_.task_blocks), [&](int64_t task) {
      Scratch* memory = static_cast<Scratch*>(scratch());
      if (!memory) return __atomic_store_n(&starved, true, __ATOMIC_RELAXED);
      const int64_t first = task * plan_.task_blocks;
      for (int64_t index = first; index < least(first + plan_.task_blocks, blocks); ++index) {
        run_block(index, memory, std::index_sequence_for<E...>{});
      }
    });
    if (starved) OPGEN_FAIL(launch, "there is no memory left for a thread's scratch space");
  }

 private:
  using Engine = decltype(choose_engine<A, SA, B, SB>());
  using Element = typename Engine::Element;

  const Problem& problem_;
  const Epilogue epilogue_;
  const uint64_t seed_;
  const Plan<Engine, Tile> plan_;

  Source left(int64_t batch) const {
    return source_of<Element>(problem_.template left<A, SA>(batch), problem_.m, problem_.k);
  }

  Source right(int64_t batch) const {
    return source_of<Element>(problem_.template right<B, SB>(batch), problem_.n, problem_.k);
  }

  Plan<Engine, Tile> make_plan() const {
    const auto& out = problem_.views[Problem::out];
    return {{left(0), problem_.m, out.row_stride == 1},
            {right(0), problem_.n, out.column_stride == 1},
            problem_.k,
            problem_.batches};
  }

  template <class T>
  Matrix<T> oriented(int role, int64_t batch) const {
    const Matrix<T> matrix = problem_.template matrix<T>(role, batch);
    return plan_.swapped ? matrix.transposed() : matrix;
  }

  template <size_t... I>
  void run_block(int64_t index, Scratch* memory, std::index_sequence<I...>) const {
    const Cut &rows = plan_.rows, &columns = plan_.columns;
    const int64_t blocks = rows.count * columns.count, n = problem_.n;
    int64_t batch = index, row = 0, column = 0;
    if (blocks > 1) {
      batch = index / blocks, row = index % blocks / columns.count, column = index % columns.count;
    }
    const Store<typename Engine::Sum, Epilogue, Out, E...> store{
        epilogue_,
        oriented<typename Out::Type>(Problem::out, batch),
        values(oriented<const E>(Problem::extra + I, batch)...),
        columns.size > 256 && rows.size * columns.size > (1 << 18),
        seed_,
        batch * problem_.m * n,
        plan_.swapped ? 1 : n,
        plan_.swapped ? n : 1};
    Block block{left(batch),
                right(batch),
                rows.start(row),
                rows.start(row + 1) - rows.start(row),
                columns.start(column),
                columns.start(column + 1) - columns.start(column),
                problem_.k,
                memory,
                store.finish,
                &store};
    if (plan_.swapped) std::swap(block.a, block.b);
    if (!plan_.dots) return Tiles<Engine, Tile::rows>::multiply(block, plan_.depth);
    if (!block.a.along_k) block.a.turn();
    Dots<Engine>::multiply(block);
  }
};

}  // namespace matmul

// `output = epilogue(a @ b, operands...)`, where `@` is `numpy.matmul`. No call is refused.
template <class Tile = GemmTile<>, class A, class SA, class B, class SB, class Epilogue, class T,
          RoundMode R, Overflow O, class... E>
void gemm(const Operand<A, SA>& a, const Operand<B, SB>& b, const Epilogue& epilogue,
          const Output<T, R, O>& output, const Tensor<const E>&... operands) {
  static_assert(((lanes_of<T> == 1) && ... && (lanes_of<E> == 1)),
                "of a GEMM's tensors, only the operands of @ may be packed");
  const GemmProblem problem(a, b, output.tensor, operands...);
  if (problem.empty()) return;
  using Product = matmul::Product<Tile, A, SA, B, SB, Epilogue, Output<T, R, O>, E...>;
  Product(problem, epilogue, output.seed).run();
}

}  // namespace opgen::cpu
