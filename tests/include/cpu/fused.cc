#include <opgen/cpu/fused_blocks.h>
#include <opgen/cpu/fused_cast.h>

#define CORE(name, ...) cpu::name(__VA_ARGS__)
#include "../fused_checks.h"

int main(int, char** arguments) {
  for (const int rounds = atoi(arguments[1]); round_number < rounds; ++round_number) {
    draws = 0;
    check_cast<float, float16, float8_e4m3fn, double, RoundMode::stochastic>();
    check_cast<float4_e2m1fn_x2, int8_t, int4_x2, float16, RoundMode::rint>();
    check_blocks<bfloat16, int8_t, float, RoundMode::rint>();
    check_blocks<int64_t, int4_x2, int4_x2, RoundMode::stochastic>();
  }
  printf("%d rounds agree\n", round_number);
}
