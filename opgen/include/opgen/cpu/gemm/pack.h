// Packing: part of a factor, laid out in the order in which a register tile reads it.
#pragma once

#include <opgen/cpu/gemm/engines.h>
#include <opgen/cpu/gemm/source.h>

namespace opgen::cpu::matmul {

// `rows` rows of a factor from `row`, and `depth` elements of K from `k`.
struct Slab {
  int64_t row, rows, k, depth;
};

// A panel holds `vectors` vectors of rows for its first word of K, then for its second...
template <class Engine>
struct Panels {
  typename Engine::Words* data;
  int vectors;
  // Inverted in every word.
  typename Engine::Word flip;
};

// From lines along K, by transposing squares of words. Returns the `Watch::exponent`.
template <class Engine>
OPGEN_NOINLINE int pack_along(const Source& source, Slab slab, Panels<Engine> to, char* staging) {
  using Element = typename Engine::Element;
  using Words = typename Engine::Words;
  constexpr int lanes = Engine::lanes;
  const int64_t bytes = slab.depth * sizeof(Element), words = pieces(slab.depth, Engine::group);
  const int64_t ahead = lanes * source.pitch;
  Watch<Engine> watch;
  for (int vector = 0; vector * lanes < slab.rows; ++vector) {
    const int64_t rows = least(slab.rows - vector * lanes, lanes);
    const Region region{slab.row + vector * lanes, rows, slab.k, slab.depth};
    const Lines lines = source.fetch<Element>(region, staging, ahead);
    Words* packed = to.data + vector / to.vectors * to.vectors * words + vector % to.vectors;
    for (int64_t done = 0; done < bytes; done += vector_bytes) {
      Words square[lanes];
      const char* from = lines.data + done;
      OPGEN_UNROLL for (int i = 0; i < lanes; ++i) {
        square[i] = read_first<Words>(from, least(bytes - done, vector_bytes));
        prefetch(from, lanes * lines.pitch);
        watch.see(square[i]);
        // Rows past the last repeat it. Their sums are never stored.
        from += i + 1 < rows ? lines.pitch : 0;
      }
      transpose(square);
      const int64_t words_left = words - done / Engine::word_bytes;
      OPGEN_UNROLL for (int i = 0; i < lanes; ++i) {
        if (i == words_left) break;
        *packed = Engine::flip ? square[i] ^ to.flip : square[i];
        packed += to.vectors;
      }
    }
  }
  return watch.exponent();
}

// Turns a vector from each of `Group` lines of K into `Group` vectors of words.
template <int Group, class Words>
OPGEN_INLINE void interleave(Words (&vectors)[Group]) {
  if constexpr (Group == 2) {
    const Words first = vectors[0], second = vectors[1];
    vectors[0] = shuffle<2, Zip<0>>(first, second);
    vectors[1] = shuffle<2, Zip<1>>(first, second);
  } else if constexpr (Group == 4) {
    OPGEN_UNROLL for (int round = 0; round < 2; ++round) {
      const Words before[] = {vectors[0], vectors[1], vectors[2], vectors[3]};
      OPGEN_UNROLL for (int i = 0; i < 2; ++i) {
        vectors[2 * i] = shuffle<1, Zip<0>>(before[i], before[i + 2]);
        vectors[2 * i + 1] = shuffle<1, Zip<1>>(before[i], before[i + 2]);
      }
    }
  }
}

// Words of K that `pack_across` takes at a time.
constexpr int staged_words = 8;

// Packs `bytes`, one vector at most, from each of `count` lines. They make `vectors` vectors
// for each word, of which the first word's go to `to`.
template <class Engine>
OPGEN_INLINE void pack_column(Lines lines, int64_t count, int64_t bytes, int64_t ahead,
                              typename Engine::Words* const* to, int vectors,
                              Panels<Engine> panels, Watch<Engine>& watch) {
  using Words = typename Engine::Words;
  constexpr int group = Engine::group;
  const char* from = lines.data;
  for (int64_t offset = 0; count > 0; count -= group, offset += panels.vectors) {
    Words words[group];
    OPGEN_UNROLL for (int i = 0; i < group; ++i, from += lines.pitch) {
      words[i] = i == 0 || i < count ? read_first<Words>(from, bytes) : Words{};
      prefetch(from, ahead);
      watch.see(words[i]);
    }
    interleave(words);
    OPGEN_UNROLL for (int i = 0; i < group; ++i) {
      if (i == 0 || i < vectors) to[i][offset] = Engine::flip ? words[i] ^ panels.flip : words[i];
    }
  }
}

// From lines across K, prefetching `ahead` bytes on. Returns the `Watch::exponent`.
template <class Engine>
OPGEN_NOINLINE int pack_across(const Source& source, Slab slab, Panels<Engine> to, char* staging,
                               int64_t ahead) {
  using Element = typename Engine::Element;
  using Words = typename Engine::Words;
  constexpr int group = Engine::group;
  const int64_t bytes = slab.rows * sizeof(Element);
  const int64_t to_next_panel = (pieces(slab.depth, group) - 1) * to.vectors;
  Watch<Engine> watch;
  for (int64_t k = 0; k < slab.depth; k += staged_words * group) {
    const Region region{slab.k + k, least(slab.depth - k, staged_words * group), slab.row,
                        slab.rows};
    Lines lines = source.fetch<Element>(region, staging, ahead);
    Words* packed = to.data + k / group * to.vectors;
    int room = to.vectors;
    for (int64_t left = bytes; left > 0; left -= vector_bytes, lines.data += vector_bytes) {
      Words* targets[group];
      OPGEN_UNROLL for (Words*& target : targets) {
        target = packed++;
        if (--room == 0) packed += to_next_panel, room = to.vectors;
      }
      const int64_t part = least(left, vector_bytes);
      pack_column(lines, region.lines, part, source.direct() ? ahead : 0, targets,
                  int(pieces(part * group, vector_bytes)), to, watch);
    }
  }
  return watch.exponent();
}

}  // namespace opgen::cpu::matmul
