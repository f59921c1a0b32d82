#include <math.h>

#include "rows.h"

template <typename T>
void fused_add_rms_norm(T* x, int64_t x_stride, T* residual, const T* weight, float epsilon,
                        int64_t rows, int64_t d) {
  for_each_row(rows, d, [=](int64_t row) {
    T *xs = x + row * x_stride, *sums = residual + row * d;
    for (int64_t i = 0; i < d; ++i) sums[i] = T(float(sums[i]) + float(xs[i]));

    // A compiler vectorises a sum only if it is told in what order to add.
    constexpr int lanes = 32;
    float squares[lanes] = {}, total = 0;
    int64_t i = 0;
    for (; i + lanes <= d; i += lanes) {
      for (int lane = 0; lane < lanes; ++lane) {
        squares[lane] += float(sums[i + lane]) * float(sums[i + lane]);
      }
    }
    for (; i < d; ++i) total += float(sums[i]) * float(sums[i]);
    for (float each : squares) total += each;

    const float scale = 1 / sqrtf(total / d + epsilon);
    for (i = 0; i < d; ++i) xs[i] = T(float(sums[i]) * scale * float(weight[i]));
  });
}
