// How a product is run: on which kernel, which way round, and in what blocks.
#pragma once

#include <opgen/cpu/gemm/dots.h>
#include <opgen/cpu/gemm/tiles.h>

#include <numeric>

namespace opgen::cpu::matmul {

inline int64_t level2_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  static const int64_t reported = sysconf(_SC_LEVEL2_CACHE_SIZE);
  if (reported > 0) return reported;
#endif
  return 1 << 20;
}

// An axis, cut into `count` runs of whole units whose lengths differ by a unit at most.
struct Cut {
  int64_t size, unit, count;

  int64_t units() const { return pieces(size, unit); }
  int64_t start(int64_t run) const {
    // Dividing would cost a tiny matrix as much as multiplying it does.
    if (count == 1) return run * size;
    return least(size, (units() / count * run + least(run, units() % count)) * unit);
  }
  // With a multiple of `ways` runs, if there are units enough.
  Cut finer(int ways) const { return {size, unit, least(padded(count, ways), units())}; }
};

// One side of the product: a factor, its rows, and whether the output is dense along them.
struct Side {
  const Source& source;
  int64_t size;
  bool dense_output;
};

template <class Engine, class Tile>
struct Plan {
  using Kernel = Tiles<Engine, Tile::rows>;

  // Whether the kernels compute the transpose, with `b` in the place of `a`.
  bool swapped;
  bool dots;
  // Elements of K in a pass.
  int64_t depth;
  Cut rows, columns;
  // A task takes this many blocks, of one batch or several.
  int64_t task_blocks;

  Plan(Side a, Side b, int64_t k, int64_t batches) {
    const int64_t words = pieces(k, Engine::group);
    const double tiled[] = {tile_cycles(a, b, words), tile_cycles(b, a, words)};
    const double dotted[] = {dot_cycles(a, b, words), dot_cycles(b, a, words)};
    const bool swap_tiles = tiled[1] < tiled[0], swap_dots = dotted[1] < dotted[0];
    dots = dotted[swap_dots] < tiled[swap_tiles];
    swapped = dots ? swap_dots : swap_tiles;
    const Side &left = swapped ? b : a, &right = swapped ? a : b;
    rows = {left.size, dots ? dot_rows : Tile::rows, 1};
    columns = {right.size, dots ? Engine::lanes : Kernel::tile_columns, 1};
    fit_caches(right.source, words);
    share_out(words, batches);
  }

 private:
  // Less work than this is done sooner than another thread hears of it.
  static constexpr double task_cycles = 3000;
  // A factor larger than this is taken to come from main memory.
  static constexpr int64_t uncached_bytes = 32 << 20;

  // Rough times for the two kernels, good enough to choose between them and between the sides.
  static double tile_cycles(Side a, Side b, int64_t words) {
    const double vectors = pieces(b.size, Engine::lanes);
    const double products = a.size * vectors * (vectors == 1 ? 0.7 : 0.5);
    const double packing = vectors * (b.source.along_k ? 6 : 2) +
                           (a.source.along_k ? 0 : a.size * 3.0 / Engine::lanes);
    const double decoding = (a.size * is_decoded(a) + b.size * is_decoded(b)) * 2.0 / Engine::lanes;
    return (products + packing + decoding) * words + store_cycles(a, b);
  }

  static double dot_cycles(Side a, Side b, int64_t words) {
    const bool can_run = a.size <= dot_rows && words > 0 && b.source.along_k &&
                         (a.source.along_k || a.source.turns);
    if (!can_run) return __builtin_inf();
    const double vectors = pieces(words, Engine::lanes), columns = padded(b.size, dot_tile_columns);
    const double decoding = is_decoded(b) && !b.source.dots_in_place ? 2 : 0;
    const double gathering = a.source.along_k ? 0 : a.size * words * Engine::group;
    // Each sum ends by adding up its lanes.
    return columns * (vectors * (0.5 + 0.7 * a.size + decoding) + 6 + 5 * a.size) + gathering +
           store_cycles(a, b);
  }

  static double store_cycles(Side a, Side b) {
    return a.size * (b.dense_output ? 2.0 * pieces(b.size, Engine::lanes) + 5 : 1.5 * b.size);
  }

  static bool is_decoded(Side side) { return !side.source.direct(); }

  void fit_caches(const Source& b, int64_t words) {
    int64_t pass_words = Tile::depth, width = max_columns;
    if (rows.size <= strip_rows && !b.along_k) {
      // Memory keeps up with only so many long lines of `b` at once.
      const int64_t line_bytes = columns.size * Engine::word_bytes;
      pass_words = least(most(32, (64 << 10) / line_bytes), pass_words);
      const bool is_uncached = words > uncached_bytes / line_bytes && line_bytes >= 4096;
      if (is_uncached && rows.size <= Tile::rows && Engine::group == 1 && b.direct()) {
        pass_words = shallow_words;
      }
    }
    const int64_t passes = most(pieces(words, pass_words), 1);
    pass_words = padded(most(pieces(words, passes), 1), passes > 1 ? 8 : 1);
    depth = pass_words * Engine::group;
    if (rows.size > strip_rows) {
      const int64_t room = least(level2_bytes() * Tile::cache_percent / 100, Scratch::panel_bytes);
      width = least(room / (pass_words * Engine::word_bytes), width);
    }
    columns.count = pieces(columns.units(), most(width / columns.unit, 1));
    if (passes > 1 && !dots) {
      width = pieces(columns.units(), columns.count) * columns.unit;
      const int64_t height = Scratch::sum_bytes / Engine::word_bytes / width;
      rows.count = pieces(rows.units(), height / rows.unit);
    }
  }

  // Cuts further, into equal shares for as many threads as the work is worth.
  void share_out(int64_t words, int64_t batches) {
    const double work = batches * (block_cycles(rows.size, columns.size) * (words + 8) + 100);
    const int threads = work < 2 * task_cycles ? 1 : int(least(thread_count(), work / task_cycles));
    auto blocks = [&] { return batches * rows.count * columns.count; };
    if (threads > 1 && blocks() < 16 * threads) {
      const Cut fewest_rows = rows, fewest_columns = columns;
      auto duration = [&](Cut down, Cut across) {
        return pieces(batches * down.count * across.count, threads) *
               block_cycles(down.start(1), across.start(1));
      };
      double best = duration(rows, columns);
      // A grid of threads covers each matrix, or each thread has matrices of its own.
      const int sharers = threads / int(std::gcd(threads, batches));
      for (int down = 1; down <= sharers; ++down) {
        if (sharers % down != 0) continue;
        const Cut cut_rows = fewest_rows.finer(down);
        const Cut cut_columns = fewest_columns.finer(sharers / down);
        if (const double time = duration(cut_rows, cut_columns); time < best) {
          best = time, rows = cut_rows, columns = cut_columns;
        }
      }
    }
    task_blocks = threads == 1 ? blocks() : pieces(blocks(), 16 * threads);
  }

  // For one word of K: the products, and the reading of both factors, which each block repeats.
  static double block_cycles(int64_t rows, int64_t columns) {
    const double vectors = pieces(columns, Engine::lanes);
    return vectors * (rows / 2.0 + 3) + 2.0 * rows / Engine::lanes;
  }
};

}  // namespace opgen::cpu::matmul
