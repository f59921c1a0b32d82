import shutil

import pytest

import opgen
from opgen import SpecError, emit
from opgen.building import build
from tests.support.commands import REPOSITORY


@pytest.fixture
def project(tmp_path):
    ignored = shutil.ignore_patterns("generated")
    return shutil.copytree(
        REPOSITORY / "examples/templates", tmp_path / "it", ignore=ignored
    )


def files_of(project):
    return emit.render(opgen.load(project / "ops.yaml"), "acme").files


def test_the_example_overrides_one_template_and_adds_outputs(project):
    files = files_of(project)
    assert b"## `scale_`" in files["README.md"]
    assert files["README.md"].endswith(b"without notice.\n")
    assert files["manifests/scale_.txt"] == b"acme::scale_ takes 1 tensor(s)\n"
    assert files["in_place.py"].endswith(
        b'{\n    "scale": [],\n    "scale_": ["x"],\n}\n'
    )


def test_a_template_that_is_added_or_edited_is_built(project):
    folder = build([project / "ops.yaml"]).folder
    (project / "templates/_part.jinja").write_text("\ufeffpart\r\n")
    for text in "one", "two":
        (project / "templates/new.jinja").write_text(
            f'{text} {{% include "_part.jinja" %}}'
        )
        build([project / "ops.yaml"])
        assert (folder / "new").read_bytes() == f"{text} part\n".encode()
    assert not (folder / "_part").exists()


@pytest.mark.parametrize(
    ("name", "text", "line", "message"),
    [
        ("a.txt", "\n{{ regsitry }}", 2, "'regsitry' is undefined"),
        ("a.txt", "\n\n{% for %}", 3, "TemplateSyntaxError"),
        ("a.txt", "{{ registry['scale'].attr_type_name('z') }}", 1, "no attribute 'z'"),
        ("a.py", "def (", 1, "not Python"),
        ("README.md", "", 1, "already made"),
    ],
)
def test_a_faulty_template_gets_a_located_error(project, name, text, line, message):
    (path := project / f"templates/{name}.jinja").write_text(text)
    with pytest.raises(SpecError, match=message) as caught:
        files_of(project)
    assert caught.value.diagnostics[0].span[:2] == (str(path), line)
