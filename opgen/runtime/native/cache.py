"""The cache of binaries: a folder for each request, an entry for each set of files."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from opgen.cache_folder import cache_folder
from opgen.runtime.native.commands import search_path
from opgen.runtime.native.compilation import Compilation
from opgen.runtime.native.compiler import compile_in
from opgen.runtime.native.entries import Entry, read_entries, write_entry
from opgen.runtime.native.errors import SlowKernelError, ToolchainError
from opgen.runtime.native.fingerprints import fingerprint, request_key
from opgen.runtime.native.memory import budget

# ptxas reports both as mere information.
_SLOW_CODE = re.compile(r".*(?:\b[1-9]\d* bytes spill stores|\(C751\d\).*serialized).*")


def binaries_folder() -> Path:
    return cache_folder() / "binaries"


def build(compilation: Compilation, *, quiet: bool = False) -> Path:
    """The compiled library. Unless `quiet`, a long compile says so on stderr."""
    return built_entry(compilation, quiet=quiet).binary


def compiler_log(compilation: Compilation) -> str:
    """What the compiler printed, which for nvcc holds ptxas's use of resources."""
    return _find_or_compile(compilation, quiet=True).record.log


def built_entry(compilation: Compilation, *, quiet: bool) -> Entry:
    entry = _find_or_compile(compilation, quiet)
    # Judged after caching, so that a slow variant is not compiled again to be refused.
    if compilation.builtin and (slow := _SLOW_CODE.search(entry.record.log)):
        raise SlowKernelError(
            f"{compilation.name} would be slow on {entry.record.target}: "
            f"{slow[0].strip()}"
        )
    return entry


def _find_or_compile(compilation: Compilation, quiet: bool) -> Entry:
    folder = binaries_folder() / request_key(compilation)
    if entry := _find(folder, compilation):
        return entry
    with locked(folder):
        # Another process may have compiled it while this one waited.
        if entry := _find(folder, compilation):
            return entry
        for abandoned in folder.glob("work-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with (
            budget.reserved(compilation),
            tempfile.TemporaryDirectory(prefix="work-", dir=folder) as work,
        ):
            data, record = compile_in(Path(work), compilation, quiet)
        binary = folder / f"{compilation.file_name}-{record.fingerprint}.so"
        return write_entry(binary, data, record)


def _find(folder: Path, compilation: Compilation) -> Entry | None:
    folders = search_path(compilation)
    for entry in read_entries(folder):
        record = entry.record
        current = fingerprint(record.files, folders) == record.fingerprint
        if current and entry.is_intact():
            return entry
    return None


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds a request's folder against other threads and processes, and makes it."""
    from filelock import FileLock

    # Beside the folder, so that clearing the cache takes no lock from its holder.
    lock = FileLock(folder.with_suffix(".lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except OSError as error:
        raise ToolchainError(
            f"cannot write to the cache in {cache_folder()} ({error.strerror}): set "
            "OPGEN_CACHE_DIR to a writable folder, or build ahead with `opgen compile`"
        ) from None
    try:
        folder.mkdir(exist_ok=True)
        yield
    finally:
        lock.release()
