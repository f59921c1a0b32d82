"""Compiles many units at once, within the machine's cores and memory."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from opgen.files import read_if_present
from opgen.runtime.native.commands import target_of
from opgen.runtime.native.compilation import Compilation

Result = TypeVar("Result")
_GIB = 1 << 30
# A container's limit, under control groups of version 2 and version 1.
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def compile_all(
    work: Callable[[Compilation], Result],
    compilations: Iterable[Compilation],
    jobs: int | None = None,
) -> Iterator[tuple[Compilation, Future[Result]]]:
    """Runs `work` on each, and yields it with its outcome as it finishes.

    The largest start first, so that none is left to run alone at the end. One always
    runs, however little memory there is.
    """
    jobs = jobs or len(os.sched_getaffinity(0))
    free = available_memory()
    waiting = deque(sorted(compilations, key=memory_needed, reverse=True))
    running: dict[Future[Result], Compilation] = {}
    with ThreadPoolExecutor(jobs) as pool:
        while waiting or running:
            while waiting and len(running) < jobs:
                if not running or memory_needed(waiting[0]) <= free:
                    chosen = waiting.popleft()
                elif memory_needed(waiting[-1]) <= free:
                    chosen = waiting.pop()
                else:
                    break
                free -= memory_needed(chosen)
                running[pool.submit(work, chosen)] = chosen
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                free += memory_needed(running[future])
                yield running.pop(future), future


def memory_needed(compilation: Compilation) -> int:
    """A generous guess at the compiler's peak, in bytes."""
    if compilation.cutlass:
        return (2 if target_of(compilation).startswith("sm_8") else 5) * _GIB
    if compilation.torch_headers:
        return 3 * _GIB
    return _GIB if compilation.uses_nvcc else _GIB // 2


def available_memory() -> int:
    (kibibytes,) = re.findall(
        r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text()
    )
    limits = [(read_if_present(path) or b"").strip() for path in _LIMITS]
    return min(
        [int(kibibytes) * 1024, *(int(each) for each in limits if each.isdigit())]
    )
