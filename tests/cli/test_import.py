import pytest

from opgen import load
from opgen.cli import main
from opgen.spec.schema import torch_schema
from tests.support.specs import write

NEW = "g(Tensor x) -> Tensor"


@pytest.fixture
def add(tmp_path):
    def add(schemas, spec=None, *options):
        path = tmp_path / "ops.yaml" if spec is None else write(tmp_path, spec.encode())
        listed = write(tmp_path, schemas, "schemas.txt")
        status = main(["import", str(listed), "-o", str(path), *options])
        return status, path.read_bytes().decode() if path.exists() else None

    return add


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "- @\n"),
        ("# Why.\n", "# Why.\n- @\n"),
        ("- {op : f, args : ()} # Why.", "- {op : f, args : ()} # Why.\n\n- @\n"),
        ("- schema: f() -> int\r\n", "- schema: f() -> int\r\n\r\n- @\r\n"),
        ("- schema: f() -> int\n...\n", "- schema: f() -> int\n\n- @\n...\n"),
        ("namespace: a\n", "namespace: a\n\nops:\n  - @\n"),
        ("ops: [] # Why.\n", "ops:  # Why.\n  - @\n"),
        ("ops:\nnamespace: a\n", "ops:\n  - @\nnamespace: a\n"),
        (
            "ops: &all\n - schema: f() -> int\n",
            "ops: &all\n - schema: f() -> int\n\n - @\n",
        ),
        (
            "ops:\n- schema: f() -> int\n\n# Why.\nnamespace: a\n",
            "ops:\n- schema: f() -> int\n\n- @\n\n# Why.\nnamespace: a\n",
        ),
    ],
)
def test_entries_go_after_the_last_and_all_else_stays(add, before, after):
    assert add(NEW, before) == (0, after.replace("@", f"schema: {NEW}"))


def test_importing_again_adds_nothing(add):
    first = add(f"# A comment.\n\n{NEW}\n")
    assert add("g( Tensor  x ) -> Tensor") == first == (0, f"- schema: {NEW}\n")


def test_another_signature_for_a_known_op_is_an_error(add, capsys):
    _, text = add(NEW)
    assert add("g() -> int") == (1, text)
    assert "duplicate op 'g'" in capsys.readouterr().err


def test_text_that_yaml_would_misread_is_quoted(add, tmp_path):
    schema = 'g(str s="a: b #c\'") -> int'
    add(schema)
    assert torch_schema(load(tmp_path / "ops.yaml").op("g")) == schema


def test_a_schema_with_no_effect_is_left_out_unless_asked_for(add, capsys):
    assert add("g(Tensor x) -> ()") == (0, None)
    assert "warning: 'g' neither returns nor mutates" in capsys.readouterr().err
    assert "side_effects: true" in add("g(Tensor x) -> ()", None, "--side-effects")[1]


def test_a_list_in_brackets_is_refused_and_kept(add, capsys):
    spec = "ops: [{op: f, args: ()}]"
    assert add(NEW, spec) == (1, spec)
    assert "cannot add to a list in brackets" in capsys.readouterr().err


def test_vllms_schemas_keep_their_signatures_but_for_the_faulty_three(
    add, corpora, tmp_path, capsys
):
    torch = pytest.importorskip("torch")
    text = (corpora / "vllm/schemas.txt").read_text(encoding="utf-8")
    assert add(text)[0] == 1
    printed = capsys.readouterr().err
    assert printed.count("error: duplicate argument 'q_seqlens'") == 2
    assert printed.count("warning: 'qr_all_reduce'") == 1
    registry = load(tmp_path / "ops.yaml")
    assert len(registry) == 90
    originals = {line.partition("(")[0].strip(): line for line in text.splitlines()}
    for name in registry:
        ours, theirs = torch_schema(registry.op(name)), originals[name]
        assert str(torch._C.parse_schema(ours)) == str(torch._C.parse_schema(theirs))
