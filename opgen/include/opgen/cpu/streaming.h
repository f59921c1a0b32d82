// Stores that go past the cache, which then need not read the lines that they overwrite.
#pragma once

#include <opgen/cpu/simd.h>
#include <sys/mman.h>

namespace opgen::cpu::streaming {

#if defined(__AVX2__) && defined(__linux__)

using Piece = simd::Vector<uint8_t, 16>;

// Whether this dense output is too large to stay in the cache, and is not there already. A fresh
// page is: the system has just cleared it.
inline bool suits(void* output, int64_t bytes) {
  const uintptr_t start = reinterpret_cast<uintptr_t>(output);
  if (bytes < 32 << 20 || start % sizeof(Piece) != 0) return false;
  unsigned char page = 0;
  return mincore(reinterpret_cast<void*>((start + bytes / 2) & -4096), 1, &page) == 0 && page & 1;
}

// `bytes` is a multiple of 16.
inline void copy(const char* from, char* to, int64_t bytes) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < bytes; i += sizeof(Piece)) {
    const Piece piece = simd::read<Piece>(from + i);
    asm("vmovntdq %1, %0" : "=m"(*reinterpret_cast<Piece*>(to + i)) : "x"(piece));
  }
}

// Makes this thread's copies visible to the others.
inline void finish() { asm volatile("sfence" ::: "memory"); }

#else

inline bool suits(void*, int64_t) { return false; }
inline void copy(const char* from, char* to, int64_t bytes) { __builtin_memcpy(to, from, bytes); }
inline void finish() {}

#endif

}  // namespace opgen::cpu::streaming
