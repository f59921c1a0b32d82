// The two ways to run a user's CUDA function, for `opgen::call`.
#pragma once

#include <opgen/cuda/launch.h>
#include <opgen/kernel.h>

namespace opgen::cuda {

// Launches a `__global__` function.
struct OnDevice {
  static constexpr bool on_host = false;
  static constexpr size_t own_parameters = 0;
  Launch sizes;
  cudaStream_t stream;
  bool rehearsal = false;

  template <class... P, class... Arguments>
  void operator()(void (*kernel)(P...), Arguments... arguments) const {
    rehearsal ? check(sizes) : launch(sizes, stream, kernel, arguments...);
  }
};

// Calls a host function that makes its own launches, and takes the stream last.
struct ByLauncher {
  static constexpr bool on_host = true;
  static constexpr size_t own_parameters = 1;
  const char* name;
  cudaStream_t stream;
  bool rehearsal = false;

  template <class R, class... P, class... Arguments>
  R operator()(R (*launcher)(P...), Arguments... arguments) const {
    if (rehearsal) return R();
    if constexpr (std::is_void_v<R>) {
      launcher(arguments..., stream);
      check_last_launch(name);
    } else {
      const R result = launcher(arguments..., stream);
      if constexpr (std::is_same_v<R, cudaError_t>) check_status(result, "launch ", name);
      check_last_launch(name);
      return result;
    }
  }
};

}  // namespace opgen::cuda
