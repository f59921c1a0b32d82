// CUDA's runtime header, for the emulator: it lets g++ compile a SIMT kernel and run it on
// host memory, under sanitizers. This folder goes first on the include path, and the
// preprocessed source goes through `opgen.runtime.emulation.translate`, which rewrites
// `__shared__` and `<<<>>>`. `__CUDA_ARCH__` stays undefined, so code takes its portable branch.
#pragma once

#define OPGEN_EMULATE 1

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) assert(condition)

#include <assert.h>
#include <limits.h>
#include <opgen/emulate/detail/api.h>
#include <opgen/emulate/detail/atomics.h>
#include <opgen/emulate/detail/collectives.h>
#include <opgen/emulate/detail/intrinsics.h>
#include <opgen/emulate/detail/vectors.h>
