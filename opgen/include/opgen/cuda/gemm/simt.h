// The GEMM kernel that takes every dtype, layout and epilogue, without tensor cores.
#pragma once

#include <opgen/cuda/gemm/epilogue.h>
#include <opgen/cuda/gemm/simt_panel.h>

namespace opgen::cuda {
namespace matmul {

template <class Value>
__device__ __forceinline__ Value multiply_add(Value a, Value b, Value sum) {
  if constexpr (std::is_same_v<Value, float>) {
    return __builtin_fmaf(a, b, sum);
  } else if constexpr (std::is_same_v<Value, double>) {
    return __builtin_fma(a, b, sum);
  } else {
    // A sum that overflows wraps, as on the CPU.
    using Unsigned = std::make_unsigned_t<Value>;
    return Value(Unsigned(a) * Unsigned(b) + Unsigned(sum));
  }
}

// A block's tile is cut into parts of at most 64 x 64, and a thread sums 4 x 4 outputs of each.
// Where a part is too small for all the threads, they form teams that share out K.
template <class Call, int M, int N, int K>
struct SimtKernel {
  using Value = typename Call::Accumulator;
  using Epilogue = typename Call::Epilogue;
  using Out = typename Epilogue::Out;

  static constexpr int part_m = M < 64 ? M : 64, part_n = N < 64 ? N : 64;
  static constexpr int parts_m = M / part_m, parts_n = N / part_n;
  static constexpr int team_size = part_m / 4 * (part_n / 4), teams = simt_threads / team_size;
  static_assert(M % part_m == 0 && N % part_n == 0 && simt_threads % team_size == 0);
  static_assert(K % teams == 0);
  // With two blocks on a multiprocessor, one works while the other waits at a barrier. That
  // leaves a thread 128 registers, which some kernels would overflow.
  static constexpr bool is_crowded =
      sizeof(Value) > 4 || !is_absent<typename Call::ScaleA> || !is_absent<typename Call::ScaleB> ||
      (hardware::architecture < 90 && parts_m * parts_n == 4 && sizeof(typename Call::A) == 4);
  static constexpr int resident_blocks = is_crowded ? 1 : 2;

  struct Params {
    Stored<typename Call::A, typename Call::ScaleA> a;
    Stored<typename Call::B, typename Call::ScaleB> b;
    Matrices<Out> out;
    Epilogue epilogue;
    int64_t k, tiles_m, tiles_n, batch;
  };

  union Shared {
    struct {
      Panel<Value, M, K> a;
      Panel<Value, N, K> b;
    } panels;
    Value sums[teams][part_m][part_n + 1];
  };

  struct Thread {
    int team, quad_row, quad_column;
    Value sums[parts_m][parts_n][4][4];
  };

  static __device__ __forceinline__ void run(const Params& params, Shared& shared, int64_t tile) {
    const int64_t row = tile % params.tiles_m * M;
    const int64_t column = tile / params.tiles_m % params.tiles_n * N;
    const int64_t batch = tile / params.tiles_m / params.tiles_n;
    const int id = threadIdx.x;
    Thread thread{id / team_size, id % team_size / (part_n / 4), id % (part_n / 4), {}};

    PanelLoader<typename Call::A, typename Call::ScaleA, M, K> a(params.a, batch, row);
    PanelLoader<typename Call::B, typename Call::ScaleB, N, K> b(params.b, batch, column);
    a.fetch(0), b.fetch(0);
    for (int64_t k = 0; k < params.k; k += K) {
      a.store(k, shared.panels.a), b.store(k, shared.panels.b);
      __syncthreads();
      a.fetch(k + K), b.fetch(k + K);
      accumulate(shared, thread);
      __syncthreads();
    }

    OPGEN_UNROLL
    for (int part = 0; part < parts_m * parts_n; ++part) {
      const int i = part / parts_n, j = part % parts_n;
      OPGEN_UNROLL
      for (int item = 0; item < 16; ++item) {
        const int down = 4 * thread.quad_row + item / 4, across = 4 * thread.quad_column + item % 4;
        shared.sums[thread.team][down][across] = thread.sums[i][j][item / 4][item % 4];
      }
      __syncthreads();
      finish(params, shared, batch, row + i * part_m, column + j * part_n);
      __syncthreads();
    }
  }

