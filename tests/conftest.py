import importlib
import itertools
import os
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from opgen.building import build

_numbers = itertools.count()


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


@pytest.fixture(scope="session")
def ops():
    """The standard ops."""
    return importlib.import_module("generated")


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """Builds a spec's text, beside any other files, and imports the package.

    Each has a name of its own, which is also its namespace unless the spec gives one.
    """

    def make(spec, files=None):
        folder, name = tmp_path_factory.mktemp("project"), f"built{next(_numbers)}"
        for path, text in {"ops.yaml": spec, **(files or {})}.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(dedent(text), encoding="utf-8")
        build([folder / "ops.yaml"], folder / name)
        sys.path.insert(0, str(folder))
        try:
            return importlib.import_module(name)
        finally:
            sys.path.remove(str(folder))

    return make


@pytest.fixture
def device(request):
    """Under `devices.on(...)`: `device(ops).cast(...)` runs there, on NumPy's arrays."""
    from tests.support.devices import DEVICES, Bound

    return lambda ops: Bound(DEVICES[request.param], ops)
