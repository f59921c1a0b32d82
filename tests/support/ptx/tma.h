// Transaction barriers and the tensor copy engine. Every copy ends at once.
#pragma once

#include <cuda.h>
#include <ptx/cluster.h>

namespace ptx {

// It lies in the 8 bytes of shared memory that the real one takes.
struct Mbarrier {
  int64_t expected : 16, pending : 16, bytes : 31;
  uint64_t parity : 1;

  static Mbarrier& at(uint64_t address) { return *reinterpret_cast<Mbarrier*>(shared_at(address)); }

  void update(int arrivals, int more_bytes) {
    pending -= arrivals;
    bytes += more_bytes;
    if (pending == 0 && bytes == 0) pending = expected, parity ^= 1;
  }
};

// Permutes the 16-byte pieces of rows that are `span` bytes long. A span of 16 permutes nothing.
inline uint32_t swizzled(uint32_t address, int span) {
  return address ^ (address >> 3 & (span - 16));
}

struct TensorMap {
  char* address;
  int itemsize, span;
  uint64_t shape[3], strides[3];
  uint32_t box[3];

  // Calls `copy(shared, global)` for each element of a box. `global` is null outside the tensor.
  template <class Copy>
  int for_each(uint32_t start, const uint64_t* corner, Copy copy) const {
    if (start % 128) halt("TMA's address in shared memory is not aligned to 128 bytes");
    const int count = box[0] * box[1] * box[2];
    for (int item = 0; item < count; ++item) {
      char* global = address;
      for (int axis = 0, rest = item; axis < 3 && global; rest /= box[axis++]) {
        const uint64_t index = int32_t(corner[axis]) + int64_t(rest % box[axis]);
        global = index < shape[axis] ? global + index * strides[axis] : nullptr;
      }
      copy(shared_at(swizzled(start + item * itemsize, span)), global);
    }
    return count * itemsize;
  }

  void load(uint32_t start, const uint64_t* corner, uint32_t barrier) const {
    const int bytes = for_each(start, corner, [&](char* shared, const char* global) {
      global ? memcpy(shared, global, itemsize) : memset(shared, 0, itemsize);
    });
    Mbarrier::at(barrier).update(0, -bytes);
  }

  void store(uint32_t start, const uint64_t* corner) const {
    for_each(start, corner, [&](const char* shared, char* global) {
      if (global) memcpy(global, shared, itemsize);
    });
  }
};

}  // namespace ptx

// Refuses what the driver's documentation rules out.
inline CUresult cuTensorMapEncodeTiled(CUtensorMap* encoded, CUtensorMapDataType type,
                                       cuuint32_t rank, void* address, const cuuint64_t* shape,
                                       const cuuint64_t* strides, const cuuint32_t* box,
                                       const cuuint32_t*, CUtensorMapInterleave,
                                       CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                                       CUtensorMapFloatOOBfill) {
  const int itemsize = type == CU_TENSOR_MAP_DATA_TYPE_UINT8    ? 1
                       : type == CU_TENSOR_MAP_DATA_TYPE_UINT16 ? 2
                                                                : 4;
  ptx::TensorMap map{static_cast<char*>(address), itemsize, 16 << swizzle, {}, {}, {}};
  const int row = box[0] * itemsize;
  bool valid = rank == 3 && uintptr_t(address) % 16 == 0 && row % 16 == 0 &&
               (swizzle == CU_TENSOR_MAP_SWIZZLE_NONE || row == map.span);
  for (int axis = 0; valid && axis < 3; ++axis) {
    map.shape[axis] = shape[axis];
    map.box[axis] = box[axis];
    map.strides[axis] = axis ? strides[axis - 1] : itemsize;
    valid = shape[axis] - 1 < 1ull << 32 && box[axis] - 1 < 256 &&
            (axis == 0 || (map.strides[axis] % 16 == 0 && map.strides[axis] < 1ull << 40));
  }
  if (!valid) return CUDA_ERROR_INVALID_VALUE;
  memcpy(encoded, &map, sizeof map);
  return CUDA_SUCCESS;
}
