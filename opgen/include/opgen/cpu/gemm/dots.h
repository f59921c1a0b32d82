// The kernel for a few rows of `a` against a `b` that runs along K, such as a linear layer's
// weight. Such a product waits for memory, so `b` is read once, where it lies, and never
// transposed: vectors run along K, and their lanes are added up at the end.
#pragma once

#include <opgen/cpu/gemm/block.h>

namespace opgen::cpu::matmul {

// Rows of `a` and of `b` in a register tile.
constexpr int dot_tile_rows = 4, dot_tile_columns = vector_registers == 32 ? 4 : 2;
// A tile is no wider than a vector of totals, which on Arm holds only two doubles.
template <class Engine>
constexpr int dot_width = int(least(dot_tile_columns, Engine::lanes));

// One pass of one register tile.
struct DotPass {
  Lines a;
  const char* b[dot_tile_columns];
  int64_t bytes;
  // How far on in `b` to prefetch.
  int64_t ahead[dot_tile_columns];
  int a_exponent;
};

// A register tile's sums. A pass ends by adding them to `totals`, which has a row of
// `Engine::lanes` vectors for each row of `a`.
template <class Engine, int Rows>
class DotSums {
 public:
  using Sums = typename Engine::Sums;
  using Words = typename Engine::Words;

  OPGEN_INLINE DotSums() {
    OPGEN_UNROLL for (int i = 0; i < size; ++i) sums_[i] = Sums{};
  }

  OPGEN_INLINE void add(int row, Words a, const Words (&b)[dot_width<Engine>]) {
    OPGEN_UNROLL for (int i = 0; i < dot_width<Engine>; ++i) {
      sums_[row * dot_width<Engine> + i] = Engine::dot(sums_[row * dot_width<Engine> + i], a, b[i]);
    }
  }

  OPGEN_INLINE void add_to(Sums* totals) const {
    OPGEN_UNROLL for (int i = 0; i < size; ++i) totals[place(i)] += sums_[i];
  }

 private:
  static constexpr int size = Rows * dot_width<Engine>;
  Sums sums_[size];

  static constexpr int place(int i) {
    return i / dot_width<Engine> * Engine::lanes + i % dot_width<Engine>;
  }
};

template <class Engine, int Rows>
void multiply_dots(const DotPass& pass, typename Engine::Sums* totals) {
  using Words = typename Engine::Words;
  DotSums<Engine, Rows> sums;
  Watch<Engine> watch;
  auto step = [&](int64_t done, auto get) __attribute__((always_inline)) {
    Words b[dot_width<Engine>];
    OPGEN_UNROLL for (int i = 0; i < dot_width<Engine>; ++i) {
      b[i] = get(pass.b[i] + done) ^ Engine::flip;
      prefetch(pass.b[i] + done, pass.ahead[i]);
      watch.see(b[i]);
    }
    OPGEN_UNROLL for (int row = 0; row < Rows; ++row) sums.add(row, get(pass.a[row] + done), b);
  };
  const int64_t rest = pass.bytes & (vector_bytes - 1), whole = pass.bytes - rest;
  _Pragma("GCC unroll 1") for (int64_t done = 0; done < whole; done += vector_bytes) {
    step(done, [](const char* from) { return read<Words>(from); });
  }
  if (rest) step(whole, [&](const char* from) { return read_first<Words>(from, rest); });

  if constexpr (Engine::flushes) {
    if (may_flush(pass.a_exponent, watch.exponent())) {
      DotPass one = pass;
      for (int row = 0; row < Rows; ++row, one.a.data += one.a.pitch) {
        multiply_dots<typename Engine::Careful, 1>(one, totals + row * Engine::lanes);
      }
      return;
    }
  }
  sums.add_to(totals);
}

template <class Engine>
class Dots {
 public:
  static constexpr int64_t depth = dot_words * Engine::group;
  // A `b` that must be decoded comes in pieces that stay in L1.
  static constexpr int64_t piece = 2048 / sizeof(typename Engine::Element);

