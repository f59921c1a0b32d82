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

}  // namespace opgen
