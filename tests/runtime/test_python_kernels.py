import numpy as np
import pytest

SPEC = """
- op: swap
  args: (Tensor x, Tensor y)
  output: Tensor(p), Tensor(q)
  inplace: (x -> p), (y -> q)
  infer_meta: &pair
    shape: {x: "(n,)", y: "(n,)", p: "(n,)", q: "(n,)"}
  kernel: {python: "views:swap"}

- op: replace
  args: (Tensor x, Tensor y)
  output: Tensor(p), Tensor(q)
  inplace: (x -> p)
  infer_meta: *pair
  kernel: {python: "views:swap"}

- op: flip
  args: (Tensor x)
  output: Tensor(out)
  infer_meta: {func: UnchangedInferMeta}
  kernel: {python: "views:flip"}

- op: tell.dtype
  args: (Tensor x, DataType dtype)
  output: Tensor(out)
  infer_meta: &same {func: UnchangedInferMeta, param: [x]}
  kernel: {python: "views:same"}

- op: tell.number
  args: (Tensor x, double number, bool flag)
  output: Tensor(out)
  infer_meta: *same
  kernel: {python: "views:same"}
"""
KERNELS = """
def swap(x, y): return y, x
def flip(x): return x.T
def same(x, *rest): return x
"""


@pytest.fixture(scope="module")
def own(package):
    return package(SPEC, {"views.py": KERNELS})


@pytest.fixture(params=["numpy", "torch"])
def arange(request):
    return pytest.importorskip(request.param).arange


@pytest.mark.parametrize("name", ["swap_", "replace_"])
def test_a_result_may_be_an_argument_that_is_overwritten(own, arange, name):
    x, y = arange(2), arange(2) + 5
    p, q = getattr(own, name)(x, y)
    assert p is x and (p.tolist(), q.tolist()) == ([5, 6], [0, 1])


def test_a_result_may_be_a_view_of_out(own, arange):
    x = arange(16).reshape(4, 4)[::2, ::2]
    assert own.flip(x, out=x).tolist() == [[0, 8], [2, 10]]


def test_overloads_take_the_dtypes_and_bools_of_numpy(own):
    x = np.ones(1)
    assert own.tell(x, x.dtype) is x and own.tell(x, 1.0, np.True_) is x
    with pytest.raises(TypeError, match="tell: 'complex64' is no dtype"):
        own.tell(x.astype("complex64"), x.dtype)


def test_an_integer_too_large_for_a_float_is_refused_by_name(own):
    with pytest.raises(ValueError, match="'number' is too large"):
        own.tell(np.ones(1), 10**400, True)
