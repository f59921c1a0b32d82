// Tensors as the fused kernels see them. `Slot` is an operand's place in the offsets.
#pragma once

#include <opgen/cuda/fused_pack.h>

namespace opgen::cuda::fused {

// What `Values` derive from. A function that takes one learns the items' indices.
using opgen::detail::Slots;

template <class Function, size_t... I, class... Items>
__device__ __forceinline__ auto unpack(
    const Slots<std::index_sequence<I...>, Items...>& items, Function function) {
  return function(get<I>(items)...);
}

template <class Items, class Function>
__device__ __forceinline__ auto map(const Items& items, Function function) {
  return unpack(items, [&](const auto&... each) { return values(function(each)...); });
}

// Calls `function` with each item and its index as a type.
template <class Function, size_t... I, class... Items>
__device__ __forceinline__ void enumerate(
    const Slots<std::index_sequence<I...>, Items...>& items,
    [[maybe_unused]] Function function) {
  (function(get<I>(items), std::integral_constant<size_t, I>()), ...);
}

template <class T, int Slot>
struct Source {
  using Type = T;
  static constexpr int slot = Slot;

  const T* data;
  // Along the last axis.
  int64_t stride;

  template <int W, bool Regular, class At>
  __device__ __forceinline__ Pack<T, W> load(const At& at, Run<W, Regular> run) const {
    return Pack<T, W>::load(data + at[Slot], stride, run);
  }

  template <class At>
  __device__ __forceinline__ value_t<T> load_one(const At& at, int64_t column) const {
    return opgen::load(data, at[Slot] + column / lanes_of<T> * stride, int(column % lanes_of<T>));
  }
};

// `IndexSlot` holds the row-major index, which stochastic rounding needs.
template <class Out, int Slot, int IndexSlot>
struct Sink {
  using Type = typename Out::Type;
  static constexpr int slot = Slot;

  Type* data;
  int64_t stride, index_stride;
  uint64_t seed;

  template <int W, bool Regular, class At, class Value>
  __device__ __forceinline__ void store(const At& at, Run<W, Regular> run, Value value) const {
    const auto random = [&](int i) -> uint32_t {
      if (!Out::is_stochastic) return 0;
      return random_bits(seed, at[IndexSlot] + (run.column + i) * index_stride);
    };
    Pack<Type, W>::template of<Out::rounding, Out::overflow>(value, random)
        .store(data + at[Slot], stride, run);
  }

  template <class At, class Value>
  __device__ __forceinline__ void store_one(const At& at, int64_t column, Value value) const {
    constexpr int lanes = lanes_of<Type>;
    const int lane = int(column % lanes);
    store(at, Run<lanes>{column - lane, 1u << lane}, [&](int) { return value; });
  }

