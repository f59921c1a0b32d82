// The CPU core of a `compute` with blocks along the last axis.
//
// A group of whole blocks is swept twice while it is in the cache, so memory is read once. The
// first sweep finds the maxima, and the second uses what `per_block` made of them.
#pragma once

#include <opgen/cpu/fused_cast.h>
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
  using Formula = typename Step::Whole;
  static constexpr int tensors = block_inputs + sizeof...(BI);
  static constexpr int element_index = tensors, block_index = tensors + 1;
  static constexpr int64_t capacity = capacity_for(element_bytes, 64 << 10);
  using Space = Plane<tensors + 2>;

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
    auto make = [&] {
      return BlockSweeper(formula, plane, grouping.tile_columns, element_outputs...,
                          block_results..., elements..., blocks...);
    };
    deal_tiles(plane, grouping.rows, grouping.columns, [&](Tiles groups) {
      BlockSweeper sweeper = make();
      for (Tile group; groups.next(group);) {
        is_divisible(group.rows, group.columns) ? sweeper.sweep_together(group, make)
                                                : sweeper.sweep(group);
      }
    });
  }

 private:
  // Values that pass between the steps: one for each element of a tile, and for each block.
  struct Between {
    char* elements;
    char* blocks;
    int itemsize;
  };

  BlockSweeper(const Formula& formula, const Space& plane, int64_t tile_columns,
               const EO&... element_outputs, const BO&... block_results,
               const Tensor<const EI>&... elements, const Tensor<const BI>&... blocks)
      : formula_(formula),
        plane_(plane),
        tile_columns_(tile_columns),
        ports_{Port(element_outputs, for_elements_)..., Port(block_results, for_blocks_)...,
               Port(elements, for_elements_)..., Port(blocks, for_blocks_)...},
        between_{between(sizeof(K))..., between(sizeof(C))...} {}

  Between between(int size) { return {for_elements_.take(size), for_blocks_.take(size), size}; }

  int64_t blocks_in(const Tile& group) const { return (group.columns - 1) / plane_.block + 1; }

  void sweep(const Tile& group) {
    measure(group, 0, group.columns);
    per_block(group);
    per_element(group, 0, group.columns, carried());
  }

  // Shares a long group's columns among the threads, each with a sweeper from `make`.
  template <class Make>
  void sweep_together(const Tile& group, const Make& make) {
    const int64_t tiles = (group.columns - 1) / tile_columns_ + 1;
    const int64_t each = ((tiles - 1) / (4 * thread_count()) + 1) * tile_columns_;
    auto in_parts = [&](auto work) {
      parallel_for((group.columns - 1) / each + 1, [&](int64_t part) {
        BlockSweeper helper = make();
        work(helper, part * each, lesser(group.columns, (part + 1) * each));
      });
    };
    if constexpr (sizeof...(K) > 0) {
      measure(group, 0, 0);
      in_parts([&](BlockSweeper& helper, int64_t begin, int64_t end) {
        helper.measure(group, begin, end);
        const Between *own = helper.keys(), *shared = keys();
        (merge_maxima(reinterpret_cast<K*>(own++->blocks), reinterpret_cast<K*>(shared++->blocks),
                      group.rows * blocks_in(group)),
         ...);
      });
    }
    per_block(group);
    in_parts([&](BlockSweeper& helper, int64_t begin, int64_t end) {
      helper.per_element(group, begin, end, carried());
    });
  }

  // Calls `visit(tile, its segments)` for a range of a group's columns.
  template <class Visit>
  void for_each_tile(const Tile& group, int64_t begin, int64_t end, Visit visit) const {
    for (int64_t start = begin; start < end; start += tile_columns_) {
      const int64_t columns = lesser(tile_columns_, end - start);
      visit(Tile{group.outer, group.row, group.column + start, group.rows, columns},
            Segments{group.rows, columns, plane_.block, start, blocks_in(group)});
    }
  }

  // Sets the group's maxima to those of a range of its columns.
  __attribute__((noinline)) void measure(const Tile& group, int64_t begin, int64_t end) {
    if constexpr (sizeof...(K) > 0) {
      const Between* key = keys();
      (fill(key++->blocks, K(format_t<K>::lowest), group.rows * blocks_in(group)), ...);
      for_each_tile(group, begin, end, [&](const Tile& tile, Segments segments) {
        Rows rows[sizeof...(K) + sizeof...(EI)];
        Rows* next = list(rows, keys(), sizeof...(K), segments);
        read(next, element_inputs, block_inputs, tile);
        apply<Values<Maximands<K>...>, Values<EI...>>(typename Step::Measure{formula_}, rows,
                                                      tile.rows, tile.columns);
        key = keys();
        ((take_maxima(segments.folded(sizeof(K)), reinterpret_cast<K*>(key->elements),
                      reinterpret_cast<K*>(key->blocks)),
          ++key),
         ...);
      });
    }
  }

  __attribute__((noinline)) void per_block(const Tile& group) {
    // Its `columns` count blocks.
    const Tile tile{group.outer, group.row, group.column, group.rows, blocks_in(group)};
    Rows rows[sizeof...(BO) + sizeof...(C) + sizeof...(K) + sizeof...(BI) + 1];
    Rows* next = write(rows, block_outputs, element_inputs, block_index, tile);
    next = list(next, carried(), sizeof...(C), tile);
    next = list(next, keys(), sizeof...(K), tile);
    read(next, block_inputs, tensors, tile);
    apply<Values<BO..., Output<C>...>, Values<K..., BI...>>(typename Step::PerBlock{formula_}, rows,
                                                            tile.rows, tile.columns);
    for (int i = block_outputs; i < element_inputs; ++i) ports_[i].finish(tile.rows, tile.columns);
  }

  // `source` holds what `per_block` carried over, in this sweeper or in another.
  __attribute__((noinline)) void per_element(const Tile& group, int64_t begin, int64_t end,
                                             [[maybe_unused]] const Between* source) {
    if constexpr (sizeof...(EO) > 0) {
      for_each_tile(group, begin, end, [&](const Tile& tile, [[maybe_unused]] Segments segments) {
        [[maybe_unused]] const Between *from = source, *to = carried();
        (spread<Word<sizeof(C)>>(segments.folded(sizeof(C)), from++->blocks, to++->elements), ...);
        Rows rows[sizeof...(EO) + sizeof...(EI) + sizeof...(C)];
        Rows* next = write(rows, 0, block_outputs, element_index, tile);
        for (Rows* end = read(next, element_inputs, block_inputs, tile); next < end; ++next) {
          next->ahead =
              group.rows > 1 ? group.rows * next->pitch : group.columns * next->step / pack_size;
        }
        list(next, carried(), sizeof...(C), segments);
        apply<Values<EO...>, Values<Cached<EI>..., Spread<C>...>>(
            typename Step::PerElement{formula_}, rows, tile.rows, tile.columns);
        for (int i = 0; i < block_outputs; ++i) ports_[i].finish(tile.rows, tile.columns);
      });
    }
  }

  // These append operands to a list, and return its new end.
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
  static Rows* list(Rows* rows, const Between* first, int count, const Tile& blocks) {
    for (int i = 0; i < count; ++i) {
      *rows++ = dense_rows(first[i].blocks, first[i].itemsize, blocks.columns);
    }
    return rows;
  }
  static Rows* list(Rows* rows, const Between* first, int count, const Segments& elements) {
    for (int i = 0; i < count; ++i) {
      *rows++ = elements.operand(first[i].elements, first[i].itemsize);
    }
    return rows;
  }

  const Between* keys() const { return between_; }
  const Between* carried() const { return between_ + sizeof...(K); }

  const Formula& formula_;
  const Space& plane_;
  const int64_t tile_columns_;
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
  if constexpr (Step::Keys::size == 0 && sizeof...(BO) == 0) {
    auto cast = [&](const auto&... inputs) {
      fused_cast(typename Step::Unblocked{formula}, element_outputs, inputs...);
    };
    // With one block to an element or to a row, repeating is only broadcasting.
    if (block == 1 || shape.count == 0 || block >= shape[shape.count - 1]) {
      return fused::unpack(cast, element_inputs, block_inputs);
    }
  }
  auto run = [&](const auto&... operands) { Sweeper::run(formula, shape, block, operands...); };
  fused::unpack(run, element_outputs, block_outputs, element_inputs, block_inputs);
}

}  // namespace opgen::cpu
