// The borrowed view of an array that launch stubs take.
#pragma once

#include <opgen/base.h>
#include <opgen/error.h>

namespace opgen {

// NumPy's limit, and PyTorch's for most of its ops.
constexpr int max_rank = 64;

// Borrowed items, such as a shape or a list argument.
template <class T>
struct Span {
  const T* items = nullptr;
  int64_t count = 0;

  constexpr Span() = default;
  constexpr Span(const T* items, int64_t count) : items(items), count(count) {}
  template <int64_t N>
  constexpr Span(const T (&array)[N]) : items(array), count(N) {}

  const T* begin() const { return items; }
  const T* end() const { return items + count; }
  const T& operator[](int64_t i) const { return items[i]; }
};

using Dims = Span<int64_t>;

inline int64_t product(Dims sizes) {
  int64_t total = 1;
  for (int64_t size : sizes) total *= size;
  return total;
}

// A tensor's geometry, without its element type.
//
// `shape` counts elements and `strides` count units of storage. They differ only for
// a packed type: along its last axis, element `i` lies in unit `i / 2`. Strides may be
// negative or zero. `data` is aligned to the size of one unit.
struct Layout {
  void* address = nullptr;
  int rank = 0;
  const int64_t* shape = nullptr;
  const int64_t* strides = nullptr;
  int itemsize = 1;
  int lanes = 1;
  // The CUDA device's ordinal. Host memory ignores it.
  int device = 0;

  Dims sizes() const { return {shape, rank}; }
  int64_t numel() const { return product(sizes()); }
  // A negative axis counts from the end.
  int64_t size(int axis) const { return shape[axis < 0 ? axis + rank : axis]; }
  int64_t stride(int axis) const { return strides[axis < 0 ? axis + rank : axis]; }
  // Units of storage along an axis.
  int64_t extent(int axis) const { return axis == rank - 1 ? shape[axis] / lanes : shape[axis]; }
};

// `Tensor<const T>` is read, `Tensor<T>` is written, and `Tensor<const absent>{}` is an
// optional tensor that was not given.
template <class T>
struct Tensor : Layout {
  using Element = std::remove_const_t<T>;

  Tensor() = default;
  Tensor(T* data, Dims shape, const int64_t* strides, int device = 0)
      : Layout{const_cast<Element*>(data), int(shape.count), shape.items, strides,
               int(sizeof(T)), lanes_of<Element>, device} {}
  template <class U, class = std::enable_if_t<std::is_same_v<const U, T>>>
  Tensor(const Tensor<U>& writable) : Layout(writable) {}

  T* data() const { return static_cast<T*>(address); }
};

// Asks the caller for a fresh, dense copy of `tensor`. Python makes one and calls again.
[[noreturn]] inline void needs_copy(const Layout& tensor, const char* name, const char* need) {
  fail_on(tensor.shape, Fault::layout, "'%s' %s", name, need);
}

}  // namespace opgen
