// Lines of any dtype, step and scales, decoded into an engine's elements.
#pragma once

#include <opgen/cpu/gemm/source.h>
#include <opgen/gemm.h>

namespace opgen::cpu::matmul {

// Decodes `pack_size` elements. The engine was chosen so that nothing is lost.
template <class Element, class T, class = void>
struct PackDecoder {
  OPGEN_INLINE void operator()(const void* from, Element* __restrict to) const {
    if constexpr (std::is_same_v<T, Element>) {
      memcpy(to, from, pack_size * sizeof(T));
    } else if constexpr (std::is_same_v<T, float16> && std::is_same_v<Element, float> &&
                         half::has_instruction<RoundMode::rint>) {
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
        write(gathered + i, wanted > 0 ? read_first<Vector<char>>(from + i, wanted) : Vector<char>{});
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

// The scales of a region, a block at a time.
template <class Element, class S>
class Scales {
 public:
  OPGEN_INLINE Scales(const Source& source, Region region)
      : first_(source.scale + region.start / source.block * source.scale_step),
        pitch_(source.scale_pitch),
        step_(source.scale_step),
        block_(source.block),
        head_(source.block - region.start % source.block),
        count_(region.count) {}

  // Whether each block begins and ends on a multiple of `size`.
  OPGEN_INLINE bool aligned(int size) const {
    return count_ % size == 0 && (head_ >= count_ || (head_ | block_) % size == 0);
  }

  // Calls `visit(begin, end, scale)` for each run of the line that shares a scale.
  template <class Visit>
  OPGEN_INLINE void each(int64_t line, Visit visit) const {
    const char* scale = first_ + line * pitch_;
    for (int64_t begin = 0, length = head_; begin < count_; length = block_, scale += step_) {
      const int64_t end = begin + least(length, count_ - begin);
      visit(begin, end, Element(load(reinterpret_cast<const S*>(scale), 0)));
      begin = end;
    }
  }

 private:
  const char* first_;
  int64_t pitch_, step_, block_, head_, count_;
};

// A vector holds all 16 values of a 4-bit type, times a block's scale: two instructions then
// unpack, decode and scale a vector of elements.
template <class T, class S, int... Code>
OPGEN_INLINE void look_up_line(const Scales<float, S>& scales, int64_t line, const char* from,
                               float* to, int64_t ahead, std::integer_sequence<int, Code...>) {
  using Floats = Vector<float>;
  const Floats unscaled{float(decode(from_bits<element_t<T>>(Code)))...};
  const Vector<uint32_t> shifts{4 * Code...};
  scales.each(line, [&](int64_t begin, int64_t end, float scale) {
    const Floats table = unscaled * scale;
    prefetch(from + begin / 2, ahead);
    for (uint64_t i = begin; i < uint64_t(end); i += 32) {
      OPGEN_UNROLL for (int part = 0; part < 2; ++part) {
        const auto codes = Vector<uint64_t>{} + read<uint64_t>(from + i / 2 + 8 * part);
        Floats values;
        asm("vpmultishiftqb %1, %2, %0\n\tvpermps %3, %0, %0"
            : "=&v"(values)
            : "v"(codes), "v"(shifts), "v"(table));
        write(to + i + 16 * part, values);
      }
    }
  });
}

template <class Element, class T, class S>
OPGEN_VECTORISED void decode_region(const Source& source, Region region, char* to,
                                    int64_t to_pitch, int64_t ahead) {
  const PackDecoder<Element, T> decode_pack{};
  const Scales<Element, S> scales(source, region);
  for (int64_t line = region.line; line < region.line + region.lines; ++line, to += to_pitch) {
    const char* from = source.at(line, region.start);
    Element* elements = reinterpret_cast<Element*>(to);
    if constexpr (has_byte_lookups && lanes_of<T> == 2 && !is_absent<S> &&
                  std::is_same_v<Element, float>) {
      if (source.step == 1 && scales.aligned(32)) {
        look_up_line<T>(scales, line, from, elements, ahead, std::make_integer_sequence<int, 16>{});
        continue;
      }
    }
    decode_line(decode_pack, from, source.step, region.count, elements, ahead);
    if constexpr (!is_absent<S>) {
      scales.each(line, [&](int64_t begin, int64_t end, Element scale) {
        for (int64_t i = begin; i < end; ++i) elements[i] *= scale;
      });
    }
  }
}

// `factor` has `rows` rows of `k` elements.
template <class Element, class T, class S>
Source source_of(const Factor<T, S>& factor, int64_t rows, int64_t k) {
  constexpr bool turns = lanes_of<T> == 1 && is_absent<S>;
  Matrix<const T> data = factor.data;
  Matrix<const S> scale = factor.scale;
  bool along_k = factor.along_k;
  if (turns) {
    // Lines take the shorter stride.
    const int64_t down = __builtin_llabs(data.row_stride);
    const int64_t across = __builtin_llabs(data.column_stride);
    along_k = rows == 1 || (k > 1 && (across == 1 || (down != 1 && across <= down)));
  }
  if (!along_k) data = data.transposed(), scale = scale.transposed();
  if ((along_k ? k : rows) <= lanes_of<T>) data.column_stride = 1;
  return {reinterpret_cast<const char*>(data.data),
          data.row_stride * int64_t(sizeof(T)),
          data.column_stride * int64_t(sizeof(T)),
          reinterpret_cast<const char*>(scale.data),
          scale.row_stride * int64_t(sizeof(S)),
          scale.column_stride * int64_t(sizeof(S)),
          factor.block,
          along_k,
          turns,
          std::is_same_v<T, Element> && is_absent<S>,
          8 * sizeof(T) / lanes_of<T>,
          decode_region<Element, T, S>};
}

}  // namespace opgen::cpu::matmul
