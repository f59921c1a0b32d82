// The kernel of `fused_blocks`. A team of threads holds a block in its registers while it agrees
// on the maxima, so memory is read once. Only a block too long for that is read again.
#pragma once

#include <opgen/cuda/fused_operands.h>

namespace opgen::cuda::fused {

constexpr int warp_threads = 32, small_teams_threads = 128, largest_team = 512;

// How blocks are dealt. An item of the grid is one part of one block, and a team takes an item.
struct Teams {
  int64_t length, block;
  // Threads: a power of two within a warp, or else all of a thread block.
  int size;
  // Runs move left by the first output's misalignment, under this mask.
  int realign;
  // 1 if runs must start at even columns, as packed operands need.
  int even_columns;
  // A part is `sweeps` times what the team's registers hold.
  int64_t sweeps = 1, parts = 1;
};

// The parts of one block learn its maxima from an earlier launch.
enum class Pass { both, measure, finish };

template <class ElementSinks, class BlockSinks, class ElementSources, class BlockSources>
struct BlockOperands {
  ElementSinks element_sinks;
  BlockSinks block_sinks;
  ElementSources element_sources;
  BlockSources block_sources;
};

template <class Formula, class Inputs>
struct Steps;

template <class Formula, class... Ts>
struct Steps<Formula, Values<Tensor<const Ts>...>> {
  template <class... K>
  static auto reduced(Values<K...>) -> decltype(std::declval<Formula>().reduce(K()...));

  using Kept = decltype(std::declval<Formula>().keep(value_t<Ts>()...));
  using Maxima = decltype(reduced(Kept()));
};

template <class V>
__device__ __forceinline__ V lowest(V) {
  if constexpr (std::is_floating_point_v<V>) {
    return -bit_cast<V>(Ieee<V>::infinity);
  } else {
    return V(format_t<V>::lowest);
  }
}

template <class Maxima>
__device__ __forceinline__ void raise(Maxima& maxima, const Maxima& other) {
  enumerate(other, [&](auto value, auto index) {
    auto& held = get<decltype(index)::value>(maxima);
    held = hardware::maximum(held, value);
  });
}

template <class Maxima>
__device__ __forceinline__ void share_among_lanes(Maxima& maxima, int lanes) {
  OPGEN_KEEP_LOOP
  for (int distance = lanes / 2; distance > 0; distance /= 2) {
    raise(maxima, map(maxima, [&](auto value) {
            return decltype(value)(__shfl_xor_sync(~0u, +value, distance));
          }));
  }
}

// Gives each thread its team's maxima. All that the team has read so far has then been read.
template <class Maxima>
__device__ __forceinline__ void share(Maxima& maxima, int team_size) {
  share_among_lanes(maxima, lesser(team_size, warp_threads));
  if (team_size <= warp_threads) return __syncwarp();
  __shared__ Maxima of_warps[largest_team / warp_threads];
  const int lane = threadIdx.x % warp_threads;
  if (lane == 0) of_warps[threadIdx.x / warp_threads] = maxima;
  __syncthreads();
  if (lane < team_size / warp_threads) maxima = of_warps[lane];
  share_among_lanes(maxima, warp_threads);
}

// One thread's runs of a part of a block, and what the formula keeps of them.
template <int W, int U, bool Regular, int N, class Formula, class Operands>
struct Sweeper {
  const Formula& formula;
  const Operands& operands;
  const Offsets<N>& at;
  // The block's columns, and where this thread's first run starts.
  int64_t first, last, start;
  int team_size;

  __device__ __forceinline__ Run<W, Regular> run(int64_t sweep, int u) const {
    const uint32_t step = team_size * W;
    return Run<W, Regular>::within(start + sweep * (U * step) + u * step, first, last);
  }

  __device__ __forceinline__ auto keep(int64_t sweep) const {
    const auto loaded = map(operands.element_sources, [&](const auto& source) {
      Array<decltype(source.load(at, run(0, 0))), U> packs;
      OPGEN_UNROLL
      for (int u = 0; u < U; ++u) packs[u] = source.load(at, run(sweep, u));
      return packs;
    });
    const auto one = [&](int i) {
      return unpack(loaded, [&](const auto&... in) { return formula.keep(in[i / W][i % W]...); });
    };
    Array<decltype(one(0)), U * W> kept;
    OPGEN_UNROLL
    for (int i = 0; i < U * W; ++i) kept[i] = one(i);
    return kept;
  }

