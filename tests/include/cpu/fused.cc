// The CPU cores, on as many rounds of random layouts as the argument says.
#include <opgen/cpu/fused_blocks.h>
#include <opgen/cpu/fused_cast.h>

#define CORE(name, ...) cpu::name(__VA_ARGS__)
#define ALLOCATOR std::allocator
#include "../fused_checks.h"

void check_round() {
  check_random_layouts();
  // Threads share a block as long as this.
  if (round_number % 4 == 0) {
    check_blocks<int64_t, int4_x2, float, RoundMode::stochastic>({1 + below(2), 70002});
  }
}

int main(int, char** arguments) {
  repeat(check_round, atoi(arguments[1]));
}
