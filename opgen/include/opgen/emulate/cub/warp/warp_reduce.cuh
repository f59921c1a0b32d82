// The emulator declares all that it has of CUB in one place.
#pragma once

#include <opgen/emulate/cub/cub.cuh>
