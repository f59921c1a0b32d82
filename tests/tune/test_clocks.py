from types import SimpleNamespace

import pytest

from opgen.tune import clocks


def test_a_cpu_turn_leaves_out_the_warm_up_and_the_restoring(monkeypatch):
    now, costs = [0.0], iter([0.01])
    monkeypatch.setattr(clocks.time, "perf_counter", lambda: now[0])

    def spend(seconds):
        now[0] += seconds

    seconds = clocks.cpu_turn(lambda: spend(next(costs, 1e-5)), lambda: spend(1e-3))
    assert seconds == pytest.approx(1e-5)


def test_a_cuda_turn_flushes_the_cache_then_times_by_events():
    log, sizes = [], []

    def event(enable_timing):
        assert enable_timing
        return SimpleNamespace(
            record=lambda: log.append("event"),
            elapsed_time=lambda end: 2.0 if log[-1] == "synchronize" else None,
        )

    def empty(size, **options):
        sizes.append(size)
        return SimpleNamespace(zero_=lambda: log.append("flush"))

    cuda = SimpleNamespace(
        Event=event,
        current_device=lambda: 0,
        get_device_properties=lambda _: SimpleNamespace(L2_cache_size=1 << 30),
        synchronize=lambda: log.append("synchronize"),
    )
    clock = clocks.CudaClock(SimpleNamespace(cuda=cuda, empty=empty, uint8=None))
    assert (
        clock.turn(lambda: log.append("call"), lambda: log.append("restore")) == 0.002
    )
    assert log[:-1] == ["restore", "flush", "event", "call", "event"] * 6
    assert sizes[0] > 1 << 30
