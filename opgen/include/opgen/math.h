// Transcendental functions that vectorise, where calls to the C library would not.
//
// They keep their relative accuracy in the tails, give the limit at an infinity, and pass NaN on.
// The `float` coefficients are minimax fits of the relative error; the `double` ones are Taylor's.
#pragma once

#include <opgen/rounding.h>

namespace opgen::fn {

namespace detail {

constexpr double ln2 = 0.693147180559945309417;
constexpr double log2_e = 1.442695040888963407360;
constexpr double root_half = 0.707106781186547524401;

// ln 2 in two parts. The first is so short that its product with any exponent is exact.
template <class Real>
constexpr Real ln2_high = sizeof(Real) == 4 ? 0x1.62e4p-1 : 0x1.62e42feep-1;
template <class Real>
constexpr Real ln2_low = sizeof(Real) == 4 ? 1.42860682030941723212e-6 : 1.90821492927058781614e-10;

// 2 to this power overflows, and 2 to minus this power rounds to zero.
template <class Real>
constexpr Real beyond_range = Ieee<Real>::bias + Ieee<Real>::mantissa_bits + 32;

template <class Real>
OPGEN_HOST_DEVICE Real multiply_add(Real a, Real b, Real c) {
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA) || defined(__CUDA_ARCH__)
  return libm::fma(a, b, c);
#else
  return a * b + c;
#endif
}

// For a divisor from 1 to 2^126. A GPU's exact division would be a call in the midst of a kernel.
template <class Real>
OPGEN_HOST_DEVICE Real quotient(Real a, Real b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Real) == 4) return __fdividef(a, b);
#endif
  return a / b;
}

// Coefficients go from the constant term up.
template <class Real, class... Higher>
OPGEN_HOST_DEVICE Real polynomial(Real x, Real constant, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return constant;
  } else {
    return multiply_add(polynomial(x, higher...), x, constant);
  }
}

// Passes NaN on.
template <class Real>
OPGEN_HOST_DEVICE Real within(Real x, Real bound) {
  return lesser(bound, greater(-bound, x));
}

// e^r - 1, for |r| up to ln(2) / 2.
template <class Real>
OPGEN_HOST_DEVICE Real small_expm1(Real r) {
  Real rest;
  if constexpr (sizeof(Real) == 4) {
    rest = polynomial(r, 0.5f, 0.166665435f, 0.0416662805f, 0.00836660247f, 0.00139465427f);
  } else {
    rest = polynomial(r, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                      1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800);
  }
  return multiply_add(r * r, rest, r);
}

// The number 2^exponent * (1 + excess).
template <class Real>
struct Exponential {
  using Bits = typename Ieee<Real>::Bits;
  // Adding this rounds to a whole number, and leaves that in the low bits.
  static constexpr Real shifter = 3 * power_of_two<Real>(Ieee<Real>::mantissa_bits - 1);

  Bits exponent;
  Real excess;

  static OPGEN_HOST_DEVICE Real power(Bits exponent) {
    return bit_cast<Real>((exponent + Ieee<Real>::bias) << Ieee<Real>::mantissa_bits);
  }

  // Scales in two steps, so that a subnormal or nearly overflowing result is still right.
  OPGEN_HOST_DEVICE Real value() const {
    const Bits half = exponent >> 1;
    return multiply_add(excess, power(half), power(half)) * power(exponent - half);
  }

  // For a number up to 1. It is lifted clear of the subnormals, so the product rounds there once.
  OPGEN_HOST_DEVICE Real times(Real factor) const {
    constexpr int lift = Ieee<Real>::mantissa_bits + 40;
    constexpr Real lower = power_of_two<Real>(-lift);
    const Real lifted = power(exponent + lift);
    return multiply_add(excess, lifted, lifted) * factor * lower;
  }
};

// e^(a * b), without rounding the product where the processor has a fused multiply-add.
template <class Real>
OPGEN_HOST_DEVICE Exponential<Real> exp_of_product(Real a, Real b) {
  using Result = Exponential<Real>;
  const Real shifted = multiply_add(a * b, Real(log2_e), Result::shifter);
  const Real whole = shifted - Result::shifter;
  const Real high = multiply_add(a, b, whole * -ln2_high<Real>);
  return {bit_cast<typename Result::Bits>(shifted),
          small_expm1(multiply_add(whole, -ln2_low<Real>, high))};
}

