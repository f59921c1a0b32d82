// The compiler's own vector types, which need no header and suit any processor.
#pragma once

#include <opgen/base.h>

#include <utility>

// For a function whose loops the compiler vectorises. Left alone, g++ avoids 512-bit vectors,
// turns clamps into chains of masks, and copies a pack in pieces that stall the next load.
// Before version 12, `optimize` would drop the command line's other flags.
#if !defined(__clang__) && __GNUC__ >= 12
#define OPGEN_PLAIN_LOOPS optimize("no-tree-pre,no-thread-jumps,no-tree-loop-distribute-patterns")
#else
#define OPGEN_PLAIN_LOOPS
#endif
#if !defined(__clang__) && defined(__AVX512F__)
#define OPGEN_WIDE_VECTORS target("prefer-vector-width=512")
#else
#define OPGEN_WIDE_VECTORS
#endif
#define OPGEN_VECTORISED __attribute__((noinline, OPGEN_PLAIN_LOOPS, OPGEN_WIDE_VECTORS))

namespace opgen::cpu::simd {

#if defined(__AVX512BW__)
constexpr int register_bytes = 64;
#elif defined(__AVX2__)
constexpr int register_bytes = 32;
#else
constexpr int register_bytes = 16;
#endif

template <class T, int N>
struct VectorOf {
  typedef T Type __attribute__((vector_size(N * sizeof(T))));
};

template <class T, int N = register_bytes / sizeof(T)>
using Vector = typename VectorOf<T, N>::Type;

template <class V>
constexpr int lanes = sizeof(V) / sizeof(V{}[0]);

template <class V>
OPGEN_INLINE V read(const void* from) {
  V vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class V>
OPGEN_INLINE void write(void* to, V vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// A register of 16-bit lanes, read from as many bytes.
OPGEN_INLINE Vector<uint16_t> read_bytes_as_shorts(const void* from) {
  using Shorts = Vector<uint16_t>;
  const auto bytes = read<Vector<uint8_t, lanes<Shorts>>>(from);
#ifdef __AVX2__
  Shorts shorts;  // The portable form takes g++ four instructions.
  asm("vpmovzxbw %1, %0" : "=v"(shorts) : "v"(bytes));
  return shorts;
#else
  return __builtin_convertvector(bytes, Shorts);
#endif
}

// Lane `i` of the result is lane `Pattern::source(i, lanes)` of `a` followed by `b`.
template <class Pattern, class V, int... I>
OPGEN_INLINE V shuffle(V a, V b, std::integer_sequence<int, I...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Pattern::source(I, sizeof...(I))...);
#else
  return __builtin_shuffle(a, b, decltype(a == b){Pattern::source(I, sizeof...(I))...});
#endif
}

template <class Pattern, class V>
OPGEN_INLINE V shuffle(V a, V b) {
  return shuffle<Pattern>(a, b, std::make_integer_sequence<int, lanes<V>>{});
}

// Interleaves the first halves of two vectors, or the second.
template <int Half>
struct Zip {
  static constexpr int source(int lane, int count) {
    return Half * count / 2 + lane / 2 + lane % 2 * count;
  }
};

// The even lanes of two vectors, or the odd.
template <int Parity>
struct Unzip {
  static constexpr int source(int lane, int) { return 2 * lane + Parity; }
};

}  // namespace opgen::cpu::simd
