// CUDA's `__half`, for the emulator.
#pragma once

#include <opgen/emulate/detail/halves.h>

using __half = opgen::emulate::Half<opgen::float16>;
using __half2 = opgen::emulate::Half2<opgen::float16>;
using __half_raw = opgen::emulate::HalfRaw<opgen::float16>;
using __half2_raw = opgen::emulate::Half2Raw<opgen::float16>;
using half = __half;
using half2 = __half2;
using nv_half = __half;
using nv_half2 = __half2;

OPGEN_HALF_FUNCTIONS(__half, half)
