// CUDA's 4-bit float, for the emulator.
#pragma once

#include <opgen/emulate/cuda_fp6.h>

OPGEN_MINIFLOATS(fp4, e2m1, opgen::float4_e2m1fn, uint8_t, uint16_t)
