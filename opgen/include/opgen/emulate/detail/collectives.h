// What threads do together: barriers, shuffles, votes and warp reductions.
#pragma once

#include <opgen/emulate/detail/scheduler.h>

#include <type_traits>

namespace opgen::emulate {

template <class T>
Exchange exchange(unsigned mask, T value) {
  static_assert(sizeof(T) <= 8 && std::is_trivially_copyable_v<T>, "CUDA cannot shuffle this");
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  return Scheduler::exchange(mask, bits);
}

// `source` counts from the start of the caller's segment of `width` lanes.
template <class T>
T shuffle(unsigned mask, T value, int width, int64_t source, bool keep_own) {
  if (width < 1 || width > warpSize || width & (width - 1)) {
    halt("a shuffle's width is %d, and must be a power of two up to 32", width);
  }
  Exchange group = exchange(mask, value);
  if (keep_own) return value;
  memcpy(static_cast<void*>(&value), &group.values[(Scheduler::lane() & -width) + source],
         sizeof value);
  return value;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
  Exchange group = exchange(mask, value);
  for (int lane = 0; lane < warpSize; ++lane) {
    bool other = lane != Scheduler::lane() && group.lanes >> lane & 1;
    if (other) value = combine(value, T(group.values[lane]));
  }
  return value;
}

inline int lane_in(int width) { return Scheduler::lane() & (width - 1); }

// TSan has no model of fences. Every fence is ordered with every other, which errs toward silence.
inline Ordering fences;

}  // namespace opgen::emulate

inline void __syncthreads() { opgen::emulate::Scheduler::barrier(false); }
inline int __syncthreads_count(int vote) { return opgen::emulate::Scheduler::barrier(vote).votes; }
inline int __syncthreads_or(int vote) { return __syncthreads_count(vote) > 0; }
inline int __syncthreads_and(int vote) { return !__syncthreads_or(!vote); }
inline void __syncwarp(unsigned mask = ~0u) { opgen::emulate::exchange(mask, 0); }

inline void __threadfence() {
  opgen::emulate::fences.acquire();
  opgen::emulate::fences.release();
}
inline void __threadfence_block() { __threadfence(); }
inline void __threadfence_system() { __threadfence(); }

inline unsigned __activemask(unsigned site = __builtin_LINE()) {
  return opgen::emulate::Scheduler::converge(site);
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize) {
  return opgen::emulate::shuffle(mask, value, width, source & (width - 1), false);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  int source = opgen::emulate::lane_in(width) - int(delta % warpSize);
  return opgen::emulate::shuffle(mask, value, width, source, source < 0);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize) {
  int source = opgen::emulate::lane_in(width) + int(delta % warpSize);
  return opgen::emulate::shuffle(mask, value, width, source, source >= width);
}

// A lane may read from an earlier segment, but not from a later one.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize) {
  int lane = opgen::emulate::Scheduler::lane();
  int source = (lane ^ (flip & (warpSize - 1))) - (lane & -width);
  return opgen::emulate::shuffle(mask, value, width, source, source >= width);
}

inline unsigned __reduce_or_sync(unsigned mask, unsigned value) {
  return opgen::emulate::reduce(mask, value, [](unsigned a, unsigned b) { return a | b; });
}
inline unsigned __reduce_and_sync(unsigned mask, unsigned value) {
  return ~__reduce_or_sync(mask, ~value);
}
inline unsigned __reduce_xor_sync(unsigned mask, unsigned value) {
  return opgen::emulate::reduce(mask, value, [](unsigned a, unsigned b) { return a ^ b; });
}

#define OPGEN_WARP_REDUCTIONS(T)                                                          \
  inline T __reduce_add_sync(unsigned mask, T value) {                                    \
    return opgen::emulate::reduce(mask, value, [](T a, T b) { return T(0u + a + b); });   \
  }                                                                                       \
  inline T __reduce_min_sync(unsigned mask, T value) {                                    \
    return opgen::emulate::reduce(mask, value, [](T a, T b) { return a < b ? a : b; });   \
  }                                                                                       \
  inline T __reduce_max_sync(unsigned mask, T value) {                                    \
    return opgen::emulate::reduce(mask, value, [](T a, T b) { return a < b ? b : a; });   \
  }
OPGEN_WARP_REDUCTIONS(int)
OPGEN_WARP_REDUCTIONS(unsigned)
#undef OPGEN_WARP_REDUCTIONS

inline unsigned __ballot_sync(unsigned mask, int vote) {
  return __reduce_or_sync(mask, unsigned(vote != 0) << opgen::emulate::Scheduler::lane());
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return !__any_sync(mask, !vote); }

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
  opgen::emulate::Exchange group = opgen::emulate::exchange(mask, value);
  unsigned equal = 0;
  for (int lane = 0; lane < warpSize; ++lane) {
    equal |= unsigned(group.values[lane] == group.values[opgen::emulate::Scheduler::lane()]) << lane;
  }
  return equal & group.lanes;
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_equal) {
  unsigned equal = __match_any_sync(mask, value);
  *all_equal = equal == __ballot_sync(mask, true);
  return *all_equal ? mask : 0;
}
