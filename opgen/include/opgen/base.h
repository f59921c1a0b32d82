// What every other header needs. Standard headers are kept few and light: a first
// call waits for the compiler to read them.
#pragma once

#include <stdint.h>

#include <type_traits>

#define OPGEN_INLINE inline __attribute__((always_inline))
#ifdef __CUDACC__
#define OPGEN_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define OPGEN_HOST_DEVICE OPGEN_INLINE
#endif

namespace opgen {

// The element type of an optional tensor that was not given.
struct absent {};

template <class T>
constexpr bool is_absent = std::is_same_v<std::remove_const_t<T>, absent>;

// `auto` is a keyword of C++, and `none` is another name for `rint`.
enum class RoundMode { automatic, rint, round, floor, ceil, trunc, odd, stochastic };
enum class Overflow { automatic, saturate, nonfinite, wrap };

// Elements in one unit of storage: 2 for the packed types, which say so themselves.
template <class T, class = void>
constexpr int lanes_of = 1;
template <class T>
constexpr int lanes_of<T, std::void_t<decltype(T::lanes)>> = T::lanes;

// `test ? then : otherwise`, where each side keeps its own type.
template <bool test, class A, class B>
OPGEN_HOST_DEVICE constexpr auto choose(A then, B otherwise) {
  if constexpr (test) {
    return then;
  } else {
    return otherwise;
  }
}

// A string as a template argument: its FNV-1a hash. 0 stands for None.
OPGEN_HOST_DEVICE constexpr uint64_t word(const char* text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (; *text; ++text) hash = (hash ^ uint8_t(*text)) * 0x100000001b3;
  return hash;
}

// Whether an optional string or mode, as a template argument, was left out.
OPGEN_HOST_DEVICE constexpr bool is_none(uint64_t text) { return text == 0; }
OPGEN_HOST_DEVICE constexpr bool is_none(RoundMode mode) { return int(mode) < 0; }
OPGEN_HOST_DEVICE constexpr bool is_none(Overflow mode) { return int(mode) < 0; }

}  // namespace opgen
