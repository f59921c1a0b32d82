// The two steps between a tile's elements and its blocks: take maxima, and spread values back.
#pragma once

#include <opgen/cpu/fused_copy.h>
#include <opgen/rounding.h>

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

// Takes each segment's greatest key into its block's. `keys` has a register to spare at its end.
template <class Key>
__attribute__((noinline)) void take_maxima(Segments segments, const Key* keys, Key* maxima) {
  using V = simd::Vector<Key>;
  constexpr int lanes = simd::lanes<V>;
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
  segments.for_each([&](int64_t first, int64_t length, int64_t slot) {
    fill(elements + first * sizeof(W), simd::read<W>(values + slot * sizeof(W)), length);
  });
}

}  // namespace opgen::cpu::fused
