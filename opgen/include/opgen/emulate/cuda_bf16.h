// CUDA's `__nv_bfloat16`, for the emulator.
#pragma once

#include <opgen/emulate/cuda_fp16.h>

using __nv_bfloat16 = opgen::emulate::Half<opgen::bfloat16>;
using __nv_bfloat162 = opgen::emulate::Half2<opgen::bfloat16>;
using __nv_bfloat16_raw = opgen::emulate::HalfRaw<opgen::bfloat16>;
using __nv_bfloat162_raw = opgen::emulate::Half2Raw<opgen::bfloat16>;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

OPGEN_HALF_FUNCTIONS(__nv_bfloat16, bfloat16)
