// Casts every float32 to TARGET with the vectorised loop, in each mode but `stochastic`, and
// writes where the result changes: the first input's bits and the result's, as 32-bit numbers.
#include <opgen/cpu/runs.h>

#include <cstring>

using namespace opgen;

template <class To, RoundMode R, Overflow O>
void sweep() {
  constexpr uint32_t chunk = 2048;
  float inputs[chunk];
  To results[1 + chunk] = {};
  uint32_t first = 0;
  do {
    for (uint32_t i = 0; i < chunk; ++i) inputs[i] = bit_cast<float>(first + i);
    results[0] = results[chunk];
    cpu::convert_run<To, R, O>(inputs, results + 1, chunk);
    // A binade always starts a step. So does the first NaN, which follows an infinity.
    const bool starts_binade = first % (1 << 23) == 0;
    if (!starts_binade && !memcmp(results, results + 1, chunk * sizeof(To))) continue;
    for (uint32_t i = 0; i < chunk; ++i) {
      if ((starts_binade && i < 2) || memcmp(results + i, results + i + 1, sizeof(To))) {
        uint32_t step[2] = {first + i, 0};
        memcpy(step + 1, results + i + 1, sizeof(To));
        fwrite(step, sizeof step, 1, stdout);
      }
    }
  } while ((first += chunk) != 0);
}

template <class To, RoundMode... R>
void sweep_modes() {
  (sweep<To, R, Overflow::saturate>(), ...);
  if constexpr (format_t<To>::has_nan) (sweep<To, R, Overflow::nonfinite>(), ...);
}

int main() {
  using R = RoundMode;
  sweep_modes<TARGET, R::rint, R::round, R::floor, R::ceil, R::trunc, R::odd>();
}
