// Cuts a GEMM's batch into slices that one launch can address with one stride a tensor.
#pragma once

#include <opgen/cuda/fused_pack.h>
#include <opgen/gemm.h>

namespace opgen::cuda::matmul {

using fused::ceil_div;

constexpr int64_t round_up(int64_t size, int64_t step) { return ceil_div(size, step) * step; }

// Evenly spaced matrices.
template <class T>
struct Matrices {
  T* data;
  int64_t row_stride, column_stride, batch_stride;

  OPGEN_HOST_DEVICE T* at(int64_t batch, int64_t row, int64_t column) const {
    return data + batch * batch_stride + row * row_stride + column * column_stride;
  }
  Matrices transposed() const { return {data, column_stride, row_stride, batch_stride}; }
};

// `count` neighbours along one batch axis. In row-major order they are `step` apart.
template <class Problem>
struct Slice {
  const Problem& problem;
  int axis;
  int64_t first, count, step;

  template <class T>
  Matrices<T> matrices(int role) const {
    const Matrix<T> matrix = problem.template matrix<T>(role, first);
    const int64_t batch_stride = count > 1 ? problem.axes[axis].strides[role] : 0;
    return {matrix.data, matrix.row_stride, matrix.column_stride, batch_stride};
  }
};

// Slices run along the longest axis, and hold up to `limit` matrices.
template <class Problem, class F>
void for_each_slice(const Problem& problem, int64_t limit, F visit) {
  int longest = 0;
  int64_t size = 1, step = 1;
  for (int axis = 0; axis < problem.batch_rank; ++axis) {
    if (problem.axes[axis].size >= size) {
      longest = axis, size = problem.axes[axis].size, step = 1;
    } else {
      step *= problem.axes[axis].size;
    }
  }
  for (int64_t other = 0; other < problem.batches / size; ++other) {
    for (int64_t start = 0; start < size; start += lesser(limit, size - start)) {
      const int64_t first = (other / step * size + start) * step + other % step;
      visit(Slice<Problem>{problem, longest, first, lesser(limit, size - start), step});
    }
  }
}

}  // namespace opgen::cuda::matmul
