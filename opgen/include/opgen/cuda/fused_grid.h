// From a work item's number to its offset in each operand, with no division on the device.
#pragma once

#include <opgen/cuda/launch.h>
#include <opgen/iteration.h>
#include <opgen/rounding.h>

#ifdef __CUDACC__
#define OPGEN_UNROLL _Pragma("unroll")
#define OPGEN_KEEP_LOOP _Pragma("unroll 1")
#else
#define OPGEN_UNROLL
#define OPGEN_KEEP_LOOP
#endif

namespace opgen::cuda::fused {

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

template <class T, int N>
struct Array {
  T items[N];

  OPGEN_HOST_DEVICE T& operator[](int i) { return items[i]; }
  OPGEN_HOST_DEVICE const T& operator[](int i) const { return items[i]; }
};

// Divides numbers below 2^31 by multiplying, after Granlund and Montgomery (1994).
struct Divisor {
  uint32_t value, multiplier, shift = 0;

  explicit Divisor(uint32_t value = 1) : value(value) {
    while (uint32_t(1) << shift < value) ++shift;
    multiplier = uint32_t((((uint64_t(1) << shift) - value) << 32) / value + 1);
  }

  __device__ __forceinline__ uint32_t divide(uint32_t n) const {
    return (__umulhi(n, multiplier) + n) >> shift;
  }
};

// One for each operand, then two coordinates that each kernel uses as it needs.
template <int Operands>
using Offsets = Array<int64_t, Operands + 2>;

// The work items of one launch. Their numbers have 32 bits, and their offsets 64.
template <int N>
struct Grid {
  static constexpr int along = N, across = N + 1;
  // A launch is slower the larger its arguments are, and few tensors keep more axes.
  static constexpr int most_axes = 10;
  static constexpr int64_t most_items = 1 << 30;

  uint32_t count;
  Offsets<N> origin;
  // The slowest axis needs no division, and is often the only one.
  Offsets<N> slowest;
  int faster_axes;
  Divisor sizes[most_axes - 1];
  Offsets<N> strides[most_axes - 1] = {};

  __device__ __forceinline__ Offsets<N> locate(uint32_t item) const {
    Offsets<N> at = origin;
    const auto advance = [&](uint32_t steps, const Offsets<N>& by) {
      OPGEN_UNROLL
      for (int i = 0; i < N + 2; ++i) at[i] += steps * by[i];
    };
    OPGEN_KEEP_LOOP
    for (int axis = 0; axis < faster_axes; ++axis) {
      const uint32_t rest = sizes[axis].divide(item);
      advance(item - rest * sizes[axis].value, strides[axis]);
      item = rest;
    }
    advance(item, slowest);
    return at;
  }
};

// The axes of the work, of any number and size, the fastest first.
template <int N>
class Axes {
 public:
  Offsets<N> origin = {};

  // An axis along which only one of the two coordinates moves.
  void add_coordinate(int coordinate, int64_t size, int64_t step) {
    Offsets<N> strides = {};
    strides[coordinate] = step;
    add(size, strides);
  }

  // Each axis of `space` but its last, and but `skipped`.
  void add_rows(const Iteration<N>& space, int skipped = -1) {
    for (int axis = space.rank - 2; axis >= 0; --axis) {
      if (axis != skipped) add(space.shape[axis], strides_of(space, axis, 1));
    }
  }

  static Offsets<N> strides_of(const Iteration<N>& space, int axis, int64_t step) {
    Offsets<N> strides = {};
    for (int i = 0; i < N; ++i) strides[i] = space.strides[i][axis] * step;
    return strides;
  }

  void add(int64_t size, const Offsets<N>& strides) {
    if (size == 1) return;
    sizes_[rank_] = size;
    strides_[rank_++] = strides;
  }

  // Calls `visit` with grids that together hold each item once: nearly always with one.
  template <class Visit>
  void for_each_grid(Visit visit, int64_t most_items = Grid<N>::most_items) {
    if (rank_ == 0) {
      sizes_[0] = 1;
      strides_[rank_++] = {};
    }
    cover(rank_, origin, most_items, visit);
  }

 private:
  template <class Visit>
  void cover(int rank, Offsets<N> at, int64_t most_items, Visit& visit) const {
    const int64_t inner = product({sizes_, rank - 1}), size = sizes_[rank - 1];
    const bool fits = rank <= Grid<N>::most_axes && inner <= most_items;
    const int64_t piece = fits ? most_items / inner : 1;
    for (int64_t done = 0; done < size; done += piece) {
      if (fits) {
        Grid<N> grid;
        grid.count = uint32_t(inner * lesser(piece, size - done));
        grid.origin = at;
        grid.slowest = strides_[rank - 1];
        grid.faster_axes = rank - 1;
        for (int axis = 0; axis < rank - 1; ++axis) {
          grid.sizes[axis] = Divisor(uint32_t(sizes_[axis]));
          grid.strides[axis] = strides_[axis];
        }
        visit(grid);
      } else {
        cover(rank - 1, at, most_items, visit);
      }
      if (size - done <= piece) break;
      for (int i = 0; i < N + 2; ++i) at[i] += piece * strides_[rank - 1][i];
    }
  }

  int rank_ = 0;
  int64_t sizes_[max_rank + 1];
  Offsets<N> strides_[max_rank + 1];
};

}  // namespace opgen::cuda::fused
