// Copies between strided tiles and dense buffers. They go by an element's size, not its type.
#pragma once

#include <opgen/cpu/simd.h>

namespace opgen::cpu::fused {

template <int Bytes>
using Word = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

// A matrix in memory. Its strides count bytes.
struct Grid {
  char* data;
  int64_t row_stride, column_stride;

  char* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  Grid transposed() const { return {data, column_stride, row_stride}; }
};

// Writes at least `count` copies of a value, in whole registers: the buffer has room to spare.
template <class W>
OPGEN_INLINE void fill(char* to, W value, int64_t count) {
  const simd::Vector<W> copies = simd::Vector<W>{} + value;
  const char* end = to + count * sizeof(W);
  do simd::write(to, copies);
  while ((to += sizeof copies) < end);
}

// Transposes a square with one vector a side. A perfect shuffle, repeated, does that.
template <class V>
OPGEN_INLINE void transpose_square(const char* from, int64_t from_stride, char* to,
                                   int64_t to_stride) {
  constexpr int side = simd::lanes<V>;
  V rows[side], zipped[side];
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) rows[i] = simd::read<V>(from + i * from_stride);
#pragma GCC unroll 4
  for (int round = 1; round < side; round *= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < side / 2; ++i) {
      zipped[2 * i] = simd::shuffle<simd::Zip<0>>(rows[i], rows[i + side / 2]);
      zipped[2 * i + 1] = simd::shuffle<simd::Zip<1>>(rows[i], rows[i + side / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; ++i) rows[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < side; ++i) simd::write(to + i * to_stride, rows[i]);
}

// Copies rows that are consecutive in both places, and `sizeof(V)` bytes long or more.
template <class V>
OPGEN_INLINE void copy_rows(Grid from, Grid to, int64_t rows, int64_t bytes) {
  const int64_t last = bytes - sizeof(V);
  for (int64_t row = 0; row < rows; ++row) {
    const char* source = from.at(row, 0);
    char* target = to.at(row, 0);
    for (int64_t i = 0;; i += sizeof(V)) {
      const int64_t offset = i < last ? i : last;
      simd::write(target + offset, simd::read<V>(source + offset));
      if (offset == last) break;
    }
  }
}

// Copies rows whose elements are `Step` apart into consecutive ones.
template <class W, int Step>
OPGEN_INLINE void gather(Grid from, Grid to, int64_t rows, int64_t columns) {
  for (int64_t row = 0; row < rows; ++row) {
    const char* __restrict source = from.at(row, 0);
    char* __restrict target = to.at(row, 0);
    for (int64_t i = 0; i < columns; ++i) {
      simd::write(target + i * sizeof(W), simd::read<W>(source + Step * i * int64_t(sizeof(W))));
    }
  }
}

// Copies a matrix of `W`. A source that repeats along its rows must go to a buffer.
template <class W>
__attribute__((noinline)) void copy_grid(Grid from, Grid to, int64_t rows, int64_t columns) {
  constexpr int64_t size = sizeof(W);
  constexpr int side = simd::register_bytes / size < 16 ? simd::register_bytes / size : 16;
  if (from.column_stride == 0) {
    for (int64_t row = 0; row < rows; ++row) {
      fill(to.at(row, 0), simd::read<W>(from.at(row, 0)), columns);
    }
    return;
  }
  if (from.column_stride == size && to.column_stride == size && columns * size >= 8) {
    if (columns * size < 32) return copy_rows<uint64_t>(from, to, rows, columns * size);
    return copy_rows < simd::Vector<uint8_t, simd::register_bytes<32 ? 16 : 32>>(from, to, rows,
                                                                                 columns * size);
  }
  auto turn = [&] {
    from = from.transposed();
    to = to.transposed();
    std::swap(rows, columns);
  };
  if (from.row_stride == size && to.column_stride == size) turn();
  if (from.column_stride == size && to.row_stride == size && rows >= side && columns >= side) {
    // The last square of a row or column overlaps the one before it.
    for (int64_t next_row = 0; next_row < rows; next_row += side) {
      for (int64_t next_column = 0; next_column < columns; next_column += side) {
        const int64_t row = next_row < rows - side ? next_row : rows - side;
        const int64_t column = next_column < columns - side ? next_column : columns - side;
        // The processor's own prefetcher loses track of so many rows.
        for (int i = 0; i < side; ++i)
          __builtin_prefetch(from.at(row + 2 * side + i, column), 0, 2);
        transpose_square<simd::Vector<W, side>>(from.at(row, column), from.row_stride,
                                                to.at(row, column), to.column_stride);
      }
    }
    return;
  }
  if (columns < rows) turn();
  if (to.column_stride == size && columns >= simd::register_bytes) {
    // With a stride that it knows, the compiler vectorises the loop.
    if (from.column_stride == -size) return gather<W, -1>(from, to, rows, columns);
    if (from.column_stride == 2 * size) return gather<W, 2>(from, to, rows, columns);
  }
  for (int64_t row = 0; row < rows; ++row) {
#pragma GCC unroll 4
    for (int64_t column = 0; column < columns; ++column) {
      simd::write(to.at(row, column), simd::read<W>(from.at(row, column)));
    }
  }
}

}  // namespace opgen::cpu::fused
