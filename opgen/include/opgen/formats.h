// The storage types of the dtypes that C++ lacks.
#pragma once

#include <opgen/codec.h>

namespace opgen {

// A number of 16 bits or fewer, in the low bits of its storage. It converts to and from
// C++'s own numbers as `cast` does by default, so a kernel can treat it as one.
template <class F>
struct Narrow {
  using Format = F;
  using Bits = std::conditional_t<(F::width > 8), uint16_t, uint8_t>;
  using Value = std::conditional_t<F::is_float, float, int32_t>;
  static constexpr uint32_t mask = (1u << F::width) - 1;

  Bits bits;

  Narrow() = default;

  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  OPGEN_HOST_DEVICE Narrow(Number number) {
    constexpr RoundMode mode = F::is_float ? RoundMode::rint : RoundMode::trunc;
    bits = Bits(encode<F, mode, !F::has_infinity>(+number, 0) & mask);
  }

  OPGEN_HOST_DEVICE operator Value() const {
    if constexpr (F::is_float) {
      return decode_float<F>(bits);
    } else {
      return (Value(bits & mask) ^ Value(-F::lowest)) + Value(F::lowest);
    }
  }

  OPGEN_HOST_DEVICE Narrow& operator+=(Value other) { return *this = Value(*this) + other; }
  OPGEN_HOST_DEVICE Narrow& operator-=(Value other) { return *this = Value(*this) - other; }
  OPGEN_HOST_DEVICE Narrow& operator*=(Value other) { return *this = Value(*this) * other; }
  OPGEN_HOST_DEVICE Narrow& operator/=(Value other) { return *this = Value(*this) / other; }
};

using float16 = Narrow<FloatFormat<5, 10, 15, Specials::ieee>>;
using bfloat16 = Narrow<FloatFormat<8, 7, 127, Specials::ieee>>;
using float8_e4m3fn = Narrow<FloatFormat<4, 3, 7, Specials::top_is_nan>>;
using float8_e5m2 = Narrow<FloatFormat<5, 2, 15, Specials::ieee>>;
using float8_e4m3fnuz = Narrow<FloatFormat<4, 3, 8, Specials::negative_zero_is_nan>>;
using float8_e5m2fnuz = Narrow<FloatFormat<5, 2, 16, Specials::negative_zero_is_nan>>;
using float8_e8m0fnu = Narrow<FloatFormat<8, 0, 127, Specials::top_is_nan>>;
using float6_e2m3fn = Narrow<FloatFormat<2, 3, 1, Specials::none>>;
using float6_e3m2fn = Narrow<FloatFormat<3, 2, 3, Specials::none>>;
using float4_e2m1fn = Narrow<FloatFormat<2, 1, 1, Specials::none>>;
using int4 = Narrow<IntegerFormat<4, true>>;
using uint4 = Narrow<IntegerFormat<4, false>>;

// The element of a type that has these bits.
template <class T>
OPGEN_HOST_DEVICE T from_bits(uint32_t bits) {
  T element;
  element.bits = decltype(element.bits)(bits);
  return element;
}

// Two 4-bit elements in a byte, the first in the low half.
template <class E>
struct Packed {
  using Element = E;
  static constexpr int lanes = 2;

  uint8_t bits;

  Packed() = default;
  OPGEN_HOST_DEVICE Packed(E low, E high) : bits(uint8_t((low.bits & 15) | high.bits << 4)) {}

  OPGEN_HOST_DEVICE E operator[](int lane) const { return from_bits<E>(bits >> 4 * lane & 15); }
};

using int4_x2 = Packed<int4>;
using float4_e2m1fn_x2 = Packed<float4_e2m1fn>;

namespace detail {

template <class T>
struct Traits {
  using Element = T;
  using Format = IntegerFormat<8 * sizeof(T), std::is_signed_v<T>>;
  using Value = std::conditional_t<std::is_same_v<T, uint32_t>, int64_t, decltype(+T())>;
};
template <class T, class F, class V>
struct TraitsAre {
  using Element = T;
  using Format = F;
  using Value = V;
};
template <>
struct Traits<absent> : TraitsAre<absent, void, int32_t> {};
template <>
struct Traits<bool> : TraitsAre<bool, IntegerFormat<1, false>, bool> {};
template <>
struct Traits<float> : TraitsAre<float, FloatFormat<8, 23, 127, Specials::ieee>, float> {};
template <>
struct Traits<double> : TraitsAre<double, FloatFormat<11, 52, 1023, Specials::ieee>, double> {};
template <class F>
struct Traits<Narrow<F>> : TraitsAre<Narrow<F>, F, typename Narrow<F>::Value> {};
template <class E>
struct Traits<Packed<E>> : Traits<E> {};

}  // namespace detail

// A packed type's element, and any other type itself.
template <class T>
using element_t = typename detail::Traits<std::remove_const_t<T>>::Element;

// A type's `FloatFormat` or `IntegerFormat`.
template <class T>
using format_t = typename detail::Traits<std::remove_const_t<T>>::Format;

// The type that holds any element exactly: bool, int32_t, int64_t, uint64_t, float or double.
template <class T>
using value_t = typename detail::Traits<std::remove_const_t<T>>::Value;

}  // namespace opgen
