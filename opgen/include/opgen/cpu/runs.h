// Conversions of consecutive elements: vectorised loops over convert.h, or the processor's own
// instructions where they give the same bits.
#pragma once

#include <opgen/convert.h>
#include <opgen/cpu/bytes.h>
#include <opgen/cpu/half.h>

namespace opgen::cpu {

// Elements converted at a time. They fill whole registers at every width, so no loop has a tail.
constexpr int pack_size = 64;

// The values of one pack. Most types are decoded as they are asked for, so that the compiler
// sees how narrow an integer is.
template <class T, class = void>
class PackReader {
 public:
  OPGEN_INLINE explicit PackReader(const void* pack) : pack_(static_cast<const T*>(pack)) {}
  OPGEN_INLINE value_t<T> operator[](int i) const { return load(pack_, i); }

 private:
  const T* pack_;
};

using Shorts = simd::Vector<uint16_t>;

// Whether each code of a format, shifted, is a float16 that is a fixed power of two away.
template <class Format, bool = Format::is_float>
constexpr bool widens_as_half = false;
template <class Format>
constexpr bool widens_as_half<Format, true> =
    half::has_instructions &&
    Format::magnitude_bits - Format::mantissa_bits <= (Format::has_infinity ? 5 : 4);

template <class F>
class PackReader<Narrow<F>, std::enable_if_t<widens_as_half<F>>> {
 public:
  OPGEN_INLINE explicit PackReader(const void* pack) {
    const uint16_t* halves = static_cast<const uint16_t*>(pack);
    alignas(64) uint16_t shifted[pack_size];
    if constexpr (F::width <= 8) {
#pragma GCC unroll 8
      for (int i = 0; i < pack_size; i += simd::lanes<Shorts>) {
        const Shorts codes = simd::read_bytes_as_shorts(static_cast<const char*>(pack) + i);
        simd::write(shifted + i, as_halves(codes));
      }
      halves = shifted;
    }
    constexpr float scale = power_of_two<float>(format_t<float16>::bias - F::bias);
#pragma GCC unroll 16
    for (int i = 0; i < pack_size; i += simd::lanes<half::Floats>) {
      simd::write(values_ + i, half::widen(simd::read<half::Halves>(halves + i)) * scale);
    }
  }
  OPGEN_INLINE float operator[](int i) const { return values_[i]; }

 private:
  static OPGEN_INLINE Shorts as_halves(Shorts codes) {
    using Signed = simd::Vector<int16_t>;
    constexpr int gap = 10 - F::mantissa_bits;
    constexpr uint16_t magnitude = F::top_code << gap, nan = format_t<float16>::nan_code;
    // The arithmetic shift leaves the sign on top, and copies of it to be cleared.
    const Shorts shifted = Shorts(Signed(codes << (16 - F::width)) >> (16 - F::width - gap));
    const Shorts halves = shifted & uint16_t(0x8000 | magnitude);
    if constexpr (F::specials == Specials::top_is_nan) {
      return (shifted & magnitude) == magnitude ? halves | nan : halves;
    } else if constexpr (F::specials == Specials::negative_zero_is_nan) {
      return halves == 0x8000 ? halves | nan : halves;
    } else {
      return halves;
    }
  }

  alignas(64) float values_[pack_size];
};

// One shuffle puts zeros under the codes, where the compiler would widen and then shift.
template <>
class PackReader<bfloat16> {
 public:
  OPGEN_INLINE explicit PackReader(const void* pack) {
    constexpr int lanes = simd::lanes<Shorts>;
#pragma GCC unroll 8
    for (int i = 0; i < pack_size; i += lanes) {
      const Shorts codes = simd::read<Shorts>(static_cast<const uint16_t*>(pack) + i);
      simd::write(values_ + i, simd::shuffle<simd::Zip<0>>(Shorts{}, codes));
      simd::write(values_ + i + lanes / 2, simd::shuffle<simd::Zip<1>>(Shorts{}, codes));
    }
  }
  OPGEN_INLINE float operator[](int i) const { return values_[i]; }

 private:
  alignas(64) float values_[pack_size];
};

template <class E>
class PackReader<Packed<E>> {
 public:
  OPGEN_INLINE explicit PackReader(const void* pack) : elements_(unpack(pack)) {}
  OPGEN_INLINE value_t<E> operator[](int i) const { return elements_[i]; }

