// The CPU core of an elementwise `compute` line.
#pragma once

#include <opgen/cpu/fused_ports.h>
#include <opgen/formula.h>

namespace opgen::cpu {
namespace fused {

// A transposed operand is read in pieces as long as a tile is high, and the rest as it is wide.
constexpr int64_t crossed_columns = 2 * pack_size;

// Whether a tensor is absent, or is `numel` consecutive elements in C order.
template <class T>
bool is_run(const Tensor<T>& tensor, int64_t numel) {
  int64_t length = 1;
  for (int axis = tensor.rank - 1; axis >= 0; length *= tensor.extent(axis--)) {
    if (tensor.extent(axis) != 1 && tensor.strides[axis] != length) return false;
  }
  return is_absent<T> || length * tensor.lanes == numel;
}

template <class T>
Rows as_run(const Tensor<T>& tensor) {
  if (is_absent<T>) return {};
  return {static_cast<char*>(tensor.address), 0, pack_size / tensor.lanes * tensor.itemsize};
}

template <class Formula, class... Outputs, size_t... O, class... Inputs>
void cast(const Formula& formula, const Values<Outputs...>& outputs, std::index_sequence<O...>,
          const Tensor<const Inputs>&... inputs) {
  constexpr int written = sizeof...(Outputs), tensors = written + sizeof...(Inputs);
  constexpr int index = tensors;
  constexpr bool stochastic = (Outputs::is_stochastic || ...);
  constexpr int bytes = (staged_bytes<Outputs> + ...) + (staged_bytes<Inputs> + ... + 0);
  constexpr int64_t capacity = capacity_for(bytes, 64 << 10);

  const Layout* layouts[] = {&get<O>(outputs).tensor..., &inputs...};
  const int64_t numel = layouts[0]->numel();
  if (numel == 0) return;
  // A small call would spend longer in being planned than on its elements.
  if (!stochastic && numel <= capacity && (is_run(get<O>(outputs).tensor, numel) && ...) &&
      (is_run(inputs, numel) && ...)) {
    const Rows runs[] = {as_run(get<O>(outputs).tensor)..., as_run(inputs)...};
    return apply<Values<Outputs...>, Values<Inputs...>>(formula, runs, 1, numel);
  }
  Plane<tensors + 1> plane(layouts[0]->sizes());
  for (int i = 0; i < tensors; ++i) plane.set(i, *layouts[i]);
  if (stochastic) plane.set_index(index);
  plane.arrange(tensors);
  for (int i = 0; i < written; ++i) prefer_huge_pages(*layouts[i]);

  // Where all is read and written in place, a tile need not fit the buffers.
  bool in_place = !stochastic && plane.rank == 1;
  for (int i = 0; i < tensors; ++i) {
    const int64_t stride = plane.strides[i][0];
    in_place &= stride == 1 || (stride == 0 && layouts[i]->lanes == 1);
  }
  const int64_t share = thread_count() > 1 ? task_elements : plane.columns() + pack_size;
  const Layout& first = *layouts[0];
  const int64_t first_bytes = plane.columns() / first.lanes * first.itemsize;
  bool streams = in_place && streaming::suits(first.address, first_bytes);
  // What has just been read is in the cache.
  for (int i = written; i < tensors; ++i) streams &= layouts[i]->address != first.address;
  const int64_t area = in_place ? share : capacity;
  const int64_t tallest = plane.crossed ? lesser(plane.rows(), area / crossed_columns) : 1;
  const int64_t tile_columns =
      lesser(plane.columns(), greater<int64_t>(area / tallest / pack_size, 1) * pack_size);
  deal_tiles(plane, area / tile_columns, tile_columns, [&](Tiles tiles) {
    Scratch<capacity, bytes> scratch;
    Port ports[] = {Port(get<O>(outputs), scratch)..., Port(inputs, scratch)...};
    Rows rows[tensors];
    for (Tile tile; tiles.next(tile);) {
      const Place indices = stochastic ? plane.locate(index, tile) : Place{};
      for (int i = 0; i < tensors; ++i) {
        const Place place = plane.locate(i, tile);
        rows[i] = i < written ? ports[i].write(place, indices, tile.rows, tile.columns)
                              : ports[i].read(place, tile.rows, tile.columns);
      }
      using Loop = Packs<Formula, Values<Outputs...>, Values<Inputs...>>;
      const int64_t left =
          streams ? stream<tensors>(Loop::loop, &formula, rows, tile.columns) : tile.columns;
      sweep<tensors>(Loop::loop, &formula, written, rows, tile.rows, left);
      for (int i = 0; i < written; ++i) ports[i].finish(tile.rows, tile.columns);
    }
  });
}

}  // namespace fused

// Broadcasts the inputs to the outputs' one shape, and stores `formula` of each element.
template <class Formula, class... Outputs, class... Inputs>
void fused_cast(const Formula& formula, const Values<Outputs...>& outputs,
                const Tensor<const Inputs>&... inputs) {
  fused::cast(formula, outputs, std::index_sequence_for<Outputs...>{}, inputs...);
}

}  // namespace opgen::cpu
