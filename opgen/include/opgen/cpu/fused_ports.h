// Presents a tile of any tensor as rows of consecutive elements: in place where it is so already,
// and otherwise through a buffer that stays in the cache.
#pragma once

#include <opgen/cpu/fused_copy.h>
#include <opgen/cpu/fused_packs.h>
#include <opgen/cpu/fused_tiles.h>

namespace opgen::cpu::fused {

// The bytes of buffer that one element of each type takes.
template <class T>
constexpr int staged_bytes = is_absent<T> ? 0 : sizeof(T);
template <class T, RoundMode R, Overflow O>
constexpr int staged_bytes<Output<T, R, O>> =
    sizeof(T) + (R == RoundMode::stochastic ? sizeof(uint32_t) : 0);

// The elements of the largest tile whose buffers, at so many bytes each, fit in `budget`.
constexpr int64_t capacity_for(int bytes, int budget) {
  int64_t elements = 8192;
  while (elements > 4 * pack_size && elements * bytes > budget) elements /= 2;
  return elements;
}

// One thread's buffers. Each has a spare pack, which `fill` and short packs may run into.
template <int64_t Capacity, int Bytes>
class Scratch {
 public:
  Scratch() {}

  char* take(int itemsize) {
    char* buffer = bytes_ + used_;
    used_ += (Capacity + pack_size) * itemsize;
    return buffer;
  }

 private:
  alignas(64) char bytes_[(Capacity + pack_size) * Bytes + 1];
  int64_t used_ = 0;
};

// Rows so short that joining them in a buffer beats a short pack at the end of each.
inline bool are_short(int64_t rows, int64_t columns) {
  return rows > 1 && columns % pack_size != 0 && columns < 8 * pack_size;
}

// `Rows` for a buffer that holds a whole tile.
inline Rows dense_rows(char* buffer, int itemsize, int64_t columns) {
  return {buffer, columns * itemsize, pack_size * itemsize};
}

class Port {
 public:
  template <class T, class Buffers>
  Port(const Tensor<T>& tensor, Buffers& scratch) {
    if constexpr (!is_absent<T>) {
      data_ = static_cast<char*>(tensor.address);
      buffer_ = scratch.take(sizeof(T));
      copy_ = copy_grid<Word<sizeof(T)>>;
      itemsize_ = sizeof(T);
      lanes_ = lanes_of<std::remove_const_t<T>>;
    }
  }

  template <class T, RoundMode R, Overflow O, class Buffers>
  Port(const Output<T, R, O>& output, Buffers& scratch) : Port(output.tensor, scratch) {
    if constexpr (R == RoundMode::stochastic) {
      random_ = reinterpret_cast<uint32_t*>(scratch.take(sizeof(uint32_t)));
      draw_ = draw<uint32_t>;
      seed_ = output.seed;
    }
  }

  __attribute__((noinline)) Rows read(Place place, int64_t rows, int64_t columns) {
    if (!copy_) return {};
    const Grid source = grid(place, rows);
    const bool one_row = source.row_stride == 0;
    Rows result = view(source, rows, columns);
    if (place.column_stride == 0 && lanes_ == 1 && (one_row || !are_short(rows, columns))) {
      result = {buffer_, one_row ? 0 : pack_size * itemsize_, 0};
      columns = pack_size;
      if (one_row) rows = 1;
    }
    // A broadcast operand, or a second look at a tile, finds the buffer ready.
    const bool ready = source.data == held_ && rows == held_rows_ && columns == held_columns_;
    if (result.data == buffer_ && !ready) {
      copy_(source, buffer_grid(columns), rows, columns / lanes_);
      held_ = source.data;
      held_rows_ = rows;
      held_columns_ = columns;
    }
    return result;
  }

  // Where to write a tile, whose row-major indices are at `index`. `finish` must follow.
  __attribute__((noinline)) Rows write(Place place, Place index, int64_t rows, int64_t columns) {
    target_ = grid(place, rows);
    Rows result = view(target_, rows, columns);
    if (result.data != buffer_) target_.data = nullptr;
    if (draw_) draw_(seed_, index, rows, columns, random_);
    result.random = random_;
    return result;
  }

  void finish(int64_t rows, int64_t columns) {
    if (target_.data) copy_(buffer_grid(columns), target_, rows, columns / lanes_);
  }

 private:
  // A template, so that only a stochastic cast compiles it.
  template <class Bits>
  OPGEN_VECTORISED static void draw(uint64_t seed, Place index, int64_t rows, int64_t columns,
                                    Bits* __restrict bits) {
    constexpr int batch = 16;
    for (int64_t row = 0; row < rows; ++row, bits += columns) {
      for (int64_t column = 0; column < columns; column += batch) {
        const int64_t first = index.offset + row * index.row_stride + column * index.column_stride;
#pragma GCC unroll 1
        for (int i = 0; i < batch; ++i) {
          bits[column + i] = random_bits(seed, first + i * index.column_stride);
        }
      }
    }
  }

  Grid grid(Place place, int64_t rows) const {
    return {data_ + place.offset * itemsize_, rows > 1 ? place.row_stride * itemsize_ : 0,
            place.column_stride * itemsize_};
  }

  Grid buffer_grid(int64_t columns) const {
    return {buffer_, columns / lanes_ * itemsize_, itemsize_};
  }

  // The tile itself if a loop can run on it, and otherwise the buffer.
  Rows view(Grid tile, int64_t rows, int64_t columns) const {
    const int64_t pitch = columns / lanes_ * itemsize_, step = pack_size / lanes_ * itemsize_;
    const bool consecutive = tile.column_stride == itemsize_ || pitch == itemsize_;
    if (consecutive && (tile.row_stride == pitch || !are_short(rows, columns))) {
      return {tile.data, tile.row_stride, step};
    }
    return {buffer_, pitch, step};
  }

  char* data_ = nullptr;
  char* buffer_ = nullptr;
  void (*copy_)(Grid, Grid, int64_t, int64_t) = nullptr;
  int64_t itemsize_ = 0, lanes_ = 1;
  // What an input's buffer holds.
  const char* held_ = nullptr;
  int64_t held_rows_ = 0, held_columns_ = 0;
  // Where an output's buffer goes, unless it was written in place.
  Grid target_{};
  uint32_t* random_ = nullptr;
  void (*draw_)(uint64_t, Place, int64_t, int64_t, uint32_t*) = nullptr;
  uint64_t seed_ = 0;
};

}  // namespace opgen::cpu::fused
