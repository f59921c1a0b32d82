// The multiply-add instructions that a product can run on, and the choice among them.
//
// An engine works on words: as many consecutive elements along K as fill one lane of its
// sums. `dot(sums, a, b)` is `sums` plus, in each lane, the products of that lane's words.
#pragma once

#include <opgen/cpu/gemm/vectors.h>
#include <opgen/gemm.h>

namespace opgen::cpu::matmul {

template <class E, class S>
struct EngineOf {
  using Element = E;
  using Sum = S;
  using Word = unsigned_t<sizeof(S)>;
  using Words = Vector<Word>;
  using Sums = Vector<S>;
  static constexpr int word_bytes = sizeof(S);
  static constexpr int group = sizeof(S) / sizeof(E);
  static constexpr int lanes = vector_bytes / sizeof(S);
  // The bits to invert in each word of `b`.
  static constexpr Word flip = 0;
  // Whether `dot` is wrong for tiny numbers, so that operands must be watched for them.
  static constexpr bool flushes = false;
};

template <class T>
struct Plain : EngineOf<T, T> {
  using Words = typename EngineOf<T, T>::Words;

  // Contraction is off, for the epilogue's sake, so a fused multiply-add must be asked for.
  static OPGEN_INLINE Vector<T> dot(Vector<T> sums, Words a, Words b) {
#if defined(__FMA__)
    if constexpr (std::is_same_v<T, float>) {
      asm("vfmadd231ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    } else if constexpr (std::is_same_v<T, double>) {
      asm("vfmadd231pd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    } else
#elif defined(__aarch64__)
    if constexpr (std::is_same_v<T, float>) {
      asm("fmla %0.4s, %1.4s, %2.4s" : "+w"(sums) : "w"(a), "w"(b));
    } else if constexpr (std::is_same_v<T, double>) {
      asm("fmla %0.2d, %1.2d, %2.2d" : "+w"(sums) : "w"(a), "w"(b));
    } else
#endif
    {
      sums += Vector<T>(a) * Vector<T>(b);
    }
    return sums;
  }
};

#if defined(__AVX512BF16__)
// Pairs of bfloat16 through float32's instruction, which keeps subnormals.
struct CarefulPairs : EngineOf<bfloat16, float> {
  static OPGEN_INLINE Sums dot(Sums sums, Words a, Words b) {
    sums = Plain<float>::dot(sums, a & 0xFFFF0000, b & 0xFFFF0000);
    return Plain<float>::dot(sums, a << 16, b << 16);
  }
};

// The instruction takes subnormal inputs and sums for 0.
template <bool MayBeTiny>
struct Bfloat16Pairs : EngineOf<bfloat16, float> {
  using Careful = CarefulPairs;
  static constexpr bool flushes = MayBeTiny;

  static OPGEN_INLINE Sums dot(Sums sums, Words a, Words b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
  }
};
#else
template <bool MayBeTiny>
using Bfloat16Pairs = Plain<float>;
#endif

#if defined(__x86_64__)
struct Int16Pairs : EngineOf<int16_t, int32_t> {
  static OPGEN_INLINE Sums dot(Sums sums, Words a, Words b) {
#if defined(__AVX2__)
    asm("vpmaddwd %2, %1, %0" : "=v"(b) : "v"(a), "v"(b));
#else
    asm("pmaddwd %1, %0" : "+x"(b) : "x"(a));
#endif
    return sums + Sums(b);
  }
};
#else
using Int16Pairs = Plain<int32_t>;
#endif

#if defined(__AVX512VNNI__) || (defined(__AVXVNNI__) && !defined(__AVX512BW__))
// The instruction wants `b` unsigned. Flipping its sign bits adds 128 to each element, which
// 128 times the sum of `a`'s row takes back: exactly, since sums wrap.
struct Int8Quads : EngineOf<int8_t, int32_t> {
  static constexpr Word flip = 0x80808080;

  static OPGEN_INLINE Sums dot(Sums sums, Words a, Words b) {
#if defined(__AVX512VNNI__)
    asm("vpdpbusd %1, %2, %0" : "+v"(sums) : "v"(a), "v"(b));
#else
    asm("%{vex%} vpdpbusd %1, %2, %0" : "+x"(sums) : "x"(a), "x"(b));
#endif
    return sums;
  }
};
#elif defined(__ARM_FEATURE_DOTPROD)
struct Int8Quads : EngineOf<int8_t, int32_t> {
  static OPGEN_INLINE Sums dot(Sums sums, Words a, Words b) {
    asm("sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(a), "w"(b));
    return sums;
  }
};
#else
using Int8Quads = Int16Pairs;
#endif

// Every element of these is exact in bfloat16, and no sum of their products is subnormal.
template <class T>
constexpr bool is_short = sizeof(T) == 1 && !std::is_same_v<T, float8_e8m0fnu>;

template <class A, class SA, class B, class SB>
constexpr auto choose_engine() {
  using Sum = accumulator_t<A, B, SA, SB>;
  constexpr bool fits_bfloat16 = (is_short<A> || std::is_same_v<A, bfloat16>) &&
                                 (is_short<B> || std::is_same_v<B, bfloat16>);
  if constexpr (std::is_same_v<Sum, int32_t>) {
    constexpr bool fits_int8 = !std::is_same_v<A, uint8_t> && !std::is_same_v<B, uint8_t>;
    return std::conditional_t<fits_int8, Int8Quads, Int16Pairs>{};
  } else if constexpr (fits_bfloat16 && is_absent<SA> && is_absent<SB>) {
    return Bfloat16Pairs<!is_short<A> || !is_short<B>>{};
  } else {
    return Plain<Sum>{};
  }
}

// Follows the smallest magnitude but 0 among the bfloat16s that it is shown.
template <class Engine>
class Watch {
 public:
  OPGEN_INLINE void see(typename Engine::Words words) {
    if constexpr (Engine::flushes) {
      // Doubling drops the sign, and 0 wraps round to the top.
      const Codes codes = Codes(words) + Codes(words) - 1;
      lowest_ = codes < lowest_ ? codes : lowest_;
    }
  }

  // A lower bound of the biased exponents.
  OPGEN_INLINE int exponent() const {
    uint16_t lowest = UINT16_MAX;
    if constexpr (Engine::flushes) {
      uint16_t codes[vector_bytes / 2];
      write(codes, lowest_);
      _Pragma("GCC unroll 1") for (uint16_t code : codes) lowest = code < lowest ? code : lowest;
    }
    return lowest >> 8;
  }

 private:
  using Codes = Vector<uint16_t>;
  Codes lowest_ = ~Codes{};
};

// Whether factors with these `Watch::exponent`s could meet a subnormal. If both are normal, each
// product, and so each sum, is a multiple of 2^(a - 127 - 7) * 2^(b - 127 - 7).
constexpr bool may_flush(int a, int b) { return a == 0 || b == 0 || a + b - 2 * (127 + 7) < -126; }

}  // namespace opgen::cpu::matmul
