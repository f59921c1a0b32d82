// The index space of an elementwise kernel: broadcast, then cut to the fewest axes.
#pragma once

#include <opgen/tensor.h>

namespace opgen {

// A shape, and the strides of `N` operands along it.
//
// Strides count units of storage. Along the last axis, `per_unit` positions share one unit:
// 2 for a packed type, the block's length for a tensor with one element a block.
template <int N>
struct Iteration {
  int rank;
  // The last axis is cut into blocks of this length, which stay whole and on that axis.
  int64_t block;
  int64_t shape[max_rank];
  int64_t strides[N][max_rank];
  int64_t per_unit[N];

  // The rank is at least 1, and every stride starts as 0.
  explicit Iteration(Dims sizes, int64_t block = 1)
      : rank(sizes.count > 0 ? int(sizes.count) : 1), block(block) {
    for (int axis = 0; axis < rank; ++axis) {
      shape[axis] = sizes.count > 0 ? sizes[axis] : 1;
      for (auto& operand : strides) operand[axis] = 0;
    }
    for (int64_t& positions : per_unit) positions = 1;
  }

  int64_t numel() const { return product({shape, rank}); }

  // Broadcasts a tensor to the shape or, with `per_block`, to its rows and blocks.
  void set(int operand, const Layout& tensor, bool per_block = false) {
    per_unit[operand] = tensor.lanes * (per_block ? block : 1);
    for (int back = 1; back <= tensor.rank && back <= rank; ++back) {
      strides[operand][rank - back] = tensor.size(-back) == 1 ? 0 : tensor.stride(-back);
    }
  }

  // Makes an operand's offset the row-major index of the element, or of its block.
  void set_index(int operand, bool per_block = false) {
    per_unit[operand] = per_block ? block : 1;
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; --axis) {
      strides[operand][axis] = stride;
      stride *= axis == rank - 1 ? (shape[axis] - 1) / per_unit[operand] + 1 : shape[axis];
    }
  }

  // Whether the last axis must stay last.
  bool is_pinned() const {
    bool pinned = block > 1;
    for (int64_t positions : per_unit) pinned |= positions > 1;
    return pinned;
  }

  void swap_axes(int a, int b) {
    auto swap = [&](int64_t* items) {
      const int64_t item = items[a];
      items[a] = items[b];
      items[b] = item;
    };
    swap(shape);
    for (auto& operand : strides) swap(operand);
  }

  // Puts the axes in an operand's order in memory, as far as they may move.
  void order_by(int operand) {
    const int movable = rank - is_pinned();
    auto step = [&](int axis) { return __builtin_llabs(strides[operand][axis]); };
    for (int next = 1; next < movable; ++next) {
      for (int axis = next; axis > 0 && step(axis - 1) < step(axis); --axis) {
        swap_axes(axis - 1, axis);
      }
    }
  }

  // Joins neighbouring axes that every operand walks as one, which drops those of size 1.
  void coalesce() {
    int kept = rank - 1;
    for (int outer = rank - 2; outer >= 0; --outer) {
      if (shape[outer] == 1) continue;
      if (!joins(outer, kept)) {
        swap_axes(outer, --kept);
        continue;
      }
      for (int operand = 0; operand < N; ++operand) {
        if (shape[kept] == positions(operand, kept)) {
          strides[operand][kept] = strides[operand][outer];
        }
      }
      shape[kept] *= shape[outer];
    }
    rank -= kept;
    for (int axis = 0; kept > 0 && axis < rank; ++axis) swap_axes(axis, axis + kept);
  }

 private:
  int64_t positions(int operand, int axis) const {
    return axis == rank - 1 ? per_unit[operand] : 1;
  }

  bool joins(int outer, int inner) const {
    if (inner == rank - 1 && shape[inner] % block != 0) return false;
    for (int operand = 0; operand < N; ++operand) {
      const int64_t units = shape[inner] / positions(operand, inner);
      if (units * positions(operand, inner) != shape[inner]) return false;
      if (units != 1 && strides[operand][outer] != strides[operand][inner] * units) return false;
    }
    return true;
  }
};

}  // namespace opgen
