import os
from pathlib import Path

import pytest

from tests.support.programs import Program

SOURCE = Path(__file__).with_name("parallel.cc")


@pytest.fixture(scope="module")
def pool():
    return Program(SOURCE)


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setenv("OPGEN_NUM_THREADS", "3")


def test_each_task_runs_once_and_without_races_whoever_calls():
    assert Program(SOURCE, flags=("-O1", "-fsanitize=thread"))("callers") == b"0"


def test_a_child_forked_during_a_loop_gets_threads_of_its_own(pool):
    assert pool("fork") == b"3"


def test_idle_threads_go_to_sleep(pool):
    assert int(pool("idle")) < 30


@pytest.mark.parametrize(
    ("ours", "openmp", "threads"),
    [("5", "2", 5), ("1", "4", 1), ("", "4,2", 4), ("0", "3", 3), ("many", "3", 3)],
)
def test_our_variable_outranks_openmps(pool, monkeypatch, ours, openmp, threads):
    monkeypatch.setenv("OPGEN_NUM_THREADS", ours)
    monkeypatch.setenv("OMP_NUM_THREADS", openmp)
    assert int(pool("meet")) == threads


def test_the_default_is_the_cores_that_the_process_may_use(pool, monkeypatch):
    monkeypatch.delenv("OPGEN_NUM_THREADS")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert pool("meet") == b"1"
    finally:
        os.sched_setaffinity(0, allowed)
