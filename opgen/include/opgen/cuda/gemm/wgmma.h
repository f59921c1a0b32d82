// CUTLASS's TMA and `wgmma` GEMM, for sm_90a, with opgen's epilogue as a visitor.
#pragma once

#include <cutlass/device_kernel.h>
#include <opgen/cuda/gemm.h>
#include <opgen/cuda/gemm/wgmma_epilogue.h>

#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

namespace opgen::cuda {
namespace matmul {

// CuTe starts from a descriptor of zeros. If the driver refuses to fill it, CuTe only prints.
inline void require_encoded(const cute::TmaDescriptor* descriptor) {
  const cute::TmaDescriptor zeros{};
  if (memcmp(descriptor, &zeros, sizeof zeros) == 0) {
    OPGEN_FAIL(variant, "the driver refused a TMA descriptor");
  }
}

// CUTLASS's strides of (M or N, K, batch) hold a static 1 for the dense axis.
template <class Stride, class T>
Stride stride_of(const Matrices<T>& matrices) {
  Stride stride{};
  cute::get<cutlass::gemm::detail::is_major<0, Stride>() ? 1 : 0>(stride) = matrices.row_stride;
  cute::get<2>(stride) = matrices.batch_stride;
  return stride;
}

template <class Product_, class Tile, class Cluster, Schedule S, int Stages, int Swizzle>
struct WgmmaKernel {
  using Product = Product_;
  using Epilogue =
      wgmma_epilogue_t<typename Product::Epilogue, typename Product::Accumulator, Tile, Cluster, S>;
  // With these, 8-bit floats too are summed in float32, unlike with the `FastAccum` ones.
  using MainloopSchedule = std::conditional_t<
      S == Schedule::cooperative, cutlass::gemm::KernelTmaWarpSpecializedCooperative,
      std::conditional_t<S == Schedule::pingpong, cutlass::gemm::KernelTmaWarpSpecializedPingpong,
                         cutlass::gemm::KernelTmaWarpSpecialized>>;
  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, typename Product::A,
      typename Product::LayoutA, Product::vector, typename Product::B, typename Product::LayoutB,
      Product::vector, typename Product::Accumulator, Tile, Cluster,
      cutlass::gemm::collective::StageCount<Stages>, MainloopSchedule>::CollectiveOp;
  using Gemm =
      cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Mainloop, Epilogue>;
  static_assert(Gemm::SharedStorageSize <=
                    cutlass::gemm::collective::detail::sm90_smem_capacity_bytes,
                "the stages of this tile do not fit in shared memory");

  static auto entry() { return cutlass::device_kernel<Gemm>; }

  static std::pair<Launch, typename Gemm::Params> prepare(const Product& product) {
    constexpr int tile_m = cute::size<0>(Tile{}), tile_n = cute::size<1>(Tile{});
    // The scheduler counts tiles in `int`, after rounding up to clusters and bands.
    if ((product.m / tile_m + 32.0) * (product.n / tile_n + 32.0) * product.batch > INT32_MAX) {
      OPGEN_FAIL(variant, "this product has too many tiles");
    }
    typename Gemm::Arguments arguments{};
    arguments.mode = cutlass::gemm::GemmUniversalMode::kGemm;
    arguments.problem_shape = {product.m, product.n, product.k, product.batch};
    arguments.mainloop.ptr_A = product.a.used.data;
    arguments.mainloop.dA = stride_of<typename Gemm::StrideA>(product.a.used);
    arguments.mainloop.ptr_B = product.b.used.data;
    arguments.mainloop.dB = stride_of<typename Gemm::StrideB>(product.b.used);
    // 8-bit sums move to float32 after this many instructions, which must be whole K steps.
    constexpr int instructions = cute::size<2>(Tile{}) * sizeof(typename Product::A) / 32;
    arguments.mainloop.mma_promotion_interval = round_up(4, instructions);
    arguments.epilogue.thread = product.epilogue;
    arguments.epilogue.ptr_D = product.out.used.data;
    arguments.epilogue.dD = stride_of<typename Gemm::StrideD>(product.out.used);
    arguments.scheduler.max_swizzle_size = Swizzle;
    arguments.hw_info.device_id = current_device();
    arguments.hw_info.sm_count = device_attribute(cudaDevAttrMultiProcessorCount);

    // The driver encodes descriptors only in a context, which a new thread gets from this call.
    cudaFuncAttributes attributes;
    check_status(cudaFuncGetAttributes(&attributes, entry()), "load ", "gemm");
    // Neither this scheduler nor the visitor uses a workspace.
    const typename Gemm::Params params = Gemm::to_underlying_arguments(arguments, nullptr);
    require_encoded(params.mainloop.tma_load_a.get_tma_descriptor());
    require_encoded(params.mainloop.tma_load_b.get_tma_descriptor());
    require_encoded(params.epilogue.tma_store_d.get_tma_descriptor());
    const dim3 grid = Gemm::get_grid_shape(params);
    Launch shape{"gemm", {grid.x, grid.y, grid.z}, {Gemm::get_block_shape().x}};
    shape.cluster = {cute::size<0>(Cluster{}), cute::size<1>(Cluster{})};
    shape.shared_memory = Gemm::SharedStorageSize;
    return {shape, params};
  }
};

}  // namespace matmul

// A block computes M x N outputs, in steps of K, of which `Stages` are in shared memory. A cluster
// of ClusterM x ClusterN blocks shares its loads, and bands are `Swizzle` clusters wide.
template <int M, int N, int K, int ClusterM, int ClusterN, Schedule S, int Stages, int Swizzle,
          class Arrangement>
struct WgmmaTile {
  using Spreads = typename Arrangement::Spreads;

  template <class Call>
  static void run(const Call& call) {
    using Tile = cute::Shape<cute::Int<M>, cute::Int<N>, cute::Int<K>>;
    using Cluster = cute::Shape<cute::Int<ClusterM>, cute::Int<ClusterN>, cute::_1>;
    using Product = matmul::Product<Call, Arrangement>;
    matmul::run_on_tensor_cores<matmul::WgmmaKernel<Product, Tile, Cluster, S, Stages, Swizzle>>(
        call);
  }
};

}  // namespace opgen::cuda
