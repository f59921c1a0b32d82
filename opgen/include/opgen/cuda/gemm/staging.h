// Tensor-core kernels address only matrices whose rows are dense and made of aligned 16-byte
// vectors. Any other matrix is staged: it gets a padded stand-in in the workspace.
#pragma once

#include <opgen/cuda/gemm/batch.h>
#include <opgen/cuda/launch.h>

namespace opgen::cuda::matmul {

constexpr int vector_bytes = 16, cache_line_bytes = 128;
constexpr int copy_tile = 64, copy_threads = 256;

struct Extent {
  int64_t rows, columns;

  Extent transposed() const { return {columns, rows}; }
};

template <class T>
struct Copy {
  Matrices<const T> source;
  Matrices<T> target;
  // The target may be the larger, and is then filled up with zeros.
  Extent source_extent, target_extent;
  int64_t tiles_down, tiles_across, batch;
};

// Goes through shared memory, so that it reads and writes whole lines even when it transposes.
template <class T>
__global__ void __launch_bounds__(copy_threads) copy_matrices(const Copy<T> copy) {
  __shared__ T held[copy_tile][copy_tile + 4 / sizeof(T)];
  constexpr int steps = copy_tile * copy_tile / copy_threads;
  const int fast = threadIdx.x % copy_tile, slow = threadIdx.x / copy_tile * steps;
  const bool reads_down = copy.source.row_stride == 1, writes_down = copy.target.row_stride == 1;
  const int64_t tiles = copy.tiles_down * copy.tiles_across * copy.batch;
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int64_t left = tile % copy.tiles_across * copy_tile;
    const int64_t top = tile / copy.tiles_across % copy.tiles_down * copy_tile;
    const int64_t batch = tile / copy.tiles_across / copy.tiles_down;
    // Visits this thread's places in the tile, saying which lie inside `extent`.
    auto walk = [&](auto matrices, Extent extent, bool down, auto visit) {
      const int row = down ? fast : slow, column = down ? slow : fast;
      const int64_t rows = extent.rows - top - row, columns = extent.columns - left - column;
      const int64_t inside = (down ? rows : columns) > 0 ? (down ? columns : rows) : 0;
      const int64_t stride = down ? matrices.column_stride : matrices.row_stride;
      auto* first = matrices.at(batch, top + row, left + column);
      OPGEN_UNROLL
      for (int i = 0; i < steps; ++i) {
        visit(held[down ? row : row + i][down ? column + i : column], first + i * stride,
              i < inside);
      }
    };
    walk(copy.source, copy.source_extent, reads_down,
         [](T& slot, const T* item, bool inside) { slot = inside ? *item : T(0); });
    __syncthreads();
    walk(copy.target, copy.target_extent, writes_down, [](T& slot, T* item, bool inside) {
      if (inside) *item = slot;
    });
    __syncthreads();
  }
}

class Workspace {
 public:
  explicit Workspace(const Tensor<uint8_t>& tensor)
      : next(uintptr_t(tensor.address)), end(next + (tensor.address ? tensor.numel() : 0)) {}

  void* take(int64_t bytes, const char* what) {
    const uintptr_t start = round_up(next, cache_line_bytes);
    if (start + bytes > end) {
      OPGEN_FAIL(variant,
                 "%s is not laid out in aligned 16-byte vectors, and the workspace has no "
                 "room for a padded copy",
                 what);
    }
    next = start + bytes;
    return reinterpret_cast<void*>(start);
  }

 private:
  uintptr_t next, end;
};

// A slice's matrices as a kernel takes them: `used` has dense rows, and is `given` if that fits.
template <class T>
class Staged {
 public:
  Matrices<T> used;

  // The kernel will address `needed`, which may be larger than the `extent` of `given`.
  Staged(Matrices<T> given, Extent extent, Extent needed, int64_t batch, Workspace& workspace,
         const char* what)
      : used(given), given(given), extent(extent) {
    if (extent.rows == 1) used.row_stride = extent.columns;
    is_copy = needed.rows != extent.rows || needed.columns != extent.columns || !fits();
    if (!is_copy) return;
    padded = {needed.rows, round_up(needed.columns, vector)};
    // Long rows also start on cache lines, which costs them little room.
    const bool is_long = padded.columns >= 8 * line;
    const int64_t pitch = is_long ? round_up(padded.columns, line) : padded.columns;
    count = given.batch_stride == 0 ? 1 : batch;
    void* room = workspace.take(count * padded.rows * pitch * sizeof(T), what);
    used = {static_cast<T*>(room), pitch, 1, count > 1 ? padded.rows * pitch : 0};
  }

  void copy_in(cudaStream_t stream) const {
    if (is_copy) copy(stream, given, extent, used, padded);
  }

  void copy_out(cudaStream_t stream) const {
    if (is_copy) copy(stream, used, extent, given, extent);
  }

 private:
  static constexpr int vector = vector_bytes / sizeof(T), line = cache_line_bytes / sizeof(T);

  bool fits() const {
    // A TMA descriptor's strides are unsigned, and below 2^40 bytes.
    auto is_stride = [](int64_t stride) {
      return stride % vector == 0 && stride >= 0 && stride < (int64_t(1) << 40) / int(sizeof(T));
    };
    return uintptr_t(used.data) % vector_bytes == 0 && used.column_stride == 1 &&
           extent.columns % vector == 0 && used.row_stride >= extent.columns &&
           is_stride(used.row_stride) && is_stride(used.batch_stride);
  }

  void copy(cudaStream_t stream, Matrices<T> from, Extent from_extent, Matrices<T> to,
            Extent to_extent) const {
    using Bits = fused::Unsigned<sizeof(T)>;
    const Copy<Bits> job{
        {(const Bits*)from.data, from.row_stride, from.column_stride, from.batch_stride},
        {(Bits*)to.data, to.row_stride, to.column_stride, to.batch_stride},
        from_extent,
        to_extent,
        ceil_div(to_extent.rows, copy_tile),
        ceil_div(to_extent.columns, copy_tile),
        count};
    const int64_t tiles = job.tiles_down * job.tiles_across * count;
    const Launch shape{"gemm padding", {lesser<int64_t>(tiles, INT32_MAX)}, {copy_threads}};
    launch(shape, stream, copy_matrices<Bits>, job);
  }

  Matrices<T> given;
  Extent extent, padded{};
  int64_t count = 0;
  bool is_copy;
};

}  // namespace opgen::cuda::matmul