  // How many columns `column` lies past the start of an aligned run of `W`.
  template <int W, class At>
  __device__ __forceinline__ int misalignment(const At& at, int64_t column) const {
    const auto unit = uint32_t(uintptr_t(data) / sizeof(Type) + at[Slot]);
    return (unit * lanes_of<Type> + uint32_t(column)) % W;
  }
};

// Stores item `I` of each of the `results` in sink `I`.
template <int W, bool Regular, class Sinks, class At, class Results>
__device__ __forceinline__ void store_all(const Sinks& sinks, const At& at, Run<W, Regular> run,
                                          const Array<Results, W>& results) {
  enumerate(sinks, [&](const auto& sink, auto index) {
    sink.store(at, run, [&](int i) { return get<decltype(index)::value>(results[i]); });
  });
}

// The host's half: these give the tensors their slots in `space`, from `First` on.
template <int First, int N, size_t... I, class... Ts>
void place(Iteration<N>& space,
           const Slots<std::index_sequence<I...>, Tensor<const Ts>...>& inputs,
           [[maybe_unused]] bool per_block = false) {
  (space.set(First + I, get<I>(inputs), per_block), ...);
}

template <int First, int IndexSlot, int N, size_t... I, class... Outs>
void place(Iteration<N>& space,
           const Slots<std::index_sequence<I...>, Outs...>& outputs,
           bool per_block = false) {
  (space.set(First + I, get<I>(outputs).tensor, per_block), ...);
  if ((Outs::is_stochastic || ...)) space.set_index(IndexSlot, per_block);
}

template <int N>
int64_t last_stride(const Iteration<N>& space, int slot) {
  return space.strides[slot][space.rank - 1];
}

template <int First, int N, size_t... I, class... Ts>
auto sources_of(
    const Iteration<N>& space,
    const Slots<std::index_sequence<I...>, Tensor<const Ts>...>& inputs) {
  return values(Source<Ts, First + I>{get<I>(inputs).data(), last_stride(space, First + I)}...);
}

template <int First, int IndexSlot, int N, size_t... I, class... Outs>
auto sinks_of(const Iteration<N>& space,
              const Slots<std::index_sequence<I...>, Outs...>& outputs) {
  return values(Sink<Outs, First + I, IndexSlot>{
      get<I>(outputs).tensor.data(), last_stride(space, First + I), last_stride(space, IndexSlot),
      get<I>(outputs).seed}...);
}

template <int First, class Inputs>
using SourcesOf = decltype(sources_of<First>(std::declval<Iteration<1>>(), Inputs()));
template <int First, int IndexSlot, class Outputs>
using SinksOf = decltype(sinks_of<First, IndexSlot>(std::declval<Iteration<1>>(), Outputs()));

// Whether runs of `W` that start each row are vectors of this source or sink.
template <int W, int N, class Operand>
bool is_aligned(const Iteration<N>& space, const Operand& operand) {
  using T = typename Operand::Type;
  uint64_t bytes = uintptr_t(operand.data);
  for (int axis = 0; axis < space.rank - 1; ++axis) {
    bytes |= space.strides[Operand::slot][axis] * sizeof(T);
  }
  return operand.stride == 1 && bytes % Pack<T, W>::alignment == 0;
}

// Whether those runs may be `Regular`.
template <int W, int N, size_t... O, class... Sinks, size_t... I, class... Sources>
bool are_regular(const Iteration<N>& space, const Slots<std::index_sequence<O...>, Sinks...>& sinks,
                 const Slots<std::index_sequence<I...>, Sources...>& sources) {
  return space.shape[space.rank - 1] % W == 0 && (is_aligned<W>(space, get<O>(sinks)) && ...) &&
         ((get<I>(sources).stride == 0 || is_aligned<W>(space, get<I>(sources))) && ...);
}

// What the element types say about how much a thread should take at once.
template <class Outputs, class Inputs>
struct Shape;

template <class... Outs, class... Ins>
struct Shape<Values<Outs...>, Values<Tensor<const Ins>...>> {
  static constexpr bool writes_packed = ((lanes_of<typename Outs::Type> > 1) || ...);
  static constexpr bool has_packed = writes_packed || ((lanes_of<Ins> > 1) || ...);

  // Columns in a run. A warp's stores must be dense, so a run of an output is at most 16 bytes.
  // The cache joins loads, so that of the first input, which is seldom the small one, is 32.
  static constexpr int width = [] {
    const int input_sizes[] = {sizeof(Ins)..., 1};
    int columns = lesser(16, 32 / input_sizes[0]);
    ((columns = lesser<int>(columns, 16 / sizeof(typename Outs::Type))), ...);
    return columns;
  }();

  // Columns for each thread: enough loads in flight to fill the bus, in few enough registers.
  static constexpr int columns = [] {
    const int bytes = (int(is_absent<Ins> ? 0 : sizeof(Ins)) + ... + 0);
    return greater(width, bytes > 24 ? 4 : bytes > 8 || width == 2 ? 8 : 16);
  }();
};

}  // namespace opgen::cuda::fused
