// CUDA's vector types, with the device's alignment, so that UBSan sees a misaligned access.
#pragma once

#define OPGEN_VECTORS(name, T)                                       \
  struct name##1 { T x; };                                           \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                 \
  struct name##3 { T x, y, z; };                                     \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 {       \
    T x, y, z, w;                                                    \
  };                                                                 \
  inline name##1 make_##name##1(T x) { return {x}; }                 \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }         \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

OPGEN_VECTORS(char, signed char)
OPGEN_VECTORS(uchar, unsigned char)
OPGEN_VECTORS(short, short)
OPGEN_VECTORS(ushort, unsigned short)
OPGEN_VECTORS(int, int)
OPGEN_VECTORS(uint, unsigned)
OPGEN_VECTORS(long, long)
OPGEN_VECTORS(ulong, unsigned long)
OPGEN_VECTORS(longlong, long long)
OPGEN_VECTORS(ulonglong, unsigned long long)
OPGEN_VECTORS(float, float)
OPGEN_VECTORS(double, double)
#undef OPGEN_VECTORS

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
