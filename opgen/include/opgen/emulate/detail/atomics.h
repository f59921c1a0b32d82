// CUDA's atomics. They are relaxed, as on the device, so TSan draws no order from them.
#pragma once

#include <stdint.h>

#include <type_traits>

namespace opgen::emulate {

// The operand takes its type from the address, as with CUDA's overloads.
template <class T>
using Operand = std::enable_if_t<std::is_trivially_copyable_v<T>, T>;

// No other thread runs between the two accesses.
template <class T, class Change>
T update(T* address, Change change) {
  T old = {};
  __atomic_load(address, &old, __ATOMIC_RELAXED);
  T next = change(old);
  __atomic_store(address, &next, __ATOMIC_RELAXED);
  return old;
}

}  // namespace opgen::emulate

#define OPGEN_SCOPED_ATOMIC(name, result)                             \
  template <class T>                                                  \
  T name(T* address, opgen::emulate::Operand<T> value) {              \
    return opgen::emulate::update(address, [&]([[maybe_unused]] T old) { return T(result); }); \
  }
#define OPGEN_ATOMIC(name, result)          \
  OPGEN_SCOPED_ATOMIC(name, result)         \
  OPGEN_SCOPED_ATOMIC(name##_block, result) \
  OPGEN_SCOPED_ATOMIC(name##_system, result)

OPGEN_ATOMIC(atomicAdd, old + value)
OPGEN_ATOMIC(atomicSub, old - value)
OPGEN_ATOMIC(atomicExch, value)
OPGEN_ATOMIC(atomicMin, value < old ? value : old)
OPGEN_ATOMIC(atomicMax, value > old ? value : old)
OPGEN_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
OPGEN_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
OPGEN_ATOMIC(atomicAnd, old & value)
OPGEN_ATOMIC(atomicOr, old | value)
OPGEN_ATOMIC(atomicXor, old ^ value)
#undef OPGEN_ATOMIC
#undef OPGEN_SCOPED_ATOMIC

template <class T>
T atomicCAS(T* address, opgen::emulate::Operand<T> expected, opgen::emulate::Operand<T> value) {
  return opgen::emulate::update(address, [&](T old) { return old == expected ? value : old; });
}
