// What the GEMM core does with vectors, beyond cpu/simd.h.
//
// The few instructions that those cannot spell are inline assembly throughout the core:
// <immintrin.h> alone would take longer to compile than the kernels do.
#pragma once

#include <opgen/cpu/simd.h>
#include <string.h>

#define OPGEN_UNROLL _Pragma("GCC unroll 32")
#define OPGEN_NOINLINE __attribute__((noinline))

namespace opgen::cpu::matmul {

using simd::read, simd::Vector, simd::write, simd::Zip;

constexpr int vector_bytes = simd::register_bytes, cache_line = 64;
#if defined(__AVX512BW__) || defined(__aarch64__)
constexpr int vector_registers = 32;
#else
constexpr int vector_registers = 16;
#endif

template <int Bytes>
using unsigned_t = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

constexpr int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }
constexpr int64_t pieces(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }
constexpr int64_t padded(int64_t size, int64_t piece) { return pieces(size, piece) * piece; }

// A vector of which only the first `bytes`, 1 to a whole vector, are read. The rest are 0.
template <class V>
OPGEN_INLINE V read_first(const void* from, int64_t bytes) {
  V value{};
#if defined(__AVX512BW__)
  asm("vmovdqu8 %1, %0%{%2%}%{z%}"
      : "=v"(value)
      : "m"(*static_cast<const char(*)[vector_bytes]>(from)), "Yk"(~uint64_t(0) >> (64 - bytes)));
#else
  if (bytes == vector_bytes) return read<V>(from);
  memcpy(&value, from, bytes);
#endif
  return value;
}

// Writes only the first `bytes` of a vector, 1 to all.
template <class V>
OPGEN_INLINE void write_first(void* to, V value, int64_t bytes) {
#if defined(__AVX512BW__)
  asm("vmovdqu8 %1, %0%{%2%}"
      : "+m"(*static_cast<char(*)[vector_bytes]>(to))
      : "v"(value), "Yk"(~uint64_t(0) >> (64 - bytes)));
#else
  bytes == vector_bytes ? write(to, value) : void(memcpy(to, &value, bytes));
#endif
}

// Asks for the line at `offset` bytes from `base`, which may lie outside any array.
OPGEN_INLINE void prefetch(const void* base, int64_t offset) {
  __builtin_prefetch(reinterpret_cast<const void*>(uintptr_t(base) + offset), 0, 2);
}

// Shuffles two vectors as if their lanes had `LaneBytes`.
template <int LaneBytes, class Pattern, class V>
OPGEN_INLINE V shuffle(V a, V b) {
  using Lanes = Vector<unsigned_t<LaneBytes>>;
  return V(simd::shuffle<Pattern>(Lanes(a), Lanes(b)));
}

// The even runs of `Run` lanes from two vectors, in turn, or their odd runs.
template <int Run, int Odd>
struct Runs {
  static constexpr int source(int lane, int count) {
    return (lane & Run ? count + lane - Run : lane) + Odd * Run;
  }
};

// Transposes a square of vectors.
template <int Lanes, int Run = 1, class V>
OPGEN_INLINE void transpose(V (&rows)[Lanes]) {
  if constexpr (Run < Lanes) {
    OPGEN_UNROLL for (int i = 0; i < Lanes; ++i) {
      if (i & Run) continue;
      const V upper = rows[i], lower = rows[i + Run];
      rows[i] = shuffle<vector_bytes / Lanes, Runs<Run, 0>>(upper, lower);
      rows[i + Run] = shuffle<vector_bytes / Lanes, Runs<Run, 1>>(upper, lower);
    }
    transpose<Lanes, 2 * Run>(rows);
  }
}

// Lane `i` of the result is the sum of the lanes of `rows[i]`.
template <int Lanes, int Count = Lanes, class V>
OPGEN_INLINE V sum_each(const V* rows) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    const V upper = sum_each<Lanes, Count / 2>(rows);
    const V lower = sum_each<Lanes, Count / 2>(rows + Count / 2);
    return shuffle<vector_bytes / Lanes, Runs<Count / 2, 0>>(upper, lower) +
           shuffle<vector_bytes / Lanes, Runs<Count / 2, 1>>(upper, lower);
  }
}

template <int Lanes, int Run = Lanes / 2, class V>
OPGEN_INLINE auto sum_lanes(V vector) {
  if constexpr (Run == 0) {
    return vector[0];
  } else {
    const V moved = shuffle<vector_bytes / Lanes, Runs<Run, 1>>(vector, vector);
    return sum_lanes<Lanes, Run / 2>(vector + moved);
  }
}

}  // namespace opgen::cpu::matmul