// e to this power overflows, and e to minus this power rounds to zero.
template <class Real>
constexpr Real beyond_exp = beyond_range<Real> * Real(ln2);

// factor / (1 + e^-x), for a finite factor.
template <class Real>
OPGEN_HOST_DEVICE Real times_sigmoid(Real factor, Real x) {
  const Exponential<Real> small = exp_of_product(lesser(beyond_exp<Real>, libm::fabs(x)), Real(-1));
  return quotient(x < 0 ? small.times(factor) : factor, 1 + small.times(1));
}

// Keeps minus infinity out of a product whose limit is zero.
template <class Real>
OPGEN_HOST_DEVICE Real floored(Real x) {
  return greater(-beyond_range<Real>, x);
}

// x as 2^exponent * rest. The exponent also stands for zero, infinity and NaN, as in `log2`.
template <class Real>
struct Factors {
  Real exponent, rest;
};

// The rest is from the number whose bits are `least`, up to twice that.
template <class Real, class Bits = typename Ieee<Real>::Bits>
OPGEN_HOST_DEVICE Factors<Real> factors(Real x, Bits least) {
  using Layout = Ieee<Real>;
  constexpr int places = Layout::mantissa_bits;
  constexpr Real smallest_normal = power_of_two<Real>(1 - Layout::bias);
  constexpr Real enlarge = power_of_two<Real>(places);
  const bool subnormal = x < smallest_normal;
  const Bits bits = bit_cast<Bits>(subnormal ? x * enlarge : x), one = bit_cast<Bits>(Real(1));
  const Bits field = (bits + one - least) >> places;

  const Real infinity = bit_cast<Real>(Layout::infinity), nan = bit_cast<Real>(Layout::nan);
  Real exponent = Real(int32_t(field)) - Real(subnormal ? Layout::bias + places : Layout::bias);
  exponent = x < infinity ? exponent : x;
  exponent = x == 0 ? -infinity : exponent;
  return {x < 0 ? nan : exponent, bit_cast<Real>(bits + one - (field << places))};
}

// x as 2^exponent * e^log_rest, with the rest as near to 1 as it can be.
template <class Real>
struct Logarithm {
  Real exponent, log_rest;
};

template <class Real>
OPGEN_HOST_DEVICE Logarithm<Real> logarithm(Real x) {
  const auto [exponent, rest] = factors(x, bit_cast<typename Ieee<Real>::Bits>(Real(root_half)));
  const Real f = rest - 1;

  // log(1 + f) is 2 atanh(s), and 2 s is f - s f.
  const Real s = quotient(f, 2 + f), z = s * s;
  Real series;
  if constexpr (sizeof(Real) == 4) {
    series = polynomial(z, 0.666667759f, 0.399775386f, 0.298718572f);
  } else {
    series = polynomial(z, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13, 2. / 15, 2. / 17,
                        2. / 19, 2. / 21);
  }
  return {exponent, multiply_add(s, multiply_add(z, series, -f), f)};
}

}  // namespace detail

template <class Real>
OPGEN_HOST_DEVICE Real sqrt(Real x) {
  return libm::sqrt(x);
}

template <class Real>
OPGEN_HOST_DEVICE Real exp(Real x) {
  return detail::exp_of_product(detail::within(x, detail::beyond_exp<Real>), Real(1)).value();
}

// Exact for a whole number.
template <class Real>
OPGEN_HOST_DEVICE Real exp2(Real x) {
  using Result = detail::Exponential<Real>;
  x = detail::within(x, detail::beyond_range<Real>);
  const Real shifted = x + Result::shifter, rest = x - (shifted - Result::shifter);
  const Real excess = detail::small_expm1(rest * Real(detail::ln2));
  return Result{bit_cast<typename Result::Bits>(shifted), excess}.value();
}

template <class Real>
OPGEN_HOST_DEVICE Real log(Real x) {
  const auto parts = detail::logarithm(x);
  const Real low = detail::multiply_add(parts.exponent, detail::ln2_low<Real>, parts.log_rest);
  return detail::multiply_add(parts.exponent, detail::ln2_high<Real>, low);
}

