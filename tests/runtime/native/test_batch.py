import time

import pytest

from opgen.runtime.native import Compilation, batch

GIB = 1 << 30
HEAVY = [
    Compilation(f"heavy{n}", "cuda", "", target="sm_90a", cutlass=True)
    for n in range(4)
]
LIGHT = [Compilation(f"light{n}", "cpu", "") for n in range(8)]


def groups_that_ran_together(monkeypatch, compilations, memory, jobs):
    monkeypatch.setattr(batch, "available_memory", lambda: memory)
    running = set()

    def work(compilation):
        running.add(compilation)
        time.sleep(0.05)
        group = running.copy()
        running.remove(compilation)
        return group

    done = dict(batch.compile_all(work, compilations, jobs))
    assert done.keys() == set(compilations)
    return [future.result() for future in done.values()]


def test_compiles_at_once_stay_within_memory_and_light_ones_fill_the_gap(monkeypatch):
    groups = groups_that_ran_together(monkeypatch, LIGHT + HEAVY, 6 * GIB, jobs=8)
    assert max(len(group.intersection(HEAVY)) for group in groups) == 1
    assert max(map(len, groups)) == 3


def test_compiles_at_once_stay_within_the_jobs(monkeypatch):
    groups = groups_that_ran_together(monkeypatch, LIGHT, 99 * GIB, jobs=2)
    assert max(map(len, groups)) == 2


def test_a_unit_larger_than_memory_still_runs_alone(monkeypatch):
    groups = groups_that_ran_together(monkeypatch, HEAVY, GIB, jobs=4)
    assert max(map(len, groups)) == 1


@pytest.mark.parametrize(("limit", "capped"), [("1000\n", True), ("max\n", False)])
def test_a_containers_limit_caps_the_memory(monkeypatch, tmp_path, limit, capped):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(batch, "_LIMITS", [tmp_path / "memory.max"])
    assert (batch.available_memory() == 1000) is capped
