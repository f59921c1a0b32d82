// The epilogue and the final cast, applied to a patch of sums while it is in L1.
#pragma once

#include <opgen/cpu/gemm/block.h>
#include <opgen/values.h>

namespace opgen::cpu::matmul {

// Copies a patch's worth of elements between a matrix of any strides and a dense buffer.
template <class Bits>
OPGEN_NOINLINE void copy_patch(const Matrix<Bits>& target, const Matrix<Bits>& source, int rows,
                               int columns) {
  using Row = Vector<Bits>;
  const Matrix<Bits> to = target, from = source;
  if (to.column_stride == 1 && (from.column_stride == 1 || from.column_stride == 0)) {
    for (int column = 0; column < columns; column += simd::lanes<Row>) {
      const int64_t bytes = least((columns - column) * sizeof(Bits), vector_bytes);
      for (int row = 0; row < rows; ++row) {
        const Bits* first = from.at(row, column);
        const Row run =
            from.column_stride ? read_first<Row>(first, bytes) : Row{} + read<Bits>(first);
        write_first(to.at(row, column), run, bytes);
      }
    }
  } else {
    for (int row = 0; row < rows; ++row) {
      _Pragma("GCC unroll 4") for (int column = 0; column < columns; ++column) {
        write(to.at(row, column), read<Bits>(from.at(row, column)));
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

// One of the epilogue's tensors, as the packs of one patch.
template <class T>
class Window {
 public:
  OPGEN_INLINE Window(Matrix<T> matrix, const Patch& patch, bool by_rows) : patch_(patch) {
    if constexpr (!is_absent<T>) {
      matrix_ = {reinterpret_cast<Bits*>(const_cast<Element*>(matrix.at(patch.row, patch.column))),
                 matrix.row_stride, matrix.column_stride};
      const bool in_place = by_rows && matrix.column_stride == 1;
      packs_ = in_place ? matrix_.data : buffer_;
      pitch_ = in_place ? matrix.row_stride : pack_size;
      if (std::is_const_v<T> && !in_place) copy({buffer_, patch.pitch, 1}, matrix_);
    }
  }

  OPGEN_INLINE T* pack(int index) const {
    return is_absent<T> ? nullptr : reinterpret_cast<T*>(packs_ + index * pitch_);
  }

  OPGEN_INLINE void write_back() const {
    if (packs_ == buffer_) copy(matrix_, {packs_, patch_.pitch, 1});
  }

 private:
  using Element = std::remove_const_t<T>;
  using Bits = unsigned_t<sizeof(T)>;

  const Patch& patch_;
  Matrix<Bits> matrix_;
  Bits* packs_;
  int64_t pitch_;
  alignas(cache_line) Bits buffer_[is_absent<T> ? 1 : patch_capacity];

  OPGEN_INLINE void copy(Matrix<Bits> to, Matrix<Bits> from) const {
    copy_patch(to, from, patch_.rows, patch_.columns);
  }
};

// An epilogue may have a member that says when it leaves integer sums as they are.
template <class Epilogue>
OPGEN_INLINE auto keeps_product(const Epilogue& epilogue, int)
    -> decltype(epilogue.keeps_product()) {
  return epilogue.keeps_product();
}
template <class Epilogue>
OPGEN_INLINE bool keeps_product(const Epilogue&, long) {
  return false;
}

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

  OPGEN_VECTORISED static void finish(const void* context, const Patch& patch) {
    static_cast<const Store*>(context)->apply(patch, std::index_sequence_for<E...>{});
  }

 private:
  template <size_t... I>
  OPGEN_INLINE void apply(const Patch& patch, std::index_sequence<I...>) const {
    if (is_vast) (prefetch_beyond(out, patch), ..., prefetch_beyond(get<I>(operands), patch));
    if constexpr (std::is_same_v<T, int32_t> && std::is_same_v<Sum, int32_t>) {
      // The way through doubles would take a third of a small product's time.
      if (keeps_product(epilogue, 0)) {
        return copy_patch<T>({out.at(patch.row, patch.column), out.row_stride, out.column_stride},
                             {static_cast<T*>(const_cast<void*>(patch.sums)), patch.pitch, 1},
                             patch.rows, patch.columns);
      }
    }
    const bool by_rows = patch.columns == pack_size;
    apply(patch, Window<T>(out, patch, by_rows),
          Window<const E>(get<I>(operands), patch, by_rows)...);
  }

  // There is one loop, of one pack. Unless each row is a pack, the patch is taken as one long
  // row, padding and all.
  OPGEN_INLINE void apply(const Patch& patch, const Window<T>& target,
                          const Window<const E>&... windows) const {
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
    const Sum* sums = static_cast<const Sum*>(patch.sums);
    const int packs = int(pieces(patch.rows * patch.pitch, pack_size));
    for (int pack = 0; pack < packs; ++pack) {
      apply_pack(formula, sums + pack * pack_size, random + Out::is_stochastic * pack * pack_size,
                 target.pack(pack), windows.pack(pack)...);
    }
    target.write_back();
  }

  // All is read before anything is written, since an operand may be the output.
  OPGEN_INLINE static void apply_pack(const Epilogue& formula, const Sum* sums,
                                      const uint32_t* random, T* to, const E*... from) {
    using Result = item_t<0, decltype(formula(*sums, load(from, 0)...))>;
    alignas(cache_line) Result results[pack_size];
    for (int i = 0; i < pack_size; ++i) results[i] = get<0>(formula(sums[i], load(from, i)...));
    convert_pack<T, Out::rounding, Out::overflow>(results, to, random);
  }
};

}  // namespace opgen::cpu::matmul
