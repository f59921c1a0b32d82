// CUDA's 6-bit floats, for the emulator.
#pragma once

#include <opgen/emulate/cuda_fp8.h>

OPGEN_MINIFLOATS(fp6, e2m3, opgen::float6_e2m3fn, uint16_t, uint32_t)
OPGEN_MINIFLOATS(fp6, e3m2, opgen::float6_e3m2fn, uint16_t, uint32_t)
