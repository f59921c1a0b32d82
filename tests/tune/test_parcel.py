import pickle
import shutil

import pytest

import opgen
from opgen.errors import OpgenError
from opgen.tune.parcel import Parcel


def test_a_parcel_arrives_with_its_files_where_the_originals_are_gone(tmp_path):
    package, headers = tmp_path / "a" / "package", tmp_path / "b" / "package"
    for path in package / "cpu" / "k.cc", headers / "k.h":
        path.parent.mkdir(parents=True)
        path.write_text(path.name)
    sent = pickle.dumps(Parcel([package / "cpu", package, headers]))
    shutil.rmtree(tmp_path)
    with pickle.loads(sent).opened() as here:
        assert (here(package / "cpu") / ".." / "cpu" / "k.cc").read_text() == "k.cc"
        assert (here(headers) / "k.h").read_text() == "k.h"
        assert here(package).name == "package"
    assert not here(package).exists()


def test_a_worker_with_another_opgen_is_refused(tmp_path, monkeypatch):
    sent = pickle.dumps(Parcel([tmp_path]))
    monkeypatch.setattr(opgen, "__version__", "99")
    with pytest.raises(OpgenError, match="opgen 99"), pickle.loads(sent).opened():
        pass
