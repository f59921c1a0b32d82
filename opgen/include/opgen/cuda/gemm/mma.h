// CUTLASS's `mma.sync` GEMM, for sm_80 and later, with opgen's epilogue as a visitor.
#pragma once

// clang-format off: the visitors need the kernel's headers first.
#include <cutlass/device_kernel.h>
#include <cutlass/gemm/kernel/default_gemm_universal.h>
#include <cutlass/epilogue/threadblock/fusion/visitors.hpp>
#include <cutlass/gemm/kernel/default_gemm_universal_with_visitor.h>
// clang-format on
#include <opgen/cuda/gemm.h>
#include <opgen/cuda/gemm/tensor_core.h>

namespace opgen::cuda {
namespace matmul {

namespace evt2 = cutlass::epilogue::threadblock;

// A leaf of CUTLASS's visitor tree that turns accumulators into the output's bits.
template <class ThreadMap, class Epilogue>
struct MmaVisitor {
  using Arguments = Epilogue;
  using Params = Epilogue;
  struct SharedStorage {};

  const Epilogue* epilogue = nullptr;

  MmaVisitor() = default;
  CUTLASS_HOST_DEVICE MmaVisitor(const Params& params, const SharedStorage&) : epilogue(&params) {}

  template <class Shape>
  static Params to_underlying_arguments(const Shape&, const Arguments& arguments, void*) {
    return arguments;
  }
  template <class Shape>
  static size_t get_workspace_size(const Shape&, const Arguments&) {
    return 0;
  }

  // `Offsets` maps (item, fragment column, fragment row, step) to a place from the thread's first.
  template <class Offsets>
  struct Callbacks : evt2::EmptyCallbacks {
    static constexpr int items = decltype(cute::size(cute::take<0, 3>(Offsets{})))::value;

    Epilogue epilogue;
    typename Epilogue::Fetched fetched[items];

    static CUTLASS_DEVICE Place place(int item, int step) {
      const auto offset = cute::group<0, 3>(Offsets{})(item, step);
      return {cute::get<0>(offset), cute::get<1>(offset)};
    }

    // The loads are under way while the accumulators cross shared memory.
    CUTLASS_DEVICE void begin_step(int step) {
      OPGEN_UNROLL
      for (int item = 0; item < items; ++item) {
        const auto [row, column] = place(item, step);
        fetched[item] = epilogue.fetch(row, column);
      }
    }

    template <class Accumulator, int Size>
    CUTLASS_DEVICE auto visit(int step, int, int, int fragment,
                              const cutlass::Array<Accumulator, Size>& sums) {
      const int first = fragment * Size;
      return finish(epilogue, sums, fetched + first, [&](int i) { return place(first + i, step); });
    }
  };

  // Partitions the coordinates as `VisitorAuxStore`, the tree's root, partitions the output.
  template <class Shape>
  CUTLASS_DEVICE auto get_callbacks(cutlass::gemm::GemmCoord tile, int thread, Shape shape) {
    const auto places = cute::group_modes<3, 6>(
        ThreadMap::partition(cute::make_identity_tensor(shape), thread, tile));
    const auto first = places(cute::_0{});
    return Callbacks<std::decay_t<decltype(places.layout())>>{
        {}, epilogue->from(tile.k(), cute::get<0>(first), cute::get<1>(first)), {}};
  }
};

template <class Product_, class Block, class Warp, int Stages, int Swizzle>
struct MmaKernel {
  using Product = Product_;
  using A = typename Product::A;
  using Bits = typename Product::Bits;
  using Accumulator = typename Product::Accumulator;
  static constexpr bool is_integer = std::is_integral_v<A>;
  static constexpr bool is_float8 = sizeof(A) == 1 && !is_integer;
  // The two-stage loop multiplies float32 as float16, and sums 8-bit floats coarsely.
  static_assert(Stages > 2 || sizeof(A) == 2);
  // Outputs that a thread stores at once. It is the same for every output dtype, and so is the
  // way that the accumulators cross shared memory.
  static constexpr int run = 4;

  using ThreadMap = evt2::OutputTileThreadLayout<Block, Warp, Accumulator, run>;
  using Store = evt2::VisitorAuxStore<ThreadMap, Bits, cutlass::FloatRoundStyle::round_to_nearest,
                                      cute::Stride<int64_t, cute::_1, int64_t>>;
  using Tree = evt2::Sm80EVT<Store, MmaVisitor<ThreadMap, typename Product::Epilogue>>;
  using Gemm = typename cutlass::gemm::kernel::DefaultGemmWithVisitor<
      A, typename Product::LayoutA, cutlass::ComplexTransform::kNone, Product::vector,
      typename Product::B, typename Product::LayoutB, cutlass::ComplexTransform::kNone,
      Product::vector, Accumulator, cutlass::layout::RowMajor, run, Accumulator, Accumulator,
      cutlass::arch::OpClassTensorOp,
      std::conditional_t<is_float8, cutlass::arch::Sm89, cutlass::arch::Sm80>, Block, Warp,
      cutlass::gemm::GemmShape<16, 8, 32 / sizeof(A)>, Tree,
      cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<Swizzle>, Stages,
      std::conditional_t<is_integer, cutlass::arch::OpMultiplyAddSaturate,
                         cutlass::arch::OpMultiplyAdd>>::GemmKernel;

  static auto entry() { return cutlass::Kernel2<Gemm>; }

  static std::pair<Launch, typename Gemm::Params> prepare(const Product& product) {
    // This instruction saturates, where every other kernel's sum would wrap.
    if (is_integer && product.k > (1 << 15)) {
      OPGEN_FAIL(variant, "an integer sum of more than 32768 products might saturate");
    }
    const auto& a = product.a.used;
    const auto& b = product.b.used;
    const auto& out = product.out.used;
    const typename Gemm::Arguments arguments(
        cutlass::gemm::GemmUniversalMode::kBatched, {product.m, product.n, product.k},
        product.batch, {product.epilogue, {out.data, {out.row_stride, {}, out.batch_stride}}},
        a.data, b.data, nullptr, nullptr, a.batch_stride, b.batch_stride, 0, 0, a.row_stride,
        b.row_stride, int64_t(0), int64_t(0));
    // Only the stream-K scheduler reads the count of multiprocessors and their occupancy.
    const typename Gemm::Params params(arguments, 0, 0);
    const dim3 grid = params.get_grid_dims();
    Launch shape{"gemm", {grid.x, grid.y, grid.z}, {Gemm::kThreadCount}};
    shape.shared_memory = sizeof(typename Gemm::SharedStorage);
    return {shape, params};
  }
};

}  // namespace matmul

// A block of WarpsM x WarpsN x WarpsK warps computes M x N outputs, in steps of K, of which
// `Stages` are in shared memory. Blocks start in bands that are `Swizzle` tiles wide.
template <int M, int N, int K, int WarpsM, int WarpsN, int WarpsK, int Stages, int Swizzle,
          class Arrangement>
struct MmaTile {
  using Spreads = typename Arrangement::Spreads;

  template <class Call>
  static void run(const Call& call) {
    using Block = cutlass::gemm::GemmShape<M, N, K>;
    using Warp = cutlass::gemm::GemmShape<M / WarpsM, N / WarpsN, K / WarpsK>;
    using Product = matmul::Product<Call, Arrangement>;
    matmul::run_on_tensor_cores<matmul::MmaKernel<Product, Block, Warp, Stages, Swizzle>>(call);
  }
};

}  // namespace opgen::cuda
