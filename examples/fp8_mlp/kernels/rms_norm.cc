#include <math.h>

// `lanes` sums run side by side. How many is fastest depends on the processor.
template <int lanes>
void rms_norm(float* out, const float* x, const float* weight, float epsilon, long rows, long d) {
  for (long row = 0; row < rows; ++row, x += d, out += d) {
    float squares[lanes] = {}, total = 0;
    long i = 0;
    for (; i + lanes <= d; i += lanes) {
      for (int lane = 0; lane < lanes; ++lane) squares[lane] += x[i + lane] * x[i + lane];
    }
    for (; i < d; ++i) total += x[i] * x[i];
    for (float each : squares) total += each;
    const float scale = 1 / sqrtf(total / d + epsilon);
    for (i = 0; i < d; ++i) out[i] = x[i] * scale * weight[i];
  }
}
