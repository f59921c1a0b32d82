// The two steps between a tile's elements and its blocks: take maxima, and spread values back.
//
// Both go through a buffer with a value for each element. Where blocks are made of runs of 32 or
// 64 elements, the buffer is folded: one register stands for each run.
#pragma once

#include <opgen/cpu/fused_copy.h>
#include <opgen/cpu/fused_packs.h>

namespace opgen::cpu::fused {

// Signed integers that are ordered as the values of `V` are, with NaN above all.
template <class V>
struct Ordinal {
  using Key = std::conditional_t<sizeof(V) == 8, int64_t, int32_t>;
  static constexpr Key top = Key(~uint64_t(0) >> (65 - 8 * sizeof(Key)));

  static OPGEN_INLINE Key key(V value) {
    if constexpr (std::is_floating_point_v<V>) {
      // As integers, the negative numbers come first and end with minus infinity.
      const Key bits = bit_cast<Key>(value), magnitude = bits & top;
      return bits <= Key(Ieee<V>::sign | Ieee<V>::infinity) ? ~magnitude : magnitude;
    } else {
      return Key(value) ^ (std::is_signed_v<V> ? 0 : ~top);
    }
  }

  static OPGEN_INLINE V value(Key key) {
    if constexpr (std::is_floating_point_v<V>) {
      return bit_cast<V>(key < 0 ? key ^ top : key);
    } else {
      return V(key ^ (std::is_signed_v<V> ? 0 : ~top));
    }
  }
};

// A dense tile, cut along its rows at the edges of blocks.
struct Segments {
  int64_t rows, columns;
  int64_t block;
  // The tile starts this many columns into rows of `blocks` blocks.
  int64_t start, blocks;

  // The segments of a buffer of values of this size.
  Segments folded(int itemsize) const {
    const int64_t sizes = columns | block | start;
    if (sizes % (pack_size / 2) != 0 || itemsize < 4) return *this;
    const int run = sizes % pack_size == 0 ? pack_size : pack_size / 2;
    const int shift = __builtin_ctz(run * itemsize / simd::register_bytes);
    return {rows, columns >> shift, block >> shift, start >> shift, blocks};
  }

  // That buffer, as an operand of a formula.
  Rows operand(char* buffer, int itemsize) const {
    const int64_t pitch = folded(itemsize).columns * itemsize;
    return {buffer, pitch, pitch * pack_size / columns};
  }

  // Whether the tile is all of its blocks, one after another, each a multiple of `lanes` long.
  bool are_even(int lanes) const { return columns == blocks * block && block % lanes == 0; }

  // Calls `visit(first element, length, block)`.
  template <class Visit>
  OPGEN_INLINE void for_each(Visit visit) const {
    const int64_t skipped = start / block, into = start % block;
    for (int64_t row = 0; row < rows; ++row) {
      int64_t slot = row * blocks + skipped, room = block - into;
      for (int64_t column = 0; column < columns; column += room, room = block) {
        visit(row * columns + column, lesser(room, columns - column), slot++);
      }
    }
  }
};

template <int Distance>
struct Swap {
  static constexpr int source(int lane, int) { return lane ^ Distance; }
};

template <class V>
OPGEN_INLINE V greater_lanes(V a, V b) {
  return a > b ? a : b;
}

template <class V, int Distance = simd::lanes<V> / 2>
OPGEN_INLINE auto greatest_lane(V keys) {
  keys = greater_lanes(keys, simd::shuffle<Swap<Distance>>(keys, keys));
  if constexpr (Distance == 1) {
    return keys[0];
  } else {
    return greatest_lane<V, Distance / 2>(keys);
  }
}

// As a formula's output: keys, of which a folded buffer keeps each lane's greatest.
template <class Key>
struct Maximands {
  static constexpr bool is_stochastic = false;
};

template <class Key>
struct Access<Maximands<Key>> {
  using V = simd::Vector<Key>;
  static constexpr int vectors = pack_size / simd::lanes<V>;

  static OPGEN_INLINE void write(const Key* keys, const Rows& rows) {
    V halves[2];
#pragma GCC unroll 32
    for (int i = 0; i < vectors; ++i) {
      const V next = simd::read<V>(keys + i * simd::lanes<V>);
      V& half = halves[2 * i / vectors];
      half = i % (vectors / 2) == 0 ? next : greater_lanes(half, next);
      if (rows.step == vectors * sizeof(V)) simd::write(rows.data + i * sizeof(V), next);
    }
    if (rows.step == sizeof(V)) simd::write(rows.data, greater_lanes(halves[0], halves[1]));
    if (rows.step == 2 * sizeof(V)) {
      simd::write(rows.data, halves[0]);
      simd::write(rows.data + sizeof(V), halves[1]);
    }
  }
};

// As a formula's input: the values of its elements' blocks.
template <class T>
struct Spread {};

template <class T>
struct Access<Spread<T>> {
  using Value = T;
  using V = simd::Vector<Word<sizeof(T)>>;
  static constexpr int vectors = pack_size / simd::lanes<V>;

