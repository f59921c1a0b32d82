// The emulator declares all that it has of this header in one place.
#pragma once

#include <opgen/emulate/cuda_runtime.h>
