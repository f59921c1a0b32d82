// A matrix product as the CPU and CUDA cores see it: `numpy.matmul`'s ranks, transposes
// and broadcasts, reduced to a batch of m x k by k x n matrices and their strides.
#pragma once

#include <opgen/convert.h>
#include <opgen/tensor.h>

namespace opgen {

// One side of `@`: `w`, `w.T` or `(w * block_repeat(scale, block))[.T]`. Scales and packing
// run along the stored last axis, and `transposed` swaps the last two.
template <class T, class S = absent>
struct Operand {
  Tensor<const T> data;
  Tensor<const S> scale;
  int64_t block;
  bool transposed;
};

template <class T>
constexpr bool is_integer_factor = std::is_integral_v<value_t<T>>;

// The type in which products are summed, given the element types and those of any scales.
template <class A, class B, class ScaleA = absent, class ScaleB = absent>
using accumulator_t = std::conditional_t<
    is_integer_factor<A> && is_integer_factor<B> && is_absent<ScaleA> && is_absent<ScaleB>,
    std::conditional_t<sizeof(A) == 1 && sizeof(B) == 1, int32_t, int64_t>,
    std::conditional_t<std::is_same_v<A, double> || std::is_same_v<B, double> ||
                           std::is_same_v<ScaleA, double> || std::is_same_v<ScaleB, double>,
                       double, float>>;

// The type that an epilogue computes in. A double loses no bit of an `int32` sum.
template <class Sum, class Out, class... Operands>
using epilogue_real_t =
    std::conditional_t<(std::is_integral_v<Sum> && !std::is_same_v<value_t<Out>, float>) ||
                           (std::is_same_v<Sum, double> || ... || std::is_same_v<Operands, double>),
                       double, float>;

// One matrix of a batch. Strides count units of storage, and are 0 along an axis that is
// broadcast or has one element.
template <class T>
struct Matrix {
  T* data;
  int64_t row_stride, column_stride;

  OPGEN_HOST_DEVICE T* at(int64_t row, int64_t column) const {
    return data + row * row_stride + column * column_stride;
  }
  OPGEN_HOST_DEVICE Matrix transposed() const { return {data, column_stride, row_stride}; }
};

// One matrix of an `Operand`, with K along its columns: `a` as m x k, or `b` as n x k.
template <class T, class S = absent>
struct Factor {
  Matrix<const T> data;
  Matrix<const S> scale;
  int64_t block;
  // Whether K is the stored last axis, along which scales and packing run.
  bool along_k;

  // The element's exact value, times its scale.
  template <class Accumulator>
  OPGEN_HOST_DEVICE Accumulator value(int64_t row, int64_t k) const {
    auto offset = [&](const auto& matrix, int64_t group) {
      return along_k ? row * matrix.row_stride + k / group * matrix.column_stride
                     : row / group * matrix.row_stride + k * matrix.column_stride;
    };
    const int lane = int((along_k ? k : row) % lanes_of<T>);
    auto element = Accumulator(load(data.data, offset(data, lanes_of<T>), lane));
    if constexpr (!is_absent<S>) element *= Accumulator(load(scale.data, offset(scale, block), 0));
    return element;
  }
};

// The geometry of one call, with `Extras` operands of the epilogue.
//
// Batch axes of one element are dropped, neighbours are merged where every stride allows,
// and an axis that `b` does not vary along is folded into `m` if the others can follow.
template <int Extras>
struct GemmProblem {
  // Indices of `views`. The epilogue's operands follow `out`.
  enum Role { a, a_scale, b, b_scale, out, extra };
  static constexpr int view_count = extra + Extras;

  // `a` and its scale are m x k, `b` and its scale n x k, and the rest m x n.
  struct View {
    void* address;
    int64_t row_stride, column_stride;
  };
  struct Axis {
    int64_t size;
    int64_t strides[view_count];
  };

  int64_t m, n, k;
  // The product of the axes' sizes.
  int64_t batches;
  int batch_rank;
  // Outermost first.
  Axis axes[max_rank];
  View views[view_count];
  int64_t a_block, b_block;
  bool a_along_k, b_along_k;

