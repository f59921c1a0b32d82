// Copies between any two layouts, for a kernel that takes only dense tensors.
#pragma once

#include <opgen/cpu/fused_cast.h>

namespace opgen::cpu {

struct Unchanged {
  template <class V>
  OPGEN_INLINE auto operator()(V bits) const {
    return values(bits);
  }
};

// `Bits` is the signed integer as wide as an element. The two must not overlap.
template <class Bits>
void copy(Tensor<const Bits> source, Tensor<Bits> target) {
  fused_cast(Unchanged{}, values(Output<Bits, RoundMode::trunc, Overflow::wrap>{target}), source);
}

}  // namespace opgen::cpu
