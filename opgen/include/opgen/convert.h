// Conversions between all dtypes, for host and device.
//
// These define the bits. A core may convert several elements with one hardware
// instruction where that gives the same.
#pragma once

#include <opgen/formats.h>
#include <opgen/tensor.h>

namespace opgen {

// The largest finite value.
template <class T>
constexpr value_t<T> largest = value_t<T>(format_t<T>::largest);

// What `automatic` stands for, in a cast to `To`.
template <class To, RoundMode R>
constexpr RoundMode rounding_of = R != RoundMode::automatic ? R
                                  : format_t<To>::is_float  ? RoundMode::rint
                                                            : RoundMode::trunc;

// Whether a cast to `To` clamps all that is out of range, infinities too.
template <class To, Overflow O>
constexpr bool saturates =
    O == Overflow::saturate || (O == Overflow::automatic && !format_t<To>::has_infinity);

// The exact value of an element.
template <class T>
OPGEN_HOST_DEVICE value_t<T> decode(T element) {
  return value_t<T>(element);
}

// The value in one lane of a unit of storage, or 0 if the tensor is absent.
template <class T>
OPGEN_HOST_DEVICE value_t<T> load(const T* base, int64_t unit_offset, int lane = 0) {
  if constexpr (is_absent<T>) {
    return 0;
  } else if constexpr (lanes_of<T> > 1) {
    return decode(base[unit_offset][lane]);
  } else if constexpr (std::is_same_v<T, bool>) {
    // Array libraries take any other byte than 0 for true, and C++ does not.
    return reinterpret_cast<const uint8_t*>(base)[unit_offset] != 0;
  } else {
    return decode(base[unit_offset]);
  }
}

// `value`, which is of any C++ number type, rounded once. For a packed type this gives one element.
// `random` matters to stochastic rounding alone: see `random_bits`.
template <class To, RoundMode R = RoundMode::automatic, Overflow O = Overflow::automatic, class V>
OPGEN_HOST_DEVICE element_t<To> convert(V value, uint32_t random = 0) {
  using Element = element_t<To>;
  if constexpr (std::is_same_v<Element, bool>) {
    return value != V(0);
  } else {
    const auto code =
        encode<format_t<To>, rounding_of<To, R>, saturates<To, O>>(+decode(value), random);
    if constexpr (std::is_floating_point_v<Element>) {
      return bit_cast<Element>(code);
    } else if constexpr (std::is_integral_v<Element>) {
      return Element(code);
    } else {
      return from_bits<Element>(code & Element::mask);
    }
  }
}

// A tensor to be written, and how values are cast into it.
template <class T, RoundMode R = RoundMode::automatic, Overflow O = Overflow::automatic>
struct Output {
  using Type = T;
  static constexpr RoundMode rounding = R;
  static constexpr Overflow overflow = O;
  static constexpr bool is_stochastic = R == RoundMode::stochastic;

  Tensor<T> tensor;
  uint64_t seed = 0;
};

}  // namespace opgen