  template <class A, class SA, class B, class SB, class... E>
  GemmProblem(const Operand<A, SA>& left, const Operand<B, SB>& right, const Layout& output,
              const Tensor<const E>&... extras) {
    const Layout* layouts[] = {&left.data, &left.scale, &right.data, &right.scale, &output,
                               &extras...};
    a_along_k = !left.transposed || left.data.rank == 1;
    b_along_k = right.transposed || right.data.rank == 1;
    // As in `quantize_blocks`, a block of 0 is the whole row.
    a_block = left.block > 0 ? left.block : INT64_MAX;
    b_block = right.block > 0 ? right.block : INT64_MAX;
    describe(layouts);
    if (a_along_k || (lanes_of<A> == 1 && is_absent<SA>)) fold_into_rows();
    for (int axis = 0; axis < batch_rank; ++axis) batches *= axes[axis].size;
  }

  bool empty() const { return m == 0 || n == 0 || batches == 0; }

  template <class T>
  OPGEN_HOST_DEVICE Matrix<T> matrix(int role, int64_t batch) const {
    int64_t offset = 0;
    for (int axis = batch_rank - 1; axis > 0; batch /= axes[axis--].size) {
      offset += batch % axes[axis].size * axes[axis].strides[role];
    }
    if (batch_rank > 0) offset += batch * axes[0].strides[role];
    const View& view = views[role];
    return {static_cast<T*>(view.address) + offset, view.row_stride, view.column_stride};
  }

  template <class T, class S>
  OPGEN_HOST_DEVICE Factor<T, S> left(int64_t batch) const {
    return {matrix<const T>(a, batch), matrix<const S>(a_scale, batch), a_block, a_along_k};
  }

  template <class T, class S>
  OPGEN_HOST_DEVICE Factor<T, S> right(int64_t batch) const {
    return {matrix<const T>(b, batch), matrix<const S>(b_scale, batch), b_block, b_along_k};
  }

 private:
  // The stride of the axis that is `back` from the end, as broadcasting reads it.
  static int64_t stride_of(const Layout& tensor, int back) {
    return back > tensor.rank || tensor.size(-back) == 1 ? 0 : tensor.stride(-back);
  }

  void describe(const Layout* const* layouts) {
    // A 1-D operand has no axis in the output.
    const int has_m = layouts[a]->rank > 1, has_n = layouts[b]->rank > 1;
    m = has_m ? layouts[out]->size(-1 - has_n) : 1;
    n = has_n ? layouts[out]->size(-1) : 1;
    k = layouts[a]->size(a_along_k ? -1 : -2);
    for (int role = 0; role < view_count; ++role) {
      const Layout& tensor = *layouts[role];
      const bool along_k = role < b ? a_along_k : b_along_k;
      if (role < out) {
        views[role] = {tensor.address, stride_of(tensor, along_k ? 2 : 1),
                       stride_of(tensor, along_k ? 1 : 2)};
      } else {
        views[role] = {tensor.address, has_m ? stride_of(tensor, 1 + has_n) : 0,
                       has_n ? stride_of(tensor, 1) : 0};
      }
    }
    batches = 1;
    batch_rank = 0;
    for (int back = layouts[out]->rank - has_m - has_n; back > 0; --back) {
      Axis axis{layouts[out]->size(-back - has_m - has_n), {}};
      for (int role = 0; role < view_count; ++role) {
        axis.strides[role] = stride_of(*layouts[role], back + (role < out ? 2 : has_m + has_n));
      }
      if (axis.size != 1) append(axis);
    }
  }

  void append(Axis axis) {
    bool merges = batch_rank > 0;
    for (int role = 0; merges && role < view_count; ++role) {
      merges = axes[batch_rank - 1].strides[role] == axis.strides[role] * axis.size;
    }
    if (merges) axis.size *= axes[--batch_rank].size;
    axes[batch_rank++] = axis;
  }

  void fold_into_rows() {
    if (batch_rank == 0) return;
    const Axis& axis = axes[batch_rank - 1];
    auto has_m = [](int role) { return role != b && role != b_scale; };
    for (int role = 0; role < view_count; ++role) {
      const int64_t needed = has_m(role) ? m * views[role].row_stride : 0;
      if (axis.strides[role] != needed && !(has_m(role) && m == 1)) return;
    }
    for (int role = 0; role < view_count; ++role) {
      if (has_m(role) && m == 1) views[role].row_stride = axis.strides[role];
    }
    m *= axis.size;
    --batch_rank;
  }
};

template <class A, class SA, class B, class SB, class... E>
GemmProblem(const Operand<A, SA>&, const Operand<B, SB>&, const Layout&, const Tensor<const E>&...)
    -> GemmProblem<sizeof...(E)>;

}  // namespace opgen
