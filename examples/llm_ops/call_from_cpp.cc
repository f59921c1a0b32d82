// Calls a generated launch stub with no Python. The CUDA stub takes a stream as well.
//
//   opgen build ops.yaml
//   g++ -std=c++17 -pthread -I"$(python -c 'import opgen; print(opgen.get_include())')" \
//       call_from_cpp.cc && ./a.out
#include <stdio.h>

#include "generated/cpu/silu_and_mul.cc"

int main() {
  const float x[] = {1, -1, 10, 20};
  float out[2];
  const int64_t x_shape[] = {1, 4}, x_strides[] = {4, 1};
  const int64_t out_shape[] = {1, 2}, out_strides[] = {2, 1};
  try {
    opgen_llm_ops::cpu::launch_silu_and_mul(opgen::Tensor<const float>(x, x_shape, x_strides),
                                            opgen::Tensor<float>(out, out_shape, out_strides));
  } catch (const opgen::Error& error) {
    fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  printf("%.4f %.4f\n", out[0], out[1]);
}
