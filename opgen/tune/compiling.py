"""Compiles many units on an executor, and brings the binaries home."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, as_completed
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from opgen.files import replace_file
from opgen.runtime.native import Compilation, CompileError, prebuilt
from opgen.tune.parcel import Parcel


class Compiled(NamedTuple):
    compilation: Compilation
    # The files that were put in the folder: a binary and its record.
    files: tuple[Path, ...] = ()
    error: CompileError | None = None


def compile_all(
    executor: Executor,
    compilations: Iterable[Compilation],
    package: Path,
    into: Path,
    seconds: float | None = None,
) -> Iterator[Compiled]:
    """Yields each unit as it is done. `into` becomes a folder of prebuilt binaries.

    Units start in order, and those not done within `seconds` are left out. A unit that
    the compiler refuses costs only itself; a missing toolchain is raised.
    """
    units = {each: _resolved(each) for each in compilations}
    folders = {Path(path) for unit in units.values() for path in unit.include_dirs}
    parcel = Parcel([package, *folders], without=into)
    futures = {executor.submit(_compile, unit, parcel): c for c, unit in units.items()}
    try:
        with suppress(TimeoutError):
            for future in as_completed(futures, seconds):
                yield _brought_home(futures[future], future.result(), into)
    finally:
        for future in futures:
            future.cancel()


def _resolved(compilation: Compilation) -> Compilation:
    folders = tuple(Path(each).resolve() for each in compilation.include_dirs)
    return replace(compilation, include_dirs=folders)


def _compile(unit: Compilation, parcel: Parcel) -> dict[str, bytes] | CompileError:
    with parcel.opened() as here, tempfile.TemporaryDirectory(prefix="opgen-") as out:
        folders = tuple(here(Path(each)) for each in unit.include_dirs)
        try:
            prebuilt.store(replace(unit, include_dirs=folders), Path(out))
        except CompileError as error:
            return error
        return {path.name: path.read_bytes() for path in Path(out).iterdir()}


def _brought_home(
    compilation: Compilation, result: dict[str, bytes] | CompileError, into: Path
) -> Compiled:
    if isinstance(result, CompileError):
        return Compiled(compilation, error=result)
    into.mkdir(parents=True, exist_ok=True)
    # The record goes last, so that a kill leaves no entry rather than half of one.
    names = sorted(result, key=lambda name: name.endswith(".json"))
    files = tuple(into / Path(name).name for name in names)
    for name, path in zip(names, files, strict=True):
        replace_file(path, result[name], executable=path.suffix == ".so")
    return Compiled(compilation, files)
