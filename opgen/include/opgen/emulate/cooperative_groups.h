// The groups within a block, for the emulator. Blocks run one by one, so a grid cannot `sync`.
#pragma once

#include <opgen/emulate/cuda_runtime.h>

namespace cooperative_groups {

struct thread_block {
  static void sync() { __syncthreads(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static unsigned thread_rank() {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

struct grid_group {
  static uint64_t num_blocks() { return uint64_t(gridDim.x) * gridDim.y * gridDim.z; }
  static uint64_t num_threads() { return num_blocks() * thread_block::size(); }
  static uint64_t size() { return num_threads(); }
  static uint64_t block_rank() {
    return (uint64_t(blockIdx.z) * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static uint64_t thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
};

template <unsigned Size, class Parent = void>
class thread_block_tile {
  static_assert(Size <= warpSize, "the emulator's tiles lie within a warp");

 public:
  explicit thread_block_tile(unsigned parent_rank, unsigned parent_size)
      : parent_rank_(parent_rank), parent_size_(parent_size) {}

  static constexpr unsigned num_threads() { return Size; }
  static constexpr unsigned size() { return Size; }
  static unsigned thread_rank() { return thread_block::thread_rank() % Size; }
  unsigned meta_group_rank() const { return parent_rank_ / Size; }
  unsigned meta_group_size() const { return (parent_size_ + Size - 1) / Size; }

  static void sync() { __syncwarp(mask()); }
  static unsigned ballot(int vote) { return __ballot_sync(mask(), vote) >> first_lane(); }
  static int any(int vote) { return __any_sync(mask(), vote); }
  static int all(int vote) { return __all_sync(mask(), vote); }

#define OPGEN_TILE_SHUFFLE(name)                         \
  template <class T>                                     \
  static T name(T value, unsigned lane) {                \
    return __##name##_sync(mask(), value, lane, Size);   \
  }
  OPGEN_TILE_SHUFFLE(shfl)
  OPGEN_TILE_SHUFFLE(shfl_up)
  OPGEN_TILE_SHUFFLE(shfl_down)
  OPGEN_TILE_SHUFFLE(shfl_xor)
#undef OPGEN_TILE_SHUFFLE

 private:
  static unsigned first_lane() { return thread_block::thread_rank() % warpSize / Size * Size; }
  static unsigned mask() { return ~0u >> (warpSize - Size) << first_lane(); }

  unsigned parent_rank_, parent_size_;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }

template <unsigned Size, class Parent>
thread_block_tile<Size> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size>(parent.thread_rank(), parent.size());
}

template <class Group>
void sync(const Group& group) {
  group.sync();
}

}  // namespace cooperative_groups
