// The expression language on the host, as `opgen/expr/functions.py` defines it. Where
// Python would raise, or its integer would outgrow 64 bits, these throw.
#pragma once

#include <opgen/arguments.h>
#include <opgen/formula.h>

namespace opgen {

// Sizes that were worked out, and so belong to no tensor.
struct Shape {
  int64_t count = 0;
  int64_t items[max_rank];

  Shape() {}
  Shape(Dims sizes) { append(sizes); }
  Shape(const Shape& other) : Shape(Dims(other)) {}
  operator Dims() const { return {items, count}; }

  void append(int64_t size) {
    if (count == max_rank) refuse(Fault::value, "a shape is limited to ", max_rank, " axes");
    items[count++] = size;
  }
  void append(Dims sizes) {
    for (int64_t size : sizes) append(size);
  }
};

inline bool operator==(Dims a, Dims b) {
  bool same = a.count == b.count;
  for (int64_t i = 0; same && i < a.count; ++i) same = a[i] == b[i];
  return same;
}
inline bool operator!=(Dims a, Dims b) { return !(a == b); }

namespace checked {

template <class... Ts>
using number_t = std::conditional_t<(std::is_floating_point_v<Ts> || ...), double, int64_t>;
template <class T>
constexpr bool is_whole = std::is_integral_v<T>;

[[noreturn]] inline void too_large() { refuse(Fault::value, "a size does not fit in 64 bits"); }

constexpr int64_t narrow(__int128 exact) {
  if (exact != int64_t(exact)) too_large();
  return int64_t(exact);
}

template <class T>
constexpr T divisor(T value) {
  if (value == 0) refuse(Fault::value, "a size divides by zero");
  return value;
}

// Works an operation out exactly, for integers, before it is narrowed.
template <class A, class B, class Operation>
constexpr number_t<A, B> exactly(A a, B b, Operation operation) {
  if constexpr (is_whole<number_t<A, B>>) {
    return narrow(operation(__int128(a), __int128(b)));
  } else {
    return operation(double(a), double(b));
  }
}

template <class A, class B>
constexpr auto add(A a, B b) {
  return exactly(a, b, [](auto x, auto y) { return x + y; });
}
template <class A, class B>
constexpr auto sub(A a, B b) {
  return exactly(a, b, [](auto x, auto y) { return x - y; });
}
template <class A, class B>
constexpr auto mul(A a, B b) {
  return exactly(a, b, [](auto x, auto y) { return x * y; });
}
template <class T>
constexpr auto negate(T value) {
  return mul(value, -1);
}
constexpr double div(double a, double b) { return a / divisor(b); }

template <class A, class B>
constexpr number_t<A, B> floor_div(A a, B b) {
  if constexpr (is_whole<number_t<A, B>>) {
    const int64_t x = a, y = divisor(b);
    return y == -1 ? negate(x) : x / y - (x % y != 0 && (x < 0) != (y < 0));
  } else {
    return fn::floor_div(double(a), double(divisor(b)));
  }
}

template <class A, class B>
constexpr number_t<A, B> mod(A a, B b) {
  if constexpr (is_whole<number_t<A, B>>) {
    const int64_t y = divisor(b), rest = y == -1 ? 0 : a % y;
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  } else {
    return fn::mod(double(a), double(divisor(b)));
  }
}

template <class A, class B>
constexpr number_t<A, B> pow(A base, B exponent) {
  if constexpr (is_whole<number_t<A, B>>) {
    if (exponent < 0) refuse(Fault::value, "an integer's power must not be negative");
    int64_t power = 1;
    // Past 64 factors, only 0, 1 and -1 have not overflowed.
    for (int64_t left = exponent > 64 ? 64 + exponent % 2 : exponent; left > 0; --left) {
      power = mul(power, base);
    }
    return power;
  } else {
    return fn::pow(double(base), double(exponent));
  }
}

constexpr int64_t shift_count(int64_t count) {
  if (count < 0) refuse(Fault::value, "a shift's count must not be negative");
  return count;
}
constexpr int64_t shift_left(int64_t value, int64_t count) {
  if (count >= 64) too_large();
  return narrow(value * (__int128(1) << shift_count(count)));
}
constexpr int64_t shift_right(int64_t value, int64_t count) {
  return value >> (count > 63 ? 63 : shift_count(count));
}

template <class A, class B>
constexpr number_t<A, B> min(A a, B b) {
  return a != a || a <= b ? number_t<A, B>(a) : number_t<A, B>(b);
}
template <class A, class B>
constexpr number_t<A, B> max(A a, B b) {
  return a != a || a >= b ? number_t<A, B>(a) : number_t<A, B>(b);
}
template <class T, class Low, class High>
constexpr auto clamp(T value, Low low, High high) {
  return min(max(value, low), high);
}
template <class T>
constexpr number_t<T> abs(T value) {
  return value < 0 ? negate(value) : value;
}
template <class T>
constexpr auto relu(T value) {
  return max(value, 0);
}

constexpr int64_t gcd(int64_t a, int64_t b) { return b == 0 ? abs(a) : gcd(b, mod(a, b)); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return floor_div(a, b) + (mod(a, b) != 0); }
constexpr int64_t round_up(int64_t a, int64_t b) { return mul(ceil_div(a, b), b); }
constexpr bool aligned(int64_t value, int64_t multiple) { return mod(value, multiple) == 0; }

constexpr int64_t whole(double value) {
  if (!(value >= -0x1p63 && value < 0x1p63)) too_large();
  return int64_t(value);
}
constexpr int64_t floor(double value) { return whole(value) - (double(whole(value)) > value); }
constexpr int64_t ceil(double value) { return whole(value) + (double(whole(value)) < value); }
constexpr int64_t rint(double value) {
  const double rest = value - double(floor(value));
  return floor(value) + (rest > 0.5 || (rest == 0.5 && floor(value) % 2 != 0));
}

inline int64_t len(Dims sizes) { return sizes.count; }
template <class T>
int64_t len(Span<T> list) {
  return list.count;
}

template <class T>
const T& at(Span<T> list, int64_t index) {
  if (index < -list.count || index >= list.count) {
    refuse(Fault::value, "index ", index, " is out of range for ", list.count, " items");
  }
  return list[index < 0 ? index + list.count : index];
}
inline int64_t at(const Shape& shape, int64_t index) { return at(Dims(shape), index); }

template <class T>
int64_t size(const Tensor<T>& tensor, int64_t axis) {
  return is_absent<T> ? 0 : at(tensor.sizes(), axis);
}

inline bool contains(Dims sizes, int64_t value) {
  bool found = false;
  for (int64_t size : sizes) found |= size == value;
  return found;
}

inline int64_t product(Dims sizes) {
  if (contains(sizes, 0)) return 0;
  int64_t total = 1;
  for (int64_t size : sizes) total = mul(total, size);
  return total;
}

// All but the first `before` and the last `after`.
inline Dims between(Dims sizes, int64_t before, int64_t after) {
  return {sizes.items + before, max(sizes.count - before - after, 0)};
}

template <class... Items>
Shape shape(const Items&... items) {
  Shape result;
  (result.append(items), ...);
  return result;
}

}  // namespace checked

}  // namespace opgen
