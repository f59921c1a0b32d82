// On CUDA, each task is a thread.
#include <opgen/cuda/launch.h>

#include "instructions.h"

namespace vector_unit {

template <class Selection, class Step>
__global__ void run_tasks(int64_t tasks, Selection lanes, Step step) {
  const int64_t task = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (task < tasks) lanes.run(task, tasks, step);
}

struct Cuda {
  template <class Selection, class Step>
  static void run(int64_t tasks, Selection lanes, Step step, cudaStream_t stream) {
    constexpr int threads = 128;
    const opgen::cuda::Launch sizes{"run_tasks", {(tasks + threads - 1) / threads}, {threads}};
    opgen::cuda::launch(sizes, stream, run_tasks<Selection, Step>, tasks, lanes, step);
  }
};

}  // namespace vector_unit

using Unit = vector_unit::Instructions<vector_unit::Cuda, cudaStream_t>;