  template <class Maxima, class Kept>
  __device__ __forceinline__ void measure(Maxima& maxima, int64_t sweep, const Kept& kept) const {
    const auto take = [&](int i) {
      raise(maxima, unpack(kept[i], [&](auto... each) { return formula.reduce(each...); }));
    };
    OPGEN_UNROLL
    for (int u = 0; u < U; ++u) {
      const auto columns = run(sweep, u);
      if (columns.is_whole()) {
        OPGEN_UNROLL
        for (int i = 0; i < W; ++i) take(u * W + i);
      } else if constexpr (!Regular) {
        OPGEN_UNROLL
        for (int i = 0; i < W; ++i) {
          if (columns.has(i)) take(u * W + i);
        }
      }
    }
  }

  // `C` numbers the items of `results` that follow the block's outputs.
  template <class Kept, class Results, size_t... C>
  __device__ __forceinline__ void write(int64_t sweep, const Kept& kept, const Results& results,
                                        std::index_sequence<C...>) const {
    const auto one = [&](int i) {
      return unpack(kept[i], [&](auto... each) {
        return formula.per_element(each..., get<Results::size - sizeof...(C) + C>(results)...);
      });
    };
    OPGEN_UNROLL
    for (int u = 0; u < U; ++u) {
      Array<decltype(one(0)), W> elements;
      OPGEN_UNROLL
      for (int i = 0; i < W; ++i) elements[i] = one(u * W + i);
      store_all(operands.element_sinks, at, run(sweep, u), elements);
    }
  }
};

// No thread leaves early, since the shuffles take whole warps. Spare ones get no columns.
// Unless `Long`, a team holds its whole block at once.
template <int W, int U, bool Regular, bool Long, int N, class Formula, class Operands, class Maxima>
__global__ void __launch_bounds__(largest_team)
    sweep_blocks(Formula formula, const __grid_constant__ Grid<N> grid, Teams teams,
                 Operands operands, Pass pass, Maxima* partial) {
  constexpr bool writes_elements = decltype(operands.element_sinks)::size > 0;
  if constexpr (!Long) pass = Pass::both, teams.sweeps = 1;
  const bool alone = teams.size > warp_threads;
  const int shift = __ffs(teams.size) - 1;
  const uint32_t member = alone ? threadIdx.x : threadIdx.x & (teams.size - 1);
  const uint32_t item =
      alone ? blockIdx.x : blockIdx.x * (small_teams_threads >> shift) + (threadIdx.x >> shift);
  const bool spare = item >= grid.count;
  const Offsets<N> at = grid.locate(lesser(item, grid.count - 1));
  const int64_t block = at[grid.along], part = Long ? at[grid.across] : 0;
  const int64_t first = block * teams.block;

  int lead = 0;
  if constexpr (!Regular) {
    if constexpr (writes_elements) {
      lead = get<0>(operands.element_sinks).template misalignment<W>(at, first) & teams.realign;
    }
    lead = (lead & ~teams.even_columns) | (int(first) & teams.even_columns);
  }
  const Sweeper<W, U, Regular, N, Formula, Operands> sweeper = {
      formula,
      operands,
      at,
      first,
      spare ? -W : lesser(first + teams.block, teams.length),
      first - lead + (part * teams.sweeps * U * teams.size + member) * W,
      teams.size};

  const auto block_inputs = map(operands.block_sources, [&](const auto& source) {
    return spare ? decltype(source.load_one(at, 0))() : source.load_one(at, block);
  });
  Maxima maxima = map(Maxima(), [](auto value) { return lowest(value); });
  int64_t sweep = 0;
  if (Maxima::size > 0 && pass == Pass::finish) {
    for (int64_t i = member; i < teams.parts; i += teams.size) {
      raise(maxima, partial[item - part + i]);
    }
    sweep = teams.sweeps - 1;
  }
  decltype(sweeper.keep(0)) kept;
  OPGEN_KEEP_LOOP
  do {
    kept = sweeper.keep(sweep);
    sweeper.measure(maxima, sweep, kept);
  } while (++sweep < teams.sweeps);
  if constexpr (Maxima::size > 0 || decltype(operands.block_sinks)::size > 0) {
    share(maxima, teams.size);
  }
  if (pass == Pass::measure) {
    if (member == 0) partial[item] = maxima;
    return;
  }

  const auto results = unpack(maxima, [&](auto... measured) {
    return unpack(block_inputs, [&](auto... in) { return formula.per_block(measured..., in...); });
  });
  if (member == 0 && part == 0 && !spare) {
    enumerate(operands.block_sinks, [&](const auto& sink, auto index) {
      sink.store_one(at, block, get<decltype(index)::value>(results));
    });
  }
  if constexpr (writes_elements) {
    constexpr size_t carried = decltype(results)::size - decltype(operands.block_sinks)::size;
    // Backward, since what was read last is the likeliest to be in the cache.
    OPGEN_KEEP_LOOP
    for (--sweep;; kept = sweeper.keep(--sweep)) {
      sweeper.write(sweep, kept, results, std::make_index_sequence<carried>());
      if (sweep == 0) break;
    }
  }
}

}  // namespace opgen::cuda::fused
