// What the formula generated from a `compute` line calls. Each function means what it does in
// Python, for any mix of argument types, and none traps.
#pragma once

#include <opgen/convert.h>
#include <opgen/math.h>
#include <opgen/values.h>

namespace opgen {

// The type that floats are computed in, given the operands' types.
template <class... Ts>
using real_t =
    std::conditional_t<(std::is_same_v<std::remove_const_t<Ts>, double> || ...), double, float>;

template <int Bits, class T>
constexpr bool is_wider_integer = !format_t<T>::is_float && format_t<T>::width > Bits;
template <int Bits>
inline constexpr bool is_wider_integer<Bits, absent> = false;

// The type that integers are computed in. They have 64 bits, but the generator may know that 32
// hold every value so long as no integer operand has over `Bits`.
template <int Bits, class... Ts>
using whole_t =
    std::conditional_t<((Bits == 0) || ... || is_wider_integer<Bits, Ts>), int64_t, int32_t>;

// A value in the type that it is computed in.
template <class Real, class Whole = int64_t, class V>
OPGEN_HOST_DEVICE auto widen(V value) {
  if constexpr (std::is_floating_point_v<V>) {
    return Real(value);
  } else if constexpr (std::is_same_v<V, bool> || sizeof(V) == 8) {
    return value;
  } else {
    return Whole(value);
  }
}

template <class Real, class V>
using wide_t = decltype(widen<Real>(value_t<V>()));

// The value that a cast to `T` would store.
template <class T, RoundMode R = RoundMode::automatic, Overflow O = Overflow::automatic, class V>
OPGEN_HOST_DEVICE value_t<T> round_to(V value) {
  return decode(convert<T, R, O>(value));
}

namespace fn {

namespace detail {

template <class A, class B>
using common_t = std::common_type_t<A, B>;

// As `common_t`, but arithmetic on truth values gives integers.
template <class A, class B>
using number_t = decltype(A() + B());

// Whether C++ would compare the two as unsigned, though one may be negative.
template <class A, class B>
constexpr bool mixes_signs =
    std::is_unsigned_v<number_t<A, B>> && (std::is_signed_v<A> || std::is_signed_v<B>);

template <class T>
OPGEN_HOST_DEVICE bool is_negative(T x) {
  if constexpr (std::is_signed_v<T>) {
    return x < 0;
  } else {
    return false;
  }
}

// Unsigned arithmetic wraps on every compiler, where signed overflow is undefined.
template <class T>
OPGEN_HOST_DEVICE T negated(T x) {
  return T(uint64_t(0) - uint64_t(x));
}

template <class T>
OPGEN_HOST_DEVICE uint64_t magnitude(T x) {
  return is_negative(x) ? negated(uint64_t(x)) : uint64_t(x);
}

template <class T>
struct Division {
  T quotient, remainder;
};

// Python's `divmod`. By zero, integers give 0 and floats give what NumPy does.
template <class A, class B, class T = number_t<A, B>>
OPGEN_HOST_DEVICE Division<T> divide(A a, B b) {
  if constexpr (std::is_floating_point_v<T>) {
    const T x = T(a), y = T(b), rest = libm::fmod(x, y);
    const bool overshot = rest != 0 && (rest < 0) != (y < 0);
    const T whole = libm::rint((x - rest) / y) - overshot;
    return {y == 0       ? x / y
            : whole == 0 ? libm::copysign(T(0), x / y)
                         : whole,
            rest == 0  ? libm::copysign(T(0), y)
            : overshot ? rest + y
                       : rest};
  } else {
    if (b == 0) return {0, 0};
    const uint64_t whole = magnitude(a) / magnitude(b), rest = magnitude(a) % magnitude(b);
    const bool signs_differ = is_negative(a) != is_negative(b);
    const T quotient = T(signs_differ ? negated(whole + (rest != 0)) : whole);
    return {quotient, T(uint64_t(a) - uint64_t(quotient) * uint64_t(b))};
  }
}

}  // namespace detail

// Comparisons by value, whatever the operands' signs.
#define OPGEN_RELATION(name, relation)                                                 \
  template <class A, class B, class T = detail::number_t<A, B>>                        \
  OPGEN_HOST_DEVICE bool name(A a, B b) {                                              \
    if constexpr (detail::mixes_signs<A, B>) {                                         \
      const int a_sign = -detail::is_negative(a), b_sign = -detail::is_negative(b);    \
      return a_sign != b_sign ? a_sign relation b_sign : T(a) relation T(b);           \
    } else {                                                                           \
      return a relation b;                                                             \
    }                                                                                  \
  }

OPGEN_RELATION(equal, ==)
OPGEN_RELATION(unequal, !=)
OPGEN_RELATION(below, <)
OPGEN_RELATION(at_most, <=)
OPGEN_RELATION(above, >)
OPGEN_RELATION(at_least, >=)

#undef OPGEN_RELATION

template <class A, class B>
OPGEN_HOST_DEVICE auto min(A a, B b) {
  if constexpr (detail::mixes_signs<A, B>) {
    using Signed = format_t<int64_t>;
    return lesser(int64_t(saturate_integer<Signed>(a)), int64_t(saturate_integer<Signed>(b)));
  } else {
    const detail::common_t<A, B> x = a, y = b;
    return x != x ? x : lesser(x, y);
  }
}

template <class A, class B>
OPGEN_HOST_DEVICE auto max(A a, B b) {
  if constexpr (detail::mixes_signs<A, B>) {
    using Unsigned = format_t<uint64_t>;
    return greater(uint64_t(saturate_integer<Unsigned>(a)),
                   uint64_t(saturate_integer<Unsigned>(b)));
  } else {
    const detail::common_t<A, B> x = a, y = b;
    return x != x ? x : greater(x, y);
  }
}

template <class T, class Low, class High>
OPGEN_HOST_DEVICE auto clamp(T x, Low low, High high) {
  return fn::min(fn::max(x, low), high);
}

template <class T>
OPGEN_HOST_DEVICE T relu(T x) {
  return x <= T(0) ? T(0) : x;
}

template <class T>
OPGEN_HOST_DEVICE T abs(T x) {
  if constexpr (std::is_floating_point_v<T>) {
#ifdef __CUDA_ARCH__
    return libm::fabs(x);
#else
    // In this form the compiler knows the sign when `block_max` orders the bits.
    return bit_cast<T>(bit_cast<typename Ieee<T>::Bits>(x) & ~Ieee<T>::sign);
#endif
  } else {
    return T(detail::magnitude(x));
  }
}

template <class T>
OPGEN_HOST_DEVICE T rint(T x) {
  if constexpr (std::is_floating_point_v<T>) x = libm::rint(x);
  return x;
}

template <class T>
OPGEN_HOST_DEVICE T floor(T x) {
  if constexpr (std::is_floating_point_v<T>) x = libm::floor(x);
  return x;
}

template <class T>
OPGEN_HOST_DEVICE T ceil(T x) {
  if constexpr (std::is_floating_point_v<T>) x = libm::ceil(x);
  return x;
}

template <class A, class B>
OPGEN_HOST_DEVICE auto floor_div(A a, B b) {
  return detail::divide(a, b).quotient;
}

template <class A, class B>
OPGEN_HOST_DEVICE auto mod(A a, B b) {
  return detail::divide(a, b).remainder;
}

template <class A, class B>
OPGEN_HOST_DEVICE auto ceil_div(A a, B b) {
  const auto division = detail::divide(a, b);
  return division.quotient + (division.remainder != 0);
}

template <class A, class B>
OPGEN_HOST_DEVICE auto round_up(A a, B b) {
  return fn::ceil_div(a, b) * b;
}

template <class A, class B>
OPGEN_HOST_DEVICE auto gcd(A a, B b) {
  uint64_t x = detail::magnitude(a), y = detail::magnitude(b);
  while (y != 0) {
    const uint64_t rest = x % y;
    x = y;
    y = rest;
  }
  return detail::number_t<A, B>(x);
}

// Between integers, a negative exponent gives the true result cut toward zero.
template <class A, class B, class T = detail::number_t<A, B>>
OPGEN_HOST_DEVICE T pow(A base, B exponent) {
  if constexpr (std::is_floating_point_v<T>) {
    return real_pow(T(base), T(exponent));
  } else {
    if (detail::is_negative(exponent) && detail::magnitude(base) != 1) return 0;
    uint64_t power = 1, square = uint64_t(base);
    for (uint64_t rest = detail::magnitude(exponent); rest != 0; rest >>= 1, square *= square) {
      if (rest & 1) power *= square;
    }
    return T(power);
  }
}

// A negative count acts as a huge one: every bit is shifted out.
template <class A, class B, class T = detail::number_t<A, int64_t>>
OPGEN_HOST_DEVICE T shift_left(A a, B count) {
  return uint64_t(count) < 64 ? T(uint64_t(a) << (uint64_t(count) & 63)) : T(0);
}

template <class A, class B, class T = detail::number_t<A, int64_t>>
OPGEN_HOST_DEVICE T shift_right(A a, B count) {
  const T shifted = T(a) >> lesser<uint64_t>(count, 63);
  return std::is_signed_v<T> || uint64_t(count) < 64 ? shifted : T(0);
}

}  // namespace fn

}  // namespace opgen
