import json
import keyword
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgen import SpecError, load
from opgen.diagnostics import Span
from opgen.spec.pieces import Piece
from opgen.spec.schema import parse_schema, torch_schema
from opgen.spec.signature import Signatures
from opgen.spec.source import Run
from tests.support.commands import python
from tests.support.specs import OWN_KERNEL, entry, only_fault, op, ops, write


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch")


def parse(text):
    run = Run()
    piece = Piece(text, 0, lambda offset: Span("", 1, offset + 1))
    schema = parse_schema(piece, Signatures(run, {}, in_schema=True))
    run.finish()
    return schema


def is_written(argument):
    return bool(argument.alias_info and argument.alias_info.is_write)


def test_every_schema_in_pytorch_is_read_as_pytorch_reads_it(torch):
    # In a process of its own, where no other test has registered anything.
    script = "import torch; print(*torch._C._jit_get_all_schemas(), sep=chr(0), end='')"
    printed = python("-Wignore", "-c", script, cwd=".").split("\0")
    schemas = [
        each
        for each in map(torch._C.parse_schema, printed)
        if set(Counter(a.name for a in each.arguments).values()) <= {1}
    ]
    assert len(schemas) > 3000
    for theirs in schemas:
        ours = parse(str(theirs))
        assert len(ours.outputs) == len(theirs.returns), theirs
        assert torch._C.parse_schema(f"{ours.namespace}::{ours.text}") == theirs
        for mine, other in zip(ours.arguments, theirs.arguments, strict=True):
            assert (mine.name, mine.keyword_only) == (other.name, other.kwarg_only)
            assert mine.mutated == is_written(other), theirs
            assert bool(mine.default) == other.has_default_value(), theirs
            if mine.default and mine.type.kind.value not in ("opaque", "dtype"):
                value = mine.default.value
                value = list(value) if isinstance(value, tuple) else value
                assert value == other.default_value, theirs


def test_every_paddle_op_prints_a_schema_that_pytorch_takes(torch, corpora):
    registry = load(corpora / "paddle/ops.yaml", corpora / "paddle/backward.yaml")
    for name in registry:
        found = registry.op(name)
        arguments = torch._C.parse_schema(torch_schema(found)).arguments
        assert [a.name for a in arguments] == [a.name for a in found.arguments]
        written = {pair.input for pair in found.inplace}
        assert {a.name for a in arguments if is_written(a)} == written


@pytest.mark.parametrize(
    "default",
    [
        'str s="a\\"b\\\\"',
        "double d=-1e-30",
        "double d=1e20",
        "int[] n={1, -2}",
        "bool[] b={true}",
    ],
)
def test_pytorch_reads_a_printed_default_as_its_value(torch, tmp_path, default):
    found = op(tmp_path, f"({default})")
    value = torch._C.parse_schema(torch_schema(found)).arguments[0].default_value
    assert json.dumps(value) == json.dumps(found.arguments[0].default.value)


def test_pytorch_takes_the_schema_of_any_default_dtype(torch, tmp_path):
    from opgen.dtypes import DTYPES

    for name in DTYPES:
        text = torch_schema(op(tmp_path, f"(DataType d={name})"))
        torch._C.parse_schema(text)
        assert (f"d={name}" in text) == hasattr(torch, name), text


@pytest.mark.parametrize(
    "text",
    [
        "f(float x=1.0f) -> ()",
        "f(float x=inf) -> ()",
        "f(bool x=true) -> ()",
        "f(int[] x={1}) -> ()",
        "f(int[] x=1) -> ()",
        "f(int[] x=None) -> ()",
        "f(str[] x=[]) -> ()",
        "f(ScalarType x=fp16) -> ()",
        "f(Tensor in) -> ()",
        "f.default() -> ()",
    ],
)
def test_what_pytorch_would_refuse_to_register_is_refused_at_once(torch, text):
    with pytest.raises(RuntimeError):
        torch._C.parse_schema(text)
    with pytest.raises(SpecError, match="PyTorch"):
        parse(text)


def test_the_words_that_pytorch_reserves_get_an_underscore(torch, tmp_path):
    found = op(tmp_path, f"({', '.join(f'int {word}' for word in keyword.kwlist)})")
    names = {each.name for each in torch._C.parse_schema(torch_schema(found)).arguments}
    assert {"in_", "lambda", "from"} < names


