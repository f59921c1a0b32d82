"""How each kind of argument reaches a kernel, on the first call and on a planned one."""

import dataclasses

import ml_dtypes
import numpy as np
import pytest
import torch

from tests.support.devices import on

SPEC = """
types:
  Line: (float slope=2, int offset=0)
ops:
  - op: affine
    args: (Tensor x, Line line={3, 1}, int? cap=None, str mode="plain", bool flip=false)
    output: Tensor(out)
    inplace: (x -> out)
    infer_meta:
      dtype: {x: [float16, float32], out: x}
      require: mode in ("plain", "squared")
    kernel:
      param: [out, x, x.numel, line, 1000 if cap is None else cap, line.offset]
      template: [x, flip, mode == "squared"]
      cpu: {source: affine.h}
      cuda: {source: affine.h, grid: 1, block: 1}

  - op: convert
    args: (Tensor x, DataType dtype)
    output: Tensor(out)
    infer_meta: {func: CastInferMeta}
    kernel:
      param: [x, x.numel, dtype]
      template: [x, out]
      types: {bfloat16: Bits}
      cpu: {source: k.cc}

  - op: weigh
    args: (Tensor[] xs, double[] weights, Scalar extra=0)
    output: Tensor[](parts){xs.size()}, Tensor(total)
    infer_meta:
      shape: {xs: "(n,)", parts: "(n,)", total: "(n,)"}
      dtype: {xs: float64}
      require: len(xs) == len(weights)
    kernel:
      param: [xs, weights, extra, len(xs), n]
      cpu: {source: k.cc}

  - schema: "clear(Tensor(a!)[] xs, *, float value=0.5) -> ()"
    infer_meta:
      shape: {xs: "(n,)"}
    kernel:
      param: [xs, value, n]
      cpu: {source: k.cc}
      cuda: {source: k.cu, grid: 1, block: 4}

  - op: zeros
    args: (IntArray shape)
    output: Tensor(out)
    support_tensor: shape
    infer_meta: {shape: {out: "(*shape,)"}}
    kernel: {compute: 0}

  - schema: "length(str text, int[2] scale) -> int"
    kernel:
      cpu: {source: k.cc}

  - schema: "size.of_tensor(Tensor x) -> float"
    doc: How large it is.
    kernel: {func: half, param: [x.numel], cpu: {source: k.cc}}
  - schema: "size.of_list(int[] items) -> float"
    kernel: {func: half, param: [len(items)], cpu: {source: k.cc}}
  - schema: "size.of_int(int n, bool lambda=False) -> float"
    kernel: {func: half, param: [n], cpu: {source: k.cc}}
"""
FILES = {
    "affine.h": """
        #include <stdint.h>
        #ifndef __global__
        #define __global__
        #endif
        struct MyLine { float slope; int16_t offset; };
        template <class T, bool flip, bool squared>
        __global__ void affine(T* out, const T* x, int n, MyLine line, int cap, int offset) {
          for (int i = 0; i < n; ++i) {
            float y = line.slope * float(x[i]) + (line.offset + offset) / 2;
            y = squared ? y * y : y;
            out[i] = T((flip ? -1 : 1) * (y < cap ? y : cap));
          }
        }
        """,
    "k.cc": """
        #include <string>
        #include <vector>
        struct Bits { uint16_t bits; operator float() const { return bits; } };
        template <class From, class To>
        void convert(const From* x, int n, int id, To* out) {
          while (n--) out[n] = float(x[n]) + id;
        }
        void weigh(const double** xs, std::vector<float> weights, double extra,
                   int count, int n, double** parts, double* total) {
          for (int i = 0; i < n; ++i) {
            total[i] = extra;
            for (int k = 0; k < count; ++k) total[i] += parts[k][i] = weights[k] * xs[k][i];
          }
        }
        void clear(std::vector<float*> xs, float value, int n) {
          for (float* x : xs) for (int i = 0; i < n; ++i) x[i] = value;
        }
        int length(std::string text, const int* scale) {
          return text.size() * scale[0] * scale[1];
        }
        double half(long n) { return n / 2.0; }
        """,
    "k.cu": """
        __global__ void clear(opgen::List<float*, 2> xs, float value, int n) {
          for (int k = 0; k < xs.count; ++k)
            for (int i = threadIdx.x; i < n; i += blockDim.x) xs[k][i] = value;
        }
        """,
}
X = np.float32([1, 2, 3])


