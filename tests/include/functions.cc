// Applies the formula function NAME to standard input, which holds DTYPE arguments: all the first
// ones and then, for a binary function, all the second.
#include <opgen/cpu/simd.h>
#include <opgen/formula.h>

#include <iostream>
#include <iterator>
#include <string>
#include <vector>

using namespace opgen;

template <class T, int Arity, class Function>
OPGEN_VECTORISED void apply(const std::string& input, Function function) {
  const size_t count = input.size() / sizeof(T) / Arity;
  const T* arguments = reinterpret_cast<const T*>(input.data());
  std::vector<T> results(count);
  for (size_t i = 0; i < count; ++i) {
    results[i] = function(arguments[i], arguments[(Arity - 1) * count + i]);
  }
  fwrite(results.data(), sizeof(T), count, stdout);
}

#define UNARY(f) \
  if (name == #f) apply<T, 1>(input, [](T x, T) { return fn::f(x); })
#define BINARY(f) \
  if (name == #f) apply<T, 2>(input, [](T a, T b) { return fn::f(a, b); })

template <class T>
void run(const std::string& name, const std::string& input) {
  BINARY(min);
  BINARY(max);
  BINARY(floor_div);
  BINARY(mod);
  BINARY(pow);
  if constexpr (std::is_integral_v<T>) {
    BINARY(ceil_div);
    BINARY(round_up);
    BINARY(gcd);
    BINARY(shift_left);
    BINARY(shift_right);
  } else {
    UNARY(exp);
    UNARY(exp2);
    UNARY(log);
    UNARY(log2);
    UNARY(tanh);
    UNARY(sigmoid);
    UNARY(silu);
    UNARY(gelu);
    UNARY(gelu_tanh);
    UNARY(relu);
  }
}

int main(int, char** arguments) {
  const std::string name = arguments[1], dtype = arguments[2];
  const std::string input(std::istreambuf_iterator<char>(std::cin), {});
  if (dtype == "float32") run<float>(name, input);
  if (dtype == "float64") run<double>(name, input);
  if (dtype == "int64") run<int64_t>(name, input);
  if (dtype == "uint64") run<uint64_t>(name, input);
}
