import pytest

from tests.support.specs import OWN_KERNEL, entry, only_fault, ops

COMPUTE = "{compute: x}"


def pair(forward, kernel=COMPUTE):
    primal = entry("(Tensor x, float a)", kernel=kernel, backward="f_grad")
    return f"{primal}- backward_op: f_grad\n  args: ()\n  forward: {forward}\n"


def test_an_op_given_twice_names_both_places(tmp_path):
    fault = only_fault(tmp_path, entry() + entry())
    assert (fault.message, fault.span.line) == ("duplicate op 'f'", 4)
    assert fault.notes[0][0].line == 1


def test_an_op_may_not_take_the_name_of_an_inplace_form(tmp_path):
    fault = only_fault(tmp_path, entry(inplace="(x -> out)") + "- {op: f_, args: ()}")
    assert (fault.message, fault.notes[0][0].line) == ("duplicate op 'f_'", 4)


def test_a_forward_may_use_other_names(tmp_path):
    _, backward = ops(tmp_path, pair("f (Tensor p, float q=1) -> Tensor(r)"))
    assert [each.name for each in backward.forward.arguments] == ["p", "q"]


@pytest.mark.parametrize(
    ("forward", "words"),
    [
        ("f(Tensor x, int a) -> Tensor", "'a' is int, not float"),
        ("f(Tensor x) -> Tensor", "1 arguments, not 2"),
        ("f(Tensor x, float a) -> Tensor[]", "is Tensor[], not Tensor"),
        ("g(Tensor x, float a) -> Tensor", "it names 'g'"),
        ("", "needs a valid 'forward'"),
    ],
)
def test_a_pair_out_of_step_names_both_entries(tmp_path, forward, words):
    fault = only_fault(tmp_path, pair(forward))
    assert all(each in fault.message for each in ("'f'", "'f_grad'", words))
    assert fault.notes[0][0].line <= 3 < fault.span.line


def test_a_declared_only_pair_may_be_out_of_step(tmp_path):
    assert len(ops(tmp_path, pair("f(int a) -> Tensor", kernel="{func: f}"))) == 2


@pytest.mark.parametrize("keys", [{"backward": "g"}, {"invoke": "g(x)"}])
def test_only_a_declared_op_may_name_what_is_not_loaded(tmp_path, keys):
    assert len(ops(tmp_path, entry(**keys))) == 1
    fault = only_fault(tmp_path, entry(kernel=COMPUTE, **keys))
    assert "names 'g', which is not loaded" in fault.message


def test_backward_must_name_a_backward_op(tmp_path):
    fault = only_fault(tmp_path, entry(kernel=COMPUTE, backward="f"))
    assert "not a backward_op" in fault.message


def test_a_backward_kernel_takes_only_what_autograd_can_give(tmp_path):
    text = OWN_KERNEL.replace("(Tensor b_grad)", "(Tensor b_gard)")
    assert only_fault(tmp_path, text).hint == "did you mean 'b_grad'?"
