// CUDA's two 16-bit floats, which differ only in their format and in their functions' names.
#pragma once

#include <opgen/convert.h>
#include <opgen/emulate/cuda_runtime.h>

namespace opgen::emulate {

template <class Storage>
struct HalfRaw {
  unsigned short x;
};

template <class Storage>
struct alignas(4) Half2Raw {
  unsigned short x, y;
};

// Arithmetic is done in `double`, and its result is rounded to the format.
template <class Storage>
class Half {
 public:
  Half() = default;
  Half(HalfRaw<Storage> raw) : stored_(from_bits<Storage>(raw.x)) {}
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Half(Number number) : stored_(number) {}
  template <class Other>
  explicit Half(Half<Other> other) : stored_(float(other)) {}

  operator float() const { return stored_; }
  operator HalfRaw<Storage>() const { return {stored_.bits}; }

  template <RoundMode R>
  static Half rounded(float x) {
    return HalfRaw<Storage>{convert<Storage, R>(x).bits};
  }

 private:
  Storage stored_;
};

template <class Storage>
struct alignas(4) Half2 {
  Half<Storage> x, y;

  Half2() = default;
  Half2(Half<Storage> x, Half<Storage> y) : x(x), y(y) {}
  Half2(Half2Raw<Storage> raw) : x(HalfRaw<Storage>{raw.x}), y(HalfRaw<Storage>{raw.y}) {}

  operator Half2Raw<Storage>() const { return bit_cast<Half2Raw<Storage>>(*this); }
};

}  // namespace opgen::emulate

// Each macro defines a function for the scalar `H`, and one for the pair `H##2`.
#define OPGEN_HALF_UNARY(H, name, pair_name, result) \
  inline H name(H half) {                            \
    double x = half;                                 \
    return result;                                   \
  }                                                  \
  inline H##2 pair_name(H##2 pair) { return {name(pair.x), name(pair.y)}; }

#define OPGEN_HALF_MATH(H, name, result) OPGEN_HALF_UNARY(H, h##name, h2##name, result)

#define OPGEN_HALF_BINARY(H, name, pair_name, result) \
  inline H name(H first, H second) {                  \
    double a = first, b = second;                     \
    return result;                                    \
  }                                                   \
  inline H##2 pair_name(H##2 a, H##2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }

