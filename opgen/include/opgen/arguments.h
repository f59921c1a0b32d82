// What a launch stub takes beside numbers and tensors, and how it refuses a call.
#pragma once

#include <opgen/tensor.h>
#include <stdlib.h>
#include <string.h>

#include <new>

namespace opgen {

// An attribute that may be None.
template <class T>
struct Optional {
  T value = {};
  bool present = false;

  Optional() = default;
  Optional(T value) : value(value), present(true) {}
};

template <class T>
bool is_none(const Optional<T>& optional) {
  return !optional.present;
}

// A `Scalar`, which is a bool, an int64_t or a double as the caller's was.
template <class T>
using scalar_t = std::conditional_t<is_absent<T>, int64_t, T>;

// A string attribute. It compares with the `word` of a literal.
struct Text {
  const char* characters = "";

  Text() = default;
  constexpr Text(const char* characters) : characters(characters) {}
  constexpr operator uint64_t() const { return word(characters); }
};

// Scratch memory from the caller. It is empty where none is needed.
struct Workspace : Tensor<uint8_t> {
  Workspace() = default;
  Workspace(const Tensor<uint8_t>& bytes) : Tensor<uint8_t>(bytes) {}

  int64_t bytes() const { return address ? numel() : 0; }
};

// Memory for trivial values, which lasts as long as one call.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  ~Arena() {
    while (Block* block = last_) {
      last_ = block->previous;
      free(block);
    }
  }

  template <class T>
  T* make(int64_t count) {
    Block* block = static_cast<Block*>(malloc(sizeof(Block) + count * sizeof(T)));
    if (!block) throw std::bad_alloc();
    block->previous = last_;
    last_ = block;
    return reinterpret_cast<T*>(block + 1);
  }

 private:
  struct alignas(16) Block {
    Block* previous;
  };
  Block* last_ = nullptr;
};

namespace detail {

// Writes values as Python would.
struct Message {
  char text[sizeof Error().message] = "";

  template <class... Values>
  void print(const char* format, Values... values) {
    const size_t used = strlen(text);
    snprintf(text + used, sizeof text - used, format, values...);
  }

  template <class T>
  void add(const T& value) {
    if constexpr (std::is_convertible_v<T, const char*>) {
      print("%s", static_cast<const char*>(value));
    } else if constexpr (std::is_same_v<T, Text>) {
      add(value.characters);
    } else if constexpr (std::is_same_v<T, bool>) {
      add(value ? "True" : "False");
    } else if constexpr (std::is_floating_point_v<T>) {
      print("%g", double(value));
    } else if constexpr (std::is_integral_v<T>) {
      print("%lld", (long long)value);
    } else {
      const Dims sizes = value;
      add("(");
      for (int64_t i = 0; i < sizes.count; ++i) print(i ? ", %lld" : "%lld", (long long)sizes[i]);
      add(sizes.count == 1 ? ",)" : ")");
    }
  }
};

}  // namespace detail

// Throws an `Error` whose message is these texts, numbers and shapes.
template <class... Parts>
[[noreturn]] __attribute__((cold, noinline)) void refuse(Fault fault, const Parts&... parts) {
  detail::Message message;
  (message.add(parts), ...);
  fail_on(nullptr, fault, "%s", message.text);
}

// Calls `visit` on a tensor, on each tensor of a list, or on none if it is absent.
template <class T, class Visit>
void each_tensor(const Tensor<T>& tensor, Visit visit) {
  if constexpr (!is_absent<T>) visit(tensor);
}
template <class T, class Visit>
void each_tensor(const Span<Tensor<T>>& list, Visit visit) {
  for (const auto& tensor : list) each_tensor(tensor, visit);
}
template <class T, class Visit>
void each_tensor(const Optional<T>& list, Visit visit) {
  each_tensor(list.value, visit);
}

template <class... Tensors>
bool all_empty(const Tensors&... tensors) {
  bool empty = true;
  (each_tensor(tensors, [&](const Layout& tensor) { empty &= tensor.numel() == 0; }), ...);
  return empty;
}

// The one CUDA device that these tensors are on, or `otherwise` if there are none.
template <class... Tensors>
int device_of(int otherwise, const Tensors&... tensors) {
  int device = -1;
  [[maybe_unused]] const auto note = [&](const Layout& tensor) {
    if (device >= 0 && tensor.device != device) {
      refuse(Fault::value, "its tensors are on cuda:", device, " and on cuda:", tensor.device);
    }
    device = tensor.device;
  };
  (each_tensor(tensors, note), ...);
  return device < 0 ? otherwise : device;
}

// One of a parameter's values or types, by the code that a variant's key holds for it.
template <class T, class... Rest>
constexpr T pick(uint64_t index, T first, Rest... rest) {
  const T values[] = {first, T(rest)...};
  return values[index];
}

namespace detail {

template <uint64_t index, class T, class... Rest>
struct TypeAt : TypeAt<index - 1, Rest...> {};
template <class T, class... Rest>
struct TypeAt<0, T, Rest...> {
  using type = T;
};

}  // namespace detail

template <uint64_t index, class... Types>
using pick_t = typename detail::TypeAt<index, Types...>::type;

}  // namespace opgen