@pytest.fixture(scope="module")
def built(package):
    return package(SPEC, FILES)


@on("numpy", "torch", "emulated")
def test_records_optionals_and_booleans_choose_and_reach_the_kernel(built, device):
    affine = device(built).affine
    for _ in range(2):
        assert affine(X).tolist() == [4, 7, 10]
        assert affine(X, built.Line(offset=5), 10).tolist() == [7, 9, 10]
        assert affine(X, mode="squared", flip=True).tolist() == [-16, -49, -100]
    assert affine(X.astype(np.float16)).dtype == np.float16


def test_a_record_is_frozen_and_checked(built):
    with pytest.raises(dataclasses.FrozenInstanceError):
        built.Line().slope = 1
    built.affine(X)
    with pytest.raises(TypeError, match=r"'line\.offset' is a float"):
        built.affine(X, built.Line(1, 0.5))
    with pytest.raises(TypeError, match="'line' is a tuple, but must be a Line"):
        built.affine(X, (1, 2))
    with pytest.raises(ValueError, match="'line' is 40000, which does not fit"):
        built.affine(X, built.Line(1, 40000))


@on("numpy", "torch")
def test_the_in_place_form_writes_into_its_argument(built, device):
    x = X.copy()
    assert device(built).affine_(x) is x
    assert device(built).affine_(x).tolist() == [13, 22, 31]


def test_two_dtypes_choose_the_kernel_and_types_maps_one(built):
    int64_id, float64_id = 4, 11
    assert built.convert(X, np.int64).tolist() == (X + int64_id).tolist()
    one = np.ones(1, ml_dtypes.bfloat16)
    assert built.convert(one, "double").tolist() == [0x3F80 + float64_id]


@on("numpy", "torch")
def test_lists_go_in_and_come_out(built, device):
    a, b = np.float64([1, 2]), np.float64([10, 0, 20])[::2]
    parts, total = device(built).weigh([a, b], [2, 0.5], extra=0.25)
    assert [each.tolist() for each in parts] == [[2, 4], [5, 10]]
    assert total.tolist() == [7.25, 14.25]
    with pytest.raises(ValueError, match=r"a tensor of 'xs' has shape \(1,\)"):
        device(built).weigh([a, a[:1]], [1, 1])


@on("numpy", "torch", "emulated")
def test_a_written_list_travels_by_value_to_the_device(built, device):
    xs = [np.zeros(5, "f4"), np.zeros(5, "f4")]
    for value in 1.0, 2.0:
        assert device(built).clear(xs, value=value) is None
        assert np.array(xs).tolist() == [[value] * 5] * 2
    with pytest.raises(ValueError, match="two of its tensors overlap"):
        device(built).clear([xs[0], xs[0]])


def test_a_dtype_that_the_kernel_does_not_take_is_refused(built):
    with pytest.raises(TypeError, match="'xs' has a dtype that the kernel's parameter"):
        built.clear([np.zeros(5, "i4")])


def test_an_op_with_no_tensor_returns_its_number(built):
    assert [built.length("é" * n, 3) for n in (1, 20)] == [18, 360]
    assert built.length("abc", [2, 5]) == 30


def test_an_op_with_no_input_gives_numpys_arrays_unless_out_is_given(built):
    out = torch.ones(2, dtype=torch.int64)
    assert built.zeros([2], out=out) is out and not out.any()
    assert isinstance(built.zeros([2]), np.ndarray)


def test_a_mutable_attribute_may_be_a_tensor(built):
    shape = torch.tensor([1, 2])
    assert built.zeros(shape).shape == (1, 2)
    assert built.zeros(shape.add_(1)).shape == (2, 3)


def test_overloads_are_chosen_by_type(built):
    for _ in range(2):
        assert [built.size(X), built.size([1] * 5), built.size(n=7)] == [1.5, 2.5, 3.5]
    assert built.size(1, lambda_=True) == 0.5
    assert built.size.__doc__.startswith("How large it is.")
    with pytest.raises(TypeError) as caught:
        built.size("three")
    assert all(f"size.of_{k}(" in str(caught.value) for k in ("tensor", "list", "int"))
