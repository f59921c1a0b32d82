// The CPU core of a `compute` with blocks along the last axis.
//
// A group of whole blocks is swept twice while it is in the cache, so memory is read once. The
// first sweep finds the maxima, and the second uses what `per_block` made of them.
#pragma once

#include <opgen/cpu/fused_ports.h>
#include <opgen/cpu/fused_steps.h>

namespace opgen::cpu {
namespace fused {

// The sizes of a group of whole blocks, and of the tiles that it is swept in.
struct Grouping {
  static constexpr int64_t most_blocks = 256;
  int64_t rows, columns, tile_columns;

  // Groups start at multiples of `granule`, which is one block or two.
  template <int N>
  Grouping(const Plane<N>& plane, int64_t granule, int64_t capacity) {
    const int64_t width = plane.crossed ? 2 * pack_size : capacity;
    const int64_t wanted = lesser(width, most_blocks * lesser(plane.block, width));
    columns = lesser(plane.columns(), greater<int64_t>(wanted / granule, 1) * granule);
    const int64_t fitting = greater<int64_t>(capacity / lesser(columns, width), 1);
    rows = lesser(lesser(plane.rows(), fitting), most_blocks / ((columns - 1) / plane.block + 1));
    tile_columns = rows * columns <= capacity ? columns : capacity / rows / pack_size * pack_size;
  }
};

template <class Step, class ElementOutputs, class BlockOutputs, class ElementInputs,
          class BlockInputs, class Keys = typename Step::Keys,
          class Carried = typename Step::Carried>
class BlockSweeper;

// One thread's work. Operands are numbered in the order of the first four lists.
template <class Step, class... EO, class... BO, class... EI, class... BI, class... K, class... C>
class BlockSweeper<Step, Values<EO...>, Values<BO...>, Values<EI...>, Values<BI...>, Values<K...>,
                   Values<C...>> {
  static constexpr int block_outputs = sizeof...(EO);
  static constexpr int element_inputs = block_outputs + sizeof...(BO);
  static constexpr int block_inputs = element_inputs + sizeof...(EI);
  static constexpr int between_bytes = (sizeof(K) + ... + 0) + (sizeof(C) + ... + 0);
  static constexpr int element_bytes =
      (staged_bytes<EO> + ... + 0) + (staged_bytes<EI> + ... + between_bytes);
  static constexpr int block_bytes =
      (staged_bytes<BO> + ... + 0) + (staged_bytes<BI> + ... + between_bytes);

 public:
  static constexpr int tensors = block_inputs + sizeof...(BI);
  static constexpr int element_index = tensors, block_index = tensors + 1;
  static constexpr int64_t capacity = capacity_for(element_bytes, 64 << 10);
  using Space = Plane<tensors + 2>;

  template <class Formula>
  static void run(const Formula& formula, Dims shape, int64_t block, const EO&... element_outputs,
                  const BO&... block_results, const Tensor<const EI>&... elements,
                  const Tensor<const BI>&... blocks) {
    if (product(shape) == 0) return;
    const Layout* layouts[] = {&element_outputs.tensor..., &block_results.tensor..., &elements...,
                               &blocks...};
    Space plane(shape, lesser(block, shape.count > 0 ? shape[shape.count - 1] : 1));
    // A group may not start in the middle of a packed unit.
    bool in_pairs = false;
    for (int i = 0; i < tensors; ++i) {
      const bool per_block = i >= block_inputs || (i >= block_outputs && i < element_inputs);
      plane.set(i, *layouts[i], per_block);
      in_pairs |= layouts[i]->lanes > 1 && (per_block || plane.block % 2 != 0);
      if (i < element_inputs) prefer_huge_pages(*layouts[i]);
    }
    if ((EO::is_stochastic || ...)) plane.set_index(element_index);
    if ((BO::is_stochastic || ...)) plane.set_index(block_index, true);
    plane.arrange(block_inputs);

    const Grouping grouping(plane, plane.block * (in_pairs ? 2 : 1), capacity);
    deal_tiles(plane, grouping.rows, grouping.columns, [&](Tiles groups) {
      BlockSweeper sweeper(plane, element_outputs..., block_results..., elements..., blocks...);
      for (Tile group; groups.next(group);) sweeper.sweep(formula, group, grouping.tile_columns);
    });
  }

 private:
  // Values that pass between the steps: one for each element of a tile, and for each block.
  struct Between {
    char* elements;
    char* blocks;
    int itemsize;
  };

  BlockSweeper(const Space& plane, const EO&... element_outputs, const BO&... block_results,
               const Tensor<const EI>&... elements, const Tensor<const BI>&... blocks)
      : plane_(plane),
        ports_{Port(element_outputs, for_elements_)..., Port(block_results, for_blocks_)...,
               Port(elements, for_elements_)..., Port(blocks, for_blocks_)...},
        between_{between(sizeof(K))..., between(sizeof(C))...} {}

  Between between(int size) { return {for_elements_.take(size), for_blocks_.take(size), size}; }

  template <class Formula>
  void sweep(const Formula& formula, const Tile& group, int64_t tile_columns) {
    const int64_t blocks = (group.columns - 1) / plane_.block + 1;
    auto for_each_tile = [&](auto visit) {
      for (int64_t start = 0; start < group.columns; start += tile_columns) {
        const int64_t columns = lesser(tile_columns, group.columns - start);
        visit(Tile{group.outer, group.row, group.column + start, group.rows, columns},
              Segments{group.rows, columns, plane_.block, start, blocks});
      }
    };
    if constexpr (sizeof...(K) > 0) {
      for_each_tile([&](Tile tile, Segments segments) { measure(formula, tile, segments); });
    }
    per_block(formula, {group.outer, group.row, group.column, group.rows, blocks});
    if constexpr (sizeof...(EO) > 0) {
      for_each_tile([&](Tile tile, Segments segments) { per_element(formula, tile, segments); });
    }
  }

  template <class Formula>
  void measure(const Formula& formula, const Tile& tile, Segments segments) {
    Rows rows[sizeof...(K) + sizeof...(EI)];
    Rows* next = list(rows, keys(), sizeof...(K), &Between::elements, tile);
    read(next, element_inputs, block_inputs, tile);
    apply<Values<Output<K>...>, Values<EI...>>(typename Step::Measure{formula}, rows, tile.rows,
                                               tile.columns);
    const Between* key = keys();
    ((take_maxima(segments, reinterpret_cast<K*>(key->elements), reinterpret_cast<K*>(key->blocks)),
      ++key),
     ...);
  }

  // Here a tile's `columns` count blocks.
  template <class Formula>
  void per_block(const Formula& formula, const Tile& tile) {
    Rows rows[sizeof...(BO) + sizeof...(C) + sizeof...(K) + sizeof...(BI) + 1];
    Rows* next = write(rows, block_outputs, element_inputs, block_index, tile);
    next = list(next, carried(), sizeof...(C), &Between::blocks, tile);
    next = list(next, keys(), sizeof...(K), &Between::blocks, tile);
    read(next, block_inputs, tensors, tile);
    apply<Values<BO..., Output<C>...>, Values<K..., BI...>>(typename Step::PerBlock{formula}, rows,
                                                            tile.rows, tile.columns);
    for (int i = block_outputs; i < element_inputs; ++i) ports_[i].finish(tile.rows, tile.columns);
  }

  template <class Formula>
  void per_element(const Formula& formula, const Tile& tile, [[maybe_unused]] Segments segments) {
    [[maybe_unused]] const Between* value = carried();
    ((spread<Word<sizeof(C)>>(segments, value->blocks, value->elements), ++value), ...);
    Rows rows[sizeof...(EO) + sizeof...(EI) + sizeof...(C)];
    Rows* next = write(rows, 0, block_outputs, element_index, tile);
    next = read(next, element_inputs, block_inputs, tile);
    list(next, carried(), sizeof...(C), &Between::elements, tile);
    apply<Values<EO...>, Values<EI..., C...>>(typename Step::PerElement{formula}, rows, tile.rows,
                                              tile.columns);
    for (int i = 0; i < block_outputs; ++i) ports_[i].finish(tile.rows, tile.columns);
  }

  // These three append operands to a list, and return its new end.
  Rows* read(Rows* rows, int first, int end, const Tile& tile) {
    for (int i = first; i < end; ++i) {
      *rows++ = ports_[i].read(plane_.locate(i, tile), tile.rows, tile.columns);
    }
    return rows;
  }
  Rows* write(Rows* rows, int first, int end, int index, const Tile& tile) {
    for (int i = first; i < end; ++i) {
      *rows++ = ports_[i].write(plane_.locate(i, tile), plane_.locate(index, tile), tile.rows,
                                tile.columns);
    }
    return rows;
  }
  static Rows* list(Rows* rows, const Between* first, int count, char* Between::* buffer,
                    const Tile& tile) {
    for (int i = 0; i < count; ++i) {
      *rows++ = dense_rows(first[i].*buffer, first[i].itemsize, tile.columns);
    }
    return rows;
  }

  const Between* keys() const { return between_; }
  const Between* carried() const { return between_ + sizeof...(K); }

  const Space& plane_;
  Scratch<capacity, element_bytes> for_elements_;
  Scratch<Grouping::most_blocks, block_bytes> for_blocks_;
  Port ports_[tensors];
  Between between_[sizeof...(K) + sizeof...(C) + 1];
};

}  // namespace fused

// Element tensors broadcast to `shape`, and block tensors to its rows and blocks.
template <class Formula, class... EO, class... BO, class... EI, class... BI>
void fused_blocks(const Formula& formula, Dims shape, int64_t block,
                  const Values<EO...>& element_outputs, const Values<BO...>& block_outputs,
                  const Values<Tensor<const EI>...>& element_inputs,
                  const Values<Tensor<const BI>...>& block_inputs) {
  using Step = fused::Steps<Formula, Values<EI...>, Values<BI...>, sizeof...(BO)>;
  using Sweeper =
      fused::BlockSweeper<Step, Values<EO...>, Values<BO...>, Values<EI...>, Values<BI...>>;
  auto run = [&](const auto&... operands) { Sweeper::run(formula, shape, block, operands...); };
  fused::unpack(run, element_outputs, block_outputs, element_inputs, block_inputs);
}

}  // namespace opgen::cpu
