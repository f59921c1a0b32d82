// A typed factor as a `Source`.
#pragma once

#include <opgen/cpu/gemm/scaled.h>
#include <opgen/gemm.h>

namespace opgen::cpu::matmul {

template <class Element, class T, class S>
OPGEN_VECTORISED void decode_region(const Source& source, Region region, char* to,
                                    int64_t to_pitch, int64_t ahead) {
  const PackDecoder<Element, T> decode_pack{};
  const ScaledRuns runs(source, region);
  for (int64_t line = region.line; line < region.line + region.lines; ++line, to += to_pitch) {
    const char* from = source.at(line, region.start);
    Element* elements = reinterpret_cast<Element*>(to);
    if constexpr (are_nibbles<Element, T, S>) {
      if (runs.suit_nibbles()) {
        decode_nibbles<T, S>(runs, line, from, elements, ahead);
        continue;
      }
    }
    decode_line(decode_pack, from, source.step, region.count, elements, ahead);
    if constexpr (!is_absent<S>) {
      runs.each([&](int64_t run, int64_t begin, int64_t end) {
        const Element scale = runs.scale<Element, S>(line, run);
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
  decltype(Source::dots_in_place) dots_in_place = nullptr;
  if constexpr (are_nibbles<Element, T, S>) dots_in_place = multiply_nibbles<T, S>;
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
          decode_region<Element, T, S>,
          dots_in_place};
}

}  // namespace opgen::cpu::matmul
