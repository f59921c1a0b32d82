// The CUDA cores, on a GPU or under the emulator. The arguments name the checks and their rounds.
#include <opgen/cuda/fused_blocks.h>
#include <opgen/cuda/fused_cast.h>

#include <memory>

// The host fills and checks the arrays in place.
template <class T>
struct Managed {
  using value_type = T;

  T* allocate(size_t count) {
    T* data;
    opgen::cuda::check_status(cudaMallocManaged(&data, count * sizeof(T)), "allocate");
    return data;
  }
  void deallocate(T* data, size_t) { cudaFree(data); }
};

#define CORE(name, ...)             \
  cuda::name(nullptr, __VA_ARGS__); \
  cuda::check_status(cudaDeviceSynchronize(), "run ", #name)
#define ALLOCATOR Managed
#include "../fused_checks.h"

// Shapes that random ones seldom are, each for a path of its own.
void check_rare_shapes() {
  constexpr RoundMode rint = RoundMode::rint, stochastic = RoundMode::stochastic;
  for (const Shape& shape : {Shape{80, 144}, Shape{2, 67, 131}, Shape(13, 2)}) {
    check_cast<bfloat16, float, float8_e5m2, int8_t, rint>(shape);
  }
  check_cast<float4_e2m1fn_x2, int8_t, int4_x2, float16, rint>({70, 96});
  for (int64_t block : {16, 32, 48, 128, 1040, 4096, 16384, 20000}) {
    check_blocks<bfloat16, int8_t, float, rint>({3, block < 1000 ? 5 * block + 16 : block}, block);
  }
  // So few and so long that several teams share each.
  check_blocks<bfloat16, int8_t, float, rint>({2, 140000 + below(2)}, 140001);
  check_blocks<int64_t, int4_x2, int4_x2, stochastic>({260002}, 130001);
}

// Work that is too much for one launch is cut up, here at a limit that is small enough to try.
__global__ void visit(cuda::fused::Grid<1> grid, int* visits) {
  ++visits[grid.locate(blockIdx.x)[0]];
}

void check_split_grids() {
  cuda::fused::Axes<1> axes;
  int64_t count = 1;
  while (count < 2000) {
    const int64_t size = 1 + below(below(2) ? 3 : 40);
    axes.add(size, {count});
    count *= size;
  }
  std::vector<int, Managed<int>> visits(count);
  const int64_t limit = 200 + below(3000);
  const auto launch = [&](const cuda::fused::Grid<1>& grid) {
    OPGEN_REQUIRE(grid.count <= limit, "a grid is too large");
    cuda::launch({"visit", {grid.count}, {1}}, nullptr, visit, grid, visits.data());
  };
  axes.for_each_grid(launch, limit);
  cudaDeviceSynchronize();
  OPGEN_REQUIRE(std::count(visits.begin(), visits.end(), 1) == count, "an item was missed");
}

int main(int, char** arguments) {
  const auto chosen = [&](const char* name) { return strcmp(arguments[1], name) == 0; };
  repeat(chosen("random") ? check_random_layouts
         : chosen("rare") ? check_rare_shapes
                          : check_split_grids,
         atoi(arguments[2]));
}
