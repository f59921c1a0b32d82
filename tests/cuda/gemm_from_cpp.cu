// Calls a generated launch stub with no Python, and prints the product.
#include <cstdio>
#include <initializer_list>

#include "cuda/gemm.cu"

float* allocate(int count) {
  float* data;
  opgen::cuda::check_status(cudaMalloc(&data, count * sizeof(float)), "allocate");
  return data;
}

int main() try {
  const float counted[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  float *a = allocate(6), *b = allocate(12), *out = allocate(8), product[8];
  cudaMemcpy(a, counted, 6 * sizeof(float), cudaMemcpyHostToDevice);
  cudaMemcpy(b, counted, 12 * sizeof(float), cudaMemcpyHostToDevice);

  using opgen::absent, opgen::Overflow, opgen::RoundMode;
  const int64_t a_shape[] = {2, 3}, b_shape[] = {3, 4}, out_shape[] = {2, 4};
  const int64_t three[] = {3, 1}, four[] = {4, 1};
  opgen_generated::cuda::launch_gemm<float, float, absent, float, RoundMode::rint,
                                     Overflow::automatic>(
      /*alpha=*/1.0, /*beta=*/0.0, {a, a_shape, three}, {b, b_shape, four}, /*c=*/{},
      {out, out_shape, four}, /*workspace=*/{}, /*stream=*/nullptr);

  cudaMemcpy(product, out, sizeof product, cudaMemcpyDeviceToHost);
  for (int i = 0; i < 8; ++i) printf("%g%c", product[i], i < 7 ? ' ' : '\n');
  for (float* each : {a, b, out}) cudaFree(each);
} catch (const opgen::Error& error) {
  fprintf(stderr, "%s\n", error.what());
  return 1;
}
