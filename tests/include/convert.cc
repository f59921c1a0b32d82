// Runs the conversions on the values of standard input, a whole number of packs.
//
//   decode DTYPE     writes each element's value
//   SOURCE TARGET    reads values and then random bits, and writes the casts in each
//                    rounding mode, with each overflow mode
#include <opgen/cpu/runs.h>

#include <iostream>
#include <iterator>
#include <string>

using namespace opgen;

template <class T>
void decode_all(const std::string& input) {
  value_t<T> values[cpu::pack_size];
  for (size_t at = 0; at < input.size(); at += sizeof(T) * cpu::pack_size / lanes_of<T>) {
    cpu::decode_run(reinterpret_cast<const T*>(&input[at]), values, cpu::pack_size);
    fwrite(values, sizeof values, 1, stdout);
  }
}

template <class V, class To, RoundMode R, Overflow O>
void convert_all(const std::string& input) {
  const size_t count = input.size() / (sizeof(V) + sizeof(uint32_t));
  const V* values = reinterpret_cast<const V*>(input.data());
  const uint32_t* random = reinterpret_cast<const uint32_t*>(values + count);
  To results[cpu::pack_size];
  for (size_t at = 0; at < count; at += cpu::pack_size) {
    cpu::convert_pack<To, R, O>(values + at, results, random + at);
    fwrite(results, sizeof results, 1, stdout);
  }
}

template <class V, class To, RoundMode... R>
void convert_in(const std::string& input) {
  constexpr bool wraps = !format_t<To>::is_float && std::is_integral_v<V>;
  (convert_all<V, To, R, Overflow::saturate>(input), ...);
  if constexpr (format_t<To>::has_nan) (convert_all<V, To, R, Overflow::nonfinite>(input), ...);
  if constexpr (wraps) convert_all<V, To, RoundMode::automatic, Overflow::wrap>(input);
  convert_all<V, To, RoundMode::automatic, Overflow::automatic>(input);
}

template <class V, class To>
void convert_from(const std::string& input) {
  using R = RoundMode;
  convert_in<V, To, R::rint, R::round, R::floor, R::ceil, R::trunc, R::odd, R::stochastic>(input);
}

template <class T>
void run(const std::string& source, const std::string& input) {
  if (source == "decode") decode_all<T>(input);
  if constexpr (lanes_of<T> == 1) {
    if (source == "float32") convert_from<float, T>(input);
    if (source == "float64") convert_from<double, T>(input);
    if (source == "int32") convert_from<int32_t, T>(input);
    if (source == "int64") convert_from<int64_t, T>(input);
    if (source == "uint64") convert_from<uint64_t, T>(input);
  }
}

// The test writes this from the table of dtypes.
void run(const std::string& source, const std::string& dtype, const std::string& input);

int main(int, char** arguments) {
  std::ios::sync_with_stdio(false);
  run(arguments[1], arguments[2], std::string(std::istreambuf_iterator<char>(std::cin), {}));
}
