import gc

import pytest

from opgen import SpecError, load
from opgen.spec import read
from tests.support.specs import entry, only_fault, ops, write


def one(name):
    return f"ops: [{{op: {name}, args: ()}}]\n"


def test_paths_are_relative_to_the_file_that_names_them(tmp_path):
    inner = write(tmp_path, "templates: .\n" + one("inner"), "sub/inner.yaml")
    middle = write(tmp_path, "include: inner.yaml\n" + one("middle"), "sub/middle.yaml")
    root = write(tmp_path, "include: [sub/middle.yaml]\n" + one("root"))
    spec = read([root])
    assert [op.name for op in spec.ops] == ["inner", "middle", "root"]
    assert (spec.files, spec.templates) == ((root, middle, inner), (tmp_path / "sub",))


def test_a_file_that_is_named_twice_is_read_once(tmp_path):
    shared = write(tmp_path, one("a"), "a.yaml")
    root = write(tmp_path, f"include: [a.yaml, ../{tmp_path.name}/a.yaml]")
    assert len(read([root, shared]).ops) == 1


def test_an_entrys_namespace_wins_over_its_files_and_its_includers(tmp_path):
    write(tmp_path, one("a"), "a.yaml")
    write(tmp_path, "namespace: own\n" + one("b"), "b.yaml")
    text = """
        namespace: root
        include: [a.yaml, b.yaml]
        ops:
          - {op: c, args: (), namespace: entry}
          - schema: qualified::d() -> int
        """
    spec = read([write(tmp_path, text)])
    assert [op.namespace for op in spec.ops] == ["root", "own", "entry", "qualified"]
    assert spec.namespace == "root"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("include: ops.yaml", "1:10: error: this include is a cycle"),
        ("include: gone.yaml", "1:10: error: cannot read"),
        ("include: .", "1:10: error: cannot read"),
        ("compat: gone.yaml", "1:9: error: cannot read"),
        ("templates: gone", "there is no folder"),
        ("op: f\nargs: ()", "begin each with '- '"),
        ("ops: {op: f}", "expected a list of entries"),
        ("words", "expected a list of entries"),
        ("types: {P: (Tensor x)}", "a record holds scalars"),
        ("types: {Tensor: (int n)}", "is taken"),
        ("types: {P: (int n)}\nops: [{op: f, args: (P p=P())}]", "a value for 'n'"),
    ],
)
def test_a_faulty_file_says_what_to_mend(tmp_path, text, words):
    assert words in str(only_fault(tmp_path, text))


def test_a_long_chain_of_includes_is_refused(tmp_path):
    for i in range(70):
        write(tmp_path, f"include: {i + 1}.yaml", f"{i}.yaml")
    assert "limited to 64" in only_fault(tmp_path, "include: 0.yaml").message


def test_faults_in_several_files_come_in_one_run(tmp_path):
    paths = [write(tmp_path, "[", "a.yaml"), write(tmp_path, entry("x"), "b.yaml")]
    with pytest.raises(SpecError) as caught:
        read([*paths, tmp_path / "c.yaml"])
    assert len({each.span.file for each in caught.value.diagnostics}) == 3
    assert gc.isenabled()


@pytest.mark.parametrize("text", ["", "# Nothing yet.\n", "ops:", "[]"])
def test_a_spec_may_be_empty_but_a_blank_file_gets_a_warning(tmp_path, text):
    registry = load(write(tmp_path, text))
    assert not registry
    assert len(registry.warnings) == (text not in ("ops:", "[]"))


@pytest.mark.parametrize(
    "fields",
    ["(int n, float eps=0.5)", "[int n, float eps=0.5]", "{n: int, eps: float = 0.5}"],
)
def test_a_record_default_fills_in_the_fields_that_it_omits(tmp_path, fields):
    text = f"types:\n  P: {fields}\nops: [{{op: f, args: (P p=P(3))}}]"
    (argument,) = ops(tmp_path, text)[0].arguments
    assert [field.name for field in argument.type.record.fields] == ["n", "eps"]
    assert argument.default.value == (3, 0.5)
