// Cuts an index space into tiles over its last two axes, and deals them to threads.
#pragma once

#include <opgen/cpu/parallel.h>
#include <opgen/iteration.h>
#include <opgen/rounding.h>
#include <sys/mman.h>

namespace opgen::cpu::fused {

struct Tile {
  // The position along all axes but the last two.
  int64_t outer;
  int64_t row, column;
  int64_t rows, columns;
};

// Where a tile lies in one operand, in units of storage.
struct Place {
  int64_t offset, row_stride, column_stride;
};

// Fewer elements than this are not worth another thread.
constexpr int64_t task_elements = 32768;

// Whether a tile is so large that threads can share it.
inline bool is_divisible(int64_t rows, int64_t columns) {
  return rows * columns >= 2 * task_elements && thread_count() > 1;
}

template <int N>
struct Plane : Iteration<N> {
  using Iteration<N>::Iteration;
  using Iteration<N>::rank;
  using Iteration<N>::shape;
  using Iteration<N>::strides;

  // Whether an operand's elements lie closer together down a column than along a row.
  bool crossed = false;

  int64_t rows() const { return rank > 1 ? shape[rank - 2] : 1; }
  int64_t columns() const { return shape[rank - 1]; }

  // Coalesces in the first operand's order, then picks the axis of a tile's rows: the one that a
  // transposed operand runs along or, if tiles would be tiny, the longest. The first `tensors`
  // operands have a say.
  __attribute__((noinline)) void arrange(int tensors) {
    this->order_by(0);
    this->coalesce();
    if (rank == 1) return;
    int chosen = rank - 2;
    for (int operand = 0; operand < tensors && !crossed; ++operand) {
      int64_t least = __builtin_llabs(strides[operand][rank - 1]);
      for (int axis = 0; axis < rank - 1; ++axis) {
        const int64_t step = __builtin_llabs(strides[operand][axis]);
        if (step == 0 || step >= least) continue;
        least = step;
        chosen = axis;
        crossed = true;
      }
    }
    if (shape[chosen] * columns() < 256) {
      for (int axis = 0; axis < rank - 1; ++axis) {
        if (shape[axis] > shape[chosen]) chosen = axis;
      }
    }
    this->swap_axes(chosen, rank - 2);
  }

  __attribute__((noinline)) Place locate(int operand, const Tile& tile) const {
    const int64_t* steps = strides[operand];
    Place place{0, rank > 1 ? steps[rank - 2] : 0, steps[rank - 1]};
    place.offset =
        tile.row * place.row_stride + tile.column / this->per_unit[operand] * place.column_stride;
    int64_t outer = tile.outer;
    for (int axis = rank - 3; outer > 0; outer /= shape[axis--]) {
      place.offset += outer % shape[axis] * steps[axis];
    }
    return place;
  }
};

// A run of consecutive tiles.
class Tiles {
 public:
  Tiles(int64_t rows, int64_t columns, int64_t tile_rows, int64_t tile_columns)
      : rows_(rows), columns_(columns), tile_rows_(tile_rows), tile_columns_(tile_columns) {}

  int64_t across() const { return (columns_ - 1) / tile_columns_ + 1; }
  int64_t down() const { return (rows_ - 1) / tile_rows_ + 1; }

  Tiles range(int64_t first, int64_t count) const {
    Tiles range = *this;
    range.column_ = first % across() * tile_columns_;
    range.row_ = first / across() % down() * tile_rows_;
    range.outer_ = first / across() / down();
    range.left_ = count;
    return range;
  }

  bool next(Tile& tile) {
    if (left_-- == 0) return false;
    tile = {outer_, row_, column_, lesser(tile_rows_, rows_ - row_),
            lesser(tile_columns_, columns_ - column_)};
    if ((column_ += tile_columns_) < columns_) return true;
    column_ = 0;
    if ((row_ += tile_rows_) < rows_) return true;
    row_ = 0;
    ++outer_;
    return true;
  }

 private:
  int64_t rows_, columns_, tile_rows_, tile_columns_;
  int64_t outer_ = 0, row_ = 0, column_ = 0, left_ = 0;
};

// Calls `work(Tiles)` from the pool's threads, until every tile has been handed out.
template <int N, class Work>
void deal_tiles(const Plane<N>& plane, int64_t tile_rows, int64_t tile_columns, const Work& work) {
  const Tiles all(plane.rows(), plane.columns(), tile_rows, tile_columns);
  const int64_t numel = plane.numel();
  const int64_t count = numel / (plane.rows() * plane.columns()) * all.down() * all.across();
  // Too few tiles to go round are left to `work` to divide. Otherwise, several tasks a thread
  // let the quick threads make up for one that starts late.
  const bool serial =
      thread_count() == 1 || (count < thread_count() && is_divisible(tile_rows, tile_columns));
  const int64_t most = serial ? 1 : lesser<int64_t>(count, 32 * thread_count());
  const int64_t each = (count - 1) / lesser(greater<int64_t>(numel / task_elements, 1), most) + 1;
  parallel_for((count - 1) / each + 1, [&](int64_t task) {
    work(all.range(task * each, lesser(each, count - task * each)));
  });
}

// Asks for huge pages under a large, dense output. If it is fresh, faulting it in 4 KiB at a
// time would take longer than the kernel does.
inline void prefer_huge_pages([[maybe_unused]] const Layout& output) {
#ifdef MADV_HUGEPAGE
  constexpr uintptr_t huge = 2 << 20;
  const int64_t units = output.numel() / output.lanes;
  if (units * output.itemsize < int64_t(2 * huge)) return;
  int64_t span = 1;
  for (int axis = 0; axis < output.rank; ++axis) {
    span += (output.extent(axis) - 1) * greater<int64_t>(output.strides[axis], 0);
  }
  if (span != units) return;
  const uintptr_t start = reinterpret_cast<uintptr_t>(output.address);
  const uintptr_t first = (start + huge - 1) & -huge,
                  end = (start + span * output.itemsize) & -huge;
  madvise(reinterpret_cast<void*>(first), end - first, MADV_HUGEPAGE);
#endif
}

}  // namespace opgen::cpu::fused
