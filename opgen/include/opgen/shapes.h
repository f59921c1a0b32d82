// The shapes that `compute` infers, as `opgen/runtime/shapes.py` does for Python.
#pragma once

#include <opgen/sizes.h>

namespace opgen::checked {

inline Shape broadcast_shapes(Dims a, Dims b, const char* name) {
  Shape result = a.count >= b.count ? a : b;
  const Dims other = a.count >= b.count ? b : a;
  for (int64_t i = 0; i < other.count; ++i) {
    int64_t& size = result.items[result.count - other.count + i];
    if (size == 1) size = other[i];
    if (other[i] != 1 && other[i] != size) {
      refuse(Fault::value, "'", name, "' has ", b, ", which does not broadcast with ", a);
    }
  }
  return result;
}

// Takes names and tensors in turn. An absent tensor has no axes.
inline Shape broadcast() { return {}; }
template <class... Rest>
Shape broadcast(const char* name, const Layout& tensor, const Rest&... rest) {
  return broadcast_shapes(broadcast(rest...), tensor.sizes(), name);
}

inline void check_broadcast(const char* name, const Layout& tensor, Dims shape) {
  if (broadcast_shapes(shape, tensor.sizes(), name) != shape) {
    refuse(Fault::value, "'", name, "' has shape ", tensor.sizes(),
           ", which does not broadcast to ", shape);
  }
}

inline void check_shape(const char* name, const Layout& tensor, Dims shape) {
  if (tensor.sizes() != shape) {
    refuse(Fault::value, "'", name, "' has shape ", tensor.sizes(), ", but needs ", shape);
  }
}

template <class T>
void check_length(const char* name, Span<T> list, int64_t length) {
  if (list.count != length) refuse(Fault::value, "'", name, "' needs ", length, " tensors");
}

// The shape of `a @ b`, where either may have its last two axes swapped.
inline Shape product_shape(const char* a_name, const Layout& a, bool a_transposed,
                           const char* b_name, const Layout& b, bool b_transposed) {
  if (a.rank == 0 || b.rank == 0) refuse(Fault::value, "an operand of '@' needs an axis");
  const int64_t k = a.size(a.rank > 1 && a_transposed ? -2 : -1);
  if (k != b.size(b.rank > 1 && !b_transposed ? -2 : -1)) {
    refuse(Fault::value, "'", a_name, "' has shape ", a.sizes(), " and '", b_name, "' has shape ",
           b.sizes(), ", whose inner sizes differ");
  }
  Shape result = broadcast_shapes(between(a.sizes(), 0, 2), between(b.sizes(), 0, 2), b_name);
  if (a.rank > 1) result.append(a.size(a_transposed ? -1 : -2));
  if (b.rank > 1) result.append(b.size(b_transposed ? -2 : -1));
  return result;
}

template <class... Scales>
int64_t block_size(Dims shape, int64_t block, const Scales&... scales) {
  if (block < 0) refuse(Fault::value, "a block's size is ", block, ", but must not be negative");
  const bool by_element = ((scales.rank > 0 && scales.size(-1) != 1) || ...);
  return block > 0 ? block : by_element || shape.count == 0 ? 1 : max(at(shape, -1), 1);
}

inline Shape blocks_of(Dims shape, int64_t block) {
  Shape result = shape;
  if (shape.count > 0) result.items[shape.count - 1] = ceil_div(at(shape, -1), block);
  return result;
}

}  // namespace opgen::checked
