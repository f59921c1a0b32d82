// The epilogue and the final cast, applied to a patch of sums while it is in L1.
#pragma once

#include <opgen/cpu/gemm/block.h>
#include <opgen/values.h>

namespace opgen::cpu::matmul {

// Copies a patch's worth of elements between a matrix of any strides and a dense buffer.
template <class Bits>
OPGEN_NOINLINE void copy_patch(Matrix<Bits> to, Matrix<const Bits> from, int rows, int columns) {
  if (to.column_stride == 1 && from.column_stride == 1) {
    for (int row = 0; row < rows; ++row) {
      copy_short(to.at(row, 0), from.at(row, 0), columns * sizeof(Bits));
    }
  } else if (to.column_stride == 1 && from.column_stride == 0 && columns > 1) {
    for (int row = 0; row < rows; ++row) {
      const Vector<Bits> same = Vector<Bits>{} + read<Bits>(from.at(row, 0));
      for (int column = 0; column < columns; column += vector_bytes / sizeof(Bits)) {
        copy_short(to.at(row, column), &same, least((columns - column) * sizeof(Bits), sizeof same));
      }
    }
  } else {
    for (int column = 0; column < columns; ++column) {
      _Pragma("GCC unroll 1") for (int row = 0; row < rows; ++row) {
        memcpy(to.at(row, column), from.at(row, column), sizeof(Bits));
      }
    }
  }
}

// Asks for the patch after next. The processor does not follow so many rows by itself.
template <class T>
OPGEN_INLINE void prefetch_beyond(Matrix<T> matrix, const Patch& patch) {
  if (is_absent<T> || matrix.column_stride != 1 || matrix.row_stride == 0) return;
  const int bytes = patch.pitch * sizeof(T);
  for (int row = 0; row < patch.rows; ++row) {
    const T* start = matrix.at(patch.row + row, patch.column);
    for (int i = 0; i < bytes; i += cache_line) prefetch(start, 3 * bytes + i);
  }
}

// One of the epilogue's tensors, as dense rows for the length of one patch.
template <class T>
class Window {
 public:
  // `in_place` lets dense rows stay where they are.
  OPGEN_INLINE Window(Matrix<T> matrix, const Patch& patch, bool in_place) : patch_(patch) {
    if constexpr (!is_absent<T>) {
      matrix_ = {(Bits*)matrix.at(patch.row, patch.column), matrix.row_stride,
                 matrix.column_stride};
      rows_ = in_place && matrix.column_stride == 1 ? matrix_ : Matrix<Bits>{buffer_, patch.pitch, 1};
      if (std::is_const_v<T> && rows_.data == buffer_) copy(rows_, matrix_);
    }
  }

  T* row(int index) const { return is_absent<T> ? nullptr : (T*)rows_.at(index, 0); }

  void write_back() const {
    if (rows_.data == buffer_) copy(matrix_, rows_);
  }

 private:
  using Bits = unsigned_t<sizeof(T)>;

  const Patch& patch_;
  Matrix<Bits> matrix_, rows_;
  alignas(vector_bytes) Bits buffer_[is_absent<T> ? 1 : patch_capacity];

  void copy(Matrix<Bits> to, Matrix<Bits> from) const {
    copy_patch<Bits>(to, {from.data, from.row_stride, from.column_stride}, patch_.rows,
                     patch_.columns);
  }
};

// Everything about one matrix of the batch that is needed after its sums.
template <class Sum, class Epilogue, class Out, class... E>
struct Store {
  using T = typename Out::Type;

  Epilogue epilogue;
  Matrix<T> out;
  Values<Matrix<const E>...> operands;
  // Whether the output is too large for the cache, and has long rows.
  bool is_vast;
  uint64_t seed;
  // An element's row-major index in the whole output, for stochastic rounding.
  int64_t index, row_index, column_index;

  OPGEN_VECTORISED static void apply(const void* context, const Patch& patch) {
    static_cast<const Store*>(context)->apply(patch, std::index_sequence_for<E...>{});
  }

 private:
  // The compiler cannot find the instruction for this cast, and `convert_pack` has it.
  static constexpr bool by_packs =
      std::is_same_v<T, float16> && half::can_narrow<rounding_of<T, Out::rounding>>;
  // The loop is compiled for whole vectors of its narrowest type, and has no scalar tail.
  static constexpr int run = [] {
    int64_t bytes = least(sizeof(T), 4);
    ((bytes = is_absent<E> ? bytes : least(bytes, sizeof(E))), ...);
    return by_packs ? pack_size : vector_bytes / bytes;
  }();

  template <size_t... I>
  OPGEN_INLINE void apply(const Patch& patch, std::index_sequence<I...>) const {
    if (is_vast) (prefetch_beyond(out, patch), ..., prefetch_beyond(get<I>(operands), patch));
    const bool by_rows = patch.columns % run == 0;
    apply(patch, by_rows, Window<T>(out, patch, by_rows),
          Window<const E>(get<I>(operands), patch, by_rows)...);
  }

  // Unless `by_rows`, the patch is taken as one long row, padding and all.
  OPGEN_INLINE void apply(const Patch& patch, bool by_rows, const Window<T>& target,
                          const Window<const E>&... windows) const {
    const int length = by_rows ? patch.columns : patch.rows * patch.pitch;
    uint32_t random[Out::is_stochastic ? patch_capacity : 1];
    if constexpr (Out::is_stochastic) {
      for (int row = 0; row < patch.rows; ++row) {
        const int64_t first = index + (patch.row + row) * row_index + patch.column * column_index;
        for (int i = 0; i < patch.pitch; ++i) {
          random[row * patch.pitch + i] = random_bits(seed, first + i * column_index);
        }
      }
    }
    const Epilogue formula = epilogue;
    for (int row = 0, rows = by_rows ? patch.rows : 1; row < rows; ++row) {
      apply_row(formula, (length + run - 1) & -run,
                static_cast<const Sum*>(patch.sums) + row * patch.pitch,
                random + Out::is_stochastic * row * patch.pitch, target.row(row),
                windows.row(row)...);
    }
    target.write_back();
  }

  OPGEN_INLINE static void apply_row(const Epilogue& formula, int length, const Sum* sums,
                                     const uint32_t* random, T* to, const E*... from) {
    auto result = [&](int i) __attribute__((always_inline)) {
      return get<0>(formula(sums[i], load(from, i)...));
    };
    if constexpr (by_packs) {
      for (int done = 0; done < length; done += pack_size) {
        alignas(vector_bytes) decltype(result(0)) results[pack_size];
        for (int i = 0; i < pack_size; ++i) results[i] = result(done + i);
        convert_pack<T, Out::rounding, Out::overflow>(results, to + done,
                                                      random + Out::is_stochastic * done);
      }
    } else {
      // An operand that shares memory with the output is the very same view.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
      for (int i = 0; i < length; ++i) {
        const T element = convert<T, Out::rounding, Out::overflow>(
            result(i), Out::is_stochastic ? random[i] : 0);
        // A copy of the whole struct would not be vectorised.
        if constexpr (std::is_class_v<T>) {
          to[i].bits = element.bits;
        } else {
          to[i] = element;
        }
      }
    }
  }
};

}  // namespace opgen::cpu::matmul
