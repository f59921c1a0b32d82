"""Installs of opgen that need no network: they borrow this environment's libraries."""

import shutil
import site
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.commands import REPOSITORY, commit_all, git


@pytest.fixture(scope="session")
def source_repository(tmp_path_factory):
    """The working tree as it stands, committed to a repository of its own."""
    folder = tmp_path_factory.mktemp("source")
    listed = git("ls-files", "-z", "-co", "--exclude-standard", cwd=REPOSITORY)
    for name in listed.split("\0"):
        if (REPOSITORY / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
    commit_all(folder)
    return folder


@pytest.fixture(scope="session")
def libraries(tmp_path_factory):
    """Links to all that is installed here, but for opgen and the large frameworks."""
    folder = tmp_path_factory.mktemp("libraries")
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if not any(word in path.name for word in ("opgen", "torch", "jax")):
            (folder / path.name).symlink_to(path)
    return folder


@pytest.fixture
def environment(tmp_path, libraries, monkeypatch):
    """The `bin` folder of a virtual environment that has no opgen."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    folder = tmp_path / "environment"
    venv.create(folder, symlinks=True)
    Path(site.getsitepackages([folder])[0], "libraries.pth").write_text(str(libraries))
    return folder / "bin"
