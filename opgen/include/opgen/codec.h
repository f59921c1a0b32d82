// Number formats as parameters, and the one encoder and decoder of each kind.
#pragma once

#include <opgen/rounding.h>

namespace opgen {

// Which codes of a float format are not finite numbers.
enum class Specials {
  // The top exponent holds the infinities and the NaNs.
  ieee,
  // The top magnitude is NaN.
  top_is_nan,
  // The code of negative zero is NaN.
  negative_zero_is_nan,
  none,
};

// A format with no mantissa holds powers of two: it has no sign, zero or subnormals.
template <int ExponentBits, int MantissaBits, int Bias, Specials S>
struct FloatFormat {
  static constexpr bool is_float = true;
  static constexpr int mantissa_bits = MantissaBits;
  static constexpr int bias = Bias;
  static constexpr Specials specials = S;
  static constexpr bool is_signed = MantissaBits > 0;
  static constexpr bool has_infinity = S == Specials::ieee;
  static constexpr bool has_nan = S != Specials::none;
  static constexpr int magnitude_bits = ExponentBits + MantissaBits;
  static constexpr int width = magnitude_bits + is_signed;
  static constexpr uint64_t top_code = (uint64_t(1) << magnitude_bits) - 1;
  static constexpr uint64_t largest_code =
      top_code - (has_infinity ? uint64_t(1) << MantissaBits : S == Specials::top_is_nan);
  static constexpr double largest = (1 + (largest_code & ((uint64_t(1) << MantissaBits) - 1)) *
                                             power_of_two<double>(-MantissaBits)) *
                                    power_of_two<double>(int(largest_code >> MantissaBits) - Bias);
  // A magnitude, but for `negative_zero_is_nan`. Without a NaN it is the largest value.
  static constexpr uint64_t nan_code = has_infinity
                                           ? largest_code + 1 + (uint64_t(1) << MantissaBits >> 1)
                                           : top_code + (S == Specials::negative_zero_is_nan);
};

template <int Width, bool Signed>
struct IntegerFormat {
  static constexpr bool is_float = false;
  static constexpr bool is_signed = Signed;
  static constexpr bool has_infinity = false;
  static constexpr bool has_nan = false;
  static constexpr int width = Width;
  static constexpr uint64_t largest = ~uint64_t(0) >> (64 - Width + Signed);
  static constexpr int64_t lowest = Signed ? -int64_t(largest) - 1 : 0;
};

// The value of a code of up to 16 bits.
template <class Format>
OPGEN_HOST_DEVICE float decode_float(uint32_t code) {
  constexpr int gap = 23 - Format::mantissa_bits;
  constexpr uint32_t infinity = Ieee<float>::infinity, nan = Ieee<float>::nan;
  if constexpr (!Format::is_signed) {
    const uint32_t bits = greater<int32_t>(code << gap, 1 << (gap - 1));
    return bit_cast<float>(code == Format::nan_code ? nan : bits);
  } else if constexpr (Format::bias == Ieee<float>::bias) {
    return bit_cast<float>(code << gap);
  } else {
    constexpr float quantum = power_of_two<float>(1 - Format::bias - Format::mantissa_bits);
    const int32_t magnitude = code & Format::top_code;
    const uint32_t normal = (magnitude << gap) + ((Ieee<float>::bias - Format::bias) << 23);
    const uint32_t subnormal = bit_cast<uint32_t>(float(magnitude) * quantum);
    uint32_t bits = magnitude < 1 << Format::mantissa_bits ? subnormal : normal;
    if constexpr (Format::has_infinity) {
      bits = magnitude > int32_t(Format::largest_code) ? bits | infinity : bits;
    } else if constexpr (Format::specials == Specials::top_is_nan) {
      bits = magnitude == int32_t(Format::nan_code) ? nan : bits;
    } else if constexpr (Format::specials == Specials::negative_zero_is_nan) {
      bits = code == Format::nan_code ? nan : bits;
    }
    return bit_cast<float>(bits | (code << (31 - Format::magnitude_bits) & Ieee<float>::sign));
  }
}

// The code of a magnitude, given as the bits of a `Real`, that is at most one step out of range.
template <class Format, RoundMode R, class Real, class Bits>
OPGEN_HOST_DEVICE Bits round_magnitude(Bits magnitude, bool negative, uint32_t random) {
  using Source = Ieee<Real>;
  using Signed = typename Source::Signed;
  constexpr int gap = Source::mantissa_bits - Format::mantissa_bits;
  // The source's exponent field at the format's code 1 << mantissa_bits.
  constexpr Signed first_normal = Source::bias - Format::bias + 1;
  constexpr Signed unit = Signed(1) << Source::mantissa_bits;
  if constexpr (!Format::is_signed) {
    // A subnormal `float` in the lowest binade is shifted up to look like a normal one.
    Signed rebiased = Signed(magnitude) - (first_normal - 1) * unit;
    if constexpr (first_normal == 1) rebiased = rebiased < unit ? rebiased * 2 - unit : rebiased;
    // The significand of a power of two is 1, so a tie goes to the even significand 2.
    constexpr RoundMode mode = R == RoundMode::rint ? RoundMode::round : R;
    return round_shift<mode, Bits>(greater<Signed>(rebiased, 0), gap, negative, random);
  } else if constexpr (first_normal == 1) {
    return round_shift<R, Bits>(magnitude, gap, negative, random);
  } else if constexpr (R == RoundMode::rint || R == RoundMode::round) {
    // A last bit of 1 moves a tie away from zero, and nothing else across one.
    if constexpr (R == RoundMode::round) magnitude |= 1;
    // The processor rounds, in a sum whose last place is worth as much as the format's.
    const Bits binade = greater<Signed>(magnitude & Source::infinity, first_normal * unit);
    // The addend's own low bits take the source's bias out of the exponent that is added next.
    constexpr Bits mask = (Bits(1) << Format::width) - 1;
    constexpr Bits rebias = Bits(0) - (Bits(first_normal) << Format::mantissa_bits);
    const Real addend = bit_cast<Real>(binade + gap * unit + (rebias & mask));
    return (bit_cast<Bits>(bit_cast<Real>(magnitude) + addend) + (binade >> gap)) & mask;
  } else {
    // Below the normal range the leading 1 becomes part of the mantissa, and more bits go.
    const Signed field = magnitude >> Source::mantissa_bits;
    const Signed exponent = lesser(greater<Signed>(field, 1), first_normal);
    Bits rebiased = magnitude - Bits(exponent - 1) * unit;
    const Signed shift = gap + first_normal - exponent;
    const Signed possible = lesser<Signed>(shift, Source::width - 1);
    // Only stochastic rounding can tell how far below the last place a tiny value lies.
    if constexpr (R == RoundMode::stochastic) {
      rebiased >>= lesser<Signed>(shift - possible, Source::width - 1);
    }
    return round_shift<R, Bits>(rebiased, possible, negative, random);
  }
}

// The code of `value` in a narrower format. Unless `Saturate`, what IEEE 754 would take to
// infinity goes there, or to NaN in a format without one.
template <class Format, RoundMode R, bool Saturate, class Real>
OPGEN_HOST_DEVICE uint32_t encode_float(Real value, uint32_t random) {
  using Source = Ieee<Real>;
  using Bits = typename Source::Bits;
  using Signed = typename Source::Signed;
  constexpr int gap = Source::mantissa_bits - Format::mantissa_bits;
  constexpr Signed infinity = Source::infinity;
  constexpr Signed largest = (Format::largest_code << gap) +
                             (Signed(Source::bias - Format::bias) << Source::mantissa_bits);
  const Bits bits = bit_cast<Bits>(value);
  const Signed magnitude = bits & ~Source::sign;
  const bool negative = Signed(bits) < 0;

  if constexpr (Format::has_infinity && Format::bias == Source::bias && !Saturate) {
    // With the source's own exponents, carries overflow as they should and the sign rides along.
    const Bits code = round_shift<R, Bits>(bits, gap, negative, random);
    return uint32_t(magnitude > infinity ? Format::nan_code : code);
  }

  // The code after the largest is infinity or NaN, in every format that has either.
  Signed limit = Saturate ? largest : largest + (Signed(1) << gap);
  if constexpr (!Saturate) {
    const Signed inward_limit = magnitude < infinity ? largest : limit;
    if constexpr (R == RoundMode::floor) limit = negative ? limit : inward_limit;
    if constexpr (R == RoundMode::ceil) limit = negative ? inward_limit : limit;
    if constexpr (R == RoundMode::trunc || R == RoundMode::odd) limit = inward_limit;
  }
  Signed code = round_magnitude<Format, R, Real, Bits>(lesser(magnitude, limit), negative, random);

  Signed sign = (bits & Source::sign) >> (Source::width - 1 - Format::magnitude_bits);
  if constexpr (!Format::is_signed) {
    code = Signed(bits) > 0 ? code : Saturate ? 0 : Signed(Format::nan_code);
    sign = 0;
  } else if constexpr (Format::specials == Specials::negative_zero_is_nan) {
    sign = code == 0 ? 0 : sign;
  } else if constexpr (!Format::has_nan) {
    sign = magnitude > infinity ? 0 : sign;
  }
  return uint32_t((magnitude > infinity ? Signed(Format::nan_code) : code) | sign);
}

// `value` rounded and saturated to an integer format, as a `Whole`. NaN gives 0.
template <class Format, class Whole, RoundMode R, class Real>
OPGEN_HOST_DEVICE Whole encode_integer(Real value, uint32_t random) {
  // The format's largest value, less the low bits that a `Real` cannot hold.
  constexpr uint64_t lost = Format::largest >> (Ieee<Real>::mantissa_bits + 1);
  constexpr Real highest = Real(Format::largest - lost), lowest = Real(Format::lowest);
  const Real clamped = lesser(greater(value == value ? value : Real(0), lowest), highest);
  const Whole whole = Whole(R == RoundMode::trunc ? clamped : round_whole<R>(clamped, random));
  return lost != 0 && value > highest ? Whole(Format::largest) : whole;
}

// An integer clamped to an integer format's range.
template <class Format, class Integer>
OPGEN_HOST_DEVICE Integer saturate_integer(Integer value) {
  using Source = IntegerFormat<8 * sizeof(Integer), std::is_signed_v<Integer>>;
  if constexpr (Format::largest < Source::largest) value = lesser(value, Integer(Format::largest));
  if constexpr (Format::lowest > Source::lowest) value = greater(value, Integer(Format::lowest));
  return value;
}

// The code of a float or of a 32- or 64-bit integer. A signed integer's is sign-extended.
// `R` is not `automatic`.
template <class Format, RoundMode R, bool Saturate, class Value>
OPGEN_HOST_DEVICE auto encode(Value value, uint32_t random) {
  constexpr bool from_float = std::is_floating_point_v<Value>;
  if constexpr (!Format::is_float) {
    using Wide = std::conditional_t<(Format::width > 32), int64_t, int32_t>;
    using Whole = std::conditional_t<Format::is_signed || (Format::width < 32), Wide,
                                     std::make_unsigned_t<Wide>>;
    if constexpr (from_float) {
      return encode_integer<Format, Whole, R>(value, random);
    } else {
      return Whole(Saturate ? saturate_integer<Format>(value) : value);
    }
  } else if constexpr (Format::width >= 32 &&
                       (R == RoundMode::rint || Format::width >= 8 * sizeof(Value))) {
    using Real = std::conditional_t<Format::width == 32, float, double>;
    Real real;
    if constexpr (from_float) {
      real = Real(value);
      constexpr Real largest = Real(Format::largest);
      if constexpr (Saturate) real = lesser(largest, greater(-largest, real));
    } else {
      real = round_integer<Real, R>(value, random);
    }
    return bit_cast<typename Ieee<Real>::Bits>(real);
  } else if constexpr (from_float) {
    return encode_float<Format, R, Saturate>(value, random);
  } else if constexpr (Format::largest < 1 << Ieee<float>::mantissa_bits) {
    // An integer that a `float` does not hold is out of range however it is rounded.
    return encode_float<Format, R, Saturate>(float(value), random);
  } else {
    // Rounding to odd keeps all that a later, coarser rounding needs, so this rounds once.
    using Real =
        std::conditional_t<sizeof(Value) == 4 && R != RoundMode::stochastic, float, double>;
    return encode_float<Format, R, Saturate>(round_integer<Real, RoundMode::odd>(value, 0), random);
  }
}

}  // namespace opgen
