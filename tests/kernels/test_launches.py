"""Several launches, workspaces, launchers, spaces and Python kernels."""

import numpy as np
import pytest
import torch

from opgen.runtime.kernels import Route
from opgen.runtime.native import CompileError
from opgen.runtime.package import package_of
from tests.support.devices import on

SPEC = """
- op: centre
  args: (Tensor x, int threads=4)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(n,)", out: "(n,)"}
    dtype: {x: float32}
  kernel:
    cuda:
      source: k.cu
      workspace: 4
      launches:
        - {func: mean, when: n < 100, param: [workspace, x, n], grid: 1, block: 1}
        - {func: subtract, when: n < 50, param: [out, x, workspace, n],
           grid: 1, block: threads}
        - {func: on_host, when: 50 <= n < 100, param: [out, n]}

- op: lanes
  args: (Tensor x)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(n,)", out: "(3,)"}
    dtype: {x: float32, out: int64}
  kernel:
    param: [out, order]
    template: [width, sum_type, order]
    cpu:
      source: k.cc
      include_dirs: [include]
      flags: -DBONUS=100
      space:
        params: {width: [8, 4, 1], sum_type: [float64, int8], order: [Rows, Columns]}
        require:
          - n % width == 0
          - aligned(x, 4 * width)
          - (sum_type == int8) == (order == "Columns") == (width == 1)

- op: recent
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {func: UnchangedInferMeta}
  kernel:
    cuda: {source: k.cu, arch: {min: 90}, grid: 1, block: 1}

- op: widen
  args: (Tensor x, int columns, DataType dtype=float32)
  output: Tensor(out)
  infer_meta:
    shape: {x: "(m, _)", out: "(m, 3072)"}
  kernel:
    python: kernels:widen

- op: miscounted
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {func: UnchangedInferMeta}
  kernel:
    param: [x, x.numel]
    cpu: {source: miscounted.cc}

- op: misspelt
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {func: UnchangedInferMeta}
  kernel:
    cpu: {source: deep/misspelt.cc}
"""
FILES = {
    "k.cu": """
        __global__ void mean(float* result, const float* x, int n) {
          *result = 0;
          for (int i = 0; i < n; ++i) *result += x[i] / n;
        }
        __global__ void subtract(float* out, const float* x, const float* mean, int n) {
          for (int i = threadIdx.x; i < n; i += blockDim.x) out[i] = x[i] - *mean;
        }
        __global__ void number(float* out) { out[threadIdx.x] = threadIdx.x; }
        void on_host(float* out, int n, cudaStream_t stream) {
          number<<<1, n, 0, stream>>>(out);
        }
        """,
    "include/orders.h": """
        struct Rows { enum { id = 1 }; };
        struct Columns { enum { id = 2 }; };
        """,
    "k.cc": """
        #include <orders.h>
        template <int width, class Sum, class Order>
        void lanes(long* out, const char* order) {
          out[0] = width + BONUS, out[1] = sizeof(Sum) * 10 + Order::id, out[2] = *order;
        }
        """,
    "kernels.py": """
        def widen(x, columns, dtype):
            if hasattr(x, "expand"):
                return x[:, :1].to(dtype).expand(-1, columns)
            return x[:, :1].astype(dtype).repeat(columns, 1)
        """,
    "miscounted.cc": "void miscounted(const float* x, float* out) {}",
    "deep/misspelt.cc": "void misspelt(const float* x, float* out) {\n  otu[0] = 1;\n}",
}


@pytest.fixture(scope="module")
def built(package):
    return package(SPEC, FILES)


@on("emulated")
def test_the_launches_that_fit_run_in_order(built, device):
    centre = device(built).centre
    assert centre(np.float32([1, 2, 3, 6])).tolist() == [-2, -1, 0, 3]
    assert centre(np.zeros(60, "f4")).tolist() == list(range(60))
    assert centre(np.zeros(0, "f4")).shape == (0,)
    with pytest.raises(ValueError, match="fits the `when` of none of its launches"):
        centre(np.zeros(100, "f4"))
    with pytest.raises(ValueError, match=r"block\.x is 2048, and CUDA's limit is 1024"):
        centre(np.zeros(4, "f4"), 2048)


def test_a_call_on_a_device_with_no_kernel_says_so(built):
    with pytest.raises(ValueError, match="on cpu, but it has a kernel for cuda only"):
        built.centre(np.zeros(4, "f4"))


def test_an_architecture_out_of_range_is_refused_before_compiling(built):
    op = package_of(built).op("recent")
    call = op.bind(np.zeros(1, "f4"))
    assert [*op.backend("cuda").variants(call, Route("cuda", "sm_90a"))] == [{}]
    with pytest.raises(ValueError, match="sm_90 to the newest, but the GPU is sm_80"):
        op.backend("cuda").variants(call, Route("cuda", "sm_80"))


def test_the_first_variant_that_suits_the_call_runs(built):
    x = torch.zeros(64).numpy()
    for _ in range(2):
        assert built.lanes(x[:16]).tolist() == [108, 81, ord("R")]
        assert built.lanes(x[:12])[0] == 104
        assert built.lanes(x[4:20])[0] == 104
        assert built.lanes(x[1:17]).tolist() == [101, 12, ord("C")]


@on("numpy", "torch")
def test_a_python_kernel_is_held_to_the_spec(built, device):
    x = np.float32([[1, 0], [2, 0]])
    out = device(built).widen(x, 3072, "float16")
    assert (out.dtype, out.shape, out[1, 7]) == (np.float16, (2, 3072), 2)
    with pytest.raises(ValueError, match=r"\(2, 2880\), but needs \(2, 3072\)"):
        device(built).widen(x, 2880)


def test_a_compile_error_points_at_the_users_file_and_entry(built):
    line = SPEC.split("\n").index("- op: misspelt") + 1
    with pytest.raises(CompileError) as caught:
        built.misspelt(np.zeros(1, "f4"))
    assert str(caught.value).startswith(f"ops.yaml:{line}: in the entry 'misspelt'")
    assert "\ndeep/misspelt.cc:2:3: error" in str(caught.value)


def test_a_kernel_that_does_not_fit_param_says_so(built):
    with pytest.raises(
        CompileError, match=r"(?s)'miscounted'.*number of parameters differs"
    ):
        built.miscounted(np.zeros(1, "f4"))