#define OPGEN_HALF_OPERATOR(H, sign, name, pair_name)                     \
  OPGEN_HALF_BINARY(H, name, pair_name, a sign b)                         \
  OPGEN_HALF_BINARY(H, name##_rn, pair_name##_rn, a sign b)               \
  namespace opgen::emulate {                                              \
  inline H operator sign(H a, H b) { return name(a, b); }                 \
  inline H##2 operator sign(H##2 a, H##2 b) { return pair_name(a, b); }   \
  inline H& operator sign##=(H& a, H b) { return a = a sign b; }          \
  inline H##2 & operator sign##=(H##2 & a, H##2 b) { return a = a sign b; } \
  }

// The intrinsics are false for NaN, `__hne` too.
#define OPGEN_HALF_COMPARISON(H, sign, name)                                                     \
  inline bool __h##name(H a, H b) { return !isunordered(+a, +b) && float(a) sign float(b); }     \
  inline H##2 __h##name##2(H##2 a, H##2 b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
  inline bool __hb##name##2(H##2 a, H##2 b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }

// `name` is how CUDA spells the type in a function's name.
#define OPGEN_HALF_FUNCTIONS(H, name)                                                            \
  inline float __##name##2float(H x) { return x; }                                               \
  inline H __float2##name(float x) { return x; }                                                 \
  inline H __double2##name(double x) { return x; }                                               \
  inline H __float2##name##_rn(float x) { return x; }                                            \
  inline H __float2##name##_rz(float x) { return H::rounded<opgen::RoundMode::trunc>(x); }       \
  inline H __float2##name##_rd(float x) { return H::rounded<opgen::RoundMode::floor>(x); }       \
  inline H __float2##name##_ru(float x) { return H::rounded<opgen::RoundMode::ceil>(x); }        \
  inline short __##name##_as_short(H x) { return opgen::bit_cast<short>(x); }                    \
  inline unsigned short __##name##_as_ushort(H x) { return opgen::bit_cast<unsigned short>(x); } \
  inline H __short_as_##name(short x) { return opgen::bit_cast<H>(x); }                          \
  inline H __ushort_as_##name(unsigned short x) { return opgen::bit_cast<H>(x); }                \
  OPGEN_EMULATE_INTEGER_CONVERSIONS(name, H)                                                     \
  OPGEN_INTEGER_CONVERSIONS(name, H, short, short)                                               \
  OPGEN_INTEGER_CONVERSIONS(name, H, ushort, unsigned short)                                     \
                                                                                                 \
  inline H##2 make_##name##2(H x, H y) { return {x, y}; }                                        \
  inline H##2 __halves2##name##2(H x, H y) { return {x, y}; }                                    \
  inline H##2 __##name##2##name##2(H x) { return {x, x}; }                                       \
  inline H##2 __float2##name##2_rn(float x) { return {x, x}; }                                   \
  inline H##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                         \
  inline H##2 __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }                    \
  inline float2 __##name##22float2(H##2 pair) { return {pair.x, pair.y}; }                       \
  inline float __low2float(H##2 pair) { return pair.x; }                                         \
  inline float __high2float(H##2 pair) { return pair.y; }                                        \
  inline H __low2##name(H##2 pair) { return pair.x; }                                            \
  inline H __high2##name(H##2 pair) { return pair.y; }                                           \
  inline H##2 __low2##name##2(H##2 pair) { return {pair.x, pair.x}; }                            \
  inline H##2 __high2##name##2(H##2 pair) { return {pair.y, pair.y}; }                           \
  inline H##2 __lows2##name##2(H##2 a, H##2 b) { return {a.x, b.x}; }                            \
  inline H##2 __highs2##name##2(H##2 a, H##2 b) { return {a.y, b.y}; }                           \
  inline H##2 __lowhigh2highlow(H##2 pair) { return {pair.y, pair.x}; }                          \
                                                                                                 \
  OPGEN_HALF_OPERATOR(H, +, __hadd, __hadd2)                                                     \
  OPGEN_HALF_OPERATOR(H, -, __hsub, __hsub2)                                                     \
  OPGEN_HALF_OPERATOR(H, *, __hmul, __hmul2)                                                     \
  OPGEN_HALF_OPERATOR(H, /, __hdiv, __h2div)                                                     \
  OPGEN_HALF_BINARY(H, __hmax, __hmax2, fmax(a, b))                                              \
  OPGEN_HALF_BINARY(H, __hmin, __hmin2, fmin(a, b))                                              \
  OPGEN_HALF_BINARY(H, __hmax_nan, __hmax2_nan, isunordered(a, b) ? NAN : fmax(a, b))            \
  OPGEN_HALF_BINARY(H, __hmin_nan, __hmin2_nan, isunordered(a, b) ? NAN : fmin(a, b))            \
  OPGEN_HALF_UNARY(H, __hneg, __hneg2, -x)                                                       \
  OPGEN_HALF_UNARY(H, __habs, __habs2, fabs(x))                                                  \
  namespace opgen::emulate {                                                                     \
  inline H operator-(H x) { return __hneg(x); }                                                  \
  inline H##2 operator-(H##2 pair) { return __hneg2(pair); }                                     \
  }                                                                                              \
  inline H __hfma(H a, H b, H c) { return double(a) * double(b) + double(c); }                   \
  inline H##2 __hfma2(H##2 a, H##2 b, H##2 c) {                                                  \
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};                                       \
  }                                                                                              \
                                                                                                 \
  inline bool __hisnan(H x) { return isnan(float(x)); }                                          \
  inline int __hisinf(H x) { return __builtin_isinf_sign(float(x)); }                            \
  OPGEN_HALF_COMPARISON(H, ==, eq)                                                               \
  OPGEN_HALF_COMPARISON(H, !=, ne)                                                               \
  OPGEN_HALF_COMPARISON(H, <, lt)                                                                \
  OPGEN_HALF_COMPARISON(H, <=, le)                                                               \
  OPGEN_HALF_COMPARISON(H, >, gt)                                                                \
  OPGEN_HALF_COMPARISON(H, >=, ge)                                                               \
                                                                                                 \
  OPGEN_HALF_MATH(H, ceil, ceil(x))                                                              \
  OPGEN_HALF_MATH(H, floor, floor(x))                                                            \
  OPGEN_HALF_MATH(H, rint, rint(x))                                                              \
  OPGEN_HALF_MATH(H, trunc, trunc(x))                                                            \
  OPGEN_HALF_MATH(H, rcp, 1 / x)                                                                 \
  OPGEN_HALF_MATH(H, sqrt, sqrt(x))                                                              \
  OPGEN_HALF_MATH(H, rsqrt, rsqrt(x))                                                            \
  OPGEN_HALF_MATH(H, exp, exp(x))                                                                \
  OPGEN_HALF_MATH(H, exp2, exp2(x))                                                              \
  OPGEN_HALF_MATH(H, exp10, exp10(x))                                                            \
  OPGEN_HALF_MATH(H, log, log(x))                                                                \
  OPGEN_HALF_MATH(H, log2, log2(x))                                                              \
  OPGEN_HALF_MATH(H, log10, log10(x))                                                            \
  OPGEN_HALF_MATH(H, sin, sin(x))                                                                \
  OPGEN_HALF_MATH(H, cos, cos(x))                                                                \
  OPGEN_HALF_MATH(H, tanh, tanh(x))
