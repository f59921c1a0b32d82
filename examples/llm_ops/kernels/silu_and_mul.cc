#include "rows.h"
#include "silu.h"

template <typename T>
void silu_and_mul(T* out, const T* x, int64_t rows, int64_t d) {
  for_each_row(rows, d, [=](int64_t row) {
    const T* gate = x + row * 2 * d;
    for (int64_t i = 0; i < d; ++i) out[row * d + i] = gated(gate[i], gate[d + i]);
  });
}

template <typename T>
void silu_and_mul_grad(T* x_grad, const T* x, const T* out_grad, int64_t rows, int64_t d) {
  for_each_row(rows, d, [=](int64_t row) {
    for (int64_t i = 0, at = row * 2 * d; i < d; ++i, ++at) {
      gated_grad(x[at], x[at + d], out_grad[row * d + i], x_grad[at], x_grad[at + d]);
    }
  });
}
