// Runs the calls that cuda_gemm.py writes to standard input. Each tensor gets a buffer of its own
// exact size, so that an access past it is caught.
#pragma once

#include <opgen/cuda/gemm.h>
#include <stdio.h>
#include <stdlib.h>

namespace harness {

using namespace opgen;

struct Sum {
  template <class Accumulator, class... Terms>
  OPGEN_HOST_DEVICE auto operator()(Accumulator sum, Terms... terms) const {
    return values((sum + ... + terms));
  }
};

inline int64_t number() {
  int64_t value;
  if (fread(&value, sizeof value, 1, stdin) != 1) exit(feof(stdin) ? 0 : 1);
  return value;
}

// Without ASan, which triples the time that CUTLASS takes to compile, a dead page follows it.
inline char* allocate(int64_t bytes) {
#ifdef __SANITIZE_ADDRESS__
  return static_cast<char*>(malloc(bytes));
#else
  using opgen::cuda::matmul::round_up;
  const int64_t page = getpagesize(), room = round_up(bytes, page);
  char* end = emulate::map_pages(room + page) + room;
  mprotect(end, page, PROT_NONE);
  return end - round_up(bytes, 16);
#endif
}

struct Buffer {
  char* bytes;
  int64_t size;
};

// A negative size stands for the buffer of the output.
template <class T>
Tensor<T> tensor(Buffer& output, bool is_output = false) {
  if constexpr (is_absent<T>) {
    return {};
  } else {
    const int64_t size = number(), offset = number(), rank = number();
    int64_t* dims = new int64_t[2 * rank];
    for (int i = 0; i < 2 * rank; ++i) dims[i] = number();
    const Buffer buffer = size < 0 ? output : Buffer{allocate(size), size};
    if (size > 0 && fread(buffer.bytes, size, 1, stdin) != 1) exit(1);
    if (is_output) output = buffer;
    return {reinterpret_cast<T*>(buffer.bytes + offset), {dims, rank}, dims + rank};
  }
}

template <class T, class S>
Operand<T, S> operand(Buffer& output) {
  return {tensor<const T>(output), tensor<const S>(output), number(), number() != 0};
}

// Writes whether the tile refused the call, and then the output's whole buffer.
template <class Tile, class A, class SA, class B, class SB, class Out, RoundMode R, class... E>
void run() {
  Buffer buffer;
  const Output<Out, R> output{tensor<Out>(buffer, true), uint64_t(number())};
  const auto a = operand<A, SA>(buffer);
  const auto b = operand<B, SB>(buffer);
  const int64_t room[] = {number()}, unit[] = {1};
  // One byte in, so that the stub must align it.
  char* memory = static_cast<char*>(memset(allocate(room[0] + 1), 0xFF, room[0] + 1));
  const Tensor<uint8_t> workspace(reinterpret_cast<uint8_t*>(memory + 1), room, unit);
  // A braced list reads the operands in order.
  struct InOrder {
    InOrder(Tensor<uint8_t> workspace, Operand<A, SA> a, Operand<B, SB> b, Output<Out, R> output,
            Tensor<const E>... operands) {
      opgen::cuda::gemm<Tile>(nullptr, workspace, a, b, Sum{}, output, operands...);
    }
  };
  try {
    InOrder{workspace, a, b, output, tensor<const E>(buffer)...};
    putchar(false);
  } catch (const Error& error) {
    if (error.fault != Fault::variant) throw;
    putchar(true);
  }
  fwrite(buffer.bytes, 1, buffer.size, stdout);
}

template <size_t Count>
int serve(void (*const (&instances)[Count])()) {
  for (;;) instances[number()]();
}

}  // namespace harness
