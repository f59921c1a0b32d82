import pytest


@pytest.fixture
def cold_cache(tmp_path_factory, monkeypatch):
    """An empty cache folder, for this process and those that it starts."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("OPGEN_CACHE_DIR", str(folder))
    return folder
