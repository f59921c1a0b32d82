#include "silu.h"

// A block of threads takes a row.
template <typename T>
__global__ void silu_and_mul(T* out, const T* x, int64_t rows, int64_t d) {
  const T* gate = x + blockIdx.x * 2 * d;
  for (int64_t i = threadIdx.x; i < d; i += blockDim.x) {
    out[blockIdx.x * d + i] = gated(gate[i], gate[d + i]);
  }
}

template <typename T>
__global__ void silu_and_mul_grad(T* x_grad, const T* x, const T* out_grad, int64_t rows,
                                  int64_t d) {
  for (int64_t i = threadIdx.x; i < d; i += blockDim.x) {
    const int64_t at = blockIdx.x * 2 * d + i;
    gated_grad(x[at], x[at + d], out_grad[blockIdx.x * d + i], x_grad[at], x_grad[at + d]);
  }
}
