"""Digests of everything that a binary depends on. None of them covers a path."""

import os
import platform
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from stat import S_ISREG

from opgen.files import digest, digest_of
from opgen.resources import PACKAGE
from opgen.runtime.native import toolchain
from opgen.runtime.native.commands import code_flags, find_compiler, target_of
from opgen.runtime.native.compilation import EMULATE, Compilation
from opgen.runtime.native.targets import host_processor

# Compilers take flags and search paths from these too.
_VARIABLES = (
    "CPATH",
    "CPLUS_INCLUDE_PATH",
    "LIBRARY_PATH",
    "GCC_EXEC_PREFIX",
    "COMPILER_PATH",
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "NVCC_CCBIN",
)
_TRANSLATOR = str(PACKAGE / "runtime" / "emulation.py")
# A file this young may change again within one tick of its file system's clock.
_SETTLING_NS = 2_000_000_000
_digests: dict[tuple[int, int, int, int], str] = {}


def request_key(compilation: Compilation) -> str:
    """Covers all that is known before the compiler says which files it read."""
    compilers = {find_compiler(compilation), toolchain.find_cxx()}
    identities = sorted(
        (each.version, each.argv[1:], file_digest(each.argv[0])) for each in compilers
    )
    flags = code_flags(compilation)
    native = any("=native" in flag for flag in flags)
    return digest_of(
        source_key(compilation),
        flags,
        target_of(compilation),
        identities,
        host_processor() if native else None,
        [os.environ.get(name) for name in _VARIABLES],
    )


def source_key(compilation: Compilation) -> str:
    """The part of a request that needs no compiler, and is alike for every target."""
    torch = compilation.torch_headers and toolchain.torch_folder() / "version.py"
    return digest_of(
        platform.machine(),
        compilation.device,
        compilation.uses_nvcc,
        compilation.text,
        tuple(compilation.flags),
        compilation.cutlass,
        compilation.executable,
        compilation.target == EMULATE and file_digest(_TRANSLATOR),
        torch and file_digest(str(torch)),
    )


def fingerprint(names: Iterable[str], folders: Sequence[Path]) -> str:
    """Covers each system file, and each relative name in every one of the folders.

    So it also changes when a new header comes to hide one in a later folder.
    """
    prefixes = [f"{folder}/" for folder in folders]
    return digest_of(
        [
            (name, found)
            for name in names
            for prefix in ([""] if name.startswith("/") else prefixes)
            if (found := file_digest(prefix + name))
        ]
    )


def file_digest(path: str) -> str | None:
    """None if there is no such file. Units share most headers, so it remembers."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except OSError:
        return None
    if not S_ISREG(status.st_mode):
        return None
    state = (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns)
    if not (found := _digests.get(state)):
        settled = time.time_ns() - status.st_ctime_ns > _SETTLING_NS
        found = digest(Path(path).read_bytes())
        if settled:
            _digests[state] = found
    return found
