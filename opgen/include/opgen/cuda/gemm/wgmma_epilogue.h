// opgen's epilogue as a visitor of CUTLASS's TMA epilogue for sm_90a.
#pragma once

#include <opgen/cuda/gemm/tensor_core.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>

namespace opgen::cuda {

// How a block's warp groups share the work.
enum class Schedule {
  // Two take half of each tile, and the block stays for more tiles.
  cooperative,
  // Two take tiles in turn, so that one's epilogue hides behind the other's products.
  pingpong,
  // One takes the block's only tile.
  single,
};

namespace matmul {

namespace evt3 = cutlass::epilogue::fusion;

// Turns accumulators into the output's bits. It is the whole visitor tree.
template <class Epilogue>
struct WgmmaVisitor : evt3::Sm90VisitorImpl<> {
  using Arguments = Epilogue;
  using Params = Epilogue;
  struct SharedStorage {};

  const Epilogue* epilogue;

  CUTLASS_HOST_DEVICE WgmmaVisitor(const Params& params, const SharedStorage&)
      : epilogue(&params) {}

  template <class Shape>
  static Params to_underlying_arguments(const Shape&, const Arguments& arguments, void*) {
    return arguments;
  }
  template <class Shape>
  static size_t get_workspace_size(const Shape&, const Arguments&) {
    return 0;
  }

  // `Offsets` maps (three modes of items, subtile row, subtile column) to a place from the
  // thread's first. CUTLASS visits each subtile once, going down before across.
  template <class Offsets>
  struct Callbacks : evt3::EmptyConsumerStoreCallbacks {
    static constexpr int items = decltype(cute::size(cute::take<0, 3>(Offsets{})))::value;
    static constexpr int down = decltype(cute::size<3>(Offsets{}))::value;
    static constexpr int subtiles = down * decltype(cute::size<4>(Offsets{}))::value;

    Epilogue epilogue;
    // Operands are fetched a subtile ahead, as barriers keep the compiler from doing so.
    typename Epilogue::Fetched fetched[2][items];

    static CUTLASS_DEVICE Place place(int item, int subtile) {
      const auto offset = Offsets{}(subtile * items + item);
      return {cute::get<0>(offset), cute::get<1>(offset)};
    }

    CUTLASS_DEVICE void fetch(int subtile) {
      OPGEN_UNROLL
      for (int item = 0; item < items; ++item) {
        const auto [row, column] = place(item, subtile);
        fetched[subtile % 2][item] = epilogue.fetch(row, column);
      }
    }

    CUTLASS_DEVICE void begin() { fetch(0); }

    CUTLASS_DEVICE void begin_loop(int subtile_m, int subtile_n) {
      const int next = subtile_n * down + subtile_m + 1;
      if (next < subtiles) fetch(next);
    }

    template <class Accumulator, int Size>
    CUTLASS_DEVICE auto visit(const cutlass::Array<Accumulator, Size>& sums, int fragment,
                              int subtile_m, int subtile_n) {
      const int subtile = subtile_n * down + subtile_m, first = fragment * Size;
      return finish(epilogue, sums, fetched[subtile % 2] + first,
                    [&](int i) { return place(first + i, subtile); });
    }
  };

  // `residue_tCcD` is what remains of the output from the thread's first place.
  template <bool ReferenceSource, class Arguments>
  CUTLASS_DEVICE auto get_consumer_store_callbacks(const Arguments& arguments) {
    const int64_t row = epilogue->rows - cute::get<0>(arguments.residue_tCcD);
    const int64_t column = epilogue->columns - cute::get<1>(arguments.residue_tCcD);
    return Callbacks<std::decay_t<decltype(arguments.tCcD.layout())>>{
        {}, epilogue->from(cute::get<3>(arguments.tile_coord_mnkl), row, column), {}};
  }
};

template <class Epilogue, class Accumulator, class Tile, class Cluster, Schedule S,
          class Bits = bits_t<typename Epilogue::Out>, int Vector = vector_bytes / sizeof(Bits)>
using wgmma_epilogue_t = typename cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, Accumulator, Accumulator, void,
    cutlass::layout::RowMajor, Vector, Bits, cutlass::layout::RowMajor, Vector,
    std::conditional_t<S == Schedule::cooperative, cutlass::epilogue::TmaWarpSpecializedCooperative,
                       cutlass::epilogue::TmaWarpSpecialized>,
    WgmmaVisitor<Epilogue>>::CollectiveOp;

}  // namespace matmul
}  // namespace opgen::cuda
