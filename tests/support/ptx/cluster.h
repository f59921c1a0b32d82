// Runs a cluster's blocks as one block of opgen's emulator, so that they can wait for each other.
// Every wait is a loop around that emulator's barrier, which serves as a plain yield.
#pragma once

#include <cuda_runtime.h>

namespace ptx {

using opgen::emulate::halt;
using opgen::emulate::SharedRegion;

constexpr int most_blocks = 4, rank_shift = 24;
constexpr size_t capacity = opgen::emulate::largest_shared_bytes;
inline SharedRegion shared[most_blocks] = {
    {capacity, 0}, {capacity, 0}, {capacity, 0}, {capacity, 0}};

inline int rank() { return threadIdx.y + threadIdx.z * blockDim.y; }
inline int lane() { return threadIdx.x % 32; }
inline dim3 cluster_size() { return {blockDim.y, blockDim.z, 1}; }
inline uint3 place_in_cluster() { return {threadIdx.y, threadIdx.z, 0}; }
inline uint3 thread_index() { return {threadIdx.x, 0, 0}; }
inline dim3 block_size() { return blockDim.x; }
inline dim3 grid_size() { return {gridDim.x * blockDim.y, gridDim.y * blockDim.z, gridDim.z}; }
inline uint3 block_index() {
  return {blockIdx.x * blockDim.y + threadIdx.y, blockIdx.y * blockDim.z + threadIdx.z, blockIdx.z};
}

// A shared address holds its block's rank above the offset.
inline uint32_t in_block(uint32_t address, int block) {
  return address % (1 << rank_shift) | block << rank_shift;
}
inline char* shared_at(uint32_t address) {
  return shared[address >> rank_shift].data + in_block(address, 0);
}

template <class Condition>
void wait_until(Condition is_met) {
  static int idle;
  while (!is_met()) {
    if (++idle > 100000) halt("deadlock: thread %d of block %d waits", threadIdx.x, rank());
    opgen::emulate::Scheduler::barrier(false);
  }
  idle = 0;
}

struct Barrier {
  unsigned arrived = 0, phase = 0;

  // Gives the phase to wait past.
  unsigned arrive(unsigned threads) {
    if (++arrived < threads) return phase;
    arrived = 0;
    return phase++;
  }
  void wait(unsigned past) const {
    wait_until([&] { return phase != past; });
  }
  void sync(unsigned threads) { wait(arrive(threads)); }
};

struct Block {
  Barrier named[16], warps[32], warp_groups[8];
  const uint64_t* offers[1024];
  unsigned cluster_phases[1024];
};
inline Block blocks[most_blocks];
inline Barrier whole_cluster;

inline void sync_warp() { blocks[rank()].warps[threadIdx.x / 32].sync(32); }

// Calls `use` with what each lane of the warp offers.
template <class Use>
void exchange(const uint64_t* offer, Use use) {
  Block& block = blocks[rank()];
  block.offers[threadIdx.x] = offer;
  sync_warp();
  use(block.offers + threadIdx.x - lane());
  sync_warp();
}

template <class T>
T shuffle(unsigned, T value, int source, int = 32) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  exchange(&bits, [&](auto lanes) { memcpy(&value, lanes[source], sizeof value); });
  return value;
}

template <class Params>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Params), const Params& params) {
  const uint3 cluster = config->numAttrs ? config->attrs[0].val.clusterDim : uint3{1, 1, 1};
  const dim3 grid = config->gridDim;
  for (SharedRegion& region : shared) region.resize(config->dynamicSmemBytes);
  opgen::emulate::Scheduler::run({grid.x / cluster.x, grid.y / cluster.y, grid.z},
                                 {config->blockDim.x, cluster.x, cluster.y}, 0,
                                 [&] { kernel(params); });
  return cudaSuccess;
}

inline void sync_block() { blocks[rank()].named[0].sync(blockDim.x); }

}  // namespace ptx

inline size_t __cvta_generic_to_shared(const void* pointer) {
  const auto offset = static_cast<const char*>(pointer) - ptx::shared[ptx::rank()].data;
  return ptx::in_block(uint32_t(offset), ptx::rank());
}

// It names a launch's `gridDim` and `blockDim`, and so comes before those macros.
#define cudaLaunchKernelEx ::ptx::launch
#include <opgen/cuda/launch.h>

#define threadIdx ::ptx::thread_index()
#define blockIdx ::ptx::block_index()
#define blockDim ::ptx::block_size()
#define gridDim ::ptx::grid_size()
#define __syncthreads ::ptx::sync_block
#define __syncwarp(...) ::ptx::sync_warp()
#define __shfl_sync ::ptx::shuffle
