from concurrent.futures import as_completed

import pytest

from opgen.errors import OpgenError
from opgen.tune import executors
from tests.support.cluster import cluster


def test_a_scheduler_with_no_workers_is_an_error(tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "_WORKERLESS_SECONDS", 0.5)
    with (
        cluster(tmp_path, workers=0) as (address, _),
        pytest.raises(OpgenError, match="has had no worker"),
        executors.open_executor(address) as executor,
    ):
        next(as_completed([executor.submit(abs, -1)], 30)).result()
