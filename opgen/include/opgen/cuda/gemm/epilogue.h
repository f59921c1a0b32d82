// What every CUDA GEMM kernel does with an accumulator: fetch the operands at its place,
// apply the formula, and convert.
#pragma once

#include <opgen/cuda/gemm/batch.h>
#include <opgen/cuda/launch.h>
#include <opgen/values.h>

namespace opgen::cuda {

// What the compiler may assume of the strides of an epilogue's operand. It then loads a bias
// once for all rows, and needs no multiplication to find a column.
enum class Spread {
  any,
  // One value for the whole matrix.
  scalar,
  // A dense row, repeated down the matrix.
  row,
  // One value for each row.
  column,
  // Dense rows.
  matrix,
};

// One for each operand that is present. Those left out are `any`.
template <Spread... Each>
struct Spreads {
  static constexpr Spread at(size_t index) {
    constexpr Spread listed[] = {Each..., Spread::any};
    return listed[index > sizeof...(Each) ? sizeof...(Each) : index];
  }
};

namespace matmul {

template <class T, Spread S>
struct Broadcast {
  static constexpr bool by_row = S != Spread::scalar && S != Spread::row;
  static constexpr bool by_column = S != Spread::scalar && S != Spread::column;

  Matrices<const T> matrices;

  bool is_as_assumed(int64_t rows, int64_t columns) const {
    return (by_row || rows == 1 || matrices.row_stride == 0) &&
           (S == Spread::any || columns == 1 || matrices.column_stride == by_column);
  }

  // Reads nothing outside the `rows` x `columns` that remain from `data`.
  __device__ __forceinline__ fused::Pack<T, 1> fetch(int row, int column, int rows,
                                                     int columns) const {
    if constexpr (is_absent<T>) {
      return {};
    } else {
      const bool inside = (!by_row || row < rows) && (!by_column || column < columns);
      const int64_t row_stride = by_row ? matrices.row_stride : 0;
      const int64_t column_stride = S == Spread::any ? matrices.column_stride : by_column;
      const T* item = matrices.data + row * row_stride + column * column_stride;
      return fused::Pack<T, 1>::load(item, 1, fused::Run<1, true>{0, inside});
    }
  }

  __device__ __forceinline__ void advance(int64_t batch, int64_t row, int64_t column) {
    if constexpr (!is_absent<T>) {
      matrices.data = matrices.at(batch, by_row ? row : 0, by_column ? column : 0);
    }
  }
};

template <class Formula, class Output, class Known, class Indices, class... E>
struct IndexedEpilogue;

// Rows and columns count from a corner, which `from` moves. That leaves a kernel's own offsets
// small, and for tensor cores constant.
template <class Formula, class Output, class Known, size_t... I, class... E>
struct IndexedEpilogue<Formula, Output, Known, std::index_sequence<I...>, E...> {
  using Out = typename Output::Type;
  using Problem = GemmProblem<sizeof...(E)>;
  static constexpr RoundMode rounding = Output::rounding;
  static constexpr Overflow overflow = Output::overflow;

  template <size_t Index>
  static constexpr Spread spread = Known::at((0 + ... + (I < Index && !is_absent<E>)));
  using Operands = Values<Broadcast<E, spread<I>>...>;
  using Fetched = Values<fused::Pack<E, 1>...>;

  Formula formula;
  Operands operands;
  // What remains from the corner. Past the edge, 0 or less.
  int64_t rows, columns;
  uint64_t seed;
  // The corner's row-major index in the output, for stochastic rounding, and its strides.
  int64_t index, row_step, column_step, batch_step;

  // `swapped` makes the epilogue of the transposed product.
  static IndexedEpilogue of(const Slice<Problem>& slice, const Formula& formula, uint64_t seed,
                            bool swapped = false) {
    const int64_t m = slice.problem.m, n = slice.problem.n;
    [[maybe_unused]] auto oriented = [&](auto matrices) {
      return swapped ? matrices.transposed() : matrices;
    };
    const Operands operands = values(
        Broadcast<E, spread<I>>{oriented(slice.template matrices<const E>(Problem::extra + I))}...);
    const int64_t index = slice.first * m * n, batch_step = slice.step * m * n;
    if (swapped) return {formula, operands, n, m, seed, index, 1, n, batch_step};
    return {formula, operands, m, n, seed, index, n, 1, batch_step};
  }

  bool is_as_assumed() const {
    return (... && (is_absent<E> || get<I>(operands).is_as_assumed(rows, columns)));
  }

  __device__ __forceinline__ IndexedEpilogue from(int64_t batch, int64_t row,
                                                  int64_t column) const {
    IndexedEpilogue moved = *this;
    (get<I>(moved.operands).advance(batch, row, column), ...);
    moved.rows -= row;
    moved.columns -= column;
    moved.index += batch * batch_step + row * row_step + column * column_step;
    return moved;
  }

  __device__ __forceinline__ Fetched fetch(int row, int column) const {
    [[maybe_unused]] const int height = lesser<int64_t>(rows, INT32_MAX);
    [[maybe_unused]] const int width = lesser<int64_t>(columns, INT32_MAX);
    return values(get<I>(operands).fetch(row, column, height, width)...);
  }

  template <class Accumulator>
  __device__ __forceinline__ auto value(Accumulator sum, const Fetched& fetched) const {
    return get<0>(formula(sum, get<I>(fetched)[0]...));
  }

  __device__ __forceinline__ uint32_t random(int row, int column) const {
    const int64_t place = index + row * row_step + column * column_step;
    return Output::is_stochastic ? random_bits(seed, place) : 0;
  }
};

template <class Formula, class Output, class Known, class... E>
using Epilogue = IndexedEpilogue<Formula, Output, Known, std::index_sequence_for<E...>, E...>;

// A call of `gemm`, as a tile gets it.
template <class A_, class ScaleA_, class B_, class ScaleB_, class Epilogue_>
struct Call {
  using A = A_;
  using B = B_;
  using ScaleA = ScaleA_;
  using ScaleB = ScaleB_;
  using Epilogue = Epilogue_;
  using Problem = typename Epilogue::Problem;
  using Accumulator = accumulator_t<A, B, ScaleA, ScaleB>;

  cudaStream_t stream;
  Tensor<uint8_t> workspace;
  const Problem& problem;
  decltype(Epilogue::formula) formula;
  uint64_t seed;
};

}  // namespace matmul
}  // namespace opgen::cuda