 private:
  OPGEN_INLINE const void* unpack(const void* pack) {
#pragma GCC unroll 4
    for (int i = 0; i < pack_size / 2; i += simd::lanes<Shorts>) {
      const Shorts units = simd::read_bytes_as_shorts(static_cast<const char*>(pack) + i);
      simd::write(codes_ + 2 * i, (units | units << 4) & 0x0F0F);
    }
    return codes_;
  }

  alignas(64) uint8_t codes_[pack_size];
  PackReader<E> elements_;
};

// Converts one pack. Only stochastic rounding reads `random`.
template <class To, RoundMode R, Overflow O, class V>
OPGEN_INLINE void convert_pack(const V* __restrict values, To* __restrict to,
                               const uint32_t* __restrict random) {
  constexpr RoundMode mode = rounding_of<To, R>;
  if constexpr (lanes_of<To> > 1) {
    alignas(64) element_t<To> codes[pack_size];
    convert_pack<element_t<To>, R, O>(values, codes, random);
    for (int i = 0; i < pack_size / 2; ++i) {
      const uint16_t pair = simd::read<uint16_t>(codes + 2 * i);
      to[i].bits = uint8_t(pair | pair >> 4);
    }
  } else if constexpr (std::is_same_v<To, float16> && std::is_integral_v<V>) {
    // Exact, for all that is in range.
    alignas(64) float floats[pack_size];
    for (int i = 0; i < pack_size; ++i) floats[i] = float(values[i]);
    convert_pack<To, R, O>(floats, to, random);
  } else if constexpr (std::is_same_v<To, float16> && std::is_same_v<V, float> &&
                       half::can_narrow<mode>) {
#pragma GCC unroll 16
    for (int i = 0; i < pack_size; i += simd::lanes<half::Floats>) {
      auto floats = simd::read<half::Floats>(values + i);
      if constexpr (saturates<To, O>) {
        floats = floats > largest<To> ? largest<To> : floats;
        floats = floats < -largest<To> ? -largest<To> : floats;
      }
      simd::write(to + i, half::narrow<mode>(floats));
    }
  } else {
    if constexpr (std::is_same_v<V, float> && mode != RoundMode::stochastic) {
      static_assert(pack_size == 64);
      if constexpr (std::is_same_v<To, bfloat16> && mode == RoundMode::rint && !saturates<To, O>) {
        if (half::try_bfloat16(values, to)) return;
      } else if constexpr (bytes::can_narrow<format_t<To>> && saturates<To, O>) {
        if (bytes::try_narrow<format_t<To>, mode>(values, to)) return;
      }
    }
    for (int i = 0; i < pack_size; ++i) {
      const To element =
          convert<To, R, O>(values[i], mode == RoundMode::stochastic ? random[i] : 0);
      if constexpr (std::is_class_v<To>) {
        to[i].bits = element.bits;
      } else {
        to[i] = element;
      }
    }
  }
}

// Decodes `count` elements. For a packed type, `count` is even.
template <class T>
OPGEN_VECTORISED void decode_run(const T* from, value_t<T>* __restrict values, int64_t count) {
  for (int64_t done = 0; done + pack_size <= count; done += pack_size) {
    const PackReader<T> pack(from + done / lanes_of<T>);
    for (int i = 0; i < pack_size; ++i) values[done + i] = pack[i];
  }
  for (int64_t i = count - count % pack_size; i < count; ++i) {
    values[i] = load(from, i / lanes_of<T>, i % lanes_of<T>);
  }
}

// Converts `count` values to a type that is not packed. Only stochastic rounding reads `random`.
template <class To, RoundMode R, Overflow O, class V>
OPGEN_VECTORISED void convert_run(const V* values, To* to, int64_t count,
                                  const uint32_t* random = nullptr) {
  constexpr bool stochastic = R == RoundMode::stochastic;
  for (int64_t done = 0; done + pack_size <= count; done += pack_size) {
    convert_pack<To, R, O>(values + done, to + done, stochastic ? random + done : nullptr);
  }
  for (int64_t i = count - count % pack_size; i < count; ++i) {
    to[i] = convert<To, R, O>(values[i], stochastic ? random[i] : 0);
  }
}

}  // namespace opgen::cpu
