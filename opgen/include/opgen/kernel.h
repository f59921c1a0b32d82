// How a stub's values become the parameters of a user's kernel, whatever their C++ types.
#pragma once

#include <assert.h>
#include <math.h>
#include <opgen/layouts.h>
#include <opgen/overlap.h>
#include <opgen/shapes.h>

namespace opgen {

// A list that travels by value, and so reaches a `__global__` function too.
template <class T, int capacity>
struct List {
  T items[capacity];
  int count;

  OPGEN_HOST_DEVICE const T& operator[](int64_t i) const { return items[i]; }
};

// `Types<Base, As<float16, Half>...>::of<T>` is the C++ type that a kernel has for a dtype.
template <class From, class To>
struct As {};

struct OwnTypes {
  template <class T>
  using of = T;
};

template <class Base, class... Pairs>
struct Types : Base {};

template <class Base, class From, class To, class... Pairs>
struct Types<Base, As<From, To>, Pairs...> {
  static_assert(sizeof(From) == sizeof(To), "a type under kernel.types has the wrong size");
  template <class T>
  using of = std::conditional_t<std::is_same_v<T, From>, To,
                                typename Types<Base, Pairs...>::template of<T>>;
};

namespace detail {

template <class P, class = void>
constexpr bool is_optional_like = false;
template <class P>
constexpr bool is_optional_like<P, std::void_t<decltype(P().has_value())>> = true;

template <class P, class = void>
constexpr bool is_container = false;
template <class P>
constexpr bool is_container<P, std::void_t<decltype(P().push_back(P().front()))>> = true;

template <class P>
constexpr int capacity_of = 0;
template <class T, int capacity>
constexpr int capacity_of<List<T, capacity>> = capacity;

// Whether a kernel that asks for a `P*` reads elements of type `T` rightly.
template <class P, class T, class Mapped>
constexpr bool points_to() {
  if constexpr (std::is_integral_v<P> && std::is_integral_v<T>) {
    const bool bytes = sizeof(P) == 1 && (std::is_same_v<P, char> || std::is_same_v<T, bool>);
    return sizeof(P) == sizeof(T) && (bytes || std::is_signed_v<P> == std::is_signed_v<T>) &&
           (std::is_same_v<T, bool> || !std::is_same_v<P, bool>);
  } else {
    const bool bytes = sizeof(T) == 1 && std::is_same_v<P, uint8_t>;
    return bytes || std::is_void_v<P> || std::is_same_v<P, T> || std::is_same_v<P, Mapped>;
  }
}

// Converts the value of one entry of `param`. `on_host`: the kernel can read host memory.
template <class KernelTypes, bool on_host>
struct Passer {
  Arena& arena;
  const char* name;

  template <class P, class V>
  P to(const V& value) const {
    if constexpr (is_optional_like<P>) {
      return to<typename P::value_type>(value);
    } else if constexpr (std::is_arithmetic_v<V> || std::is_enum_v<V>) {
      return number<P>(value);
    } else if constexpr (std::is_convertible_v<V, const char*>) {
      return to<P>(Text(value));
    } else {
      return record<P>(value.opgen_fields());
    }
  }

  template <class P, class T>
  P to(const Tensor<T>& tensor) const {
    using Element = std::remove_const_t<T>;
    if constexpr (std::is_pointer_v<P>) {
      using Pointee = std::remove_cv_t<std::remove_pointer_t<P>>;
      using Mapped = typename KernelTypes::template of<Element>;
      if (!is_absent<T> && !points_to<Pointee, Element, Mapped>()) {
        refuse(Fault::type, "'", name, "' has a dtype that the kernel's parameter does not take");
      }
      return static_cast<P>(tensor.address);
    } else if constexpr (std::is_base_of_v<Layout, P> && is_absent<T>) {
      return P();
    } else {
      static_assert(std::is_convertible_v<Tensor<T>, P>,
                    "`param` gives a tensor, but the kernel's parameter is no pointer");
      return tensor;
    }
  }

  template <class P>
  P to(const Workspace& workspace) const {
    static_assert(std::is_pointer_v<P>, "the kernel's parameter for `workspace` is no pointer");
    return static_cast<P>(workspace.address);
  }

  template <class P>
  P to(const Text& text) const {
    static_assert(on_host, "a __global__ function cannot read a string: use it in `template`");
    return P(text.characters);
  }

  template <class P, class T>
  P to(const Optional<T>& optional) const {
    if (optional.present) return to<P>(optional.value);
    if constexpr (std::is_arithmetic_v<P>) {
      refuse(Fault::value, "'", name, "' is None, but the kernel's parameter needs a number");
    }
    return P();
  }