  static __device__ __forceinline__ void accumulate(const Shared& shared, Thread& thread) {
    OPGEN_UNROLL
    for (int step = 0; step < K; step += teams) {
      Quad<Value> a[parts_m], b[parts_n];
      OPGEN_UNROLL
      for (int i = 0; i < parts_m; ++i) {
        a[i] = shared.panels.a[step + thread.team][i * part_m / 4 + thread.quad_row];
      }
      OPGEN_UNROLL
      for (int j = 0; j < parts_n; ++j) {
        b[j] = shared.panels.b[step + thread.team][j * part_n / 4 + thread.quad_column];
      }
      OPGEN_UNROLL
      for (int row = 0; row < 4 * parts_m; ++row) {
        OPGEN_UNROLL
        for (int column = 0; column < 4 * parts_n; ++column) {
          Value& sum = thread.sums[row / 4][column / 4][row % 4][column % 4];
          sum = multiply_add(a[row / 4].items[row % 4], b[column / 4].items[column % 4], sum);
        }
      }
    }
  }

  // Adds up the teams' sums for one part, and writes it in the order of the output's memory.
  static __device__ __forceinline__ void finish(const Params& params, const Shared& shared,
                                                int64_t batch, int64_t top, int64_t left) {
    const Epilogue epilogue = params.epilogue.from(batch, top, left);
    const bool column_major = params.out.row_stride == 1;
    OPGEN_KEEP_LOOP
    for (int index = threadIdx.x; index < part_m * part_n; index += simt_threads) {
      const int row = column_major ? index % part_m : index / part_n;
      const int column = column_major ? index / part_m : index % part_n;
      if (row >= epilogue.rows || column >= epilogue.columns) continue;
      Value sum = shared.sums[0][row][column];
      for (int team = 1; team < teams; ++team) {
        sum = multiply_add(Value(1), shared.sums[team][row][column], sum);
      }
      *params.out.at(batch, top + row, left + column) =
          convert<Out, Epilogue::rounding, Epilogue::overflow>(
              epilogue.value(sum, epilogue.fetch(row, column)), epilogue.random(row, column));
    }
  }
};

template <class Kernel>
__global__ void __launch_bounds__(simt_threads, Kernel::resident_blocks)
    simt_gemm(const typename Kernel::Params params) {
  extern __shared__ Quad<float> memory[];
  auto& shared = *reinterpret_cast<typename Kernel::Shared*>(memory);
  const int64_t tiles = params.tiles_m * params.tiles_n * params.batch;
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    Kernel::run(params, shared, tile);
  }
}

}  // namespace matmul

// A block of threads computes M x N outputs, in steps of K.
template <int M = 64, int N = 64, int K = 16>
struct SimtTile {
  using Spreads = cuda::Spreads<>;

  template <class Call>
  static void run(const Call& call) {
    using Kernel = matmul::SimtKernel<Call, M, N, K>;
    using Params = typename Kernel::Params;
    using Problem = typename Call::Problem;
    const Problem& problem = call.problem;
    matmul::for_each_slice(problem, INT64_MAX, [&](const auto& slice) {
      const Params params{
          decltype(Params::a)::of(slice, Problem::a, problem.m, problem.a_block, problem.a_along_k),
          decltype(Params::b)::of(slice, Problem::b, problem.n, problem.b_block, problem.b_along_k),
          slice.template matrices<typename Kernel::Out>(Problem::out),
          Call::Epilogue::of(slice, call.formula, call.seed),
          problem.k,
          matmul::ceil_div(problem.m, M),
          matmul::ceil_div(problem.n, N),
          slice.count};
      const int64_t tiles = params.tiles_m * params.tiles_n * params.batch;
      Launch shape{"gemm", {lesser<int64_t>(tiles, INT32_MAX)}, {matmul::simt_threads}};
      shape.shared_memory = sizeof(typename Kernel::Shared);
      launch(shape, call.stream, matmul::simt_gemm<Kernel>, params);
    });
  }
};

}  // namespace opgen::cuda
