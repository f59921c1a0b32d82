// What the two CUTLASS kernels share: element types, the checks that CUTLASS leaves out, and
// the staging of matrices that it cannot address.
#pragma once

#include <cutlass/array.h>
#include <cutlass/layout/matrix.h>
#include <cutlass/numeric_types.h>
#include <opgen/cuda/gemm/epilogue.h>
#include <opgen/cuda/gemm/staging.h>

namespace opgen::cuda {

// The axis along which a kernel reads an operand: K, or else M for `a` and N for `b`.
enum class Major { k, mn };

// How a tensor-core kernel sees a call. It always writes dense rows, so for a column-major output
// it is `Swapped`, and computes `b.T @ a.T`. The other parameters describe it after that swap.
template <Major A, Major B, bool Swapped = false, Spread... Operands>
struct Arrangement {
  static constexpr Major a = A, b = B;
  static constexpr bool swapped = Swapped;
  using Spreads = cuda::Spreads<Operands...>;
};

namespace matmul {

// CUTLASS's type with the same bits.
template <class T>
struct CutlassType {
  static_assert(std::is_same_v<T, float> || std::is_same_v<T, int8_t> || std::is_same_v<T, uint8_t>,
                "tensor cores do not multiply this dtype");
  using Type = T;
};
template <>
struct CutlassType<float16> {
  using Type = cutlass::half_t;
};
template <>
struct CutlassType<bfloat16> {
  using Type = cutlass::bfloat16_t;
};
template <>
struct CutlassType<float8_e4m3fn> {
  using Type = cutlass::float_e4m3_t;
};
template <>
struct CutlassType<float8_e5m2> {
  using Type = cutlass::float_e5m2_t;
};

template <class T>
using bits_t = fused::Unsigned<sizeof(T)>;

struct Place {
  int row, column;
};

// The output's bits for some accumulators, of which the `i`th lies at `place(i)`.
template <class Epilogue, class Accumulator, int Size, class Locate>
__device__ __forceinline__ auto finish(const Epilogue& epilogue,
                                       const cutlass::Array<Accumulator, Size>& sums,
                                       const typename Epilogue::Fetched* fetched, Locate place) {
  using Out = typename Epilogue::Out;
  return bit_cast<cutlass::Array<bits_t<Out>, Size>>(
      fused::Pack<Out, Size>::template of<Epilogue::rounding, Epilogue::overflow>(
          [&](int i) { return epilogue.value(sums[i], fetched[i]); },
          [&](int i) { return epilogue.random(place(i).row, place(i).column); }));
}

// One launch's work, in CUTLASS's types, with every matrix in aligned and dense rows.
// `n`, and the `m` of an M-major `a`, may end inside a vector, whose rest is then padding.
template <class Call, class Arrangement>
struct Product {
  static constexpr bool swapped = Arrangement::swapped;
  using Epilogue = typename Call::Epilogue;
  using Accumulator = typename Call::Accumulator;
  using Left = typename CutlassType<typename Call::A>::Type;
  using Right = typename CutlassType<typename Call::B>::Type;
  using A = std::conditional_t<swapped, Right, Left>;
  using B = std::conditional_t<swapped, Left, Right>;
  // The epilogue converts, so that CUTLASS only moves the output's bits.
  using Bits = bits_t<typename Epilogue::Out>;
  using LayoutA = std::conditional_t<Arrangement::a == Major::k, cutlass::layout::RowMajor,
                                     cutlass::layout::ColumnMajor>;
  using LayoutB = std::conditional_t<Arrangement::b == Major::k, cutlass::layout::ColumnMajor,
                                     cutlass::layout::RowMajor>;
  static constexpr int vector = vector_bytes / sizeof(A);

  static_assert(sizeof(A) == sizeof(B) && sizeof(Accumulator) == 4);
  static_assert(is_absent<typename Call::ScaleA> && is_absent<typename Call::ScaleB>);
  static_assert(sizeof(Bits) == sizeof(typename Epilogue::Out));

  int m, n, k, batch;
  Staged<const A> a;
  Staged<const B> b;
  Staged<Bits> out;
  Epilogue epilogue;

  // Throws `Fault::variant` if the kernel cannot take the slice.
  template <class Slice>
  static Product of(const Call& call, const Slice& slice) {
    using Problem = typename Call::Problem;
    const Epilogue epilogue = Epilogue::of(slice, call.formula, call.seed, swapped);
    if (!epilogue.is_as_assumed()) {
      OPGEN_FAIL(variant, "an operand of the epilogue has other strides than this tile assumes");
    }
    const int64_t m = epilogue.rows, n = epilogue.columns, k = call.problem.k;
    // CUTLASS counts in `int`, and rounds up to whole tiles.
    if (k == 0 || greater(greater(m, n), k) > (1 << 30)) {
      OPGEN_FAIL(variant, "a tensor-core tile needs m, n and k from 1 to 2^30");
    }
    const bool k_is_a_row = Arrangement::a == Major::k || Arrangement::b == Major::k;
    const int64_t padded_k = k_is_a_row ? round_up(k, vector) : k;

    Workspace workspace(call.workspace);
    auto factor = [&](auto given, int64_t extent, Major major, const char* what) {
      Extent has{extent, k}, needs{extent, padded_k};
      if (major == Major::mn) {
        given = given.transposed(), has = has.transposed(), needs = needs.transposed();
      }
      return Staged(given, has, needs, slice.count, workspace, what);
    };
    const auto a = slice.template matrices<const A>(swapped ? Problem::b : Problem::a);
    const auto b = slice.template matrices<const B>(swapped ? Problem::a : Problem::b);
    const auto out = slice.template matrices<Bits>(Problem::out);
    return {
        int(m),
        int(n),
        int(padded_k),
        int(slice.count),
        factor(a, m, Arrangement::a, "an operand of '@'"),
        factor(b, n, Arrangement::b, "an operand of '@'"),
        {swapped ? out.transposed() : out, {m, n}, {m, n}, slice.count, workspace, "the output"},
        epilogue};
  }
};

// `Kernel::prepare(product)` gives a `Launch` and the parameters of `Kernel::entry`.
template <class Kernel, class Call>
void run_on_tensor_cores(const Call& call) {
  using Product = typename Kernel::Product;
  // Slices differ in their alignment, and a refusal must come before the first write.
  for_each_slice(call.problem, largest_grid.z,
                 [&](const auto& slice) { Product::of(call, slice); });
  for_each_slice(call.problem, largest_grid.z, [&](const auto& slice) {
    const Product product = Product::of(call, slice);
    const auto [shape, params] = Kernel::prepare(product);
    if (shape.grid.y > largest_grid.y) OPGEN_FAIL(variant, "n is too large for this tile's grid");
    product.a.copy_in(call.stream);
    product.b.copy_in(call.stream);
    launch(shape, call.stream, Kernel::entry(), params);
    product.out.copy_out(call.stream);
  });
}

}  // namespace matmul
}  // namespace opgen::cuda