  static OPGEN_INLINE Access read(const Rows& rows) { return Access(rows); }
  OPGEN_INLINE T operator[](int i) const { return load(values_, i); }

 private:
  OPGEN_INLINE explicit Access(const Rows& rows) {
#pragma GCC unroll 32
    for (int i = 0; i < vectors; ++i) {
      const size_t offset = size_t(i * rows.step) / vectors & -sizeof(V);
      simd::write(values_ + i * simd::lanes<V>, simd::read<V>(rows.data + offset));
    }
  }

  alignas(64) T values_[pack_size];
};

// As a formula's input: elements that the first sweep left in the cache. Memory would be idle
// meanwhile, so it is asked for the next group's.
template <class T>
struct Cached {};

template <class T>
struct Access<Cached<T>> : Access<T> {
  static OPGEN_INLINE PackReader<T> read(const Rows& rows) {
    if constexpr (!is_absent<T>) {
#pragma GCC unroll 8
      for (size_t i = 0; i < pack_size * sizeof(T) / lanes_of<T>; i += 64) {
        __builtin_prefetch(reinterpret_cast<void*>(uintptr_t(rows.data) + rows.ahead + i), 0, 2);
      }
    }
    return Access<T>::read(rows);
  }
};

// Lane `i` of the result is the greatest key of block `i`. It takes far fewer shuffles to reduce
// a register of blocks together than each alone.
template <class V, int Blocks = simd::lanes<V>, class Key>
OPGEN_INLINE V greatest_of_each(const Key* keys, int64_t block) {
  if constexpr (Blocks == 1) {
    V best = simd::read<V>(keys);
#pragma GCC unroll 1
    for (int64_t i = simd::lanes<V>; i < block; i += simd::lanes<V>) {
      best = greater_lanes(best, simd::read<V>(keys + i));
    }
    return best;
  } else {
    const V first = greatest_of_each<V, Blocks / 2>(keys, block);
    const V second = greatest_of_each<V, Blocks / 2>(keys + Blocks / 2 * block, block);
    return greater_lanes(simd::shuffle<simd::Unzip<0>>(first, second),
                         simd::shuffle<simd::Unzip<1>>(first, second));
  }
}

// Takes each segment's greatest key into its block's. `keys` has a register to spare at its end.
template <class Key>
__attribute__((noinline)) void take_maxima(Segments segments, const Key* keys, Key* maxima) {
  using V = simd::Vector<Key>;
  constexpr int lanes = simd::lanes<V>;
  if (const int64_t count = segments.rows * segments.blocks;
      segments.are_even(lanes) && count >= lanes) {
    // The last register of blocks overlaps the one before it.
    for (int64_t next = 0; next < count; next += lanes) {
      const int64_t slot = lesser(next, count - lanes);
      simd::write(maxima + slot, greatest_of_each<V>(keys + slot * segments.block, segments.block));
    }
    return;
  }
  V positions;
  for (int i = 0; i < lanes; ++i) positions[i] = i;
  segments.for_each([&](int64_t first, int64_t length, int64_t slot) {
    const Key* segment = keys + first;
    V best = simd::read<V>(segment + greater<int64_t>(length - lanes, 0));
    if (length < lanes) best = positions < Key(length) ? best : V{} + segment[0];
    for (int64_t i = 0; i < length - lanes; i += lanes) {
      best = greater_lanes(best, simd::read<V>(segment + i));
    }
    maxima[slot] = greater(maxima[slot], greatest_lane(best));
  });
}

// Takes one thread's maxima into those that all threads share.
template <class Key>
void merge_maxima(const Key* own, Key* shared, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Key seen = __atomic_load_n(shared + i, __ATOMIC_RELAXED);
    while (seen < own[i] && !__atomic_compare_exchange_n(shared + i, &seen, own[i], true,
                                                         __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }
}

// Gives each element its block's value.
template <class W>
__attribute__((noinline)) void spread(Segments segments, const char* values, char* elements) {
  if (segments.are_even(1)) {
    for (int64_t slot = 0; slot < segments.rows * segments.blocks; ++slot) {
      const W value = simd::read<W>(values + slot * sizeof(W));
      fill(elements + slot * segments.block * sizeof(W), value, segments.block);
    }
    return;
  }
  segments.for_each([&](int64_t first, int64_t length, int64_t slot) {
    fill(elements + first * sizeof(W), simd::read<W>(values + slot * sizeof(W)), length);
  });
}

}  // namespace opgen::cpu::fused