  template <class P>
  P to(const Shape& shape) const {
    return to<P>(Dims(shape));
  }

  template <class P, class T>
  P to(const Span<T>& list) const {
    if constexpr (std::is_same_v<P, Span<T>>) {
      static_assert(on_host, "a __global__ function takes a list as opgen::List<T, capacity>");
      return list;
    } else if constexpr (std::is_pointer_v<P>) {
      static_assert(on_host, "a __global__ function takes a list as opgen::List<T, capacity>");
      using Item = std::remove_cv_t<std::remove_pointer_t<P>>;
      Item* items = arena.make<Item>(list.count);
      for (int64_t i = 0; i < list.count; ++i) items[i] = to<Item>(list[i]);
      return items;
    } else if constexpr (is_container<P>) {
      P items;
      for (const T& item : list) items.push_back(to<typename P::value_type>(item));
      return items;
    } else {
      static_assert(capacity_of<P> > 0, "`param` gives a list, which the parameter cannot hold");
      if (list.count > capacity_of<P>) {
        refuse(Fault::value, "'", name, "' has ", list.count, " items, but the kernel takes ",
               capacity_of<P>, " at most");
      }
      P items = {};
      for (const T& item : list) {
        items.items[items.count++] = to<std::decay_t<decltype(items.items[0])>>(item);
      }
      return items;
    }
  }

  template <class P, class V>
  P number(V value) const {
    static_assert(!std::is_pointer_v<P>, "`param` gives a number, but the kernel takes a pointer");
    if constexpr (std::is_enum_v<V> && !std::is_same_v<P, V>) {
      return number<P>(int64_t(value));
    } else if constexpr (std::is_enum_v<P> && !std::is_same_v<P, V>) {
      return P(number<std::underlying_type_t<P>>(value));
    } else if constexpr (std::is_integral_v<P> && std::is_floating_point_v<V>) {
      refuse(Fault::type, "'", name, "' is a float, but the kernel's parameter is an integer");
    } else if constexpr (std::is_integral_v<P>) {
      if (__int128(P(value)) != __int128(value)) too_wide(value);
      return P(value);
    } else if constexpr (std::is_floating_point_v<P>) {
      if (isinf(P(value)) && !isinf(double(value))) too_wide(value);
      return P(value);
    } else if constexpr (std::is_class_v<P>) {
      return P(float(value));
    } else {
      return P(value);
    }
  }

  template <class V>
  [[noreturn]] void too_wide(V value) const {
    refuse(Fault::value, "'", name, "' is ", value, ", which does not fit the kernel's parameter");
  }

  // A record fills in the kernel's own struct, field by field.
  template <class V>
  struct Field {
    const Passer& passer;
    V value;

    template <class P>
    operator P() const {
      return passer.template to<P>(value);
    }
  };

  template <class P, size_t... I, class... V>
  P record(const Slots<std::index_sequence<I...>, V...>& fields) const {
    return P{Field<V>{*this, get<I>(fields)}...};
  }
};

template <class KernelTypes, class Caller, class R, class... P, size_t... I, class... V>
R call_with(std::index_sequence<I...>, const Caller& caller, R (*kernel)(P...),
            [[maybe_unused]] const char* const* names, const V&... values) {
  Arena arena;
  using Pass = Passer<KernelTypes, Caller::on_host>;
  return caller(kernel,
                Pass{arena, names[I]}.template to<std::decay_t<pick_t<I, P...>>>(values)...);
}

}  // namespace detail

// Calls a function on the CPU. A rehearsal only checks that the call can be made, so that
// an op with several launches refuses a call before the first of them.
struct OnHost {
  static constexpr bool on_host = true;
  static constexpr size_t own_parameters = 0;
  bool rehearsal = false;

  template <class R, class... P, class... Arguments>
  R operator()(R (*function)(P...), Arguments... arguments) const {
    return rehearsal ? R() : function(arguments...);
  }
};

// Converts `values` to the kernel's parameters, and has `caller` run it. Each value has
// its text in `names`, for errors.
template <class KernelTypes, class Caller, class R, class... P, class... V>
R call(const Caller& caller, R (*kernel)(P...), const char* const* names, const V&... values) {
  constexpr bool fits = sizeof...(P) == sizeof...(V) + Caller::own_parameters;
  static_assert(fits,
                "the kernel's number of parameters differs from that of `param`, with the outputs "
                "that it omits and, for a host launcher, the stream");
  if constexpr (fits) {
    return detail::call_with<KernelTypes>(std::index_sequence_for<V...>{}, caller, kernel, names,
                                          values...);
  }
}

}  // namespace opgen
