import math

import pytest

from opgen.spec.model import Kind
from tests.support.specs import entry, only_fault, op, text_at


@pytest.mark.parametrize(
    ("type", "text", "value"),
    [
        ("float", "1.0f", 1.0),
        ("float", ".5f", 0.5),
        ("float", "1.", 1.0),
        ("float", "-1", -1.0),
        ("float", "1.0e-10f", 1e-10),
        ("float", "1.0f/8", 0.125),
        ("float", "1/8", 0.0),
        ("float", "-std::numeric_limits<float>::infinity()", -math.inf),
        ("double", "FLT_EPSILON", 1.1920928955078125e-07),
        ("int", "(2 << 12) - 1", 8191),
        ("int", "-7/2", -3),
        ("int", "0xFFu", 255),
        ("int", "true", 1),
        ("int", "std::numeric_limits<int>::lowest()", -2147483648),
        ("int64_t", "0L", 0),
        ("int64_t", "INT64_MAX", 9223372036854775807),
        ("bool", "false", False),
        ("Scalar", "false", False),
        ("Scalar", '"1e-5"', 1e-5),
        ("Scalar(double)", "1", 1.0),
        ("int[]", "{}", ()),
        ("float[]", "{1, 2.5f,}", (1.0, 2.5)),
        ("IntArray", "{0}", (0,)),
        ("str[]", '{"a,}", "b"}', ("a,}", "b")),
        ("str", r'"a=\"(\n\\"', 'a="(\n\\'),
        ("str", "'*/ {{x}}'", "*/ {{x}}"),
        ("DataType", "phi::DataType::FLOAT8_E4M3FN", "float8_e4m3fn"),
        ("DataType", "DataType::UNDEFINED", None),
        ("DataType", "bf16", "bfloat16"),
        ("RoundMode", "none", "none"),
        ("Place", "CPUPlace()", "CPUPlace()"),
        ("Place", "{}", None),
        ("DataLayout", "DataLayout::NCHW", "DataLayout::NCHW"),
        ("Tensor", "None", None),
    ],
)
def test_a_default_keeps_its_text_and_has_its_cpp_value(tmp_path, type, text, value):
    (argument,) = op(tmp_path, f"({type} a = {text})").arguments
    assert (argument.default.text, repr(argument.default.value)) == (text, repr(value))
    assert argument.optional == (value is None)


@pytest.mark.parametrize(
    ("args", "place", "words"),
    [
        ("(Tensor x, flaot y)", "flaot", "did you mean 'float'?"),
        ("(tensor x)", "tensor", "did you mean 'Tensor'?"),
        ("(int n=banana)", "banana", "not a number"),
        ("(int n=1.5)", "1.5", "does not fit"),
        ("(int n=3000000000)", "3000", "does not fit"),
        ("(int n=1/0)", "1/0", "cannot work out"),
        ("(int n=1<<9999999999)", "1<<", "does not fit"),
        ("(bool b=2)", "2", "does not fit"),
        ("(bool b=ture)", "ture", "did you mean 'true'?"),
        ("(int[] n={1, x})", "x}", "not a number"),
        ("(str s=plain)", "plain", "put it in quotes"),
        ("(DataType d=flaot16)", "flaot16", "did you mean 'float16'?"),
        ("(RoundMode r=flor)", "flor", "did you mean 'floor'?"),
        ("(Place p=banana)", "banana", "is no Place"),
        ("(Tensor x=1)", "1", "only be None"),
        ("(int n=)", ")", "missing"),
        ("(int n=1, int m)", "m)", "needs a default"),
        ("(Tensor)", "Tensor", "a type and a name"),
        ("(Tensor x Tensor y)", "x Tensor", "comma"),
        ("(Tensor 2x)", "2x", "not a valid name"),
        ("(Tensor größe)", "größe", "not a valid name"),
        ("(int! n)", "int!", "only a tensor"),
        ("(Scalar(str) n)", "str", "holds a number"),
        ("(Tensor x", "(Tensor", "never closed"),
        ('(str s="a #b")', '"a', "YAML ends a value"),
        ("Tensor x", "Tensor", "expected '('"),
        ("(Tensor x) y", "y", "unexpected"),
        ("(Tensor in, Tensor in_)", "in_", "duplicate argument 'in_'"),
    ],
)
def test_a_faulty_argument_is_pointed_at(tmp_path, args, place, words):
    fault = only_fault(tmp_path, entry(args))
    assert text_at(fault.span).startswith(place)
    assert words in str(fault)


def test_an_argument_given_twice_names_both_places(tmp_path):
    fault = only_fault(tmp_path, entry("(Tensor q, Tensor q)"))
    assert (fault.notes[0][0][1:], fault.span[1:]) == ((2, 17), (2, 27))


def test_args_takes_the_marks_of_a_schema(tmp_path):
    x, y, n = op(tmp_path, "(Tensor! x, Tensor? y=None, *, int n)").arguments
    assert (x.mutated, y.optional, n.keyword_only) == (True, True, True)
    assert not (y.mutated or x.optional or y.keyword_only)


def test_the_cpp_types_of_early_paddle_are_read(tmp_path):
    args = "(const Tensor& x, const std::vector<int64_t>& axis, const std::string& s)"
    names = [each.type.name for each in op(tmp_path, args).arguments]
    assert names == ["Tensor", "int64_t[]", "str"]


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("", []),
        ("Tensor", [("out", "Tensor", None)]),
        ("Tensor (y)", [("y", "Tensor", None)]),
        ("Tensor(y@StringTensor)", [("y", "Tensor", None)]),
        ("Tensor[] {f(x, 1)}", [("out", "Tensor[]", "f(x, 1)")]),
        (
            "Tensor[](a){x.size()}, int",
            [("a", "Tensor[]", "x.size()"), ("out1", "int", None)],
        ),
    ],
)
def test_every_form_of_output_is_read(tmp_path, text, outputs):
    found = op(tmp_path, "(Tensor x)", text).outputs
    assert [(each.name, each.type.name, each.size) for each in found] == outputs


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Tensor(a), Tensor(a)", "duplicate output 'a'"),
        ("Tensor(a) Tensor(b)", "expected an output"),
        ("Tensor(a){2}", "only a list has a size"),
        ("Tenser(a)", "did you mean 'Tensor'?"),
    ],
)
def test_a_faulty_output_is_refused(tmp_path, text, words):
    assert words in str(only_fault(tmp_path, entry(output=text)))


def test_float_and_int_have_their_cpp_widths_in_args(tmp_path):
    types = [each.type for each in op(tmp_path, "(float a, int b)").arguments]
    assert [(t.kind, t.cpp) for t in types] == [
        (Kind.FLOAT, "float"),
        (Kind.INT, "int"),
    ]
