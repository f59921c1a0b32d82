// The processor's own conversions between the 16-bit floats and float, where it has them.
#pragma once

#include <opgen/cpu/simd.h>

namespace opgen::cpu::half {

using Floats = simd::Vector<float>;
using Halves = simd::Vector<uint16_t, simd::lanes<Floats>>;

#if defined(__F16C__) && defined(__AVX2__)

constexpr bool has_instructions = true, has_directed_rounding = true;

OPGEN_INLINE Floats widen(Halves halves) {
  Floats floats;
  asm("vcvtph2ps %1, %0" : "=v"(floats) : "v"(halves));
  return floats;
}

template <RoundMode R>
OPGEN_INLINE Halves instruction(Floats floats) {
  constexpr int mode = R == RoundMode::rint    ? 0
                       : R == RoundMode::floor ? 1
                       : R == RoundMode::ceil  ? 2
                                               : 3;
  Halves halves;
  asm("vcvtps2ph %2, %1, %0" : "=v"(halves) : "v"(floats), "n"(mode));
  return halves;
}

#elif defined(__aarch64__)

constexpr bool has_instructions = true, has_directed_rounding = false;

OPGEN_INLINE Floats widen(Halves halves) {
  Floats floats;
  asm("fcvtl %0.4s, %1.4h" : "=w"(floats) : "w"(halves));
  return floats;
}

template <RoundMode R>
OPGEN_INLINE Halves instruction(Floats floats) {
  Halves halves;
  asm("fcvtn %0.4h, %1.4s" : "=w"(halves) : "w"(floats));
  return halves;
}

#else

constexpr bool has_instructions = false, has_directed_rounding = false;

Floats widen(Halves halves);
template <RoundMode R>
Halves instruction(Floats floats);

#endif

template <RoundMode R>
constexpr bool can_narrow = R == RoundMode::rint || R == RoundMode::round
                                ? has_instructions
                                : has_directed_rounding && R != RoundMode::stochastic;

template <RoundMode R>
OPGEN_INLINE Halves narrow(Floats floats) {
  if constexpr (R == RoundMode::round) {
    // A last bit of 1 moves a tie away from zero. It would also make a NaN of an infinity.
    using Bits = simd::Vector<uint32_t>;
    const Bits bits = Bits(floats);
    return instruction<RoundMode::rint>(Floats((bits << 1) == 0xFF000000 ? bits : bits | 1));
  } else if constexpr (R == RoundMode::odd) {
    const Halves below = instruction<RoundMode::floor>(floats);
    return (below & 1) != 0 ? below : instruction<RoundMode::ceil>(floats);
  } else {
    return instruction<R>(floats);
  }
}

// Rounds 64 floats to bfloat16 with `rint`, and says whether it could. The instruction would flush
// a subnormal to zero.
OPGEN_INLINE bool try_bfloat16([[maybe_unused]] const float* values, [[maybe_unused]] void* to) {
#if defined(__AVX512BF16__) && defined(__AVX512DQ__)
  Floats floats[4];
  uint16_t subnormal = 0;
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    floats[i] = simd::read<Floats>(values + 16 * i);
    subnormal |= __builtin_ia32_fpclassps512_mask(floats[i], 0x20, uint16_t(-1));
  }
  if (subnormal) return false;
#pragma GCC unroll 2
  for (int i = 0; i < 2; ++i) {
    simd::Vector<uint16_t> codes;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(codes) : "v"(floats[2 * i]), "v"(floats[2 * i + 1]));
    simd::write(static_cast<char*>(to) + i * sizeof codes, codes);
  }
  return true;
#else
  return false;
#endif
}

}  // namespace opgen::cpu::half
