// Factors with block scales, and the fast paths for the usual kind: 4-bit weights.
#pragma once

#include <opgen/cpu/gemm/decode.h>
#include <opgen/cpu/gemm/dots.h>

namespace opgen::cpu::matmul {

// A region's lines, as runs of elements that share a scale.
class ScaledRuns {
 public:
  OPGEN_INLINE ScaledRuns(const Source& source, Region region)
      : first_(source.scale + region.start / source.block * source.scale_step),
        pitch_(source.scale_pitch),
        step_(source.scale_step),
        block_(source.block),
        head_(least(source.block - region.start % source.block, region.count)),
        count_(region.count),
        dense_(source.step == 1) {}

  // Whether lines are dense bytes, and each run is whole vectors of 16 elements.
  OPGEN_INLINE bool suit_nibbles() const {
    return dense_ && (head_ | count_ | (head_ < count_ ? block_ : 0)) % 16 == 0;
  }

  OPGEN_INLINE int64_t size() const {
    return head_ < count_ ? 2 + (count_ - head_ - 1) / block_ : 1;
  }

  OPGEN_INLINE const char* scales(int64_t line) const { return first_ + line * pitch_; }

  template <class Element, class S>
  OPGEN_INLINE Element scale(int64_t line, int64_t run) const {
    return Element(load(reinterpret_cast<const S*>(scales(line) + run * step_), 0));
  }

  // Calls `visit(run, begin, end)`.
  template <class Visit>
  OPGEN_INLINE void each(Visit visit) const {
    for (int64_t run = 0, begin = 0, end = head_; begin < count_; ++run) {
      visit(run, begin, end);
      begin = end;
      end += least(block_, count_ - end);
    }
  }

 private:
  const char* first_;
  int64_t pitch_, step_, block_, head_, count_;
  bool dense_;
};

template <class Element, class T, class S>
constexpr bool are_nibbles =
    has_byte_lookups && lanes_of<T> == 2 && !is_absent<S> && std::is_same_v<Element, float>;

// One vector holds all 16 values of a 4-bit type, times a run's scale. Two instructions then
// unpack, decode and scale 16 elements.
template <class T, class Codes = std::make_integer_sequence<int, 16>>
struct Nibbles;
template <class T, int... Code>
struct Nibbles<T, std::integer_sequence<int, Code...>> {
  const Vector<float, 16> values{float(decode(from_bits<element_t<T>>(Code)))...};
  const Vector<uint32_t, 16> shifts{4 * Code...};

  template <class Floats>
  OPGEN_INLINE Floats look_up(const char* codes, Floats table) const {
    Floats found;
    asm("vpmultishiftqb %1%{1to8%}, %2, %0\n\tvpermps %3, %0, %0"
        : "=&v"(found)
        : "m"(*reinterpret_cast<const char(*)[8]>(codes)), "v"(shifts), "v"(table));
    return found;
  }
};

template <class T, class S>
OPGEN_INLINE void decode_nibbles(const ScaledRuns& runs, int64_t line, const char* from, float* to,
                                 int64_t ahead) {
  const Nibbles<T> nibbles;
  runs.each([&](int64_t run, int64_t begin, int64_t end) {
    const auto table = nibbles.values * runs.scale<float, S>(line, run);
    prefetch(from + begin / 2, ahead);
    for (int64_t i = begin; i < end; i += 16) {
      write(to + i, nibbles.look_up(from + (i >> 1), table));
    }
  });
}

// The scales and the codes of one register tile's columns.
struct NibbleColumns {
  const char* codes[dot_tile_columns];
  alignas(cache_line) float scales[dot_tile_columns][padded(dot_words / 16, pack_size)];
  int64_t ahead;
};

// As `multiply_dots`, but `b` goes from its codes to the multiplier without being stored.
template <class T, int Rows>
OPGEN_NOINLINE void multiply_nibble_tile(const ScaledRuns& runs, const NibbleColumns& b, Lines a,
                                         Vector<float>* totals) {
  using Engine = Plain<float>;
  using Words = Engine::Words;
  const Nibbles<T> nibbles;
  DotSums<Engine, Rows> sums;
  runs.each([&](int64_t run, int64_t begin, int64_t end) __attribute__((always_inline)) {
    Words tables[dot_tile_columns];
    OPGEN_UNROLL for (int i = 0; i < dot_tile_columns; ++i) {
      tables[i] = Words(nibbles.values * b.scales[i][run]);
      prefetch(b.codes[i] + begin / 2, b.ahead);
    }
    for (int64_t byte = begin >> 1; byte < end >> 1; byte += 8) {
      Words columns[dot_tile_columns];
      OPGEN_UNROLL for (int i = 0; i < dot_tile_columns; ++i) {
        columns[i] = nibbles.look_up(b.codes[i] + byte, tables[i]);
      }
      OPGEN_UNROLL for (int row = 0; row < Rows; ++row) {
        sums.add(row, read<Words>(a[row] + byte * 2 * sizeof(float)), columns);
      }
    }
  });
  sums.add_to(totals);
}

// A `Source::dots_in_place`.
template <class T, class S>
OPGEN_VECTORISED bool multiply_nibbles(const Source& source, Region region, Lines a, int rows,
                                       void* totals) {
  static constexpr decltype(&multiply_nibble_tile<T, 1>) kernels[dot_tile_rows] = {
      multiply_nibble_tile<T, 1>, multiply_nibble_tile<T, 2>, multiply_nibble_tile<T, 3>,
      multiply_nibble_tile<T, 4>};
  const ScaledRuns runs(source, region);
  if (!runs.suit_nibbles()) return false;
  NibbleColumns b;
  b.ahead = dot_tile_columns * source.pitch;
  const int64_t scales = runs.size();
  _Pragma("GCC unroll 1") for (int i = 0; i < dot_tile_columns; ++i) {
    const int64_t line = region.line + least(i, region.lines - 1);
    b.codes[i] = source.at(line, region.start);
    decode_line(PackDecoder<float, S>{}, runs.scales(line), source.scale_step, scales, b.scales[i],
                4 * dot_tile_columns * source.scale_pitch);
  }
  for (int row = 0; row < rows; row += dot_tile_rows) {
    Vector<float>* sums = static_cast<Vector<float>*>(totals) + row * Plain<float>::lanes;
    kernels[least(rows - row, dot_tile_rows) - 1](runs, b, {a[row], a.pitch}, sums);
  }
  return true;
}

}  // namespace opgen::cpu::matmul
