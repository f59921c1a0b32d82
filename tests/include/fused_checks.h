// Runs a back end's cores on random shapes and layouts, against one element at a time.
// Each array is allocated to its exact size, so a sanitizer sees any overrun.
//
// The includer defines `CORE(name, arguments...)`, which calls a core, and `ALLOCATOR`.
#pragma once

#include <opgen/formula.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <vector>

using namespace opgen;
using Shape = std::vector<int64_t>;

int round_number;
int64_t draws;
int64_t below(int64_t limit) {
  return random_bits(round_number, draws++) % limit;
}

// Random contents in a random layout: axes permuted, reversed, stepped, padded or broadcast.
template <class T>
struct Array {
  Shape shape, strides;
  std::vector<T, ALLOCATOR<T>> units;
  int64_t origin = 0;

  Array(Shape sizes, bool broadcasts) : shape(sizes), strides(sizes.size()) {
    const int rank = int(shape.size());
    std::vector<int> order(rank);
    std::iota(order.rbegin(), order.rend(), 0);
    const bool plain = below(2);
    if (!plain && below(2)) std::swap(order[below(rank)], order[below(rank)]);
    int64_t stride = 1, last = 0;
    for (int axis : order) {
      const int lanes = axis == rank - 1 ? lanes_of<T> : 1;
      if (broadcasts && !plain && lanes == 1 && below(3) == 0) shape[axis] = 1;
      const int64_t extent = shape[axis] / lanes;
      if (!plain && below(6) == 0) stride = below(2) ? 2 * stride : stride + 1;
      strides[axis] = !plain && below(8) == 0 ? -stride : stride;
      if (strides[axis] < 0) origin += (extent - 1) * stride;
      last += (extent - 1) * stride;
      stride *= extent;
    }
    units.resize(last + 1);
    for (T& unit : units) {
      auto element = [] { return convert<T>(below(500) ? below(2001) / 8.f - 125 : 0.f / 0.f); };
      if constexpr (lanes_of<T> > 1) {
        unit = T(element(), element());
      } else {
        unit = element();
      }
    }
  }

  Tensor<T> out() {
    return {&units[origin], {shape.data(), int64_t(shape.size())}, strides.data()};
  }
  Tensor<const T> in() { return out(); }

  T& unit(const Shape& at) {
    int64_t offset = origin;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      offset +=
          at[axis] % shape[axis] / (axis + 1 == shape.size() ? lanes_of<T> : 1) * strides[axis];
    }
    return units[offset];
  }
  value_t<T> get(const Shape& at) { return load(&unit(at), 0, at.back() % lanes_of<T>); }

  template <RoundMode R = RoundMode::automatic, class V>
  void put(const Shape& at, V value, uint32_t random = 0) {
    const auto element = convert<T, R>(value, random);
    if constexpr (lanes_of<T> > 1) {
      unit(at) = at.back() % 2 ? T(unit(at)[0], element) : T(element, unit(at)[1]);
    } else {
      unit(at) = element;
    }
  }

  // Gaps between the elements count too.
  void must_equal(const Array& expected, const char* what) const {
    for (size_t i = 0; i < units.size(); ++i) {
      const auto a = load(&units[i], 0), b = load(&expected.units[i], 0);
      if (!memcmp(&units[i], &expected.units[i], sizeof(T)) || (a != a && b != b)) continue;
      fprintf(stderr, "%s: round %d differs at unit %zu\n", what, round_number, i);
      exit(1);
    }
  }
};

Shape random_shape(int64_t last_multiple) {
  const int64_t sizes[] = {1, 2, 3, 7, 16, 17, 33, 64, 100, 128, 200, 515, 1024, 9001, 20000};
  for (;;) {
    Shape shape(1 + below(4));
    for (int64_t& size : shape) size = sizes[below(std::size(sizes))];
    shape.back() *= last_multiple;
    if (product({shape.data(), int64_t(shape.size())}) <= 70000) return shape;
  }
}

// Calls `visit(position, row-major index)`.
template <class Visit>
void for_each(const Shape& shape, Visit visit) {
  Shape at(shape.size());
  for (int64_t index = 0, axis = 0; axis >= 0; ++index) {
    visit(at, index);
    for (axis = shape.size() - 1; axis >= 0 && ++at[axis] == shape[axis]; --axis) at[axis] = 0;
  }
}

struct SumAndDifference {
  template <class A, class B>
  OPGEN_HOST_DEVICE auto operator()(A a, B b, int32_t missing) const {
    return values(float(a) + float(b) + missing, float(a) - float(b));
  }
};

template <class A, class B, class Sum, class Difference, RoundMode R>
void check_cast(const Shape& shape = random_shape(std::max(lanes_of<A>, lanes_of<Sum>))) {
  Array<A> a(shape, true);
  Array<B> b(shape, true);
  Array<Sum> sum(shape, false), expected_sum = sum;
  Array<Difference> difference(shape, false), expected_difference = difference;
  for_each(shape, [&](const Shape& at, int64_t index) {
    const auto results = SumAndDifference{}(a.get(at), b.get(at), 0);
    expected_sum.template put<R>(at, get<0>(results), random_bits(7, index));
    expected_difference.put(at, get<1>(results));
  });
  CORE(fused_cast, SumAndDifference{},
       values(Output<Sum, R>{sum.out(), 7}, Output<Difference>{difference.out()}), a.in(), b.in(),
       Tensor<const absent>{});
  sum.must_equal(expected_sum, "sum");
  difference.must_equal(expected_difference, "difference");
}

