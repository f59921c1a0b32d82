// CUDA's floats of 8 bits and fewer. They have no arithmetic, and convert only explicitly.
#pragma once

#include <opgen/emulate/cuda_bf16.h>

namespace opgen::emulate {

// As CUDA's constructors do, this saturates, and rounds a scale upward.
template <class Format, class Number>
uint8_t minifloat_bits(Number number) {
  if constexpr (format_t<Format>::is_signed) {
    return convert<Format, RoundMode::rint, Overflow::saturate>(+number).bits;
  } else {
    return convert<Format, RoundMode::ceil, Overflow::saturate>(fabs(double(number))).bits;
  }
}

template <class Format>
struct Minifloat {
  uint8_t __x;

  Minifloat() = default;
  template <class Number, class = decltype(+Number())>
  explicit Minifloat(Number number) : __x(minifloat_bits<Format>(number)) {}

  template <class Number, class = decltype(+Number())>
  explicit operator Number() const {
    float value = from_bits<Format>(__x);
    if constexpr (std::is_integral_v<Number>) {
      return convert<Number>(value);
    } else {
      return Number(value);
    }
  }
};

// `Lanes` elements in one `Word`, the first lowest.
template <class Format, class Word, int Lanes>
struct Minifloats {
  using Floats = std::conditional_t<Lanes == 2, float2, float4>;
  static constexpr int lane_bits = 8 * sizeof(Word) / Lanes;

  Word __x;

  Minifloats() = default;
  explicit Minifloats(Floats floats) : __x(0) {
    float lanes[Lanes];
    memcpy(lanes, &floats, sizeof lanes);
    for (int i = 0; i < Lanes; ++i) __x |= Word(minifloat_bits<Format>(lanes[i])) << lane_bits * i;
  }
  template <class Storage>
  explicit Minifloats(Half2<Storage> pair) : Minifloats(float2{pair.x, pair.y}) {}

  explicit operator Floats() const {
    float lanes[Lanes];
    for (int i = 0; i < Lanes; ++i) {
      lanes[i] = from_bits<Format>(__x >> lane_bits * i & Format::mask);
    }
    Floats floats;
    memcpy(&floats, lanes, sizeof lanes);
    return floats;
  }
  explicit operator __half2() const { return __float22half2_rn(float2(*this)); }
};

}  // namespace opgen::emulate

#define OPGEN_MINIFLOATS(family, layout, Format, Pair, Quad)                           \
  using __nv_##family##_##layout = opgen::emulate::Minifloat<Format>;                  \
  using __nv_##family##x2_##layout = opgen::emulate::Minifloats<Format, Pair, 2>;      \
  using __nv_##family##x4_##layout = opgen::emulate::Minifloats<Format, Quad, 4>;
