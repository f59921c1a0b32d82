// Lines of any dtype and step, decoded into an engine's elements.
#pragma once

#include <opgen/cpu/gemm/source.h>

namespace opgen::cpu::matmul {

// Decodes `pack_size` elements. The engine was chosen so that nothing is lost.
template <class Element, class T, class = void>
struct PackDecoder {
  OPGEN_INLINE void operator()(const void* from, Element* __restrict to) const {
    if constexpr (std::is_same_v<T, Element>) {
      memcpy(to, from, pack_size * sizeof(T));
    } else if constexpr (std::is_same_v<T, float16> && std::is_same_v<Element, float> &&
                         half::has_instructions) {
      OPGEN_UNROLL for (int i = 0; i < pack_size; i += simd::lanes<half::Floats>) {
        write(to + i, half::widen(read<half::Halves>(static_cast<const T*>(from) + i)));
      }
    } else {
      const PackReader<T> pack(from);
      for (int i = 0; i < pack_size; ++i) {
        if constexpr (std::is_same_v<Element, bfloat16>) {
          to[i].bits = uint16_t(bit_cast<uint32_t>(float(pack[i])) >> 16);
        } else {
          to[i] = Element(pack[i]);
        }
      }
    }
  }
};

#if defined(__AVX512VBMI__)
constexpr bool has_byte_lookups = true;

// A byte has so few values that looking them up in registers beats computing them.
template <class T>
class PackDecoder<bfloat16, T, std::enable_if_t<sizeof(T) == 1 && lanes_of<T> == 1>> {
 public:
  OPGEN_INLINE void operator()(const void* from, bfloat16* to) const {
    const Bytes codes = read<Bytes>(from);
    Bytes halves[2];
    OPGEN_UNROLL for (int half = 0; half < 2; ++half) {
      const Bytes* table = tables_.bytes[half];
      halves[half] = codes < 0 ? find(codes, table[2], table[3]) : find(codes, table[0], table[1]);
    }
    write(to, shuffle<1, Zip<0>>(halves[0], halves[1]));
    write(to + pack_size / 2, shuffle<1, Zip<1>>(halves[0], halves[1]));
  }

 private:
  using Bytes = Vector<int8_t>;

  // The low and the high byte of each code's bfloat16.
  struct Tables {
    Bytes bytes[2][4];
  };
  static inline const Tables all_ = [] {
    Tables tables;
    _Pragma("GCC unroll 1") for (int code = 0; code < 256; ++code) {
      const T element = read<T>(&code);
      const uint32_t bits = bit_cast<uint32_t>(float(load(&element, 0)));
      tables.bytes[0][code / 64][code % 64] = int8_t(bits >> 16);
      tables.bytes[1][code / 64][code % 64] = int8_t(bits >> 24);
    }
    return tables;
  }();
  const Tables tables_ = all_;

  static OPGEN_INLINE Bytes find(Bytes codes, Bytes first, Bytes second) {
    asm("vpermi2b %2, %1, %0" : "+v"(codes) : "v"(first), "v"(second));
    return codes;
  }
};
#else
constexpr bool has_byte_lookups = false;
#endif

template <class Element, class T>
OPGEN_INLINE void decode_line(const PackDecoder<Element, T>& decode_pack, const char* from,
                              int64_t step, int64_t count, Element* to, int64_t ahead) {
  constexpr int units = pack_size / lanes_of<T>, bytes = units * sizeof(T);
  for (int64_t left = pieces(count, lanes_of<T>); left > 0; left -= units) {
    alignas(cache_line) char gathered[padded(bytes, vector_bytes)];
    const bool whole = step == sizeof(T) && left >= units;
    if (!whole) {
      const int64_t present = least(left, units);
      OPGEN_UNROLL for (int i = 0; i < bytes; i += vector_bytes) {
        const int64_t wanted = step == sizeof(T) ? least(present * step - i, vector_bytes) : 0;
        using Bytes = Vector<uint8_t>;
        write(gathered + i, wanted > 0 ? read_first<Bytes>(from + i, wanted) : Bytes{});
      }
      if (step != sizeof(T)) {
        _Pragma("GCC unroll 1") for (int i = 0; i < present; ++i) {
          memcpy(gathered + i * sizeof(T), from + i * step, sizeof(T));
        }
      }
    }
    OPGEN_UNROLL for (int i = 0; i < bytes; i += cache_line) prefetch(from, ahead + i);
    decode_pack(whole ? from : gathered, to);
    from += units * step;
    to += pack_size;
  }
}

}  // namespace opgen::cpu::matmul
