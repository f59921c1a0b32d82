// How the SIMT kernel brings one operand's tile from any layout into shared memory.
#pragma once

#include <opgen/cuda/gemm/batch.h>

namespace opgen::cuda::matmul {

constexpr int simt_threads = 256;

// Four neighbours, which move in one access.
template <class T>
struct alignas(16) Quad {
  T items[4];
};

// An operand as it lies in memory. Packing, scales and neighbouring threads run along its rows.
template <class T, class S>
struct Stored {
  // A thread loads four units of a row at once.
  static constexpr int run = 4 * lanes_of<T>;
  using Pack = fused::Pack<T, run>;

  Matrices<const T> data;
  Matrices<const S> scale;
  int64_t extent, k, block;
  // Whether the columns are K. If not, `extent` counts them.
  bool along_k;
  // Whether each run is an aligned vector.
  bool has_vectors;

  // The operand in `role`, whose scale is in the next role.
  template <class Slice>
  static Stored of(const Slice& slice, int role, int64_t extent, int64_t block, bool along_k) {
    auto data = slice.template matrices<const T>(role);
    auto scale = slice.template matrices<const S>(role + 1);
    if constexpr (lanes_of<T> == 1 && is_absent<S>) {
      const int64_t across = llabs(data.row_stride), along = llabs(data.column_stride);
      along_k = across == 0 || (along != 0 && along <= across);
    }
    if (!along_k) data = data.transposed(), scale = scale.transposed();
    const bool has_vectors = data.column_stride == 1 && data.row_stride % 4 == 0 &&
                             data.batch_stride % 4 == 0 &&
                             uintptr_t(data.data) % Pack::alignment == 0;
    return {data, scale, extent, slice.problem.k, block, along_k, has_vectors};
  }
};

// `Depth` steps of K in shared memory. The spare quad spreads a column over the banks.
template <class Value, int Extent, int Depth>
using Panel = Quad<Value>[Depth][Extent / 4 + 1];

// One thread's share of each panel in turn. `fetch` only starts the loads, so that they overlap
// the arithmetic on the last panel, and `store` decodes them.
template <class T, class S, int Extent, int Depth>
class PanelLoader {
 public:
  __device__ __forceinline__ PanelLoader(const Stored<T, S>& source, int64_t batch, int64_t start)
      : source(source), batch(batch), start(start) {
    has_vectors = source.has_vectors && Extent >= run && start + Extent <= source.extent;
    first = source.data.at(batch, row_of(0, 0), column_of(0) / lanes);
  }

  __device__ __forceinline__ void fetch(int64_t k) {
    const Matrices<const T>& data = source.data;
    if (is_whole(k)) {
      const T* vector = first + (source.along_k ? k / lanes : k * data.row_stride);
      OPGEN_UNROLL
      for (int pass = 0; pass < passes; ++pass, vector += rows_a_pass() * data.row_stride) {
        if (is_in_panel(pass)) fetched[pass] = Pack::load(vector, 1, Vector{0, Vector::all});
      }
    } else {
      OPGEN_UNROLL
      for (int pass = 0; pass < passes; ++pass) {
        const fused::Run<run> columns{column_of(k), (1u << count_inside(pass, k)) - 1};
        fetched[pass] = Pack::load(data.at(batch, row_of(pass, k), 0), data.column_stride, columns);
      }
    }
  }

  template <class Value>
  __device__ __forceinline__ void store(int64_t k, Panel<Value, Extent, Depth>& panel) const {
    OPGEN_UNROLL
    for (int pass = 0; pass < passes; ++pass) {
      if (!is_in_panel(pass)) continue;
      Quad<Value> quads[lanes];
      is_whole(k) ? decode(pass, k, run, quads) : decode(pass, k, count_inside(pass, k), quads);
      OPGEN_UNROLL
      for (int lane = 0; lane < lanes; ++lane) {
        const unsigned row = panel_row(pass), column = panel_column() + 4 * lane;
        if (source.along_k) {
          OPGEN_UNROLL
          for (int i = 0; i < 4; ++i)
            panel[column + i][row / 4].items[row % 4] = quads[lane].items[i];
        } else if (Extent >= run || column < Extent) {
          panel[row][column / 4] = quads[lane];
        }
      }
    }
  }

