// The general kernel: a register tile of sums, fed with words of `a` that are broadcast and
// with vectors from panels of `b`.
#pragma once

#include <opgen/cpu/gemm/block.h>

namespace opgen::cpu::matmul {

// A pass this shallow has room in the cache to prefetch all of the next one's `b`.
constexpr int shallow_words = 8;

// One pass of one register tile. Strides are in bytes.
struct Pass {
  const char* a;
  int64_t a_pitch, a_step;
  const char* b;
  int64_t b_step;
  int64_t words;
  const void* starts;
  // The tile's earlier sums, if any, and where its new ones go. Both are dense.
  const char* before;
  char* after;
  // The lines of `a` that the next tile will want.
  Lines next;
};

template <class Engine, int Rows, int Vectors>
void multiply_tile(const Pass& pass) {
  using Words = typename Engine::Words;
  using Sums = typename Engine::Sums;
  // A small tile keeps two sets of sums, or each step would wait for the one before.
  constexpr int size = Rows * Vectors, sets = size <= vector_registers / 4 ? 2 : 1;
  Sums sums[sets][size];
  OPGEN_UNROLL for (int i = 0; i < size; ++i) {
    OPGEN_UNROLL for (int set = 0; set < sets; ++set) sums[set][i] = Sums{};
    if constexpr (Engine::flip) sums[0][i] += static_cast<const int32_t*>(pass.starts)[i / Vectors];
  }
  const char *a = pass.a, *b = pass.b, *next = pass.next.data;
  const int64_t a_pitch = pass.a_pitch, a_step = pass.a_step, b_step = pass.b_step;
  auto step = [&](int set) __attribute__((always_inline)) {
    Words columns[Vectors];
    OPGEN_UNROLL for (int i = 0; i < Vectors; ++i) columns[i] = read<Words>(b + i * vector_bytes);
    OPGEN_UNROLL for (int row = 0; row < Rows; ++row) {
      const Words word = Words{} + read<typename Engine::Word>(a + row * a_pitch);
      OPGEN_UNROLL for (int i = 0; i < Vectors; ++i) {
        sums[set][row * Vectors + i] = Engine::dot(sums[set][row * Vectors + i], word, columns[i]);
      }
    }
    a += a_step;
    b += b_step;
  };
  if (pass.words & (sets - 1)) step(0);
  constexpr int line_steps = cache_line / Engine::word_bytes / sets;
  for (int64_t left = pass.words / sets; left > 0; left -= line_steps, next += cache_line) {
    OPGEN_UNROLL for (int row = 0; row < Rows; ++row) prefetch(next, row * pass.next.pitch);
    _Pragma("GCC unroll 1") for (int steps = int(least(left, line_steps)); steps > 0; --steps) {
      step(0);
      if constexpr (sets == 2) step(1);
    }
  }
  if constexpr (sets == 2) {
    OPGEN_UNROLL for (int i = 0; i < size; ++i) sums[0][i] += sums[1][i];
  }
  if (const Sums* before = reinterpret_cast<const Sums*>(pass.before)) {
    OPGEN_UNROLL for (int i = 0; i < size; ++i) sums[0][i] += before[i];
  }
  Sums* after = reinterpret_cast<Sums*>(pass.after);
  OPGEN_UNROLL for (int i = 0; i < size; ++i) after[i] = sums[0][i];
}

// Runs the kernel of `rows` by `vectors`, at most `Rows` by `Vectors`.
template <class Engine, int Vectors, size_t... I>
OPGEN_INLINE void multiply_any_tile(const Pass& pass, int rows, int vectors,
                                    std::index_sequence<I...>) {
  static constexpr void (*kernels[])(const Pass&) = {
      multiply_tile<Engine, I / Vectors + 1, I % Vectors + 1>...};
  kernels[(rows - 1) * Vectors + vectors - 1](pass);
}

template <class Engine, int Rows>
class Tiles {
 public:
  // A tile's sums, one row of `b` and one broadcast word all stay in registers.
  static constexpr int tile_vectors = (vector_registers - 1) / (Rows + 1);
  static constexpr int tile_columns = tile_vectors * Engine::lanes;
  static_assert(tile_vectors > 0 && strip_rows % Rows == 0 && Rows % 2 == 0);

  // Takes K in passes of `depth` elements.
  OPGEN_NOINLINE static void multiply(const Block& block, int64_t depth) {
    Tiles tiles(block);
    int64_t k = 0;
    do {
      tiles.add_products(k, least(block.k - k, depth));
    } while ((k += depth) < block.k);
  }

 private:
  using Element = typename Engine::Element;
  using Words = typename Engine::Words;

  const Block& block_;
  Scratch& scratch_;
  Pass pass_;
  Survey<Engine> survey_;
  int b_exponent_;
  // The part of K in this pass.
  int64_t k_, depth_;
  // Tiles take their earlier sums in the order in which they left them.
  char* sums_;

  explicit Tiles(const Block& block) : block_(block), scratch_(*block.scratch) {}

  OPGEN_INLINE void add_products(int64_t k, int64_t depth) {
    k_ = k;
    depth_ = depth;
    sums_ = scratch_.sums;
    pass_.words = pieces(depth, Engine::group);
    if (!streams()) {
      pack_b(block_.column, block_.columns, staged_words * Engine::group * block_.b.pitch);
    }
    // A wide block goes a row of tiles at a time, which writes long runs of the output.
    const int sweep = streams() || block_.columns <= 2 * tile_columns ? strip_rows : Rows;
    // Long lines of `a` are taken a few at a time, so that the next few can be prefetched.
    const int height = streams() || !block_.a.along_k || pass_.words <= 128 ? strip_rows : Rows;
    const int64_t end = block_.row + block_.rows;
    for (int64_t strip = block_.row; strip < end; strip += height) {
      const int rows = int(least(end - strip, height));
      const char* a = prepare_a({strip, rows, k, depth});
      for (int row = 0; row < rows; row += sweep) {
        sweep_panels(a, strip, row, int(least(row + sweep, rows)));
      }
    }
  }

