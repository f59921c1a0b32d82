// One thread's share of a product, and the memory that it works in.
#pragma once

#include <opgen/cpu/gemm/pack.h>
#include <opgen/cpu/parallel.h>

namespace opgen::cpu::matmul {

// Rows of `a` that are prepared together. Every register tile's height divides it.
constexpr int strip_rows = 48;
// The most words of K in one pass of a register tile.
constexpr int max_depth = 1024;
// The most rows of `a` that dots.h takes, and the words of K in one of its passes.
constexpr int dot_rows = 16, dot_words = 4096;
// The most columns in a block.
constexpr int max_columns = 4096;

// Its size is fixed, whatever the problem's.
struct Scratch {
  static constexpr int64_t panel_bytes = 1 << 20, sum_bytes = 2 << 20;

  // Packed `b`.
  alignas(cache_line) char panels[panel_bytes];
  // Decoded or packed rows of `a`.
  char strip[most(strip_rows * Source::staged_pitch(max_depth, 8),
                  dot_rows * Source::staged_pitch(dot_words, 8))];
  // Decoded lines on their way to be packed.
  char staging[staged_words * Source::staged_pitch(max_columns, 8)];
  // The sums so far, where K takes several passes. The output cannot hold them: it may be of a
  // narrower type, or be an operand of the epilogue.
  char sums[sum_bytes];
};
static_assert(sizeof(Scratch) <= scratch_bytes);

// Finished sums, `pitch` elements to a row.
struct Patch {
  const void* sums;
  int pitch;
  int64_t row;
  int rows;
  int64_t column;
  int columns;
};

// The most sums in a `Patch`, padding included.
constexpr int patch_capacity = 1024;

// Some rows of `a` times some columns of `b`, over all of K.
struct Block {
  Source a, b;
  int64_t row, rows, column, columns, k;
  Scratch* scratch;
  // Applies the epilogue and stores.
  void (*store)(const void* context, const Patch&);
  const void* context;
};

// What the kernels must know of some rows of `a` before they multiply them.
template <class Engine>
struct Survey {
  // The `Watch::exponent`.
  int exponent;
  // What each row's sums start from, to undo `Engine::flip`.
  alignas(vector_bytes) typename Engine::Sum starts[strip_rows];

  // Of `rows` lines along K.
  OPGEN_INLINE void take(Lines lines, int rows, int64_t bytes) {
    using Words = typename Engine::Words;
    if constexpr (Engine::flushes || Engine::flip) {
      Watch<Engine> watch;
      for (int row = 0; row < rows; ++row) {
        typename Engine::Sums excess{};
        for (int64_t done = 0; done < bytes; done += vector_bytes) {
          const Words words =
              read_first<Words>(lines[row] + done, least(bytes - done, vector_bytes));
          watch.see(words);
          if constexpr (Engine::flip) excess = Engine::dot(excess, words, Words{} + Engine::flip);
        }
        if constexpr (Engine::flip) starts[row] = -sum_lanes<Engine::lanes>(excess);
      }
      exponent = watch.exponent();
    }
  }

  // Of one packed panel that is a strip wide.
  OPGEN_INLINE void take(const typename Engine::Words* panel, int rows, int64_t words) {
    if constexpr (Engine::flip) {
      for (int row = 0; row < rows; row += Engine::lanes, ++panel) {
        typename Engine::Sums excess{};
        for (int64_t word = 0; word < words; ++word) {
          excess = Engine::dot(excess, panel[word * (strip_rows / Engine::lanes)],
                               typename Engine::Words{} + Engine::flip);
        }
        write(starts + row, -excess);
      }
    }
  }
};

}  // namespace opgen::cpu::matmul
