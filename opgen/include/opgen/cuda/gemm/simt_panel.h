// How the SIMT kernel brings one operand's tile from any layout into shared memory.
#pragma once

#include <opgen/cuda/gemm/batch.h>
#include <opgen/cuda/launch.h>

namespace opgen::cuda::matmul {

constexpr int simt_threads = 256;

// Four neighbours, which move in one access.
template <class T>
struct alignas(4 * sizeof(T) < 16 ? 4 * sizeof(T) : 16) Quad {
  T items[4];
};

// An operand as it lies in memory. Packing, scales and neighbouring threads run along its rows.
template <class T, class S>
struct Stored {
  using Unit = unit_t<T>;

  Matrices<const Unit> data;
  Matrices<const S> scale;
  int64_t rows, columns, block;
  // Whether the columns are K.
  bool along_k;
  // Whether every fourth unit of a row starts a `Quad`.
  bool has_quads;

  // The operand in `role` has `extent` rows or columns beside K. Its scale is in the next role.
  template <class Slice>
  static Stored of(const Slice& slice, int role, int64_t extent, int64_t block, bool along_k) {
    auto data = slice.template matrices<const Unit>(role);
    auto scale = slice.template matrices<const S>(role + 1);
    if constexpr (lanes_of<T> == 1 && is_absent<S>) {
      const int64_t across = llabs(data.row_stride), along = llabs(data.column_stride);
      along_k = across == 0 || (along != 0 && along <= across);
    }
    if (!along_k) data = data.transposed(), scale = scale.transposed();
    const bool has_quads = data.column_stride == 1 && data.row_stride % 4 == 0 &&
                           data.batch_stride % 4 == 0 &&
                           uintptr_t(data.data) % alignof(Quad<Unit>) == 0;
    const int64_t k = slice.problem.k;
    return {data, scale, along_k ? extent : k, along_k ? k : extent, block, along_k, has_quads};
  }
};

// `Depth` steps of K in shared memory. The spare quad spreads a column over the banks.
template <class Value, int Extent, int Depth>
using Panel = Quad<Value>[Depth][Extent / 4 + 1];

// One thread's share of a panel. `fetch` only starts the loads, so that they overlap the
// arithmetic on the last panel, and `store` decodes them.
template <class T, class S, int Extent, int Depth>
class PanelLoader {
 public:
  __device__ PanelLoader(const Stored<T, S>& source, int64_t batch, int64_t start)
      : source(source), batch(batch), start(start) {}

  __device__ __forceinline__ void fetch(int64_t k) {
#pragma unroll
    for (int i = 0; i < runs; ++i) {
      const Run run = locate(i, k);
      if (run.inside <= 0) continue;
      const Unit* first = source.data.at(batch, run.row, run.column / lanes);
      if (source.has_quads && run.inside == length) {
        fetched[i] = *reinterpret_cast<const Quad<Unit>*>(first);
      } else {
#pragma unroll
        for (int j = 0; j < 4; ++j) {
          if (j * lanes < run.inside) fetched[i].items[j] = first[j * source.data.column_stride];
        }
      }
    }
  }

  template <class Value>
  __device__ __forceinline__ void store(int64_t k, Panel<Value, Extent, Depth>& panel) const {
#pragma unroll
    for (int i = 0; i < runs; ++i) {
      const Run run = locate(i, k);
      if (!run.in_panel) continue;
      Quad<Value> quads[lanes];
      decode_run(run, fetched[i], quads);
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        const int column = run.panel_column + 4 * lane, row = run.panel_row;
        if (source.along_k) {
#pragma unroll
          for (int j = 0; j < 4; ++j) {
            panel[column + j][row / 4].items[row % 4] = quads[lane].items[j];
          }
        } else if (column < Extent) {
          panel[row][column / 4] = quads[lane];
        }
      }
    }
  }

 private:
  using Unit = unit_t<T>;
  static constexpr int lanes = lanes_of<T>;
  // A run is four units of one stored row.
  static constexpr int length = 4 * lanes;
  static constexpr int runs_across = int(ceil_div(Extent, length));
  static constexpr int runs = int(ceil_div(runs_across * Depth, simt_threads));
  static_assert(Extent % 4 == 0 && Depth % length == 0);

  struct Run {
    int panel_row, panel_column;
    bool in_panel;
    int64_t row, column;
    // How many of its elements lie in the operand.
    int inside;
  };

  __device__ __forceinline__ Run locate(int i, int64_t k) const {
    const bool along_k = source.along_k;
    const unsigned index = i * simt_threads + threadIdx.x;
    Run run;
    run.panel_row = along_k ? index / (Depth / length) : index / runs_across;
    run.panel_column = length * (along_k ? index % (Depth / length) : index % runs_across);
    run.in_panel = run.panel_row < (along_k ? Extent : Depth);
    run.row = run.panel_row + (along_k ? start : k);
    run.column = run.panel_column + (along_k ? k : start);
    // Only a packed run can be wider than the panel.
    const int widest = along_k || Extent >= length ? length : Extent;
    const int64_t rest = run.in_panel && run.row < source.rows ? source.columns - run.column : 0;
    run.inside = int(greater<int64_t>(lesser<int64_t>(rest, widest), 0));
    return run;
  }

  // What lies outside the operand becomes 0, which not every dtype can store.
  template <class Value>
  __device__ __forceinline__ void decode_run(const Run& run, const Quad<Unit>& units,
                                             Quad<Value> (&quads)[lanes]) const {
    [[maybe_unused]] Value scale = 0;
    [[maybe_unused]] int64_t group = 0, left_in_group = 0;
    if constexpr (!is_absent<S>) {
      group = run.column / source.block;
      left_in_group = source.block - (run.column - group * source.block);
    }
#pragma unroll
    for (int j = 0; j < length; ++j) {
      Value value = 0;
      if (j < run.inside) {
        value = Value(value_t<T>(load(units.items, j / lanes, j % lanes)));
        if constexpr (!is_absent<S>) {
          if (j == 0 || left_in_group == 0) {
            if (j > 0) ++group, left_in_group = source.block;
            const S* unit = source.scale.at(batch, run.row, group / lanes_of<S>);
            scale = Value(load(unit, 0, int(group % lanes_of<S>)));
          }
          --left_in_group;
          value *= scale;
        }
      }
      quads[j / 4].items[j % 4] = value;
    }
  }

  const Stored<T, S>& source;
  int64_t batch, start;
  Quad<Unit> fetched[runs] = {};
};

}  // namespace opgen::cuda::matmul