// Takes each block's greatest and least values, and shifts the block by them and by an input.
template <class V>
struct Centre {
  OPGEN_HOST_DEVICE auto keep(V x) const { return values(x); }
  OPGEN_HOST_DEVICE auto reduce(V x) const { return values(x, -x); }
  OPGEN_HOST_DEVICE auto per_block(V high, V minus_low, float bias) const {
    return values(high / 32.f, (high - minus_low) / 2 + bias);
  }
  template <class C>
  OPGEN_HOST_DEVICE auto per_element(V x, C centre) const {
    return values((x - centre) / 16);
  }
};

// Without a `block`, its length is drawn too.
template <class X, class Q, class Scale, RoundMode R>
void check_blocks(const Shape& shape = random_shape(lanes_of<Q>), int64_t block = 0) {
  const int64_t lengths[] = {1, 3, 16, 32, 33, 128, 1000, 5000, shape.back(), shape.back() + 5};
  if (block == 0) block = lengths[below(std::size(lengths))];
  Shape blocks = shape;
  blocks.back() = (shape.back() - 1) / block + 1;
  if (blocks.back() % lanes_of<Scale> != 0) return;

  Array<X> x(shape, true);
  Array<float> bias(blocks, true);
  Array<Q> q(shape, false), expected_q = q;
  Array<Scale> scale(blocks, false), expected_scale = scale;
  const Centre<value_t<X>> formula;
  for_each(blocks, [&](const Shape& at, int64_t index) {
    const int64_t first = at.back() * block, end = std::min(first + block, shape.back());
    Shape element = at;
    int64_t& column = element.back() = first;
    value_t<X> high = x.get(element), minus_low = -high;
    for (; column < end; ++column) {
      high = fn::max(high, x.get(element));
      minus_low = fn::max(minus_low, -x.get(element));
    }
    const auto results = formula.per_block(high, minus_low, bias.get(at));
    expected_scale.template put<R>(at, get<0>(results), random_bits(8, index));
    for (column = first; column < end; ++column) {
      const auto value = get<0>(formula.per_element(x.get(element), get<1>(results)));
      const int64_t position = index / blocks.back() * shape.back() + column;
      expected_q.template put<R>(element, value, random_bits(9, position));
    }
  });
  CORE(fused_blocks, formula, q.out().sizes(), block, values(Output<Q, R>{q.out(), 9}),
       values(Output<Scale, R>{scale.out(), 8}), values(x.in()), values(bias.in()));
  q.must_equal(expected_q, "elements");
  scale.must_equal(expected_scale, "blocks");
}

// Reduces nothing, and only repeats each block's input.
struct Rescale {
  OPGEN_HOST_DEVICE auto keep(int32_t q) const { return values(q); }
  OPGEN_HOST_DEVICE auto reduce(int32_t) const { return values(); }
  OPGEN_HOST_DEVICE auto per_block(float scale) const { return values(scale / 7); }
  OPGEN_HOST_DEVICE auto per_element(int32_t q, float scale) const { return values(q * scale); }
};

template <class Q, class Y, RoundMode R>
void check_repeats() {
  const Shape shape = random_shape(lanes_of<Q>);
  const int64_t lengths[] = {1, 2, 3, 16, 100, 9001, shape.back()};
  const int64_t block = lengths[below(std::size(lengths))];
  Shape blocks = shape;
  blocks.back() = (shape.back() - 1) / block + 1;

  Array<Q> q(shape, true);
  Array<float> scale(blocks, true);
  Array<Y> y(shape, false), expected = y;
  for_each(shape, [&](const Shape& at, int64_t index) {
    Shape its_block = at;
    its_block.back() /= block;
    expected.template put<R>(at, q.get(at) * (scale.get(its_block) / 7), random_bits(5, index));
  });
  CORE(fused_blocks, Rescale{}, y.out().sizes(), block, values(Output<Y, R>{y.out(), 5}), values(),
       values(q.in()), values(scale.in()));
  y.must_equal(expected, "repeats");
}

void check_random_layouts() {
  check_cast<float, float16, float8_e4m3fn, double, RoundMode::stochastic>();
  check_cast<float4_e2m1fn_x2, int8_t, int4_x2, float16, RoundMode::rint>();
  check_blocks<bfloat16, int8_t, float, RoundMode::rint>();
  check_blocks<int64_t, int4_x2, int4_x2, RoundMode::stochastic>();
  check_repeats<int4_x2, bfloat16, RoundMode::stochastic>();
}

void repeat(void (*checks)(), int rounds) {
  for (; round_number < rounds; ++round_number) {
    draws = 0;
    checks();
  }
  printf("%d rounds agree\n", round_number);
}
