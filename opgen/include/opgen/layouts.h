// The strides and alignment that a user's kernel is promised.
#pragma once

#include <opgen/sizes.h>

namespace opgen {

namespace checked {

// The one stride of the axes from `start` up to `stop`. Along an axis of one element,
// whose own stride means nothing, it is the stride that a dense tensor would have.
inline int64_t stride_along(const Layout& tensor, int64_t start, int64_t stop) {
  if (tensor.rank == 0 || stop < start) return 0;
  for (int64_t axis = stop - 1; axis >= start; --axis) {
    if (tensor.extent(int(axis)) > 1) return tensor.strides[axis];
  }
  for (int axis = int(stop); axis < tensor.rank; ++axis) {
    if (tensor.extent(axis) > 1) return tensor.extent(axis) * tensor.strides[axis];
  }
  return 1;
}

inline int64_t stride_along(const Layout& tensor, int64_t axis) {
  if (tensor.rank == 0) return 0;
  const int64_t start = &at(tensor.sizes(), axis) - tensor.shape;
  return stride_along(tensor, start, start + 1);
}

// Whether the pointer, and the stride of each (start, stop) pair of `free` axes, is a
// multiple of `bytes`.
template <class Tensors, class... Axes>
bool is_aligned(const Tensors& tensors, int64_t bytes, Axes... free) {
  const int64_t ends[] = {0, free...};
  bool holds = true;
  each_tensor(tensors, [&](const Layout& tensor) {
    if (tensor.numel() == 0) return;
    holds &= aligned(intptr_t(tensor.address), bytes);
    for (int i = 1; i < int(sizeof...(free)); i += 2) {
      const int64_t start = ends[i], stop = ends[i + 1];
      if (checked::product(between(tensor.sizes(), start, tensor.rank - stop)) == 1) continue;
      holds &= aligned(stride_along(tensor, start, stop) * tensor.itemsize, bytes);
    }
  });
  return holds;
}

}  // namespace checked

// Asks for a copy of a tensor that is not dense, but for each (start, stop) pair of `free`
// axes, which need only collapse to one stride.
template <class Tensors, class... Axes>
void require_dense(const char* name, const char* need, const Tensors& tensors, Axes... free) {
  const int64_t ends[] = {0, free...};
  each_tensor(tensors, [&](const Layout& tensor) {
    if (tensor.numel() == 0) return;
    int64_t expected = 1, inner = tensor.rank;
    for (int axis = tensor.rank - 1; axis >= 0; --axis) {
      if (tensor.extent(axis) == 1) continue;
      // The innermost axis of a group that has several elements sets the group's stride.
      bool is_free = false;
      for (int i = 1; i < int(sizeof...(free)); i += 2) {
        is_free |= ends[i] <= axis && axis < ends[i + 1] && ends[i + 1] <= inner;
      }
      if (!is_free && tensor.strides[axis] != expected) needs_copy(tensor, name, need);
      expected = tensor.strides[axis] * tensor.extent(axis);
      inner = axis;
    }
  });
}

template <class Tensors, class... Axes>
void require_aligned(const char* name, const Tensors& tensors, int64_t bytes, Axes... free) {
  each_tensor(tensors, [&](const auto& tensor) {
    if (checked::is_aligned(tensor, bytes, free...)) return;
    fail_on(tensor.shape, Fault::layout, "'%s' must have its address%s aligned to %lld bytes", name,
            sizeof...(free) ? " and strides" : "", (long long)bytes);
  });
}

}  // namespace opgen
