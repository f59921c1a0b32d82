// A block formula that reduces nothing, such as a dequantisation, needs no teams. Once its blocks
// are an axis of their own, it is a plain cast that broadcasts the blocks' inputs along that axis.
#pragma once

#include <opgen/cuda/fused_cast.h>

namespace opgen::cuda::fused {

template <class Formula, class ElementInputs, class BlockInputs>
struct Repeated;

template <class Formula, class... E, class... B>
struct Repeated<Formula, Values<Tensor<const E>...>, Values<Tensor<const B>...>> {
  Formula formula;

  __device__ __forceinline__ auto operator()(value_t<E>... elements, value_t<B>... blocks) const {
    return unpack(formula.keep(elements...), [&](auto... kept) {
      return unpack(formula.per_block(blocks...),
                    [&](auto... carried) { return formula.per_element(kept..., carried...); });
    });
  }
};

// A view of a tensor, with its last axis cut into two.
template <class T>
class Cut {
 public:
  Cut(const Tensor<T>& tensor, int64_t inner) : whole_(tensor) {
    const int last = tensor.rank - 1;
    for (int axis = 0; axis <= last; ++axis) {
      shape_[axis] = tensor.shape[axis];
      strides_[axis] = tensor.strides[axis];
    }
    if (last < 0) return;
    shape_[last + 1] = lesser(inner, shape_[last]);
    strides_[last + 1] = strides_[last];
    shape_[last] /= shape_[last + 1];
    strides_[last] *= shape_[last + 1] / tensor.lanes;
  }

  Tensor<T> view() const {
    if (whole_.rank == 0) return whole_;
    return {whole_.data(), {shape_, whole_.rank + 1}, strides_, whole_.device};
  }

 private:
  Tensor<T> whole_;
  int64_t shape_[max_rank], strides_[max_rank];
};

// Returns false, having launched nothing, if the blocks are not an axis in the making.
template <class Formula, size_t... O, class... Outs, size_t... I, class... E, size_t... J,
          class... B>
bool try_as_cast(cudaStream_t stream, const Formula& formula, Dims shape, int64_t block,
                 const Slots<std::index_sequence<O...>, Outs...>& outputs,
                 const Slots<std::index_sequence<I...>, Tensor<const E>...>& elements,
                 const Slots<std::index_sequence<J...>, Tensor<const B>...>& blocks) {
  using Elements = Values<Tensor<const E>...>;
  const Repeated<Formula, Elements, Values<Tensor<const B>...>> repeated = {formula};
  if (block == 1) {
    fused_cast(stream, repeated, values(get<O>(outputs)...), get<I>(elements)...,
               get<J>(blocks)...);
    return true;
  }
  const bool splits_units =
      ((lanes_of<B> > 1) || ...) || (Shape<Values<Outs...>, Elements>::has_packed && block % 2);
  if (splits_units || shape[shape.count - 1] % block != 0 || shape.count == max_rank) return false;
  fused_cast(stream, repeated,
             values(Outs{Cut(get<O>(outputs).tensor, block).view(), get<O>(outputs).seed}...),
             Cut(get<I>(elements), block).view()..., Cut(get<J>(blocks), 1).view()...);
  return true;
}

}  // namespace opgen::cuda::fused
