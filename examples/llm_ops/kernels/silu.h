// One element of silu_and_mul and of its gradient, for both back ends.
#pragma once

#include <opgen/formula.h>

template <typename T>
OPGEN_HOST_DEVICE T gated(T gate, T up) {
  using Real = opgen::real_t<T>;
  return T(opgen::fn::silu(Real(gate)) * Real(up));
}

template <typename T>
OPGEN_HOST_DEVICE void gated_grad(T gate, T up, T out_grad, T& gate_grad, T& up_grad) {
  using Real = opgen::real_t<T>;
  const Real x = Real(gate), sigmoid = opgen::fn::sigmoid(x), grad = Real(out_grad);
  gate_grad = T(grad * Real(up) * sigmoid * (1 + x * (1 - sigmoid)));
  up_grad = T(grad * x * sigmoid);
}
