// A tuple that is trivially copyable, works in device code and is quick to compile.
#pragma once

#include <opgen/base.h>

#include <utility>

namespace opgen {

namespace detail {

template <size_t I, class T>
struct Slot {
  T item;
};

template <class Indices, class... Ts>
struct Slots;
template <size_t... I, class... Ts>
struct Slots<std::index_sequence<I...>, Ts...> : Slot<I, Ts>... {};

}  // namespace detail

template <class... Ts>
struct Values : detail::Slots<std::index_sequence_for<Ts...>, Ts...> {
  static constexpr size_t size = sizeof...(Ts);
};

template <class... Ts>
OPGEN_HOST_DEVICE Values<Ts...> values(Ts... items) {
  return {{{items}...}};
}

template <size_t I, class T>
OPGEN_HOST_DEVICE T& get(detail::Slot<I, T>& slot) {
  return slot.item;
}
template <size_t I, class T>
OPGEN_HOST_DEVICE const T& get(const detail::Slot<I, T>& slot) {
  return slot.item;
}

// The type of item `I` of some `Values`.
template <size_t I, class V>
using item_t = std::decay_t<decltype(get<I>(std::declval<V&>()))>;

}  // namespace opgen