  // Both factors run along K, which is not empty.
  OPGEN_NOINLINE static void multiply(const Block& block) {
    const int rows = int(block.rows);
    for (int64_t k = 0; k < block.k; k += depth) {
      const int64_t count = least(block.k - k, depth);
      const Lines a = block.a.fetch<Element>({block.row, rows, k, count}, block.scratch->strip, 0);
      Survey<Engine> survey;
      survey.take(a, rows, count * sizeof(Element));
      Sums* before = reinterpret_cast<Sums*>(block.scratch->sums);

      for (int64_t patch = 0; patch < block.columns; patch += patch_columns) {
        const int columns = int(least(block.columns - patch, patch_columns));
        const int vectors = int(pieces(columns, lanes));
        Sums finished[patch_capacity / lanes];
        for (int i = 0; i < vectors; ++i) {
          Sums totals[dot_rows * lanes];
          const Slab slab{block.column + patch + i * lanes, least(columns - i * lanes, lanes), k,
                          count};
          multiply_slab(block, a, survey, slab, totals);
          for (int row = 0; row < rows; ++row, ++before) {
            Sums sums = sum_each<lanes>(totals + row * lanes);
            if constexpr (Engine::flip) sums += survey.starts[row];
            if (k > 0) sums += *before;
            (k + count < block.k ? *before : finished[row * vectors + i]) = sums;
          }
        }
        if (k + count < block.k) continue;
        block.store(block.context,
                    {finished, vectors * lanes, block.row, rows, block.column + patch, columns});
      }
    }
  }

 private:
  using Element = typename Engine::Element;
  using Sums = typename Engine::Sums;
  static constexpr int lanes = Engine::lanes, patch_columns = patch_capacity / dot_rows;

  // Gives each row of `a` and of the slab of `b` a vector, whose lanes add up to their product.
  OPGEN_INLINE static void multiply_slab(const Block& block, Lines a, const Survey<Engine>& survey,
                                         Slab slab, Sums* totals) {
    static constexpr void (*kernels[dot_tile_rows])(const DotPass&, Sums*) = {
        multiply_dots<Engine, 1>, multiply_dots<Engine, 2>, multiply_dots<Engine, 3>,
        multiply_dots<Engine, 4>};
    const Source& b = block.b;
    const int64_t stride = b.direct() ? depth : piece, ahead = dot_width<Engine> * b.pitch;
    for (int row = 0; row < block.rows; ++row) {
      OPGEN_UNROLL for (int i = 0; i < lanes; ++i) totals[row * lanes + i] = Sums{};
    }
    const int tiles = int(pieces(block.rows, dot_tile_rows));
    DotPass pass;
    if constexpr (Engine::flushes) pass.a_exponent = survey.exponent;
    for (int column = 0; column < slab.rows; column += dot_width<Engine>) {
      const int64_t columns = least(slab.rows - column, dot_width<Engine>);
      if (b.dots_in_place && b.dots_in_place(b, {slab.row + column, columns, slab.k, slab.depth}, a,
                                             int(block.rows), totals + column)) {
        continue;
      }
      for (int64_t done = 0; done < slab.depth; done += stride) {
        const Region region{slab.row + column, columns, slab.k + done,
                            least(slab.depth - done, stride)};
        const Lines lines = b.fetch<Element>(region, block.scratch->staging, ahead);
        // Columns past the last repeat it. Their sums are never stored.
        for (int i = 0; i < dot_width<Engine>; ++i) pass.b[i] = lines[least(i, columns - 1)];
        pass.bytes = region.count * sizeof(Element);
        for (int row = 0; row < block.rows; row += dot_tile_rows) {
          pass.a = {a[row] + done * sizeof(Element), a.pitch};
          // The tiles share the prefetching, so that memory is busy during each.
          for (int i = 0; i < dot_width<Engine>; ++i) {
            const bool is_mine = i * tiles / dot_width<Engine> == row / dot_tile_rows;
            pass.ahead[i] = b.direct() && is_mine ? ahead : 0;
          }
          kernels[least(block.rows - row, dot_tile_rows) - 1](pass, totals + row * lanes + column);
        }
      }
    }
  }
};

}  // namespace opgen::cpu::matmul
