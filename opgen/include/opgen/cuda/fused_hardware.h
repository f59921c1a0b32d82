// The conversions that a GPU does in one instruction. They give `convert`'s bits, but for a
// NaN's sign and payload.
#pragma once

#include <cuda_runtime.h>
#include <opgen/formula.h>

namespace opgen::cuda::hardware {

// Off the device, each instruction is stood in for by what the PTX manual says it does. The
// emulator thus runs all that is built on them.
#ifdef __CUDA_ARCH__
constexpr int architecture = __CUDA_ARCH__ / 10;
#else
constexpr int architecture = 90;
#endif

template <class T>
constexpr bool is_half = std::is_same_v<T, float16> || std::is_same_v<T, bfloat16>;
template <class T>
constexpr bool is_fp8 = std::is_same_v<T, float8_e4m3fn> || std::is_same_v<T, float8_e5m2>;

template <class To, RoundMode R>
constexpr bool narrows_pairs =
    is_half<To> ? architecture >= 80 && (R == RoundMode::rint || R == RoundMode::trunc)
                : is_fp8<To> && architecture >= 89 && R == RoundMode::rint;

template <class From>
constexpr bool widens_pairs = std::is_same_v<From, float16> || std::is_same_v<From, float8_e5m2> ||
                              (std::is_same_v<From, float8_e4m3fn> && architecture >= 89);

// A wider integer would make something other than 0 of NaN.
template <class To, RoundMode R>
constexpr bool rounds_to_integer =
    !format_t<To>::is_float && !std::is_same_v<To, bool> && format_t<To>::width <= 32 &&
    !std::is_same_v<To, uint32_t> &&
    (R == RoundMode::rint || R == RoundMode::trunc || R == RoundMode::floor || R == RoundMode::ceil);

// Two codes, the first in the low bits. The 8-bit instructions always saturate.
template <class To, RoundMode R>
__device__ __forceinline__ uint32_t narrow_instruction(float low, float high) {
#ifdef __CUDA_ARCH__
  std::conditional_t<is_half<To>, uint32_t, uint16_t> codes;
  if constexpr (std::is_same_v<To, float8_e4m3fn>) {
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(high), "f"(low));
  } else if constexpr (std::is_same_v<To, float8_e5m2>) {
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(codes) : "f"(high), "f"(low));
  } else if constexpr (std::is_same_v<To, float16> && R == RoundMode::rint) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(codes) : "f"(high), "f"(low));
  } else if constexpr (std::is_same_v<To, float16>) {
    asm("cvt.rz.f16x2.f32 %0, %1, %2;" : "=r"(codes) : "f"(high), "f"(low));
  } else if constexpr (R == RoundMode::rint) {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(codes) : "f"(high), "f"(low));
  } else {
    asm("cvt.rz.bf16x2.f32 %0, %1, %2;" : "=r"(codes) : "f"(high), "f"(low));
  }
  return codes;
#else
  constexpr Overflow overflow = is_fp8<To> ? Overflow::saturate : Overflow::automatic;
  return convert<To, R, overflow>(low).bits |
         uint32_t(convert<To, R, overflow>(high).bits) << format_t<To>::width;
#endif
}

// The greater value, or NaN if either is. It takes +0 for greater than -0.
template <class V>
__device__ __forceinline__ V maximum(V a, V b) {
#if __CUDA_ARCH__ >= 800
  if constexpr (std::is_same_v<V, float>) {
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(a) : "f"(a), "f"(b));
    return a;
  }
#endif
  if constexpr (std::is_floating_point_v<V>) {
    using Bits = typename Ieee<V>::Bits;
    return a == b ? bit_cast<V>(bit_cast<Bits>(a) & bit_cast<Bits>(b)) : fn::max(a, b);
  } else {
    return greater(a, b);
  }
}

template <class To, RoundMode R, bool Saturate>
__device__ __forceinline__ uint32_t narrow_pair(float low, float high) {
  using Format = format_t<To>;
  constexpr float top = float(Format::largest);
  if constexpr (is_half<To> && Saturate) {
    return narrow_instruction<To, R>(fn::clamp(low, -top, top), fn::clamp(high, -top, top));
  } else if constexpr (is_fp8<To> && !Saturate) {
    // The code after the largest is infinity or NaN. A tie goes there if that code is even.
    constexpr int exponent = int(Format::largest_code >> Format::mantissa_bits) - Format::bias;
    constexpr float tie = top + power_of_two<float>(exponent - Format::mantissa_bits - 1);
    const auto overflows = [](float x) -> uint32_t {
      return Format::largest_code % 2 ? fabsf(x) >= tie : fabsf(x) > tie;
    };
    return narrow_instruction<To, R>(low, high) + overflows(low) + (overflows(high) << 8);
  } else {
    return narrow_instruction<To, R>(low, high);
  }
}

// The value of one of two codes. Both calls for a pair share their first instruction.
template <class From>
__device__ __forceinline__ float widen(uint32_t codes, int which) {
  if constexpr (std::is_same_v<From, float8_e5m2>) {
    // It is the high byte of a float16.
    return widen<float16>(__byte_perm(codes, 0, 0x1404), which);
  } else {
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<From, float8_e4m3fn>) {
      asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(codes) : "h"(uint16_t(codes)));
    }
    uint16_t low, high;
    float value;
    asm("mov.b32 {%0, %1}, %2;" : "=h"(low), "=h"(high) : "r"(codes));
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(which ? high : low));
    return value;
#else
    return from_bits<From>(codes >> which * format_t<From>::width);
#endif
  }
}

// These saturate, and make 0 of NaN.
template <RoundMode R>
__device__ __forceinline__ int32_t round_to_integer(float x) {
  return R == RoundMode::rint    ? __float2int_rn(x)
         : R == RoundMode::trunc ? __float2int_rz(x)
         : R == RoundMode::floor ? __float2int_rd(x)
                                 : __float2int_ru(x);
}

}  // namespace opgen::cuda::hardware
