// A block formula's four members, composed into the functions that are applied to tiles.
#pragma once

#include <opgen/cpu/fused_segments.h>
#include <opgen/formula.h>

// A call that is left in a loop keeps it from being vectorised.
#define OPGEN_ALWAYS __attribute__((always_inline))

namespace opgen::cpu::fused {

// Calls `function` with the items of some `Values`, one list after another.
template <class Function, size_t... I, class... Items, class... Lists>
OPGEN_INLINE auto unpack(Function function,
                         const detail::Slots<std::index_sequence<I...>, Items...>& items,
                         const Lists&... lists) {
  if constexpr (sizeof...(Lists) == 0) {
    return function(get<I>(items)...);
  } else {
    return unpack([&](const auto&... rest) { return function(get<I>(items)..., rest...); },
                  lists...);
  }
}

template <class Formula, class ElementInputs, class BlockInputs, size_t BlockOutputs>
struct Steps;

template <class Formula, class... E, class... B, size_t BlockOutputs>
struct Steps<Formula, Values<E...>, Values<B...>, BlockOutputs> {
  using Whole = Formula;

  struct Measure {
    Formula formula;

    OPGEN_INLINE auto maximands(value_t<E>... inputs) const {
      return unpack([&](auto... kept) OPGEN_ALWAYS { return formula.reduce(kept...); },
                    formula.keep(inputs...));
    }
    OPGEN_INLINE auto operator()(value_t<E>... inputs) const {
      return unpack([](auto... m) OPGEN_ALWAYS { return values(Ordinal<decltype(m)>::key(m)...); },
                    maximands(inputs...));
    }
  };
  using Maxima = decltype(std::declval<Measure>().maximands(value_t<E>()...));

  template <class>
  struct PerBlockOf;
  template <class... M>
  struct PerBlockOf<Values<M...>> {
    Formula formula;

    OPGEN_INLINE auto operator()(typename Ordinal<M>::Key... keys, value_t<B>... inputs) const {
      return formula.per_block(Ordinal<M>::value(keys)..., inputs...);
    }
    using Keys = Values<typename Ordinal<M>::Key...>;
    using Results = decltype(std::declval<Formula>().per_block(M()..., value_t<B>()...));
  };
  using PerBlock = PerBlockOf<Maxima>;
  using Keys = typename PerBlock::Keys;

  template <size_t... I>
  static Values<item_t<BlockOutputs + I, typename PerBlock::Results>...> carried(
      std::index_sequence<I...>);
  // What `per_block` hands to `per_element`.
  using Carried =
      decltype(carried(std::make_index_sequence<PerBlock::Results::size - BlockOutputs>{}));

  struct PerElement {
    Formula formula;

    template <class... C>
    OPGEN_INLINE auto operator()(value_t<E>... inputs, C... carried) const {
      return unpack([&](auto... kept)
                        OPGEN_ALWAYS { return formula.per_element(kept..., carried...); },
                    formula.keep(inputs...));
    }
  };

  // The whole formula, where blocks broadcast to elements, and nothing is reduced or written
  // per block.
  struct Unblocked {
    Formula formula;

    OPGEN_INLINE auto operator()(value_t<E>... elements, value_t<B>... blocks) const {
      return unpack([&](auto... carried)
                        OPGEN_ALWAYS { return PerElement{formula}(elements..., carried...); },
                    formula.per_block(blocks...));
    }
  };
};

}  // namespace opgen::cpu::fused

#undef OPGEN_ALWAYS
