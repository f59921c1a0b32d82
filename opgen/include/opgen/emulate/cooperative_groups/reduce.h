// Reductions over a tile, for the emulator.
#pragma once

#include <opgen/emulate/cooperative_groups.h>

namespace cooperative_groups {

#define OPGEN_COMBINER(name, result)                   \
  template <class T>                                   \
  struct name {                                        \
    T operator()(T a, T b) const { return result; }    \
  };
OPGEN_COMBINER(plus, a + b)
OPGEN_COMBINER(less, b < a ? b : a)
OPGEN_COMBINER(greater, a < b ? b : a)
OPGEN_COMBINER(bit_and, a & b)
OPGEN_COMBINER(bit_or, a | b)
OPGEN_COMBINER(bit_xor, a ^ b)
#undef OPGEN_COMBINER

template <class Tile, class T, class Combine>
T reduce(const Tile& tile, T value, Combine combine) {
  for (unsigned distance = Tile::size() / 2; distance > 0; distance /= 2) {
    value = combine(value, tile.shfl_xor(value, distance));
  }
  return value;
}

}  // namespace cooperative_groups
