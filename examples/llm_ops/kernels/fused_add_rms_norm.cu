#include <stdint.h>

// What one thread loads at once: 16 bytes, or one element.
template <typename T, int lanes>
struct alignas(sizeof(T) * lanes) Pack {
  T items[lanes];
};

// The sum over a block of whole warps, for each of its threads.
__device__ inline float block_sum(float value) {
  __shared__ float partial[32];
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
  __syncthreads();
  float total = 0;
  for (unsigned warp = 0; warp < blockDim.x / 32; ++warp) total += partial[warp];
  return total;
}

// A block of threads takes a row. With one lane, this is the scalar kernel.
template <typename T, int lanes>
__global__ void fused_add_rms_norm(T* x, int64_t x_stride, T* residual, const T* weight,
                                   float epsilon, int64_t rows, int64_t d) {
  using P = Pack<T, lanes>;
  P* xs = reinterpret_cast<P*>(x + blockIdx.x * x_stride);
  P* sums = reinterpret_cast<P*>(residual + blockIdx.x * d);
  float squares = 0;
  for (int64_t i = threadIdx.x; i < d / lanes; i += blockDim.x) {
    const P added = xs[i];
    P sum = sums[i];
    for (int lane = 0; lane < lanes; ++lane) {
      sum.items[lane] = T(float(sum.items[lane]) + float(added.items[lane]));
      squares += float(sum.items[lane]) * float(sum.items[lane]);
    }
    sums[i] = sum;
  }
  const float scale = rsqrtf(block_sum(squares) / d + epsilon);
  for (int64_t i = threadIdx.x; i < d / lanes; i += blockDim.x) {
    const P weights = reinterpret_cast<const P*>(weight)[i];
    P normed = sums[i];
    for (int lane = 0; lane < lanes; ++lane) {
      normed.items[lane] = T(float(normed.items[lane]) * scale * float(weights.items[lane]));
    }
    xs[i] = normed;
  }
}
