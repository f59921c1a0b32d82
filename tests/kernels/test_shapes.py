"""Named dimensions, `require`, `let` and rules, from Python and from the stub."""

import numpy as np
import pytest

from opgen.runtime import Meta

SPEC = """
- op: row_sums
  args: (Tensor x, Tensor bias=None, int64_t repeats=1)
  output: Tensor(out)
  infer_meta:
    shape:
      x: (*rows, 2 * half)
      bias: ["()", "(half,)"]
      out: (repeats, *rows)
    dtype: {x: [float32, int32], bias: x, out: float64}
    let: {width: 2 * half}
    require: [half < 100]
  kernel:
    param: [out, x, bias, rows, width, repeats, 0 if bias is None else bias.numel]
    data_type: x
    cpu: {source: k.cc}

- op: repeat
  args: (Tensor x, int times)
  output: Tensor(out)
  infer_meta: {func: "rules:repeated", param: [x, times]}
  kernel:
    param: [x, x.numel, times]
    cpu: {source: k.cc}

- op: negate
  args: (Tensor x, int limit=100)
  output: Tensor(out)
  infer_meta:
    func: UnchangedInferMeta
    require: x.numel // limit == 0
  kernel:
    param: [x, x.numel]
    cpu: {source: k.cc}
"""
FILES = {
    "k.cc": """
        #include <stdint.h>
        template <class T>
        void row_sums(double* out, const T* x, const T* bias, int64_t rows, int width,
                      int8_t repeats, int count) {
          for (int64_t i = 0; i < repeats * rows; ++i) {
            out[i] = 0;
            for (int j = 0; j < width; ++j) out[i] += x[i % rows * width + j];
            for (int j = 0; j < count; ++j) out[i] += bias[j];
          }
        }
        void repeat(const float* x, long n, int times, float* out) {
          for (long i = 0; i < n * times; ++i) out[i] = x[i % n];
        }
        void negate(const float* x, long n, float* out) { while (n--) out[n] = -x[n]; }
        """,
    "rules.py": """
        from helpers import longer

        def repeated(x, times):
            return longer(x.shape, times), x.dtype
        """,
    "helpers.py": "def longer(shape, times): return (shape[0] * times,)",
}
X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


@pytest.fixture(scope="module")
def built(package):
    return package(SPEC, FILES)


@pytest.mark.parametrize("x", [X, X[0, 0], X[:, :0], X.astype(np.int32)])
def test_a_starred_name_takes_any_number_of_axes(built, x):
    np.testing.assert_array_equal(built.row_sums(x, repeats=2), [x.sum(-1)] * 2)


@pytest.mark.parametrize("bias", [np.float32(5), np.float32([2, 3])])
def test_a_tensor_may_have_any_of_its_shapes(built, bias):
    np.testing.assert_array_equal(built.row_sums(X, bias)[0], X.sum(-1) + 5)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            (X[..., :3],),
            ValueError,
            r"'x' has shape \(2, 3, 3\), but needs \(\*rows, 2 \* half\)",
        ),
        (
            (X, X[0, 0]),
            ValueError,
            r"'bias' has shape \(4,\), but needs \(\) or \(half,\)",
        ),
        ((X.astype("f8"),), TypeError, "'x' is float64, but must be float32 or int32"),
        ((X, np.int32(1)), TypeError, "'bias' is int32, but must be float32 like 'x'"),
        ((np.zeros(200, "f4"),), ValueError, "needs half < 100, but half is 100"),
        ((X, None, -1), ValueError, r"'out' would have the shape \(-1, 2, 3\)"),
        ((X, None, 1.0), TypeError, "'repeats' is a float, but must be an int"),
        (([1.0],), TypeError, "'x' is a list, but must be an array"),
        ((X, None, 128), ValueError, "'repeats' is 128, which does not fit"),
    ],
)
def test_a_bad_call_names_the_op_and_the_fault(built, arguments, error, message):
    with pytest.raises(error, match=f"^row_sums: {message}"):
        built.row_sums(*arguments)


def test_a_planned_call_is_still_checked(built):
    built.negate(X, 100)
    with pytest.raises(ValueError, match=r"needs x\.numel // limit == 0"):
        built.negate(X, 3)
    with pytest.raises(ValueError, match="divides by zero"):
        built.negate(X, 0)
    with pytest.raises(TypeError, match="'limit' is a str"):
        built.negate(X, "100")


@pytest.mark.parametrize("wrong", [np.zeros(5, "f4"), np.zeros(6, "i4")])
def test_a_wrong_out_is_refused_untouched(built, wrong):
    x = np.float32([1, 2, 3])
    assert built.repeat(x, 2, out=np.empty(6, "f4")).tolist() == [1, 2, 3] * 2
    with pytest.raises((TypeError, ValueError), match="'out'"):
        built.repeat(x, 2, out=wrong)
    assert not wrong.any()


def test_inference_needs_no_data_and_no_compiler(built, monkeypatch):
    monkeypatch.setenv("CXX", "/nonexistent")
    huge = Meta.of((10**9, 7, 4), "int32")
    assert built.infer_meta("row_sums", huge, repeats=3) == Meta.of(
        (3, 10**9, 7), "fp64"
    )
    assert built.infer_meta(built.repeat, Meta.of([3], "fp32"), 2).shape == (6,)
