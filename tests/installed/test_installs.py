import zipfile

import pytest

from tests.support.commands import python, run

PIP_INSTALL = ("-m", "pip", "install", "--no-index", "--no-build-isolation")


@pytest.fixture(scope="session")
def wheel(source_repository, tmp_path_factory):
    """Built from the source archive, as `python -m build` does."""
    folder = tmp_path_factory.mktemp("dist")
    python("-m", "build", "--no-isolation", "-o", folder, cwd=source_repository)
    (path,) = folder.glob("*.whl")
    return path


def test_the_wheel_carries_templates_headers_and_starter_and_no_more(
    wheel, source_repository
):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if "-info/" not in name}
    expected = {"opgen/ops.yaml", "opgen/examples/demo.py"}
    for folder, prefix in ("opgen", ""), ("templates", "opgen/"):
        expected |= {
            f"{prefix}{path.relative_to(source_repository)}"
            for path in (source_repository / folder).rglob("*")
            if path.is_file()
        }
    assert names == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_goes_from_an_empty_folder_to_right_answers(
    origin, wheel, source_repository, environment, tmp_path
):
    source = wheel if origin == "wheel" else f"git+{source_repository.as_uri()}"
    (project := tmp_path / "project").mkdir()
    run(environment / "python", *PIP_INSTALL, source, cwd=project)
    run(environment / "opgen", "init", cwd=project)
    run(environment / "opgen", "build", "ops.yaml", cwd=project)
    printed = " ".join(run(environment / "python", "demo.py", cwd=project).split())
    assert "is [0.3125 -1.75 448 448]" in printed
    assert "[[20. 23. 26. 29.] [56. 68. 80. 92.]]" in printed
