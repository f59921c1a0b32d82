// CUDA's 8-bit floats, for the emulator.
#pragma once

#include <opgen/emulate/detail/minifloats.h>

OPGEN_MINIFLOATS(fp8, e4m3, opgen::float8_e4m3fn, uint16_t, uint32_t)
OPGEN_MINIFLOATS(fp8, e5m2, opgen::float8_e5m2, uint16_t, uint32_t)
OPGEN_MINIFLOATS(fp8, e8m0, opgen::float8_e8m0fnu, uint16_t, uint32_t)

using __nv_fp8_storage_t = uint8_t;
using __nv_fp8x2_storage_t = uint16_t;
using __nv_fp8x4_storage_t = uint32_t;

enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

inline uint8_t __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation,
                                      __nv_fp8_interpretation_t format) {
  using opgen::Overflow, opgen::RoundMode;
  if (saturation == __NV_SATFINITE) {
    return format == __NV_E4M3 ? __nv_fp8_e4m3(x).__x : __nv_fp8_e5m2(x).__x;
  }
  return format == __NV_E4M3
             ? opgen::convert<opgen::float8_e4m3fn, RoundMode::rint, Overflow::nonfinite>(x).bits
             : opgen::convert<opgen::float8_e5m2>(x).bits;
}

inline __half_raw __nv_cvt_fp8_to_halfraw(uint8_t bits, __nv_fp8_interpretation_t format) {
  return format == __NV_E4M3 ? __half(opgen::bit_cast<__nv_fp8_e4m3>(bits))
                             : __half(opgen::bit_cast<__nv_fp8_e5m2>(bits));
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(uint16_t bits, __nv_fp8_interpretation_t format) {
  return {__nv_cvt_fp8_to_halfraw(uint8_t(bits), format).x,
          __nv_cvt_fp8_to_halfraw(uint8_t(bits >> 8), format).x};
}

#define OPGEN_TO_FP8(name, Source, Number, pair_name, SourcePair, Pair)                        \
  inline uint8_t __nv_cvt_##name##_to_fp8(Source x, __nv_saturation_t saturation,              \
                                          __nv_fp8_interpretation_t format) {                  \
    return __nv_cvt_double_to_fp8(Number(x), saturation, format);                              \
  }                                                                                            \
  inline uint16_t __nv_cvt_##pair_name##_to_fp8x2(SourcePair pair, __nv_saturation_t saturation, \
                                                  __nv_fp8_interpretation_t format) {          \
    return uint16_t(__nv_cvt_double_to_fp8(Pair(pair).x, saturation, format) |                 \
                    __nv_cvt_double_to_fp8(Pair(pair).y, saturation, format) << 8);            \
  }
OPGEN_TO_FP8(float, float, float, float2, float2, float2)
OPGEN_TO_FP8(halfraw, __half_raw, __half, halfraw2, __half2_raw, __half2)
OPGEN_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat16, bfloat16raw2, __nv_bfloat162_raw,
             __nv_bfloat162)
#undef OPGEN_TO_FP8
