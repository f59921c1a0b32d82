"""A cast and a GEMM from the package that `opgen build ops.yaml` writes."""

import numpy as np

import generated as ops

x = np.array([0.3, -1.7, 448.0, 1000.0], dtype=np.float32)
print(f"{x} as float8_e4m3fn is {ops.cast(x, 'float8_e4m3fn')}")

a = np.arange(6, dtype=np.float32).reshape(2, 3)
b = np.arange(12, dtype=np.float32).reshape(3, 4)
product = ops.gemm(a, b)
print(f"a @ b is\n{product}")
np.testing.assert_array_equal(product, a @ b)
