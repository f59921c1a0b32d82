import os
from pathlib import Path

import pytest


@pytest.fixture
def cold_cache(tmp_path_factory, monkeypatch):
    """An empty cache folder, for this process and those that it starts."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("OPGEN_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session")
def corpora():
    """Other projects' data files, which are not part of the repository."""
    if not (folder := os.environ.get("OPGEN_CORPORA")):
        pytest.skip("OPGEN_CORPORA is not set")
    return Path(folder)
