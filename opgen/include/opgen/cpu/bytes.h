// A short way from float to the formats of a byte or less, where bytes can be shuffled freely.
// It gives the bits of `encode_float`, in half the instructions.
#pragma once

#include <opgen/codec.h>
#include <opgen/cpu/simd.h>

namespace opgen::cpu::bytes {

#if defined(__AVX512VBMI__) && defined(__AVX512DQ__)

using Floats = simd::Vector<float>;
using Bits = simd::Vector<uint32_t>;

// The others have no sign, or none on their zero.
template <class F, bool = F::is_float>
constexpr bool can_narrow = false;
template <class F>
constexpr bool can_narrow<F, true> =
    F::width <= 8 && F::is_signed && F::specials != Specials::negative_zero_is_nan;

// By the low 5 bits of a float's exponent: a number whose last place is worth as much as the
// format's there, and whose low byte is that binade's first code, less the leading 1.
template <class F>
struct Addends {
  static constexpr uint32_t first_normal = Ieee<float>::bias - F::bias + 1;
  alignas(64) uint32_t bits[32] = {};

  constexpr Addends() {
    for (uint32_t binade = 0; binade < 32; ++binade) {
      const uint32_t exponent = first_normal + binade;
      bits[exponent % 32] = (exponent + 23 - F::mantissa_bits) << 23 | binade << F::mantissa_bits;
    }
  }
};

// Byte `Place` of each 32-bit lane of two vectors, in both halves of the result.
template <int Place>
struct EveryFourth {
  static constexpr int source(int lane, int) { return lane % 32 * 4 + Place; }
};

struct Join {
  static constexpr int source(int lane, int count) { return lane + lane / (count / 2) * count; }
};

template <int Place>
OPGEN_INLINE simd::Vector<uint16_t> gather(const Floats (&floats)[4]) {
  using Bytes = simd::Vector<uint8_t>;
  using Words = simd::Vector<uint64_t>;
  const Bytes low = simd::shuffle<EveryFourth<Place>>(Bytes(floats[0]), Bytes(floats[1]));
  const Bytes high = simd::shuffle<EveryFourth<Place>>(Bytes(floats[2]), Bytes(floats[3]));
  return simd::Vector<uint16_t>(simd::shuffle<Join>(Words(low), Words(high)));
}

// `size + addend`, rounded as the magnitude of a number with the sign of `value`.
template <RoundMode R>
OPGEN_INLINE Floats rounded_sum(Floats size, Floats addend, Floats value) {
  if constexpr (R == RoundMode::rint || R == RoundMode::round) {
    return Floats(Bits(size) | uint32_t(R == RoundMode::round)) + addend;
  } else {
    Floats down, up;
    asm("vaddps %{rz-sae%}, %2, %1, %0" : "=v"(down) : "v"(size), "v"(addend));
    asm("vaddps %{ru-sae%}, %2, %1, %0" : "=v"(up) : "v"(size), "v"(addend));
    if constexpr (R == RoundMode::floor) return value < 0 ? up : down;
    if constexpr (R == RoundMode::ceil) return value < 0 ? down : up;
    return R == RoundMode::odd ? Floats(Bits(down) | (Bits(up) & 1)) : down;
  }
}

// Rounds 64 floats and saturates them, unless one is NaN. Says whether it did.
template <class F, RoundMode R>
OPGEN_INLINE bool try_narrow(const float* values, void* to) {
  static constexpr Addends<F> addends;
  const Floats largest = Floats{} + float(F::largest);
  Floats floats[4], sums[4];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) floats[i] = simd::read<Floats>(values + 16 * i);
  constexpr int ordered = 7, current_rounding = 4;
  uint16_t numbers = UINT16_MAX;
  numbers = __builtin_ia32_cmpps512_mask(floats[0], floats[1], ordered, numbers, current_rounding);
  numbers = __builtin_ia32_cmpps512_mask(floats[2], floats[3], ordered, numbers, current_rounding);
  if (__builtin_expect(numbers != UINT16_MAX, 0)) return false;
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    Floats size;  // The lesser magnitude.
    asm("vrangeps $10, %2, %1, %0" : "=v"(size) : "v"(floats[i]), "v"(largest));
    Bits addend = Bits(size) >> 23;
    addend = addend > addends.first_normal ? addend : addends.first_normal;
    asm("vpermi2d %2, %1, %0"
        : "+v"(addend)
        : "v"(simd::read<Bits>(addends.bits)), "v"(simd::read<Bits>(addends.bits + 16)));
    sums[i] = rounded_sum<R>(size, Floats(addend), floats[i]);
  }
  simd::write(to, gather<0>(sums) | (gather<3>(floats) & 0x8080) >> (8 - F::width));
  return true;
}

#else

template <class F>
constexpr bool can_narrow = false;
template <class F, RoundMode R>
bool try_narrow(const float* values, void* to);

#endif

}  // namespace opgen::cpu::bytes
