import json

import pytest

from opgen.cli import main
from tests.support.specs import entry, write


@pytest.fixture
def show(tmp_path, capsys):
    def show(*words):
        return main(["show", str(path), *words]), *capsys.readouterr()

    args = '(Tensor[] x, str s="[/red] :smile:")'
    path = write(tmp_path, entry(f"'{args}'", inplace="x -> out", kernel="{func: k}"))
    return show


def test_the_table_has_a_row_for_each_op(show):
    rows = [line.split()[:4] for line in show()[1].splitlines()[1:]]
    assert rows == [["f", "x", "s", "out"], ["f_", "x", "s", "out"]]


def test_an_ops_text_is_shown_as_it_is(show):
    status, out, _ = show("f_")
    assert status == 0
    assert all(text in out for text in ("Tensor[]", "[/red] :smile:", "(out, x)"))


def test_json_holds_the_tuple_and_the_split(show):
    found = json.loads(show("f_", "--json")[1])
    assert found["runtime"]["inplace"] == [["out", "x"]]
    assert found["split"]["kernel"] == {"tensor_params": ["x"], "attr_params": ["s"]}
    assert json.loads(show("--json")[1])["f_"] == found


def test_an_unknown_op_gets_the_nearest_name(show):
    assert show("f__") == (
        1,
        "",
        "opgen: error: there is no op 'f__'; did you mean 'f_'?\n",
    )
