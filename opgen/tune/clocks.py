"""One turn of timing: a warm-up, then the best of a few samples."""

import time
from collections.abc import Callable
from typing import Any

Action = Callable[[], object]

_TURN_SECONDS = 0.003
# Calls are batched up to this length, so that the clock's own cost does not count.
_SAMPLE_SECONDS = 0.0002
# A call this long warms its own caches.
_LONG_SECONDS = 0.02
_DEVICE_SAMPLES = 5
# Some tens of microseconds of work at the least, even where the L2 cache is small.
_LEAST_FLUSH_BYTES = 256 << 20


def cpu_turn(call: Action, restore: Action | None) -> float:
    """Seconds a call. `restore` undoes a call's writes to its inputs, off the clock."""

    def sample(calls: int) -> float:
        if restore:
            restore()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        return (time.perf_counter() - start) / calls

    first = sample(1)
    if first > _LONG_SECONDS:
        return first
    end = time.perf_counter() + _TURN_SECONDS
    best = sample(1)
    while time.perf_counter() < end:
        best = min(best, sample(1 if restore else 1 + int(_SAMPLE_SECONDS / best)))
    return best


class CudaClock:
    """Times by device events, with a cold L2 cache. `torch` is the module."""

    def __init__(self, torch: Any) -> None:
        self._cuda = torch.cuda
        device = self._cuda.get_device_properties(self._cuda.current_device())
        size = max(2 * device.L2_cache_size, _LEAST_FLUSH_BYTES)
        self._flush = torch.empty(size, dtype=torch.uint8, device="cuda")

    def turn(self, call: Action, restore: Action | None) -> float:
        events = []
        for _ in range(1 + _DEVICE_SAMPLES):
            start, end = (self._cuda.Event(enable_timing=True) for _ in range(2))
            if restore:
                restore()
            # The host also runs ahead meanwhile, so the launch's own cost is hidden.
            self._flush.zero_()
            start.record()
            call()
            end.record()
            events.append((start, end))
        self._cuda.synchronize()
        return float(min(start.elapsed_time(end) for start, end in events[1:])) / 1000
