// The CUDA core of a `compute` with blocks along the last axis. Compile it with `--fmad=false`,
// or its bits may differ from the CPU's.
#pragma once

#include <opgen/cuda/fused_repeat.h>
#include <opgen/cuda/fused_teams.h>

namespace opgen::cuda {
namespace fused {

// Device memory that lasts, in the stream's order, until the end of the scope.
template <class T>
class Scratch {
 public:
  Scratch(int64_t count, cudaStream_t stream) : stream_(stream) {
    check_status(cudaMallocAsync(&data, count * sizeof(T), stream), "allocate blocks' maxima");
  }
  Scratch(const Scratch&) = delete;
  ~Scratch() { cudaFreeAsync(data, stream_); }

  T* data = nullptr;

 private:
  cudaStream_t stream_;
};

// Deals one call's blocks to teams, and launches them. `space` holds the four lists in order.
template <class Formula, class ElementOutputs, class BlockOutputs, class ElementInputs,
          class BlockInputs>
class Blocks {
  using Sizes = Shape<ElementOutputs, ElementInputs>;
  using Maxima = typename Steps<Formula, ElementInputs>::Maxima;
  static constexpr int block_outputs = ElementOutputs::size;
  static constexpr int element_inputs = block_outputs + BlockOutputs::size;
  static constexpr int block_inputs = element_inputs + ElementInputs::size;
  static constexpr int element_index = block_inputs + BlockInputs::size;
  static constexpr int block_index = element_index + 1, N = block_index + 1;
  static constexpr int W = Sizes::width, few_runs = Sizes::columns / W;
  // More columns a thread spread the cost of each block's own maths, if registers allow.
  static constexpr int many_runs =
      few_runs * (sizeof(typename Steps<Formula, ElementInputs>::Kept) <= 4 && W >= 8 ? 2 : 1);
  // A block's output may be its input, which every team of that block reads.
  static constexpr bool may_split = BlockOutputs::size == 0 || BlockInputs::size == 0;

 public:
  static constexpr bool needs_teams = Maxima::size > 0 || BlockOutputs::size > 0;

  Blocks(cudaStream_t stream, const Formula& formula, Dims shape, int64_t block,
         const ElementOutputs& element_results, const BlockOutputs& block_results,
         const ElementInputs& elements, const BlockInputs& blocks)
      : stream_(stream),
        formula_(formula),
        space_(shape, block) {
    place<0, element_index>(space_, element_results);
    place<block_outputs, block_index>(space_, block_results, true);
    place<element_inputs>(space_, elements);
    place<block_inputs>(space_, blocks, true);
    space_.order_by(element_inputs);
    space_.coalesce();
    operands_ = {sinks_of<0, element_index>(space_, element_results),
                 sinks_of<block_outputs, block_index>(space_, block_results),
                 sources_of<element_inputs>(space_, elements),
                 sources_of<block_inputs>(space_, blocks)};
  }

  void launch() const {
    Teams teams = {};
    teams.length = space_.shape[space_.rank - 1];
    teams.block = space_.block;
    teams.realign = realignment();
    teams.even_columns = Sizes::has_packed;
    // Other formulas come here only with ragged blocks.
    if constexpr (needs_teams) {
      if (blocks_are_whole_runs() &&
          are_regular<W>(space_, operands_.element_sinks, operands_.element_sources)) {
        return launch_regular(teams);
      }
    }
    const int slack = teams.realign | (teams.even_columns & int(teams.block));
    deal<few_runs, false, true>(teams, teams.block + slack);
  }

 private:
  using Operands = BlockOperands<SinksOf<0, element_index, ElementOutputs>,
                                 SinksOf<block_outputs, block_index, BlockOutputs>,
                                 SourcesOf<element_inputs, ElementInputs>,
                                 SourcesOf<block_inputs, BlockInputs>>;

  int64_t blocks_in_row() const { return ceil_div(space_.shape[space_.rank - 1], space_.block); }
  bool blocks_are_whole_runs() const { return space_.block % W == 0 || blocks_in_row() == 1; }

  // A mask for the columns by which runs may move left, to where the first output is aligned.
  int realignment() const {
    if constexpr (ElementOutputs::size > 0) {
      const auto& first = get<0>(operands_.element_sinks);
      const bool aligned = is_aligned<W>(space_, first) && blocks_are_whole_runs();
      if (!aligned && first.stride == 1 && space_.block >= 2 * W) return W - 1;
    }
    return 0;
  }

  void launch_regular(const Teams& teams) const {
    const int64_t span = teams.block;
    if (span <= 3 * few_runs * W) return deal<few_runs, true, false>(teams, span);
    if (span <= largest_team * many_runs * W) return deal<many_runs, true, false>(teams, span);
    deal<few_runs, true, true>(teams, span);
  }

