import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from opgen.runtime.native import Compilation, build, memory
from tests.support.units import WatchedCompiler, answering

GIB = 1 << 30
HEAVY = Compilation("heavy", "cuda", "", target="sm_90a", cutlass=True)
LIGHT = Compilation("light", "cpu", "")


@pytest.mark.parametrize(
    ("unit", "gibibytes", "at_once"), [(HEAVY, 11, 2), (HEAVY, 1, 1), (LIGHT, 11, 4)]
)
def test_as_many_compiles_run_at_once_as_fit(monkeypatch, unit, gibibytes, at_once):
    monkeypatch.setattr(memory, "available_memory", lambda: gibibytes * GIB)
    running = set()

    def work(index):
        with memory.budget.reserved(unit):
            running.add(index)
            time.sleep(0.1)
            count = len(running)
            running.remove(index)
            return count

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(work, range(4))) == at_once


def test_real_compiles_take_turns_when_memory_is_short(
    monkeypatch, tmp_path, cold_cache
):
    busy = tmp_path / "busy"
    compiler = WatchedCompiler(tmp_path, f"mkdir {busy} || exit", f"rmdir {busy}")
    monkeypatch.setenv("CXX", str(compiler.path))
    monkeypatch.setattr(memory, "available_memory", lambda: 0)
    units = [answering(tmp_path, flags=(f"-DN={n}",)) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(build, units))) == 4


@pytest.mark.parametrize(("limit", "capped"), [("1000\n", True), ("max\n", False)])
def test_a_containers_limit_caps_the_memory(monkeypatch, tmp_path, limit, capped):
    (tmp_path / "memory.max").write_text(limit)
    monkeypatch.setattr(memory, "_LIMITS", [tmp_path / "memory.max"])
    assert (memory.available_memory() == 1000) is capped
