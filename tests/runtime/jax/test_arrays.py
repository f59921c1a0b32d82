import jax
import ml_dtypes
import numpy as np
import pytest
from jax import numpy as jnp

X = np.float32([[0.3, -1.7, 3.5, 1000], [2, 0, -6, 0.75]])
OWN = """
- op: count
  args: (Tensor[] xs, str word, bool twice, int[] more)
  output: Tensor(out), Tensor(spare)
  intermediate: spare
  infer_meta:
    shape: {xs: "(n,)", out: "(n,)", spare: "()"}
  kernel:
    param: [xs, len(xs), word, twice, "more[1]", n, workspace]
    cpu: {source: k.cc, workspace: 4 * n}
"""
KERNEL = """
#include <string.h>
void count(const float** xs, int size, const char* word, bool twice, int more, int n,
           float* scratch, float* out, float* spare) {
  for (int i = 0; i < n; ++i) {
    out[i] = scratch[i] = xs[size - 1][i] * (1 + twice) + strlen(word) + more;
  }
}
"""


@pytest.mark.parametrize("dtype", ["float16", "float8_e5m2", "float4_e2m1fn", "int4"])
def test_a_cast_gives_jax_arrays_with_numpys_bits(ops, dtype):
    expected = ops.cast(X, dtype)
    for cast in ops.cast, ops.cast, jax.jit(ops.cast, static_argnums=1):
        y = cast(jnp.asarray(X), getattr(jnp, dtype))
        assert isinstance(y, jax.Array) and y.dtype == expected.dtype
        np.testing.assert_array_equal(np.asarray(y).astype("f4"), expected.astype("f4"))
    np.testing.assert_array_equal(ops.cast(y, "float32"), expected.astype("f4"))


def test_jax_uses_the_binaries_that_numpy_compiled(ops, cold_cache):
    ops.cast(X, ml_dtypes.float8_e4m3fnuz, "odd")
    before = [*cold_cache.rglob("*.so")]
    ops.cast(jnp.asarray(X), "float8_e4m3fnuz", "odd")
    assert [*cold_cache.rglob("*.so")] == before


def test_scalars_and_absent_tensors_hold_under_jit_and_vmap(ops):
    batch, b = jnp.stack([X, 2 * X]), jnp.asarray(X.T)
    for alpha in 1.0, 0.5, 1.0:
        expected = alpha * X @ X.T
        np.testing.assert_allclose(
            ops.gemm(batch[0], b, alpha=alpha), expected, rtol=1e-6
        )
    mapped = jax.jit(jax.vmap(lambda a: ops.gemm(a, b, jnp.ones(2), beta=3.0)))(batch)
    np.testing.assert_allclose(mapped, np.asarray(batch) @ X.T + 3, rtol=1e-6)


def test_several_outputs_come_back(ops):
    q, scale = jax.jit(lambda x: ops.quantize_blocks(x, "int8", 2))(jnp.asarray(X))
    for ours, expected in zip(
        (q, scale), ops.quantize_blocks(X, "int8", 2), strict=True
    ):
        np.testing.assert_array_equal(ours, expected)


def test_a_users_kernel_gets_lists_strings_and_a_workspace(package):
    built = package(OWN, {"k.cc": KERNEL})
    xs = [jnp.zeros(2), jnp.ones(2)]
    for _ in range(2):
        assert built.count(xs, "three", True, [0, 10]).tolist() == [17, 17]


def test_what_jax_cannot_do_is_refused(ops):
    x = jnp.eye(2)
    with pytest.raises(ValueError, match="'c' is written, but JAX arrays never change"):
        ops.gemm_(x, x, x)
    with pytest.raises(ValueError, match="'out' is written"):
        ops.gemm(x, x, out=x)
    with pytest.raises(TypeError, match="JAX has no float64 without jax_enable_x64"):
        ops.cast(x, "float64")
    with pytest.raises(
        TypeError, match="'b' is a NumPy array, but must be a JAX array"
    ):
        ops.gemm(x, np.eye(2, dtype="f4"))
    with pytest.raises(ValueError, match="cannot be differentiated"):
        jax.grad(lambda x: ops.gemm(x, x).sum())(x)


def test_a_plan_serves_only_the_scalars_that_it_holds(ops):
    x = jnp.ones((1, 1))
    ops.cast(x, "float16", seed=2)
    with pytest.raises(TypeError, match="'seed' is a float"):
        ops.cast(x, "float16", seed=2.0)
    products = [ops.gemm(x, x, alpha=each).item() for each in (0.0, -0.0, 0)]
    expected = [ops.gemm(X[:1, :1], X[:1, :1], alpha=a).item() for a in (0.0, -0.0, 0)]
    assert repr(products) == repr(expected)


def test_an_attribute_may_be_a_numpy_array(ops):
    _, scale = ops.quantize_blocks(jnp.asarray(X), "int8", np.array(2))
    assert scale.shape == (2, 2)
