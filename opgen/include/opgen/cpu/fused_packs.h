// The one loop that knows a formula: read a pack of each input, compute, convert and store.
// All that feeds it is free of the formula's types, so a new formula compiles little.
#pragma once

#include <opgen/cpu/runs.h>
#include <opgen/cpu/streaming.h>
#include <opgen/values.h>

namespace opgen::cpu::fused {

// One operand's part of a tile: rows of consecutive elements.
struct Rows {
  char* data = nullptr;
  // Bytes from one row to the next.
  int64_t pitch = 0;
  // Bytes from one pack to the next. It is 0 where one pack stands for the whole row.
  int64_t step = 0;
  // For a stochastic output: the tile's random bits, with no gap between rows.
  const uint32_t* random = nullptr;
  // For an input that is read a second time: bytes from here to what will be read next.
  int64_t ahead = 0;

  OPGEN_INLINE Rows from(int64_t row, int64_t columns) const {
    return {data + row * pitch, pitch, step, random ? random + row * columns : nullptr, ahead};
  }
};

// Moves a pack of an operand between `Rows` and values. fused_segments.h adds more kinds.
template <class Operand>
struct Access {
  using Value = value_t<Operand>;

  static OPGEN_INLINE PackReader<Operand> read(const Rows& rows) {
    return PackReader<Operand>(rows.data);
  }
};

template <class T, RoundMode R, Overflow O>
struct Access<Output<T, R, O>> {
  template <class V>
  static OPGEN_INLINE void write(const V* values, const Rows& rows) {
    convert_pack<T, R, O>(values, reinterpret_cast<T*>(rows.data), rows.random);
  }
};

// Applies a function to the first packs of some rows of operands, the outputs first.
using PackLoop = void(const void* function, const Rows* operands, int64_t rows, int64_t columns);

template <class Function, class Outputs, class Inputs,
          class = std::make_index_sequence<Outputs::size>,
          class = std::make_index_sequence<Inputs::size>>
struct Packs;

// `Outputs` are `Output` types, and `Inputs` are element types.
template <class Function, class... Outputs, class... Inputs, size_t... O, size_t... I>
struct Packs<Function, Values<Outputs...>, Values<Inputs...>, std::index_sequence<O...>,
             std::index_sequence<I...>> {
  static constexpr int outputs = sizeof...(O), operands = outputs + sizeof...(I);
  using Results = std::invoke_result_t<const Function&, typename Access<Inputs>::Value...>;

  template <class V>
  struct alignas(64) Pack {
    Pack() {}
    // Compilers vectorise bytes more reliably than `bool`.
    std::conditional_t<std::is_same_v<V, bool>, uint8_t, V> values[pack_size];
  };

  template <class... Readers>
  static OPGEN_INLINE void compute(const Function& function, const Rows* rows,
                                   const Readers&... readers) {
    struct : detail::Slot<O, Pack<item_t<O, Results>>>... {
    } results;
    for (int i = 0; i < pack_size; ++i) {
      // Were this const, g++ would keep it in memory and not vectorise.
      Results result = function(readers[i]...);
      ((get<O>(results).values[i] = get<O>(result)), ...);
    }
    (Access<Outputs>::write(get<O>(results).values, rows[O]), ...);
  }

  OPGEN_VECTORISED static void loop(const void* context, const Rows* first, int64_t height,
                                    int64_t columns) {
    const Function function = *static_cast<const Function*>(context);
    for (int64_t row = 0; row < height; ++row) {
      Rows rows[] = {first[O].from(row, columns)..., first[outputs + I].from(row, columns)...};
      for (int64_t packs = columns / pack_size; packs > 0; --packs) {
        compute(function, rows, Access<Inputs>::read(rows[outputs + I])...);
        ((rows[O].data += rows[O].step), ...);
        ((rows[O].random += Outputs::is_stochastic ? pack_size : 0), ...);
        ((rows[outputs + I].data += rows[outputs + I].step), ...);
      }
    }
  }
};

// Runs a loop over a tile. A row's last, short pack goes through zero-padded copies.
template <int N>
__attribute__((noinline)) void sweep(PackLoop* loop, const void* function, int outputs,
                                     const Rows* operands, int64_t rows, int64_t columns) {
  bool dense = true;
  for (int i = 0; i < N; ++i) dense &= operands[i].pitch * pack_size == operands[i].step * columns;
  if (dense) {
    columns *= rows;
    rows = 1;
  }
  const int64_t packs = columns / pack_size, rest = columns % pack_size;
  if (packs > 0) loop(function, operands, rows, columns);
  if (rest == 0) return;
  alignas(64) char padded[N][pack_size * sizeof(double)] = {};
  for (int64_t row = 0; row < rows; ++row) {
    Rows whole[N], last[N];
    for (int i = 0; i < N; ++i) {
      last[i] = whole[i] = operands[i].from(row, columns);
      if (last[i].random) last[i].random += packs * pack_size;
      if (last[i].step == 0) continue;
      last[i].data = padded[i];
      whole[i].data += packs * whole[i].step;
      if (i >= outputs) __builtin_memcpy(padded[i], whole[i].data, rest * last[i].step / pack_size);
    }
    loop(function, last, 1, pack_size);
    for (int i = 0; i < outputs; ++i) {
      __builtin_memcpy(whole[i].data, padded[i], rest * last[i].step / pack_size);
    }
  }
}

// Runs a loop over most of one row, and writes its first operand past the cache. The pieces are so
// short that reading and writing overlap. Moves `operands` on, and returns the columns left.
template <int N>
__attribute__((noinline)) int64_t stream(PackLoop* loop, const void* function, Rows* operands,
                                         int64_t columns) {
  constexpr int packs = 4;
  alignas(64) char staged[packs * pack_size * sizeof(double)];
  char* target = operands[0].data;
  for (; columns >= packs * pack_size; columns -= packs * pack_size) {
    operands[0].data = staged;
    loop(function, operands, 1, packs * pack_size);
    streaming::copy(staged, target, packs * operands[0].step);
    target += packs * operands[0].step;
    for (int i = 1; i < N; ++i) operands[i].data += packs * operands[i].step;
  }
  operands[0].data = target;
  streaming::finish();
  return columns;
}

// Applies `function` to a tile of each operand, the outputs first.
template <class Outputs, class Inputs, class Function>
OPGEN_INLINE void apply(const Function& function, const Rows* operands, int64_t rows,
                        int64_t columns) {
  using Loop = Packs<Function, Outputs, Inputs>;
  if constexpr (Loop::outputs > 0) {
    sweep<Loop::operands>(Loop::loop, &function, Loop::outputs, operands, rows, columns);
  }
}

}  // namespace opgen::cpu::fused
