// Calls a generated launch stub with no Python, and prints the product.
#include <cstdio>

#include "cuda/gemm.cu"

int main() {
  float host[18];
  for (int i = 0; i < 18; ++i) host[i] = float(i < 6 ? i : i - 6);
  float *factors, *product;
  cudaMalloc(&factors, 18 * sizeof(float));
  cudaMalloc(&product, 8 * sizeof(float));
  cudaMemcpy(factors, host, 18 * sizeof(float), cudaMemcpyHostToDevice);

  const int64_t a_shape[] = {2, 3}, b_shape[] = {3, 4}, out_shape[] = {2, 4};
  const int64_t three[] = {3, 1}, four[] = {4, 1};
  using opgen::absent, opgen::Overflow, opgen::RoundMode;
  try {
    opgen_generated::cuda::launch_gemm<float, float, absent, float, RoundMode::rint,
                                       Overflow::automatic>(
        /*alpha=*/1.0, /*beta=*/0.0, {factors, a_shape, three}, {factors + 6, b_shape, four},
        /*c=*/{}, {product, out_shape, four}, /*workspace=*/{}, /*stream=*/nullptr);
  } catch (const opgen::Error& error) {
    return fprintf(stderr, "%s\n", error.what()), 1;
  }

  cudaMemcpy(host, product, 8 * sizeof(float), cudaMemcpyDeviceToHost);
  for (int i = 0; i < 8; ++i) printf("%g%c", host[i], i < 7 ? ' ' : '\n');
  cudaFree(factors);
  cudaFree(product);
}
