// Each rounding mode, defined once for integers and once for floats.
//
// Nothing here or in the headers above it branches on a value, so that loops over these
// functions vectorise and warps do not diverge.
#pragma once

#include <opgen/base.h>

namespace opgen {

template <class To, class From>
OPGEN_HOST_DEVICE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

// Both give `b` if either is NaN, as the processor's own instructions do.
template <class T>
OPGEN_HOST_DEVICE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}
template <class T>
OPGEN_HOST_DEVICE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class Real>
OPGEN_HOST_DEVICE constexpr Real power_of_two(int exponent) {
  Real power = 1;
  for (; exponent > 0; --exponent) power *= 2;
  for (; exponent < 0; ++exponent) power /= 2;
  return power;
}

// The layout of `float` or `double`.
template <class Real>
struct Ieee {
  using Bits = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  using Signed = std::make_signed_t<Bits>;
  static constexpr int width = 8 * sizeof(Real);
  static constexpr int mantissa_bits = sizeof(Real) == 4 ? 23 : 52;
  static constexpr int bias = sizeof(Real) == 4 ? 127 : 1023;
  static constexpr Bits sign = Bits(1) << (width - 1);
  static constexpr Bits infinity = Bits(2 * bias + 1) << mantissa_bits;
  static constexpr Bits nan = infinity | Bits(1) << (mantissa_bits - 1);
};

// The C library's functions for both widths, without the cost of reading <cmath>.
namespace libm {

#ifdef __CUDA_ARCH__
#define OPGEN_LIBM_NAME(name) ::name
#else
#define OPGEN_LIBM_NAME(name) __builtin_##name
#endif
#define OPGEN_LIBM(name)                              \
  template <class Real, class... Rest>                \
  OPGEN_HOST_DEVICE Real name(Real x, Rest... rest) { \
    if constexpr (sizeof(Real) == 4) {                \
      return OPGEN_LIBM_NAME(name##f)(x, rest...);    \
    } else {                                          \
      return OPGEN_LIBM_NAME(name)(x, rest...);       \
    }                                                 \
  }

OPGEN_LIBM(ceil)
OPGEN_LIBM(copysign)
OPGEN_LIBM(erfc)
OPGEN_LIBM(fabs)
OPGEN_LIBM(floor)
OPGEN_LIBM(fma)
OPGEN_LIBM(fmod)
OPGEN_LIBM(pow)
OPGEN_LIBM(rint)
OPGEN_LIBM(sqrt)
OPGEN_LIBM(trunc)

#undef OPGEN_LIBM
#undef OPGEN_LIBM_NAME

}  // namespace libm

// `magnitude / 2^shift`, rounded as the magnitude of a number of the given sign.
// The top bit of `magnitude` is clear, and `shift` is from 1 to the index of that bit.
template <RoundMode R, class Bits>
OPGEN_HOST_DEVICE Bits round_shift(Bits magnitude, Bits shift, bool negative, uint32_t random) {
  constexpr int width = 8 * sizeof(Bits);
  const Bits dropped = (Bits(1) << shift) - 1;
  if constexpr (R == RoundMode::rint) {
    return (magnitude + (dropped >> 1) + (magnitude >> shift & 1)) >> shift;
  } else if constexpr (R == RoundMode::round) {
    return (magnitude + (dropped >> 1) + 1) >> shift;
  } else if constexpr (R == RoundMode::floor) {
    return (magnitude + (negative ? dropped : 0)) >> shift;
  } else if constexpr (R == RoundMode::ceil) {
    return (magnitude + (negative ? 0 : dropped)) >> shift;
  } else if constexpr (R == RoundMode::odd) {
    return (magnitude | ((magnitude & dropped) + dropped)) >> shift;
  } else if constexpr (R == RoundMode::stochastic) {
    return (magnitude + (Bits(random) << (width - 32) >> (width - shift))) >> shift;
  } else {
    static_assert(R == RoundMode::trunc);
    return magnitude >> shift;
  }
}

// A finite `x`, rounded to a whole number.
template <RoundMode R, class Real>
OPGEN_HOST_DEVICE Real round_whole(Real x, uint32_t random) {
  if constexpr (R == RoundMode::rint) {
    return libm::rint(x);
  } else if constexpr (R == RoundMode::round) {
    // Adding a full half would round the number just below it up to 1.
    constexpr Real under_half = Real(0.5) - power_of_two<Real>(-Ieee<Real>::mantissa_bits - 2);
    return libm::trunc(x + libm::copysign(under_half, x));
  } else if constexpr (R == RoundMode::floor) {
    return libm::floor(x);
  } else if constexpr (R == RoundMode::ceil) {
    return libm::ceil(x);
  } else if constexpr (R == RoundMode::odd) {
    const Real below = libm::floor(x);
    const Real odd = libm::floor(below * Real(0.5)) * 2 + 1;
    return below == x ? x : odd;
  } else if constexpr (R == RoundMode::stochastic) {
    const Real whole = libm::trunc(x);
    const int32_t odds = int32_t(libm::fabs(x - whole) * Real(0x1p31));
    return whole + libm::copysign(Real(int32_t(~random >> 1) < odds ? 1 : 0), x);
  } else {
    static_assert(R == RoundMode::trunc);
    return libm::trunc(x);
  }
}

// A 32- or 64-bit integer, rounded to a `Real` that is at least as wide.
template <class Real, RoundMode R, class Integer>
OPGEN_HOST_DEVICE Real round_integer(Integer value, uint32_t random) {
  if constexpr (R == RoundMode::rint || sizeof(Real) > sizeof(Integer)) {
    return Real(value);
  } else {
    using Bits = typename Ieee<Real>::Bits;
    const bool negative = std::is_signed_v<Integer> && std::make_signed_t<Integer>(value) < 0;
    const Bits magnitude = negative ? Bits(0) - Bits(value) : Bits(value);
    // How many bits do not fit, plus one, read from a float's exponent.
    const int32_t excess = int32_t(magnitude >> (Ieee<Real>::mantissa_bits + 1));
    const uint32_t shift = (bit_cast<uint32_t>(float(2 * excess + 1)) >> 23) - 126;
    // Only the low 16 bits round. Both parts convert exactly, and so does their sum.
    const uint32_t low = uint32_t(magnitude & 0xFFFF) << 1;
    const uint32_t rounded = round_shift<R>(low, shift, negative, random) << shift >> 1;
    const Real sum = Real(typename Ieee<Real>::Signed(magnitude >> 16)) * 65536 + int32_t(rounded);
    return negative ? -sum : sum;
  }
}

// Stochastic rounding's bits for the element at a row-major `index`.
OPGEN_HOST_DEVICE uint32_t random_bits(uint64_t seed, int64_t index) {
  // SplitMix64 spreads the seed. Two keyed rounds of a 32-bit mixer, which vectorises
  // well, then permute the index.
  uint64_t key = seed + 0x9E3779B97F4A7C15;
  key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
  key = (key ^ key >> 27) * 0x94D049BB133111EB;
  key ^= key >> 31;
  uint32_t bits = uint32_t(index) ^ uint32_t(key);
  bits = (bits ^ bits >> 16) * 0x85EBCA6B;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35;
  bits += uint32_t(key >> 32) + uint32_t(uint64_t(index) >> 32);
  bits = (bits ^ bits >> 16) * 0x85EBCA6B;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35;
  return bits ^ bits >> 16;
}

}  // namespace opgen