  // `span` is the most columns that a block's runs cover.
  template <int U, bool Regular, bool Long>
  void deal(Teams teams, int64_t span) const {
    const int64_t wanted = ceil_div(span, U * W);
    teams.size = 1;
    while (teams.size < wanted && teams.size < warp_threads) teams.size *= 2;
    if (wanted > warp_threads) {
      teams.sweeps = ceil_div(wanted, largest_team);
      teams.size = int(ceil_div(wanted, teams.sweeps * warp_threads)) * warp_threads;
    }
    // With fewer blocks than this, long ones would leave most of the device idle.
    constexpr int64_t enough_blocks = 128, long_sweeps = 16, enough_teams = 1024;
    const int64_t blocks = space_.numel() / teams.length * blocks_in_row();
    if (may_split && Maxima::size == 0) {
      teams.parts = teams.sweeps;
      teams.sweeps = 1;
    } else if (may_split && blocks < enough_blocks && teams.sweeps >= long_sweeps) {
      const int64_t sweeps = teams.sweeps;
      teams.sweeps = ceil_div(sweeps * blocks, enough_teams);
      teams.parts = ceil_div(sweeps, teams.sweeps);
      const Scratch<Maxima> partial(blocks * teams.parts, stream_);
      return for_each_parity(teams, [&](const Grid<N>& grid) {
        launch_teams<U, Regular, Long>(grid, teams, Pass::measure, partial.data);
        launch_teams<U, Regular, Long>(grid, teams, Pass::finish, partial.data);
      });
    }
    for_each_parity(teams, [&](const Grid<N>& grid) {
      launch_teams<U, Regular, Long>(grid, teams, Pass::both, nullptr);
    });
  }

  // Neighbouring blocks that write to one packed unit go in different launches.
  template <class Visit>
  void for_each_parity(const Teams& teams, Visit visit) const {
    const bool share_units = Shape<BlockOutputs, Values<>>::writes_packed ||
                             (Sizes::writes_packed && teams.block % 2 != 0);
    const int64_t step = share_units ? 2 : 1;
    // Neighbouring teams should read neighbouring memory, in a transposed input too.
    const int64_t row_stride = space_.rank > 1 ? space_.strides[element_inputs][space_.rank - 2] : 0;
    const bool rows_first =
        row_stride != 0 && llabs(row_stride) < llabs(last_stride(space_, element_inputs));
    for (int64_t first = 0; first < lesser(step, blocks_in_row()); ++first) {
      Axes<N> axes;
      axes.origin[Grid<N>::along] = first;
      axes.add_coordinate(Grid<N>::across, teams.parts, 1);
      if (rows_first) axes.add_rows(space_);
      axes.add_coordinate(Grid<N>::along, ceil_div(blocks_in_row() - first, step), step);
      if (!rows_first) axes.add_rows(space_);
      axes.for_each_grid(visit);
    }
  }

  template <int U, bool Regular, bool Long>
  void launch_teams(const Grid<N>& grid, const Teams& teams, Pass pass, Maxima* partial) const {
    const int threads = teams.size > warp_threads ? teams.size : small_teams_threads;
    cuda::launch({"sweep_blocks", {ceil_div(grid.count, threads / teams.size)}, {threads}}, stream_,
                 sweep_blocks<W, U, Regular, Long, N, Formula, Operands, Maxima>, formula_, grid,
                 teams, operands_, pass, partial);
  }

  cudaStream_t stream_;
  Formula formula_;
  Iteration<N> space_;
  Operands operands_;
};

}  // namespace fused

// Element tensors broadcast to `shape`, and block tensors to its rows and blocks.
template <class Formula, class EO, class BO, class EI, class BI>
void fused_blocks(cudaStream_t stream, const Formula& formula, Dims shape, int64_t block,
                  const EO& element_outputs, const BO& block_outputs, const EI& element_inputs,
                  const BI& block_inputs) {
  using Blocks = fused::Blocks<Formula, EO, BO, EI, BI>;
  if (product(shape) == 0) return;
  block = lesser(block, shape.count > 0 ? shape[shape.count - 1] : 1);
  if constexpr (!Blocks::needs_teams) {
    if (fused::try_as_cast(stream, formula, shape, block, element_outputs, element_inputs,
                           block_inputs)) {
      return;
    }
  }
  Blocks(stream, formula, shape, block, element_outputs, block_outputs, element_inputs,
         block_inputs)
      .launch();
}

}  // namespace opgen::cuda
