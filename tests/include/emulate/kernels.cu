// Kernels in the styles that people write, and some with a planted fault. The argument names
// the one to run. A right one checks its own results.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <cassert>
#include <cstring>
#include <cub/cub.cuh>
#include <memory>
#include <vector>

constexpr unsigned all_lanes = 0xffffffff;
static const char* const looks_like_cuda = "__shared__ int x; kernel<<<1, 1>>>();";

namespace sums {

__device__ __noinline__ float warp_sum(float x) {
#pragma unroll
  for (int step = 16; step > 0; step /= 2) x += __shfl_down_sync(all_lanes, x, step);
  return x;
}

template <class T, int Threads>
__global__ void __launch_bounds__(Threads) sum(float* total, const T* __restrict__ x, int n) {
  static __shared__ float partial[Threads >> 5], unused[1 << 2];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float value = warp_sum(i < n ? float(__ldg(x + i)) : 0);
  if (threadIdx.x % warpSize == 0) partial[threadIdx.x / warpSize] = value;
  __syncthreads();
  if (threadIdx.x >= warpSize) return;
  value = warp_sum(threadIdx.x < Threads / 32 ? partial[threadIdx.x] : 0);
  if (threadIdx.x == 0) atomicAdd(total, value);
}

}  // namespace sums

template <class T>
__global__ void reverse(T* x, int n, bool wait, const int* unused) {
  extern __shared__ __align__(16) unsigned char bytes[];
  T* row = reinterpret_cast<T*>(bytes);
  int i = threadIdx.y * blockDim.x + threadIdx.x;
  if (i >= n) return;
  row[i] = x[blockIdx.y * n + i];
  if (wait) __syncthreads();
  x[blockIdx.y * n + i] = row[n - 1 - i];
}

__global__ void collectives() {
  const int lane = threadIdx.x % 32;
  assert(__shfl_sync(all_lanes, lane, 3, 8) == lane / 8 * 8 + 3);
  assert(__shfl_up_sync(all_lanes, lane * 0.5, 2, 16) == (lane % 16 < 2 ? lane : lane - 2) * 0.5);
  assert(__shfl_down_sync(all_lanes, lane, 3, 4) == (lane % 4 ? lane : lane + 3));
  assert(__shfl_xor_sync(all_lanes, lane, 4, 4) == (lane & 4 ? lane - 4 : lane));
  assert(__ballot_sync(all_lanes, lane % 2) == 0xaaaaaaaa);
  assert(__any_sync(all_lanes, lane == 7) && !__all_sync(all_lanes, lane != 7));
  assert(__reduce_add_sync(all_lanes, lane) == 496);
  assert(__reduce_min_sync(all_lanes, lane - 5) == -5);
  assert(__match_any_sync(all_lanes, lane / 16) == (lane < 16 ? 0xffff : 0xffff0000));
  if (lane < 4) {
    assert((__activemask() & ~0xf) == 0);
    assert(__reduce_max_sync(0xf, lane) == 3);
  } else {
    assert(__reduce_or_sync(~0xfu, 1u << lane) == ~0xfu);
  }
  assert(__syncthreads_count(lane < 3) == 6 && __syncthreads_or(threadIdx.x == 40));
  assert(!__syncthreads_and(threadIdx.x != 40));
}

__global__ void libraries() {
  namespace cg = cooperative_groups;
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  const int rank = threadIdx.x;
  assert(tile.meta_group_rank() == rank / 8 && tile.ballot(rank % 8 == 2) == 4);
  assert(cg::reduce(tile, rank, cg::greater<int>()) == (rank | 7) && tile.shfl(rank, 1) % 8 == 1);

  using Block = cub::BlockReduce<float, 1024>;
  __shared__ union {
    typename Block::TempStorage block;
    cub::WarpReduce<int>::TempStorage warps[2];
  } storage;
  const float sum = Block(storage.block).Reduce(rank, cuda::std::plus<>(), blockDim.x);
  __syncthreads();
  const int most = cub::WarpReduce<int>(storage.warps[rank / 32]).Reduce(rank, cuda::maximum<>());
  assert((rank > 0 || sum == 2016) && (rank % 32 > 0 || most == rank + 31));
}

// The last block to finish adds up what the others wrote.
__global__ void last_block(int* parts, unsigned* done, int* total) {
  parts[blockIdx.x] = blockIdx.x;
  __threadfence();
  if (atomicInc(done, gridDim.x) != gridDim.x - 1) return;
  __threadfence();
  for (unsigned i = 0; i < gridDim.x; ++i) *total += parts[i];
}

