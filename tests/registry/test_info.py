import pickle

import pytest

from opgen import SpecError, load
from tests.support.commands import REPOSITORY
from tests.support.specs import entry, write

SPEC = """
- op: f
  args: (Tensor x, Tensor[] y, Scalar(int) axis, IntArray shape, float eps=1e-5f)
  output: Tensor(a), Tensor[](b), Tensor(c), Tensor(d)
  optional: y, d
  intermediate: c
  no_need_buffer: x
  support_tensor: [shape]
  inplace: (x -> a), (y -> b)
  view: (x -> c)
  infer_meta: {func: F, param: [x, shape, x, false]}
  kernel: {func: k, data_type: complex(x) > y}
"""


@pytest.fixture
def registry(tmp_path):
    return load(write(tmp_path, SPEC))


def test_an_info_tuple_has_four_parts(registry):
    inputs, attributes, outputs, runtime = registry["f"]
    assert inputs == (
        ("x", "Tensor", False, True, False),
        ("y", "Tensor[]", True, False, False),
        ("shape", "IntArray", False, False, True),
    )
    assert attributes == (
        ("axis", "Scalar", "int", None),
        ("eps", "float", None, "1e-5f"),
    )
    assert outputs == (
        ("a", "Tensor", False, False),
        ("b", "Tensor[]", False, False),
        ("c", "Tensor", True, True),
        ("d", "Tensor", True, False),
    )
    assert runtime._asdict() == {
        "infer_meta_func": "F",
        "infer_meta_param": ("x", "shape", "x", "false"),
        "kernel_func": ("k",),
        "kernel_param": ("x", "y", "axis", "shape", "eps"),
        "kernel_key_dtype": ("x", "y"),
        "inplace": (),
        "view": (("c", "x"),),
    }


def test_only_the_inplace_form_carries_the_pairs(registry):
    assert list(registry) == ["f", "f_"]
    assert registry["f_"].runtime.inplace == (("a", "x"), ("b", "y"))
    assert registry["f_"].inplace_name("b") == "y"
    assert registry["f_"].has_inplace("a") and not registry["f"].has_inplace("a")


def test_an_output_in_place_on_an_optional_input_is_optional(registry):
    assert [each.optional for each in registry["f_"].outputs[:2]] == [False, True]


@pytest.mark.parametrize(("name", "names"), [("f_", ["f_"]), ("f.o", ["f.o", "f_.o"])])
def test_the_underscore_goes_before_an_overload_and_only_once(tmp_path, name, names):
    text = entry(inplace="(x -> out)").replace("op: f", f"op: {name}")
    registry = load(write(tmp_path, text))
    assert list(registry) == names
    assert registry[names[-1]].has_inplace("out")


def test_a_mutable_attribute_is_an_input_but_an_attribute_in_the_split(registry):
    info = registry["f"]
    assert (info.input_tensor_number, info.input_name_to_id["shape"]) == (2, 2)
    assert [info.is_tensor_attribute(i) for i in range(3)] == [False, False, True]
    assert info.tensor_attr_type_name("shape") == "IntArray"
    assert info.attr_type_name("axis") == "Scalar"
    assert (info.tensor_params(), info.attr_params()) == (
        ["x", "x"],
        ["shape", "false"],
    )
    assert info.tensor_params(kernel=True) == ["x", "y"]
    assert info.attr_params(kernel=True) == ["axis", "shape", "eps"]


def test_the_default_param_puts_tensors_first(tmp_path):
    text = entry("(int n, Tensor x)", kernel="{func: f}", infer_meta="{func: F}")
    runtime = load(write(tmp_path, text))["f"].runtime
    assert runtime.kernel_param == runtime.infer_meta_param == ("x", "n")


@pytest.mark.parametrize(
    "ask",
    [
        lambda info: info.input_name_to_id["eps"],
        lambda info: info.output_name_to_id["x"],
        lambda info: info.is_tensor_attribute(3),
        lambda info: info.is_tensor_attribute(-1),
        lambda info: info.attr_type_name("shape"),
        lambda info: info.tensor_attr_type_name("x"),
        lambda info: info.inplace_name("a"),
    ],
)
def test_a_miss_names_the_op(registry, ask):
    with pytest.raises(LookupError, match="'f' has no"):
        ask(pickle.loads(pickle.dumps(registry["f"])))


def test_the_registry_is_read_only_and_suggests_a_name(registry):
    with pytest.raises(TypeError):
        registry["g"] = registry["f"]
    with pytest.raises(KeyError, match="did you mean 'f_'"):
        registry["f__"]


def test_the_first_compat_entry_of_an_op_wins(tmp_path):
    compat = """
        - op: f (old_f)
          scalar: {a: {support_tensor: true}, b: {support_tensor: false}}
          int_array: {c: {tensors_name: C}}
        - op: f
          scalar: {b: {tensor_name: B}}
        """
    write(tmp_path, compat, "compat.yaml")
    text = "compat: compat.yaml\nops:\n" + entry("(int a, int b, int[] c)")
    info = load(write(tmp_path, text))["f"]
    assert list(info.input_name_to_id) == ["a", "c"]


def test_the_standard_ops_load():
    inputs, _, _, runtime = load(REPOSITORY / "ops.yaml")["gemm_"]
    assert [each.name for each in inputs] == ["a", "b", "c"]
    assert runtime.inplace == (("out", "c"),)


def test_faults_of_grammar_and_of_meaning_come_in_one_run(tmp_path):
    text = entry(kernel="{compute: x + z}", inplace="(x -> out)") + "- {op: g, args: x}"
    with pytest.raises(SpecError) as caught:
        load(write(tmp_path, text))
    assert [each.span.line for each in caught.value.diagnostics] == [4, 6]
