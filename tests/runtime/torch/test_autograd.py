import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.utils._python_dispatch import TorchDispatchMode

SPEC = """
- op: soft
  args: (Tensor x, Tensor y, double limit=0.5)
  output: Tensor(low), Tensor(high)
  kernel:
    compute:
      low: min(tanh(x) * y, limit) if x > 0 and not y > 2 else exp(-abs(y))
      high: sqrt(x ** 2 + 1) / clamp(y, 1, 3) + silu(x)

- op: cube
  args: (Tensor x, Tensor unused, double scale=1)
  output: Tensor(out), Tensor(square)
  intermediate: square
  kernel:
    compute: {square: x * x, out: scale * x * x * x}
  backward: cube_grad
- backward_op: cube_grad
  forward: cube(Tensor a, Tensor b, double s) -> Tensor(c), Tensor(aa)
  args: (Tensor aa, Tensor c_grad, double s)
  output: Tensor(a_grad)
  kernel:
    compute: 3 * s * aa * c_grad
"""


@pytest.fixture(scope="module")
def built(package):
    return package(SPEC)


def leaf(*shape):
    torch.manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


@pytest.mark.parametrize(
    ("a", "b", "c"),
    [
        ((2, 3), (3, 4), (4,)),
        ((2, 1, 2, 3), (3, 3, 4), (1, 4)),
        ((3,), (2, 3, 4), (4,)),
        ((2, 2, 3), (3,), ()),
    ],
)
def test_gemm_has_gradients_of_both_orders(ops, a, b, c):
    inputs = leaf(*a), leaf(*b), leaf(*c), 0.5, -2.0
    assert gradcheck(ops.gemm, inputs) and gradgradcheck(ops.gemm, inputs)


@pytest.mark.parametrize("name", ["linear", "linear_gelu"])
def test_a_linear_layer_has_gradients(ops, name):
    assert gradcheck(getattr(ops, name), (leaf(2, 2, 3), leaf(4, 3), leaf(4)))


def test_the_casts_have_gradients(ops):
    assert gradcheck(ops.cast, (leaf(3), "float64"))
    assert gradcheck(ops.add_relu_cast, (leaf(2, 3), leaf(3), "float64"))
    x = torch.ones(3, requires_grad=True)
    (ops.cast(x, "float16") * 3).sum().backward()
    assert x.grad.tolist() == [3] * 3
    assert not ops.cast(x, "int8").requires_grad


def test_the_other_standard_ops_have_gradients(ops):
    assert gradcheck(ops.sub_relu_cast, (leaf(2, 3), leaf(3), "float64"))
    assert gradcheck(ops.quantize, (leaf(2, 4), leaf(2, 1), "float64"))
    assert gradcheck(ops.dequantize, (leaf(2, 5), leaf(2, 3), "float64", leaf(1, 3), 2))
    assert gradcheck(ops.scaled_gemm, (leaf(2, 3), leaf(3, 4), leaf(2, 1), leaf(1, 4)))


def test_a_tensor_that_is_given_twice_gets_both_parts(ops):
    assert gradgradcheck(lambda x: ops.gemm(x, x, x), (leaf(3, 3),))


def test_four_bit_weights_pass_a_gradient_to_the_input(ops):
    x = torch.ones(1, 4, requires_grad=True)
    weight = torch.tensor([[0xF1, 0x78]], dtype=torch.uint8)
    ops.linear_int4(x, weight, torch.tensor([[1.0, 10.0]])).backward()
    assert x.grad.tolist() == [[1, -1, -80, 70]]


def test_any_compute_line_has_its_gradient(built):
    assert gradcheck(built.soft, (leaf(4, 5), leaf(5)))


def test_a_backward_entry_gets_its_values_by_name(built):
    unused = torch.zeros((), dtype=torch.float64)
    assert gradcheck(built.cube, (leaf(3), unused, 2.0))
    with pytest.raises(
        RuntimeError, match=r"'unused' requires grad.*no output 'b_grad'"
    ):
        built.cube(leaf(3), leaf()).sum().backward()


def test_an_op_with_no_gradient_raises_and_never_cuts_the_graph(ops):
    x = torch.ones(4)
    ops.quantize_blocks(x, "int8", 2)
    _, scale = ops.quantize_blocks(x.requires_grad_(), "int8", 2)
    with pytest.raises(RuntimeError, match="quantize_blocks has no gradient"):
        scale.sum().backward()


def test_forward_mode_is_an_error_and_not_a_zero(ops):
    x = torch.ones(3)
    ops.cast(x, "float16")
    with forward_ad.dual_level(), pytest.raises((NotImplementedError, RuntimeError)):
        ops.cast(forward_ad.make_dual(x, x), "float16")


def test_gradients_pass_through_writes(ops):
    def in_place(a, b, c):
        return ops.gemm_(a, b, c * 1, 2.0, 3.0)

    def into_out(a, b, c):
        out = c * 1
        ops.gemm(a, b, c, out=out)
        return out

    for function in in_place, into_out:
        assert gradcheck(function, (leaf(2, 3), leaf(3, 4), leaf(2, 4)))
    with pytest.raises(RuntimeError, match="leaf Variable"):
        ops.gemm_(leaf(2, 3), leaf(3, 4), leaf(2, 4))


@pytest.mark.parametrize("in_place", [False, True])
def test_autograd_sees_every_write(ops, in_place):
    a = leaf(2, 2).detach()
    for _ in range(2):
        saved = torch.zeros_like(a)
        loss = (leaf(2, 2) * saved).sum()
        ops.gemm_(a, a, saved) if in_place else ops.gemm(a, a, a, out=saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()


def test_a_compiled_backward_pass_agrees(ops):
    inputs = leaf(2, 3), leaf(4, 3), leaf(4)
    fast = torch.compile(ops.linear_gelu, fullgraph=True, backend="aot_eager")
    expected = torch.nn.functional.gelu(torch.nn.functional.linear(*inputs))
    torch.testing.assert_close(
        torch.autograd.grad(fast(*inputs).sum(), inputs),
        torch.autograd.grad(expected.sum(), inputs),
    )


def test_the_lazy_negation_bit_is_heeded(ops):
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    ops.cast(torch.ones(2), "float16")
    assert negated.is_neg() and ops.cast(negated, "float16").tolist() == [-2, -4]
    ops.cast(torch.ones(2), "float32")
    assert ops.cast(torch.ones(2), "float32", out=negated).tolist() == [1, 1]


def test_modes_tracers_and_transforms_see_a_planned_call(ops):
    class Log(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            seen.append(str(function))
            return function(*args, **kwargs or {})

    def halved(x):
        return ops.cast(x, "float16")

    seen, x = [], torch.ones(3)
    halved(x)
    with Log():
        halved(x)
    assert seen == ["generated.cast.default"]
    assert torch.vmap(halved)(torch.eye(3)).tolist() == torch.eye(3).tolist()
    with pytest.warns():
        assert torch.jit.trace(halved, x)(x * 2).tolist() == [2] * 3


def test_parameters_and_inference_tensors_run_directly(ops):
    weight = torch.nn.Parameter(torch.ones(3))
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            out = torch.empty(3, dtype=torch.float16)
            for _ in range(2):
                assert not ops.cast(weight, "float16", out=out).requires_grad
    assert ops.cast(weight, "float16").requires_grad
