"""A call with a plan treats an unusual tensor as a first call does."""

import numpy as np
import pytest
import torch

X = torch.ones(2, 2)


def test_a_zero_tensor_of_autograd_is_read_as_zeros(ops):
    ops.cast(X, "float16")
    assert not ops.cast(torch._efficientzerotensor((2, 2)), "float16").any()


@pytest.mark.filterwarnings("ignore:Sparse")
@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (X.to_sparse, TypeError, "sparse"),
        (X.to_sparse_csr, TypeError, "sparse"),
        (lambda: X.to("meta"), ValueError, "one device"),
    ],
)
def test_a_tensor_with_no_plain_memory_is_refused_by_name(ops, make, error, message):
    ops.gemm(X, X)
    with pytest.raises(error, match=f"gemm: .*{message}"):
        ops.gemm(X, make())
    ops.cast(X, "float16", out=X.half())
    with pytest.raises(error, match=f"cast: .*{message}"):
        ops.cast(X, "float16", out=make().half())


def test_the_dispatcher_takes_every_attribute_that_a_binding_does(ops):
    product = ops.gemm(X.clone().requires_grad_(), X, alpha=np.array(3.0))
    assert product.requires_grad and (product == 6).all()


def test_a_compiled_in_place_op_refuses_another_out(ops):
    @torch.compile(backend="eager")
    def run(c, out):
        return ops.gemm_(X, X, c, out=out)

    with pytest.raises(ValueError, match="'out' can only be that"):
        run(X.clone(), X.clone())
