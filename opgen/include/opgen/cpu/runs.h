// Conversions of consecutive elements: vectorised loops over convert.h, or the processor's own
// instructions where they give the same bits.
#pragma once

#include <opgen/convert.h>
#include <opgen/cpu/simd.h>

namespace opgen::cpu {

// Elements converted at a time. They fill whole registers at every width, so no loop has a tail.
constexpr int pack_size = 64;

namespace half {

#if defined(__F16C__) && defined(__AVX2__)

template <RoundMode R>
constexpr int immediate = R == RoundMode::rint    ? 0
                          : R == RoundMode::floor ? 1
                          : R == RoundMode::ceil  ? 2
                          : R == RoundMode::trunc ? 3
                                                  : -1;
template <RoundMode R>
constexpr bool has_instruction = immediate<R> >= 0;

using Floats = simd::Vector<float>;
using Halves = simd::Vector<uint16_t, simd::lanes<Floats>>;

OPGEN_INLINE Floats widen(Halves halves) {
  Floats floats;
  asm("vcvtph2ps %1, %0" : "=v"(floats) : "v"(halves));
  return floats;
}

template <RoundMode R>
OPGEN_INLINE Halves narrow(Floats floats) {
  Halves halves;
  asm("vcvtps2ph %2, %1, %0" : "=v"(halves) : "v"(floats), "n"(immediate<R>));
  return halves;
}

#elif defined(__aarch64__)

template <RoundMode R>
constexpr bool has_instruction = R == RoundMode::rint;

using Floats = simd::Vector<float>;
using Halves = simd::Vector<uint16_t, 4>;

OPGEN_INLINE Floats widen(Halves halves) {
  Floats floats;
  asm("fcvtl %0.4s, %1.4h" : "=w"(floats) : "w"(halves));
  return floats;
}

template <RoundMode R>
OPGEN_INLINE Halves narrow(Floats floats) {
  Halves halves;
  asm("fcvtn %0.4h, %1.4s" : "=w"(halves) : "w"(floats));
  return halves;
}

#else

template <RoundMode R>
constexpr bool has_instruction = false;

using Floats = simd::Vector<float>;
using Halves = simd::Vector<uint16_t, simd::lanes<Floats>>;

Floats widen(Halves halves);
template <RoundMode R>
Halves narrow(Floats floats);

#endif

}  // namespace half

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

template <class E>
class PackReader<Packed<E>> {
 public:
  OPGEN_INLINE explicit PackReader(const void* pack) {
    const uint8_t* units = static_cast<const uint8_t*>(pack);
    for (int i = 0; i < pack_size / 2; ++i) {
      simd::write(codes_ + 2 * i, uint16_t((units[i] | units[i] << 4) & 0x0F0F));
    }
  }
  OPGEN_INLINE value_t<E> operator[](int i) const { return decode(from_bits<E>(codes_[i])); }

 private:
  alignas(64) uint8_t codes_[pack_size];
};

template <class T>
class PackReader<
    T, std::enable_if_t<std::is_same_v<T, float16> && half::has_instruction<RoundMode::rint>>> {
 public:
  OPGEN_INLINE explicit PackReader(const void* pack) {
#pragma GCC unroll 16
    for (int i = 0; i < pack_size; i += simd::lanes<half::Floats>) {
      const auto halves = simd::read<half::Halves>(static_cast<const T*>(pack) + i);
      simd::write(values_ + i, half::widen(halves));
    }
  }
  OPGEN_INLINE float operator[](int i) const { return values_[i]; }

 private:
  alignas(64) float values_[pack_size];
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
  } else if constexpr (std::is_same_v<To, float16> && std::is_same_v<V, float> &&
                       half::has_instruction<mode>) {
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