// Whole for a power of two and for nothing else, so that `floor(log2(x))` and `ceil(log2(x))`
// are exact. A result that would round to a whole number stops one place short of it.
template <class Real>
OPGEN_HOST_DEVICE Real log2(Real x) {
  using Bits = typename Ieee<Real>::Bits;
  const auto [exponent, log_rest] = detail::logarithm(x);
  const Real sum = detail::multiply_add(log_rest, Real(detail::log2_e), exponent);
  const Bits step = log_rest * exponent > 0 ? Bits(1) : ~Bits(0);
  const bool absorbed = sum - exponent == 0 && log_rest != 0;
  return absorbed ? bit_cast<Real>(bit_cast<Bits>(sum) + step) : sum;
}

// `floor(log2(x))` and `ceil(log2(x))`, which need no logarithm.
template <class Real>
OPGEN_HOST_DEVICE Real floor_log2(Real x) {
  return detail::factors(x, bit_cast<typename Ieee<Real>::Bits>(Real(1))).exponent;
}
template <class Real>
OPGEN_HOST_DEVICE Real ceil_log2(Real x) {
  return detail::factors(x, bit_cast<typename Ieee<Real>::Bits>(Real(0.5)) + 1).exponent;
}

template <class Real>
OPGEN_HOST_DEVICE Real tanh(Real x) {
  const auto twice = detail::exp_of_product(lesser(Real(20), libm::fabs(x)), Real(2));
  const Real power = twice.power(twice.exponent);
  const Real expm1 = detail::multiply_add(power, twice.excess, power - 1);
  return libm::copysign(detail::quotient(expm1, expm1 + 2), x);
}

template <class Real>
OPGEN_HOST_DEVICE Real sigmoid(Real x) {
  return detail::times_sigmoid(Real(1), x);
}

template <class Real>
OPGEN_HOST_DEVICE Real silu(Real x) {
  return detail::times_sigmoid(detail::floored(x), x);
}

template <class Real>
OPGEN_HOST_DEVICE Real gelu_tanh(Real x) {
  constexpr double slope = 1.595769121605730711760;  // 2 sqrt(2 / pi)
  const Real twice = x * detail::polynomial(x * x, Real(slope), Real(slope * 0.044715));
  return detail::times_sigmoid(detail::floored(x), twice);
}

template <class Real>
OPGEN_HOST_DEVICE Real gelu(Real x) {
  if constexpr (sizeof(Real) == 4) {
    // The normal distribution's tail beyond `a` is e^(-a^2 / 2) times a ratio of polynomials.
    const float a = lesser(14.5f, libm::fabs(x));
    const float above =
        detail::polynomial(a, 0.5f, 0.438294858f, 0.183235064f, 0.0406332016f, 0.00411630562f);
    const float below = detail::polynomial(a, 1.0f, 1.67447472f, 1.20250285f, 0.469470441f,
                                           0.10185878f, 0.0103179282f);
    const float shortfall =
        detail::exp_of_product(a, -0.5f * a).times(detail::quotient(a * above, below));
    return x < 0 ? -shortfall : x - shortfall;
  } else {
    return 0.5 * detail::floored(x) * libm::erfc(-detail::root_half * x);
  }
}

// C's `pow`. A constant square or cube compiles to multiplications alone.
template <class Real>
OPGEN_HOST_DEVICE Real real_pow(Real x, Real y) {
  Real power;
  if constexpr (sizeof(Real) == 4) {
    const float size = libm::fabs(x), infinity = bit_cast<float>(Ieee<float>::infinity);
    const bool whole = libm::floor(y) == y, even = libm::floor(y / 2) * 2 == y;
    power = float(fn::exp(double(y) * fn::log(double(size))));
    power = size == 1 && libm::fabs(y) == infinity ? 1 : power;
    power = whole && !even ? libm::copysign(power, x) : power;
    power = x < 0 && size < infinity && !whole ? bit_cast<float>(Ieee<float>::nan) : power;
    power = x == 1 || y == 0 ? 1 : power;
  } else {
    power = libm::pow(x, y);
  }
  return y == 2 ? x * x : y == 3 ? x * x * x : power;
}

}  // namespace opgen::fn