 private:
  static constexpr int lanes = lanes_of<T>, run = Stored<T, S>::run;
  using Pack = typename Stored<T, S>::Pack;
  using Vector = fused::Run<run, true>;
  // A packed run may be wider than the panel.
  static constexpr int runs_along = Depth / run, runs_across = ceil_div(Extent, run);
  static constexpr int passes = ceil_div(runs_across * Depth, simt_threads);
  static_assert(simt_threads % runs_along == 0 && simt_threads % runs_across == 0);

  // The block's threads cover whole rows of the panel, as it is stored, in each pass.
  __device__ __forceinline__ int rows_a_pass() const {
    return source.along_k ? simt_threads / runs_along : simt_threads / runs_across;
  }
  __device__ __forceinline__ int panel_row(int pass) const {
    return pass * rows_a_pass() +
           (source.along_k ? threadIdx.x / runs_along : threadIdx.x / runs_across);
  }
  __device__ __forceinline__ int panel_column() const {
    return run * (source.along_k ? threadIdx.x % runs_along : threadIdx.x % runs_across);
  }
  __device__ __forceinline__ bool is_in_panel(int pass) const {
    return Extent * runs_along == passes * simt_threads ||
           panel_row(pass) < (source.along_k ? Extent : Depth);
  }

  __device__ __forceinline__ int64_t row_of(int pass, int64_t k) const {
    return panel_row(pass) + (source.along_k ? start : k);
  }
  __device__ __forceinline__ int64_t column_of(int64_t k) const {
    return panel_column() + (source.along_k ? k : start);
  }

  // Whether the panel is all vectors of the operand.
  __device__ __forceinline__ bool is_whole(int64_t k) const {
    return has_vectors && k + Depth <= source.k;
  }

  // How many elements of a run lie in the operand.
  __device__ __forceinline__ int count_inside(int pass, int64_t k) const {
    const int64_t rows = source.along_k ? source.extent : source.k;
    const int64_t columns = source.along_k ? source.k : source.extent;
    const bool has_row = is_in_panel(pass) && row_of(pass, k) < rows;
    return has_row ? int(greater<int64_t>(lesser<int64_t>(columns - column_of(k), run), 0)) : 0;
  }

  // What lies outside the operand becomes 0, which not every dtype can store.
  template <class Value>
  __device__ __forceinline__ void decode(int pass, int64_t k, int inside,
                                         Quad<Value> (&quads)[lanes]) const {
    OPGEN_UNROLL
    for (int i = 0; i < run; ++i)
      quads[i / 4].items[i % 4] = i < inside ? Value(fetched[pass][i]) : 0;
    if constexpr (!is_absent<S>) {
      if (inside == 0) return;
      auto scale_of = [&](int64_t group) {
        const S* unit = source.scale.at(batch, row_of(pass, k), group / lanes_of<S>);
        return Value(load(unit, 0, int(group % lanes_of<S>)));
      };
      int64_t group = column_of(k) / source.block;
      int64_t left = source.block - (column_of(k) - group * source.block);
      Value scale = scale_of(group);
      const bool has_one_scale = left >= run;
      OPGEN_UNROLL
      for (int i = 0; i < run; ++i) {
        if (i >= inside) continue;
        if (!has_one_scale && left-- == 0) scale = scale_of(++group), left = source.block - 1;
        quads[i / 4].items[i % 4] *= scale;
      }
    }
  }

  const Stored<T, S>& source;
  int64_t batch, start;
  bool has_vectors;
  // This thread's first run of the first panel.
  const T* first;
  Pack fetched[passes];
};

}  // namespace opgen::cuda::matmul