def test_spaces_and_last_commas_are_evened_out():
    text = parse('f( int[] a=[ 1,2, ] ,str  b=" , " , ) ->  ( )').text
    assert text == 'f(int[] a=[1, 2], str b=" , ") -> ()'


def test_a_record_is_spread_and_an_inplace_output_is_not_returned(tmp_path):
    assert torch_schema(ops(tmp_path, OWN_KERNEL)[1]) == (
        "shift(Tensor(a!) x, float p_eps=1e-05, SymInt p_n=2, "
        'ScalarType dtype=float16, str label="a, b") -> ()'
    )


def test_a_view_shares_an_alias_set_with_its_input(tmp_path):
    found = op(tmp_path, "(Tensor[] x)", "Tensor[](out)", view="(x -> out)")
    assert torch_schema(found) == "f(Tensor(a)[] x) -> Tensor(a)[]"


def test_a_result_in_an_alias_set_is_in_place_or_a_view():
    schema = parse("f.out(Tensor(a) x, *, Tensor(b!) out) -> (Tensor(a) v, Tensor(b!))")
    assert [(p.output, p.input) for p in schema.view] == [("v", "x")]
    assert [(p.output, p.input) for p in schema.inplace] == [("out1", "out")]


def test_a_schema_that_returns_what_it_writes_adds_no_second_op(tmp_path):
    registry = load(write(tmp_path, "- schema: f(Tensor(a!) out) -> Tensor(a!)"))
    assert list(registry) == ["f"]
    assert registry["f"].inplace_name("result") == "out"


def test_a_schemas_float_is_a_double_and_its_int_has_64_bits():
    arguments = parse("f(float a, int[2] b=3, ScalarType c=long) -> ()").arguments
    assert [each.type.cpp for each in arguments[:2]] == ["double", "int64_t"]
    assert [each.default.value for each in arguments[1:]] == [(3, 3), "int64"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("schema: f(flaot x) -> ()", "did you mean 'float'?"),
        ("schema: f(int64_t x) -> ()", "unknown type"),
        ("schema: f(Tensor x)", "expected '->'"),
        ("schema: f(Tensor x) ->", "write () for none"),
        ("schema: f(Tensor x) -> int, int", "go in parentheses"),
        ("schema: f(Tensor x, *, *, int n) -> ()", "a type and a name"),
        ("schema: f.a.b() -> ()", "not a valid name"),
        ("schema: a-b::f() -> ()", "not a valid name"),
        ("schema: f", "expected '('"),
        ("schema: f() -> ()\n  args: ()", "cannot stand beside 'schema'"),
        ("schema: f() -> ()\n  op: g", "differs from the schema's"),
        ("schema: a::f() -> ()\n  namespace: b", "differs from the schema's"),
        ("schema: f(Tensor x) -> ()\n  optional: x", "would change the schema"),
    ],
)
def test_a_faulty_schema_says_what_to_mend(tmp_path, keys, words):
    assert words in str(only_fault(tmp_path, f"- {keys}"))


PRINTABLE = st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=8)
INTEGERS = st.integers(-(2**63) + 1, 2**63 - 1)
DECLARATIONS = st.one_of(
    st.tuples(st.sampled_from(["Tensor?", "Tensor[]?", "Tensor!?"]), st.none()),
    st.tuples(st.just("int64_t"), INTEGERS),
    st.tuples(st.just("double"), st.floats(-1e300, 1e300)),
    st.tuples(st.just("bool"), st.booleans()),
    st.tuples(st.just("str"), PRINTABLE),
    st.tuples(st.just("int64_t[]"), st.lists(INTEGERS, max_size=3).map(tuple)),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(DECLARATIONS, max_size=5))
def test_printing_and_parsing_round_trip(tmp_path_factory, declarations):
    parts = (f"{t} a{i}={json.dumps(v)}" for i, (t, v) in enumerate(declarations))
    text = entry(json.dumps(f"({', '.join(parts)})"))
    (declared,) = ops(tmp_path_factory.getbasetemp(), text)
    parsed = parse(torch_schema(declared))

    def facts(arguments):
        return [
            (a.name, a.type.kind, a.type.is_list, a.optional, a.mutated)
            for a in arguments
        ]

    assert facts(parsed.arguments) == facts(declared.arguments)
    assert [a.default.value for a in parsed.arguments] == [v for _, v in declarations]
