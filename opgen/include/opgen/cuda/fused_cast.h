// The CUDA core of an elementwise `compute` line. Compile it with `--fmad=false`, or its bits
// may differ from the CPU's.
#pragma once

#include <opgen/cuda/fused_operands.h>

namespace opgen::cuda {
namespace fused {

constexpr int row_threads = 256;

template <int W, class Formula, class Columns>
__device__ __forceinline__ auto evaluate(const Formula& formula, const Columns& inputs) {
  const auto at = [&](int i) {
    return unpack(inputs, [&](const auto&... input) { return formula(input[i]...); });
  };
  Array<decltype(at(0)), W> results;
  OPGEN_UNROLL
  for (int i = 0; i < W; ++i) results[i] = at(i);
  return results;
}

// An item is a run of `W` columns, and a thread takes `U` of them. The runs of each row move left
// by the first output's misalignment, under the mask `realign`.
template <int W, int U, bool Regular, int N, class Formula, class Sinks, class Sources>
__global__ void __launch_bounds__(row_threads)
    cast_rows(Formula formula, const __grid_constant__ Grid<N> grid, int64_t length, int realign,
              Sinks sinks, Sources sources) {
  Array<Offsets<N>, U> at;
  Array<Run<W, Regular>, U> runs;
  OPGEN_UNROLL
  for (int u = 0; u < U; ++u) {
    const uint32_t item = (blockIdx.x * U + u) * row_threads + threadIdx.x;
    at[u] = grid.locate(lesser(item, grid.count - 1));
    const int lead = Regular ? 0 : get<0>(sinks).template misalignment<W>(at[u], 0) & realign;
    runs[u] = Run<W, Regular>::within(at[u][grid.along] - lead, 0, length);
    if constexpr (Regular) runs[u].mask = runs[u].all;
    if (item >= grid.count) runs[u].mask = 0;
  }
  // Every load is under way before the first is needed.
  const auto loaded = map(sources, [&](const auto& source) {
    Array<decltype(source.load(at[0], runs[0])), U> packs;
    OPGEN_UNROLL
    for (int u = 0; u < U; ++u) packs[u] = source.load(at[u], runs[u]);
    return packs;
  });
  OPGEN_UNROLL
  for (int u = 0; u < U; ++u) {
    const auto inputs = map(loaded, [&](const auto& packs) { return packs[u]; });
    store_all(sinks, at[u], runs[u], evaluate<W>(formula, inputs));
  }
}

// A square of the last axis and one other, down which some inputs are dense.
template <int N>
struct Crossing {
  int64_t rows, columns;
  Offsets<N> row_strides;
  Array<bool, N> crossed;
};

// How a block's threads cover a square with runs: `U` lines each, and `W` places on each line.
template <int W, int U>
struct Square {
  static constexpr int side = W * U >= 16 ? 64 : 32, threads = side * side / (W * U);

  __device__ __forceinline__ static int place() { return threadIdx.x % (side / W) * W; }
  __device__ __forceinline__ static int line(int u) {
    return threadIdx.x / (side / W) + u * (side / U);
  }

  // Where a cell lies in shared memory. Neither direction makes a warp meet a bank twice.
  __device__ __forceinline__ static int cell(int row, int column) {
    const auto spread = [](int index) { return index ^ index / 32 * (W / 2); };
    return column * side + (spread(row) ^ spread(column) % 32);
  }
};

// An item is a square. A crossed input is loaded down its columns, and turned in shared memory.
template <int W, int U, int N, class Formula, class Sinks, class Sources>
__global__ void __launch_bounds__(Square<W, U>::threads)
    cast_squares(Formula formula, const __grid_constant__ Grid<N> grid, Crossing<N> crossing,
                 Sinks sinks, Sources sources) {
  using Tile = Square<W, U>;
  const Offsets<N> corner = grid.locate(blockIdx.x);
  const int64_t rows = crossing.rows - corner[grid.across], left = corner[grid.along];
  Array<Offsets<N>, U> at;
  Array<Run<W>, U> runs, down;
  OPGEN_UNROLL
  for (int u = 0; u < U; ++u) {
    const int line = Tile::line(u);
    OPGEN_UNROLL
    for (int i = 0; i < N; ++i) at[u][i] = corner[i] + line * crossing.row_strides[i];
    runs[u] = Run<W>::within(left + Tile::place(), 0, line < rows ? crossing.columns : 0);
    down[u] = Run<W>::within(Tile::place(), 0, left + line < crossing.columns ? rows : 0);
  }

  const auto loaded = map(sources, [&](const auto& source) {
    constexpr int slot = std::decay_t<decltype(source)>::slot;
    using Loaded = decltype(source.load(corner, runs[0]));
    const bool crossed = crossing.crossed[slot];
    Array<Loaded, U> packs;
    OPGEN_UNROLL
    for (int u = 0; u < U; ++u) {
      const int64_t column = corner[slot] + (left + Tile::line(u)) * source.stride;
      packs[u] = Loaded::load(source.data + (crossed ? column : at[u][slot]),
                              crossed ? 1 : source.stride, crossed ? down[u] : runs[u]);
    }
    return values(packs, crossed);
  });

  extern __shared__ uint64_t square_memory[];
  const auto turned = map(loaded, [&](const auto& input) {
    const auto& packs = get<0>(input);
    auto* cells = reinterpret_cast<decltype(packs[0][0])*>(square_memory);
    Array<Array<decltype(packs[0][0]), W>, U> lines;
    const auto for_each_cell = [](auto visit) {
      OPGEN_UNROLL
      for (int i = 0; i < U * W; ++i) visit(i / W, i % W, Tile::line(i / W), Tile::place() + i % W);
    };
    for_each_cell([&](int u, int i, int, int) { lines[u][i] = packs[u][i]; });
    if (get<1>(input)) {
      for_each_cell([&](int u, int i, int c, int r) { cells[Tile::cell(r, c)] = lines[u][i]; });
      __syncthreads();
      for_each_cell([&](int u, int i, int r, int c) { lines[u][i] = cells[Tile::cell(r, c)]; });
      __syncthreads();
    }
    return lines;
  });
  OPGEN_UNROLL
  for (int u = 0; u < U; ++u) {
    const auto inputs = map(turned, [&](const auto& lines) { return lines[u]; });
    store_all(sinks, at[u], runs[u], evaluate<W>(formula, inputs));
  }
}

// Chooses a kernel for one call, and launches it. The outputs come first in `space`.
template <class Formula, class Outputs, class... Inputs>
class Cast {
  using Sizes = Shape<Outputs, Values<Tensor<const Inputs>...>>;
  static constexpr int first_input = Outputs::size, index_slot = first_input + sizeof...(Inputs);
  static constexpr int N = index_slot + 1, W = Sizes::width, U = Sizes::columns / W;
  using Sinks = SinksOf<0, index_slot, Outputs>;
  using Sources = SourcesOf<first_input, Values<Tensor<const Inputs>...>>;