__global__ void numbers() {
  assert(__half_as_ushort(__float2half(1.0f) + __half(0x1p-11f)) == 0x3c00);
  assert(__half_as_ushort(__float2half_ru(1.0001f)) == 0x3c01);
  assert(__bfloat16_as_ushort(__hmul(__nv_bfloat16(3), __nv_bfloat16(-0.5f))) == 0xbfc0);
  __half2 pair = __floats2half2_rn(1.5f, -2);
  pair *= __hfma2(pair, pair, __float2half2_rn(1));
  assert(__low2float(pair) == 4.875f && __half22float2(pair).y == -10 && pair.y < pair.x);
  assert(__nv_fp8_e4m3(1000.f).__x == 0x7e && float(__nv_fp8_e5m2(__half(0.3f))) == 0.3125f);
  assert(__nv_cvt_float_to_fp8(1000.f, __NV_NOSAT, __NV_E4M3) == 0x7f);
  assert(__nv_fp8x4_e4m3(make_float4(1, 2, -1, 0)).__x == 0x00b84038);
  assert(__nv_fp4x2_e2m1(make_float2(6, -0.5f)).__x == 0x97);
  assert(__float2int_rn(2.5f) == 2 && __float2int_rz(3e9f) == INT_MAX && __float2uint_rd(NAN) == 0);
  assert(__byte_perm(0x33221100, 0x77665544, 0x7204) == 0x77220044 && __clz(0) == 32);
  assert(max(-1, 1u) == UINT_MAX && min(NAN, 2.f) == 2 && rsqrtf(4) == 0.5f && __expf(0) == 1);
}

__global__ void fill(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x] = 1; }
__global__ void count(int* x) { *x += threadIdx.x == 0; }
__global__ void load_wide(const float* x, float4* y) { *y = *reinterpret_cast<const float4*>(x); }

template <int N>
__global__ void index_shared(int* x, int at) {
  __shared__ int tile[N];
  *x = (+tile)[at];
}

__global__ void stranded() {
  if (threadIdx.x < 16) __syncwarp();
  __syncthreads();
}

extern __shared__ volatile int at_file_scope[][2];

__global__ void add_through_shared(int* x, int amount) {
  alignas(16) __shared__ struct { int a, b; } pair;
  const auto add = [] { pair.b = pair.a + at_file_scope[1][1]; };
  pair.a = *x;
  at_file_scope[1][1] = amount;
  add();
  *x = pair.b;
}

#define LAUNCH(kernel, ...) kernel<<<1, 1, 16>>>(__VA_ARGS__)

void launch_in_every_spelling(int* x) {
  struct { void (*kernels[1])(int*, int); } table = {{add_through_shared}}, *pointer = &table;
  if (*x == 0)::add_through_shared<<<1, 1, 64 >> 2>>>(x, 1);
  else add_through_shared <<< dim3{1, 1}, 1, 16 >>> (x, -1);
  pointer->kernels[0]<<<std::min<int>(1, 2), 1, 16>>>(x, 2);
  LAUNCH(table.kernels[0], x, 4);
  return add_through_shared<<<1, 1, 16>>>(x, sizeof(")>>>("));
}

// These take no memory, so a GPU can show that the emulator's answers are its own.
void run_intrinsics() {
  ::collectives<<<3, 64>>>();
  libraries<<<2, 64>>>();
  numbers<<<1, 1>>>();
  assert(cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess);
}

void run_right_kernels() {
  std::vector<__half> halves(70001, __half(0.25f));
  float total = 0;
  sums::sum<__half, 128><<<547, 128>>>(&total, halves.data(), halves.size());
  assert(total == 17500.25f);

  std::vector<double> rows(150);
  for (int i = 0; i < 150; ++i) rows[i] = i;
  if (total > 0)
    reverse<<<dim3(1, 3), dim3(16, 4),
              50 * sizeof(double), nullptr>>>(rows.data(), 50, true, NULL);
  for (int i = 0; i < 150; ++i) assert(rows[i] == i / 50 * 50 + 49 - i % 50);

  int parts[5], sum = 0;
  unsigned done = 0;
  auto* kernel = &last_block;
  (*kernel)<<<5, 1>>>(parts, &done, &sum);
  assert(sum == 10);

  // Shared memory holds nothing that a block can rely on.
  index_shared<8><<<1, 1>>>(&sum, 7);
  assert(sum == -1);

  launch_in_every_spelling(&(sum = 0));
  assert(sum == 13);

  run_intrinsics();
  numbers<<<1, 2048>>>();
  assert(cudaGetLastError() == cudaErrorInvalidValue);
  assert(strlen(looks_like_cuda) == 37);
}

int main(int, char** arguments) {
  auto chosen = [&](const char* name) { return strcmp(arguments[1], name) == 0; };
  std::vector<int> x(100);
  float4 wide[3] = {};
  if (chosen("right")) run_right_kernels();
  if (chosen("intrinsics")) run_intrinsics();
  if (chosen("overrun")) fill<<<4, 32>>>(x.data());
  if (chosen("static_overrun")) index_shared<8><<<1, 1>>>(x.data(), 1000);
  if (chosen("dynamic_overrun")) reverse<<<1, 64, 63 * 4>>>(x.data(), 64, true, nullptr);
  if (chosen("misaligned")) load_wide<<<1, 1>>>(&wide[0].y, &wide[2]);
  if (chosen("missing_barrier")) reverse<<<1, 64, 64 * 4>>>(x.data(), 64, false, nullptr);
  if (chosen("race_between_blocks")) count<<<2, 1>>>(x.data());
  if (chosen("deadlock")) stranded<<<1, 32>>>();
}
