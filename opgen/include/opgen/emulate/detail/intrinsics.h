// The maths and bit functions that CUDA adds to C's. The fast approximations are exact here.
#pragma once

#include <math.h>
#include <opgen/emulate/detail/sanitizers.h>
#include <stdint.h>

#include <limits>
#include <type_traits>

namespace opgen::emulate {

// The device saturates and turns NaN into 0, where C++ leaves the result undefined.
template <class Integer>
Integer saturated(double whole) {
  using Limits = std::numeric_limits<Integer>;
  if (whole != whole) return 0;
  if (whole <= double(Limits::min())) return Limits::min();
  return whole >= double(Limits::max()) ? Limits::max() : Integer(whole);
}

}  // namespace opgen::emulate

// Plain functions, as in CUDA, so that they win over `std::min` where both are in scope.
#define OPGEN_EXTREMES(A, B, T, least, most)     \
  inline T min(A first, B second) {              \
    T a = first, b = second;                     \
    return least;                                \
  }                                              \
  inline T max(A first, B second) {              \
    T a = first, b = second;                     \
    return most;                                 \
  }
#define OPGEN_MIXED_EXTREMES(Narrow, Wide, ...)     \
  OPGEN_EXTREMES(Narrow, Narrow, Narrow, __VA_ARGS__) \
  OPGEN_EXTREMES(Wide, Wide, Wide, __VA_ARGS__)     \
  OPGEN_EXTREMES(Narrow, Wide, Wide, __VA_ARGS__)   \
  OPGEN_EXTREMES(Wide, Narrow, Wide, __VA_ARGS__)
OPGEN_MIXED_EXTREMES(int, unsigned, a < b ? a : b, a < b ? b : a)
OPGEN_MIXED_EXTREMES(long, unsigned long, a < b ? a : b, a < b ? b : a)
OPGEN_MIXED_EXTREMES(long long, unsigned long long, a < b ? a : b, a < b ? b : a)
OPGEN_MIXED_EXTREMES(float, double, fmin(a, b), fmax(a, b))
#undef OPGEN_MIXED_EXTREMES
#undef OPGEN_EXTREMES

// The C library declares these names for itself.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __powf powf
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __sincosf sincosf

#if !__GLIBC_PREREQ(2, 42)
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
#endif
inline float rsqrt(float x) { return rsqrtf(x); }
inline float normcdff(float x) { return erfcf(-x * float(M_SQRT1_2)) / 2; }
inline double normcdf(double x) { return erfc(-x * M_SQRT1_2) / 2; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0), 1); }
inline float __fdividef(float a, float b) { return a / b; }
inline float fdividef(float a, float b) { return a / b; }
inline float __frsqrt_rn(float x) { return float(rsqrt(double(x))); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

#define OPGEN_ROUNDED_ARITHMETIC(letter, T)                 \
  inline T __##letter##add_rn(T a, T b) { return a + b; }   \
  inline T __##letter##sub_rn(T a, T b) { return a - b; }   \
  inline T __##letter##mul_rn(T a, T b) { return a * b; }   \
  inline T __##letter##div_rn(T a, T b) { return a / b; }   \
  inline T __##letter##rcp_rn(T x) { return 1 / x; }        \
  inline T __##letter##sqrt_rn(T x) { return sqrt(x); }
OPGEN_ROUNDED_ARITHMETIC(f, float)
OPGEN_ROUNDED_ARITHMETIC(d, double)
#undef OPGEN_ROUNDED_ARITHMETIC

#define OPGEN_INTEGER_CONVERSIONS(real, Real, name, Integer)                                   \
  inline Integer __##real##2##name##_rn(Real x) {                                              \
    return opgen::emulate::saturated<Integer>(rint(double(x)));                                \
  }                                                                                            \
  inline Integer __##real##2##name##_rz(Real x) {                                              \
    return opgen::emulate::saturated<Integer>(trunc(double(x)));                               \
  }                                                                                            \
  inline Integer __##real##2##name##_rd(Real x) {                                              \
    return opgen::emulate::saturated<Integer>(floor(double(x)));                               \
  }                                                                                            \
  inline Integer __##real##2##name##_ru(Real x) {                                              \
    return opgen::emulate::saturated<Integer>(ceil(double(x)));                                \
  }                                                                                            \
  inline Real __##name##2##real##_rn(Integer x) { return Real(x); }
// The narrow floats' headers use this too.
#define OPGEN_EMULATE_INTEGER_CONVERSIONS(real, Real)    \
  OPGEN_INTEGER_CONVERSIONS(real, Real, int, int)        \
  OPGEN_INTEGER_CONVERSIONS(real, Real, uint, unsigned)  \
  OPGEN_INTEGER_CONVERSIONS(real, Real, ll, long long)   \
  OPGEN_INTEGER_CONVERSIONS(real, Real, ull, unsigned long long)
OPGEN_EMULATE_INTEGER_CONVERSIONS(float, float)
OPGEN_EMULATE_INTEGER_CONVERSIONS(double, double)
inline float __double2float_rn(double x) { return float(x); }

inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __mulhi(int a, int b) { return int(int64_t(a) * b >> 32); }
inline unsigned __umulhi(unsigned a, unsigned b) { return unsigned(uint64_t(a) * b >> 32); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t(a) * b >> 64;
}

inline unsigned __brev(unsigned x) {
  unsigned reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= (x >> bit & 1) << (31 - bit);
  return reversed;
}

inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return unsigned((uint64_t(high) << 32 | low) << shift % 32 >> 32);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return unsigned((uint64_t(high) << 32 | low) >> shift % 32);
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  uint64_t bytes = uint64_t(high) << 32 | low;
  unsigned result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

inline int __dp4a(int a, int b, int sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += int8_t(a >> shift) * int8_t(b >> shift);
  return sum;
}
inline unsigned __dp4a(unsigned a, unsigned b, unsigned sum) {
  for (int shift = 0; shift < 32; shift += 8) sum += uint8_t(a >> shift) * uint8_t(b >> shift);
  return sum;
}

// Cache hints change nothing here.
#define OPGEN_HINTED_ACCESS(load, store)                \
  template <class T>                                    \
  T load(const T* address) {                            \
    return *address;                                    \
  }                                                     \
  template <class T>                                    \
  void store(T* address, std::decay_t<T> value) {       \
    *address = value;                                   \
  }
OPGEN_HINTED_ACCESS(__ldg, __stwb)
OPGEN_HINTED_ACCESS(__ldcg, __stcg)
OPGEN_HINTED_ACCESS(__ldcs, __stcs)
OPGEN_HINTED_ACCESS(__ldca, __stwt)
#undef OPGEN_HINTED_ACCESS

// A launch ends before the next begins, so there is nothing to wait for.
inline void cudaGridDependencySynchronize() {}
inline void cudaTriggerProgrammaticLaunchCompletion() {}

[[noreturn]] inline void __trap() { opgen::emulate::halt("the kernel called __trap()"); }