  // With one strip of `a`, each panel is used once: it is packed when due, and stays in L1.
  bool streams() const { return block_.rows <= strip_rows; }

  // Multiplies rows `begin` to `end` of a strip by every panel.
  OPGEN_INLINE void sweep_panels(const char* a, int64_t strip, int begin, int end) {
    const bool first = k_ == 0, last = k_ + depth_ == block_.k;
    const int64_t column_end = block_.column + block_.columns;
    alignas(cache_line) char finished[patch_capacity * Engine::word_bytes];
    pass_.b = scratch_.panels;
    for (int64_t column = block_.column; column < column_end; column += tile_columns) {
      const int columns = int(least(column_end - column, tile_columns));
      const int vectors = int(pieces(columns, Engine::lanes)), row_bytes = vectors * vector_bytes;
      if (streams()) stream_b(column, columns);
      // Tiles are stored together, as many as fit in a patch.
      for (int row = begin, waiting = 0; row < end;) {
        const int rows = int(least(end - row, Rows));
        pass_.a = a + row * pass_.a_pitch;
        pass_.starts = survey_.starts + row;
        pass_.before = first ? nullptr : sums_;
        pass_.after = last ? finished + waiting * row_bytes : sums_;
        multiply_pass(rows, vectors);
        if (!(first && last)) sums_ += rows * row_bytes;
        row += rows;
        waiting += rows;
        if (last && (row == end || (waiting + Rows) * row_bytes > int(sizeof finished))) {
          block_.store(block_.context, {finished, vectors * Engine::lanes, strip + row - waiting,
                                        waiting, column, columns});
          waiting = 0;
        }
      }
      pass_.b += pass_.words * pass_.b_step;
    }
  }

  OPGEN_INLINE const char* prepare_a(Slab slab) {
    const Source& a = block_.a;
    pass_.next = {scratch_.strip, 0};
    if (!a.along_k) {
      Words* panel = reinterpret_cast<Words*>(scratch_.strip);
      const Panels<Engine> to{panel, strip_rows / Engine::lanes, 0};
      const int64_t ahead = 2 * staged_words * Engine::group * a.pitch;
      survey_.exponent = pack_across(a, slab, to, scratch_.staging, ahead);
      survey_.take(panel, slab.rows, pass_.words);
      pass_.a_pitch = Engine::word_bytes;
      pass_.a_step = strip_rows * Engine::word_bytes;
      return scratch_.strip;
    }
    // A last word that is not whole needs zeros after it.
    const Lines lines = a.fetch<Element>({slab.row, slab.rows, slab.k, slab.depth}, scratch_.strip,
                                         0, slab.depth % Engine::group == 0);
    survey_.take(lines, slab.rows, slab.depth * sizeof(Element));
    if (slab.rows == Rows && slab.row + Rows < block_.row + block_.rows) {
      pass_.next = {a.at(slab.row + slab.rows, slab.k), a.pitch};
    }
    pass_.a_pitch = lines.pitch;
    pass_.a_step = Engine::word_bytes;
    return lines.data;
  }

  OPGEN_INLINE void pack_b(int64_t column, int64_t columns, int64_t ahead) {
    const Slab slab{column, columns, k_, depth_};
    const Panels<Engine> panels{reinterpret_cast<Words*>(scratch_.panels), tile_vectors,
                                Engine::flip};
    b_exponent_ = block_.b.along_k
                      ? pack_along(block_.b, slab, panels, scratch_.staging)
                      : pack_across(block_.b, slab, panels, scratch_.staging, ahead);
    pass_.b = scratch_.panels;
    pass_.b_step = tile_vectors * vector_bytes;
  }

  OPGEN_INLINE void stream_b(int64_t column, int columns) {
    const Source& b = block_.b;
    const bool is_shallow = depth_ < block_.k && pass_.words <= shallow_words;
    const bool is_panel = Engine::group == 1 && b.direct() && !b.along_k;
    if (is_panel && !is_shallow && block_.rows <= Rows && columns % Engine::lanes == 0) {
      pass_.b = b.at(k_, column);
      pass_.b_step = b.pitch;
    } else {
      pack_b(column, columns, is_shallow ? depth_ * b.pitch : 3 * cache_line);
    }
  }

  OPGEN_INLINE void multiply_pass(int rows, int vectors) {
    if constexpr (Engine::flushes) {
      if (may_flush(survey_.exponent, b_exponent_)) return multiply_carefully(rows, vectors);
    }
    multiply_any_tile<Engine, tile_vectors>(pass_, rows, vectors,
                                            std::make_index_sequence<Rows * tile_vectors>{});
  }

  // A row at a time: this is rare, and each further kernel adds to the first call's wait.
  __attribute__((cold)) void multiply_carefully(int rows, int vectors) const {
    for (Pass pass = pass_; rows > 0; --rows) {
      multiply_any_tile<typename Engine::Careful, tile_vectors>(
          pass, 1, vectors, std::make_index_sequence<tile_vectors>{});
      pass.a += pass.a_pitch;
      pass.after += vectors * vector_bytes;
      if (pass.before) pass.before += vectors * vector_bytes;
    }
  }
};

}  // namespace opgen::cpu::matmul
