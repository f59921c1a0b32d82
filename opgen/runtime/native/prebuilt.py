"""Binaries built ahead of time, which a package carries.

Finding one needs no compiler and writes nothing. It is passed over if a source that
ships with the package or with opgen has changed, or if this machine cannot run it.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from opgen.files import digest_of
from opgen.runtime.native import targets, toolchain
from opgen.runtime.native.cache import built_entry
from opgen.runtime.native.commands import code_flags, shipped_path, target_of
from opgen.runtime.native.compilation import Compilation
from opgen.runtime.native.entries import Entry, Record, read_entries, write_entry
from opgen.runtime.native.fingerprints import file_digest, fingerprint, source_key

# Where a package keeps them.
FOLDER = "prebuilt"


def store(compilation: Compilation, folder: Path) -> Entry:
    """Compiles, through the cache, and copies the binary into `folder`."""
    built = built_entry(compilation, quiet=True)
    shipped = shipped_path(compilation)
    files = [
        name
        for name in built.record.files
        if not name.startswith("/")
        and any(file_digest(f"{each}/{name}") for each in shipped)
    ]
    record = built.record._replace(
        files=files, fingerprint=fingerprint(files, shipped), log=""
    )
    if not compilation.uses_nvcc:
        flags = tuple(each for each in code_flags(compilation) if each.startswith("-m"))
        extensions = targets.required_extensions(toolchain.find_cxx(), flags)
        record = record._replace(
            extensions=sorted(extensions),
            processor=targets.host_processor() if flags == ("-march=native",) else None,
        )
    folder.mkdir(parents=True, exist_ok=True)
    binary = folder / f"{_prefix(compilation)}-{digest_of(record.target)[:8]}.so"
    return write_entry(binary, built.binary.read_bytes(), record)


def find(compilation: Compilation, folder: Path) -> Entry | None:
    """The most capable binary that is current and that this machine can run."""
    entries = read_entries(folder, f"{_prefix(compilation)}-*.json")
    shipped = shipped_path(compilation)
    for entry in sorted(entries, key=_capability, reverse=True):
        record = entry.record
        if (
            _runs_here(record, compilation)
            and fingerprint(record.files, shipped) == record.fingerprint
            and entry.is_intact()
        ):
            return entry
    return None


def remove_stale(folder: Path, search_paths: Iterable[Sequence[Path]]) -> int:
    """Removes the binaries whose sources are, on none of these paths, as they were."""
    paths = list(search_paths)
    stale = [
        entry
        for entry in read_entries(folder)
        if entry.record.fingerprint
        not in (fingerprint(entry.record.files, each) for each in paths)
    ]
    for entry in stale:
        entry.remove()
    return len(stale)


def _prefix(compilation: Compilation) -> str:
    return f"{compilation.file_name}-{source_key(compilation)}"


def _capability(entry: Entry) -> tuple[int, str]:
    return len(entry.record.extensions or ()), entry.record.target


def _runs_here(record: Record, compilation: Compilation) -> bool:
    if record.extensions is None:
        return targets.runs_on_gpu(record.target, target_of(compilation))
    # Linux does not name every extension, but a processor runs its own native code.
    return (
        record.processor == targets.host_processor()
        or targets.host_extensions().issuperset(record.extensions)
    )
