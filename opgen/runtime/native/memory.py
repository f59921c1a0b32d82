"""Keeps the compilers that this process runs at once within the machine's memory."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opgen.files import read_if_present
from opgen.runtime.native.commands import target_of
from opgen.runtime.native.compilation import Compilation

_GIB = 1 << 30
# A container's limit, under control groups of version 2 and version 1.
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class _Budget:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._changed = threading.Condition()
        self._taken = self._total = 0

    @contextmanager
    def reserved(self, compilation: Compilation) -> Iterator[None]:
        """Waits for room. One compile always runs, however little there is."""
        size = _memory_needed(compilation)
        with self._changed:
            while self._taken and self._taken + size > self._total:
                self._changed.wait()
            if not self._taken:
                self._total = available_memory()
            self._taken += size
        try:
            yield
        finally:
            with self._changed:
                self._taken -= size
                self._changed.notify_all()


budget = _Budget()
# A child has none of its parent's threads, so it would wait for them for ever.
os.register_at_fork(after_in_child=budget.reset)


def _memory_needed(compilation: Compilation) -> int:
    """A generous guess at the compiler's peak, in bytes."""
    if compilation.cutlass:
        return (2 if target_of(compilation).startswith("sm_8") else 5) * _GIB
    if compilation.torch_headers:
        return 3 * _GIB
    return _GIB if compilation.uses_nvcc else _GIB // 2


def available_memory() -> int:
    kibibytes = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    sizes = [int(each) * 1024 for each in kibibytes]
    limits = [(read_if_present(path) or b"").strip() for path in _LIMITS]
    return min(sizes + [int(each) for each in limits if each.isdigit()], default=0)