 public:
  Cast(cudaStream_t stream, const Formula& formula, const Outputs& outputs,
       const Tensor<const Inputs>&... inputs)
      : stream_(stream), formula_(formula), space_(get<0>(outputs).tensor.sizes()) {
    place<0, index_slot>(space_, outputs);
    place<first_input>(space_, values(inputs...));
    space_.order_by(0);
    space_.coalesce();
    sinks_ = sinks_of<0, index_slot>(space_, outputs);
    sources_ = sources_of<first_input>(space_, values(inputs...));
  }

  void launch() const {
    // Short or strided rows would leave most of a wide run unused.
    if (last_stride(space_, 0) != 1 || length() < W) {
      constexpr int unit = Sizes::has_packed ? 2 : 1;
      return launch_rows<unit, 4 / unit, false>(false);
    }
    if (const int axis = crossed_axis(); axis >= 0) return launch_squares(axis);
    if (are_regular<W>(space_, sinks_, sources_)) return launch_rows<W, U, true>(false);
    launch_rows<W, U, false>(!is_aligned<W>(space_, get<0>(sinks_)));
  }

 private:
  int64_t length() const { return space_.shape[space_.rank - 1]; }

  bool is_crossed(int slot, int axis) const {
    const int64_t stride = last_stride(space_, slot);
    return space_.per_unit[slot] == 1 && space_.strides[slot][axis] == 1 && llabs(stride) > 1;
  }

  // An axis down which an input is dense, if that is long enough to fill a square's side by a
  // quarter. Otherwise -1.
  int crossed_axis() const {
    constexpr int64_t shortest = Square<W, U>::side / 4;
    for (int slot = first_input; slot < index_slot && length() >= shortest; ++slot) {
      for (int axis = 0; axis < space_.rank - 1; ++axis) {
        if (is_crossed(slot, axis) && space_.shape[axis] >= shortest) return axis;
      }
    }
    return -1;
  }

  template <int Width, int Runs, bool Regular>
  void launch_rows(bool misaligned) const {
    // Runs must not start in the middle of a packed unit.
    const int realign = misaligned ? Width - 1 - Sizes::has_packed : 0;
    Axes<N> axes;
    axes.add_coordinate(Grid<N>::along, ceil_div(length() + realign, Width), Width);
    axes.add_rows(space_);
    axes.for_each_grid([&](const Grid<N>& grid) {
      cuda::launch({"cast_rows", {ceil_div(grid.count, row_threads * Runs)}, {row_threads}},
                   stream_, cast_rows<Width, Runs, Regular, N, Formula, Sinks, Sources>,
                   formula_, grid, length(), realign, sinks_, sources_);
    });
  }

  void launch_squares(int axis) const {
    using Tile = Square<W, U>;
    Crossing<N> crossing = {space_.shape[axis], length(), Axes<N>::strides_of(space_, axis, 1), {}};
    for (int slot = first_input; slot < index_slot; ++slot) {
      crossing.crossed[slot] = is_crossed(slot, axis);
    }
    Offsets<N> down = Axes<N>::strides_of(space_, axis, Tile::side);
    down[Grid<N>::across] = Tile::side;
    Axes<N> axes;
    axes.add_coordinate(Grid<N>::along, ceil_div(length(), Tile::side), Tile::side);
    axes.add(ceil_div(crossing.rows, Tile::side), down);
    axes.add_rows(space_, axis);
    constexpr int cell_bytes = ((sizeof(value_t<Inputs>) == 8) || ...) ? 8 : 4;
    axes.for_each_grid([&](const Grid<N>& grid) {
      cuda::launch(
          {"cast_squares", {grid.count}, {Tile::threads}, {}, Tile::side * Tile::side * cell_bytes},
          stream_, cast_squares<W, U, N, Formula, Sinks, Sources>, formula_, grid, crossing,
          sinks_, sources_);
    });
  }

  cudaStream_t stream_;
  Formula formula_;
  Iteration<N> space_;
  Sinks sinks_;
  Sources sources_;
};

}  // namespace fused

// Broadcasts the inputs to the outputs' one shape, and stores `formula` of each element.
template <class Formula, class... Outputs, class... Inputs>
void fused_cast(cudaStream_t stream, const Formula& formula, const Values<Outputs...>& outputs,
                const Tensor<const Inputs>&... inputs) {
  if (get<0>(outputs).tensor.numel() == 0) return;
  fused::Cast<Formula, Values<Outputs...>, Inputs...>(stream, formula, outputs, inputs...).launch();
}

}  // namespace opgen::cuda
