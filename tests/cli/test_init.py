import pytest

from opgen.cli import main
from opgen.resources import STARTER_SPEC


def test_init_writes_the_standard_ops_with_their_namespace(tmp_path):
    assert main(["init", str(tmp_path / "new/project")]) == 0
    spec = (tmp_path / "new/project/ops.yaml").read_text()
    assert spec == STARTER_SPEC.read_text()
    assert "\nnamespace: generated\n" in spec


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "ops.yaml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "ops.yaml").read_text() == "mine"
    assert "exists already" in capsys.readouterr().out


def test_init_takes_a_namespace_that_is_an_identifier(tmp_path):
    with pytest.raises(SystemExit, match="2"):
        main(["init", str(tmp_path), "--namespace", "a: b"])
    main(["init", str(tmp_path), "--namespace", "acme"])
    assert "\nnamespace: acme\n" in (tmp_path / "ops.yaml").read_text()
