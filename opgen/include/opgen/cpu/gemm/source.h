// A factor of any dtype, strides and scales, read as lines of an engine's elements.
//
// This is the only code that knows a factor's type, so one core serves both sides and
// can swap them at run time.
#pragma once

#include <opgen/cpu/gemm/simd.h>
#include <opgen/gemm.h>

namespace opgen::cpu::matmul {

// Some lines of consecutive elements.
struct Lines {
  const char* data;
  int64_t pitch;

  const char* operator[](int64_t line) const { return data + line * pitch; }
};

// `count` elements from `start`, which is even, in each of `lines` lines from `line`.
struct Region {
  int64_t line, lines, start, count;
};

struct Source {
  // Strides in bytes, between lines and between the units of one line.
  const char* data;
  int64_t pitch, step;
  const char* scale;
  int64_t scale_pitch, scale_step, block;
  // Whether lines run along K. If not, they run along M or N.
  bool along_k;
  // Whether lines may be made to run either way: there are no scales and no packing.
  bool turns;
  // Whether the elements are the engine's own.
  bool native;
  int element_bits;
  void (*decode)(const Source&, Region, char* to, int64_t to_pitch, int64_t ahead);

  void turn() {
    std::swap(pitch, step);
    along_k = !along_k;
  }

  // Whether the engine can read lines where they lie.
  bool direct() const { return native && step * 8 == element_bits; }

  const char* at(int64_t line, int64_t start) const {
    return data + line * pitch + (element_bits < 8 ? start / 2 : start) * step;
  }

  // `decode` writes whole vectors of the stored type, and pads them with zeros.
  static constexpr int64_t staged_pitch(int64_t count, int element_bytes) {
    // An odd number of cache lines keeps the lines in different sets.
    return padded(padded(count, 2 * vector_bytes) * element_bytes, cache_line) | cache_line;
  }

  // The region in place if possible, else decoded into `staging`. While decoding, the memory
  // `ahead` bytes further on is prefetched.
  template <class Element>
  Lines fetch(Region region, char* staging, int64_t ahead, bool in_place = true) const {
    if (in_place && direct()) return {at(region.line, region.start), pitch};
    const int64_t to_pitch = staged_pitch(region.count, sizeof(Element));
    decode(*this, region, staging, to_pitch, ahead);
    return {staging, to_pitch};
  }
};

// Decodes one vector of storage.
template <class Element, class T>
OPGEN_INLINE void decode_vector(const T* __restrict from, Element* __restrict to) {
  constexpr int units = vector_bytes / sizeof(T);
  if constexpr (std::is_same_v<T, Element>) {
    memcpy(to, from, vector_bytes);
#if defined(__F16C__) && defined(__AVX2__)
  } else if constexpr (std::is_same_v<T, float16> && std::is_same_v<Element, float>) {
    using Half = T[units / 2];
    OPGEN_UNROLL for (int i = 0; i < units; i += units / 2) {
      Vector<float> values;
      asm("vcvtph2ps %1, %0" : "=v"(values) : "m"(*reinterpret_cast<const Half*>(from + i)));
      write(to + i, values);
    }
#endif
  } else {
    _Pragma("GCC unroll 1") for (int i = 0; i < units; ++i) {
      OPGEN_UNROLL for (int lane = 0; lane < lanes_of<T>; ++lane) {
        const auto value = load(from, i, lane);
        if constexpr (std::is_same_v<Element, bfloat16>) {
          // The engine was chosen because nothing is lost here.
          to[i * lanes_of<T> + lane].bits = bit_cast<uint32_t>(float(value)) >> 16;
        } else {
          to[i * lanes_of<T> + lane] = Element(value);
        }
      }
    }
  }
}

template <class Element, class T>
OPGEN_INLINE void decode_line(const char* from, int64_t step, int64_t count, Element* to,
                              int64_t ahead) {
  constexpr int units = vector_bytes / sizeof(T);
  for (int64_t left = pieces(count, lanes_of<T>); left > 0; left -= units) {
    const T* whole = reinterpret_cast<const T*>(from);
    alignas(vector_bytes) T gathered[units];
    if (step != sizeof(T)) {
      write(gathered, Vector<uint8_t>{});
      const int64_t count = least(left, units);
      _Pragma("GCC unroll 1") for (int i = 0; i < count; ++i) {
        memcpy(&gathered[i], from + i * step, sizeof(T));
      }
      whole = gathered;
    } else if (left < units) {
      write(gathered, read_first<Vector<uint8_t>>(from, left * sizeof(T)));
      whole = gathered;
    }
    prefetch(from, ahead);
    decode_vector(whole, to);
    from += units * step;
    to += units * lanes_of<T>;
  }
}

// Calls `visit(begin, end, scale)` for each run of a region's line that shares a scale.
template <class Element, class S, class Visit>
OPGEN_INLINE void for_each_block(const Source& source, int64_t line, Region region, Visit visit) {
  const char* scale = source.scale + line * source.scale_pitch;
  scale += region.start / source.block * source.scale_step;
  int64_t length = source.block - region.start % source.block;
  for (int64_t begin = 0; begin < region.count; length = source.block) {
    const int64_t end = begin + least(length, region.count - begin);
    visit(begin, end, Element(load(reinterpret_cast<const S*>(scale), 0)));
    begin = end;
    scale += source.scale_step;
  }
}

template <class Element, class T, class S>
void decode_region(const Source& source, Region region, char* to, int64_t to_pitch, int64_t ahead) {
  for (int64_t line = region.line; line < region.line + region.lines; ++line, to += to_pitch) {
    Element* elements = reinterpret_cast<Element*>(to);
    decode_line<Element, T>(source.at(line, region.start), source.step, region.count, elements,
                            ahead);
    if constexpr (!is_absent<S>) {
      for_each_block<Element, S>(source, line, region, [&](int64_t i, int64_t end, Element scale) {
        for (; i < end; ++i) elements[i] *= scale;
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
