"""Lists and clears the cache.

OPGEN_CACHE_DIR may name a folder that holds other things too, so only files with the
names that opgen gives are ever removed.
"""

import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from opgen.cache_folder import cache_folder
from opgen.files import DIGEST_GLOB
from opgen.runtime.native.cache import binaries_folder, locked
from opgen.runtime.native.entries import read_entries

_SECONDS_A_DAY = 86_400
_BUILD_FILES = (f"stamps/{DIGEST_GLOB}.json", "*/__jinja2_*.cache")


class CachedBinary(NamedTuple):
    name: str
    target: str
    compiler: str
    size: int
    idle_days: float
    path: str


def cached_binaries() -> list[CachedBinary]:
    binaries = []
    for binary, record in read_entries(binaries_folder(), f"{DIGEST_GLOB}/*.json"):
        with suppress(FileNotFoundError):
            size, idle = binary.stat().st_size, _idle_days(binary)
            binaries.append(
                CachedBinary(
                    record.name, record.target, record.compiler, size, idle, str(binary)
                )
            )
    return sorted(binaries)


def clear(idle_days: float | None = None) -> tuple[int, int]:
    """Removes everything, or what lay unused so long. Counts binaries and bytes."""
    sizes = []
    for folder in binaries_folder().glob(DIGEST_GLOB):
        # This waits for a compile that is under way.
        with locked(folder):
            for entry in read_entries(folder):
                with suppress(FileNotFoundError):
                    if idle_days is None or _idle_days(entry.binary) >= idle_days:
                        sizes.append(entry.binary.stat().st_size)
                        entry.remove()
            if not any(read_entries(folder)) or idle_days is None:
                shutil.rmtree(folder)
                folder.with_suffix(".lock").unlink(missing_ok=True)
    if idle_days is None:
        for pattern in _BUILD_FILES:
            for path in cache_folder().glob(pattern):
                path.unlink(missing_ok=True)
    return len(sizes), sum(sizes)


def _idle_days(path: Path) -> float:
    status = path.stat()
    return (time.time() - max(status.st_atime, status.st_mtime)) / _SECONDS_A_DAY
