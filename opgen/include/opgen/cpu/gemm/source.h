// A factor of any dtype, strides and scales, read as lines of an engine's elements.
//
// Only the functions that it points to know the factor's type, so one core serves both sides
// and can swap them at run time.
#pragma once

#include <opgen/cpu/gemm/vectors.h>
#include <opgen/cpu/runs.h>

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
  // If not null, does the work of dots.h on a region with no decoding, or declines it.
  bool (*dots_in_place)(const Source&, Region, Lines a, int rows, void* totals);

  void turn() {
    std::swap(pitch, step);
    along_k = !along_k;
  }

  // Whether the engine can read lines where they lie.
  bool direct() const { return native && step * 8 == element_bits; }

  const char* at(int64_t line, int64_t start) const {
    return data + line * pitch + (element_bits < 8 ? start / 2 : start) * step;
  }

  // `decode` writes whole packs, and pads them with zeros.
  static constexpr int64_t staged_pitch(int64_t count, int element_bytes) {
    // An odd number of cache lines keeps the lines in different sets.
    return padded(padded(count, pack_size) * element_bytes, cache_line) | cache_line;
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

}  // namespace opgen::cpu::matmul
