// CUB's block and warp reductions, for the emulator. As in CUB, only the first thread gets the
// result, and the storage needs a barrier before it is used again.
#pragma once

#include <opgen/emulate/cooperative_groups.h>

#include <cuda/functional>
#include <cuda/std/functional>

#define CUB_VERSION 300001

namespace cub {

enum BlockReduceAlgorithm {
  BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY,
  BLOCK_REDUCE_RAKING,
  BLOCK_REDUCE_WARP_REDUCTIONS,
};

namespace detail {

template <class T, int Threads, class Group>
class Reduction {
 public:
  struct TempStorage {
    alignas(T) unsigned char items[Threads][sizeof(T)];
  };

  Reduction(TempStorage& storage, Group group) : storage_(storage), group_(group) {}

  T Sum(T value, int valid = Threads) { return Reduce(value, std::plus<>(), valid); }

  template <int N>
  T Sum(T (&values)[N]) {
    return Reduce(values, std::plus<>());
  }

  template <class Combine>
  T Reduce(T value, Combine combine, int valid = Threads) {
    const int rank = group_.thread_rank();
    memcpy(storage_.items[rank], &value, sizeof value);
    group_.sync();
    if (rank > 0) memset(static_cast<void*>(&value), 0xFF, sizeof value);
    for (int i = 1; rank == 0 && i < valid && i < Threads; ++i) {
      value = combine(value, *reinterpret_cast<const T*>(storage_.items[i]));
    }
    // A warp's storage may be used again at once, since CUB itself shuffles there.
    if constexpr (!std::is_same_v<Group, cooperative_groups::thread_block>) group_.sync();
    return value;
  }

  template <int N, class Combine>
  T Reduce(T (&values)[N], Combine combine) {
    T own = values[0];
    for (int i = 1; i < N; ++i) own = combine(own, values[i]);
    return Reduce(own, combine);
  }

 private:
  TempStorage& storage_;
  Group group_;
};

}  // namespace detail

template <class T, int X, BlockReduceAlgorithm = BLOCK_REDUCE_WARP_REDUCTIONS, int Y = 1, int Z = 1>
struct BlockReduce : detail::Reduction<T, X * Y * Z, cooperative_groups::thread_block> {
  using Base = detail::Reduction<T, X * Y * Z, cooperative_groups::thread_block>;

  BlockReduce() : BlockReduce(opgen::emulate::static_shared<typename Base::TempStorage>()) {}
  explicit BlockReduce(typename Base::TempStorage& storage) : Base(storage, {}) {}
};

template <class T, int Lanes = warpSize>
struct WarpReduce : detail::Reduction<T, Lanes, cooperative_groups::thread_block_tile<Lanes>> {
  using Base = detail::Reduction<T, Lanes, cooperative_groups::thread_block_tile<Lanes>>;

  explicit WarpReduce(typename Base::TempStorage& storage)
      : Base(storage, cooperative_groups::tiled_partition<Lanes>(
                          cooperative_groups::this_thread_block())) {}
};

}  // namespace cub
