"""What one run of `opgen compile` builds into a package, and the building of it."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import NamedTuple

from opgen.deploy.units import Need, compilations
from opgen.files import digest_of
from opgen.resources import get_include
from opgen.runtime.faults import pointing_at_sources
from opgen.runtime.kernels import Route
from opgen.runtime.native import Compilation, CompileError, SlowKernelError, prebuilt
from opgen.runtime.package import Package, package_of
from opgen.tune.compiling import compile_all


class Result(NamedTuple):
    compilation: Compilation
    # Of the binary, in bytes.
    size: int
    error: str | None = None
    # Whether the package serves the calls that were asked for in spite of the error.
    is_tolerable: bool = False


def load_package(folder: Path) -> Package:
    """Under a private name, since its own may be no identifier, or be taken."""
    name = f"opgen_compiled_{digest_of(str(folder.resolve()))[:8]}"
    spec = spec_from_file_location(name, folder / "__init__.py")
    assert spec and spec.loader
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return package_of(module)


def plan(
    needs: Iterable[Need], routes: Sequence[Route], every_variant: bool = False
) -> dict[Compilation, Need]:
    """Each unit once, with a call that needs it: one that is no guess, if there is one."""
    units: dict[Compilation, Need] = {}
    for need in sorted(needs, key=lambda each: each.is_guess):
        for route in routes:
            for unit in compilations(need, route, every_variant):
                units.setdefault(unit, need)
    return units


def carry_out(
    executor: Executor, units: dict[Compilation, Need], package: Path
) -> Iterator[Result]:
    # The slowest start first, so that none is left to run alone at the end.
    ordered = sorted(units, key=lambda each: (not each.cutlass, not each.uses_nvcc))
    into = package / prebuilt.FOLDER
    for unit, files, error in compile_all(executor, ordered, package, into):
        if error is None:
            yield Result(unit, sum(each.stat().st_size for each in files))
            continue
        # A call passes over a slow variant, and takes the fallback.
        is_tolerable = units[unit].is_guess or isinstance(error, SlowKernelError)
        try:
            with pointing_at_sources(units[unit].call.op):
                raise error
        except CompileError as located:
            yield Result(unit, 0, str(located), is_tolerable)


def remove_stale(package: Package, folder: Path) -> int:
    """Removes the binaries of kernels that have changed, and of deleted ops."""
    backends = (each for op in package.ops() for each in op.backends.values())
    search_paths = [
        [folder, *(folder / each for each in names), Path(get_include())]
        for names in {each.include_dirs for each in backends}
    ]
    return prebuilt.remove_stale(folder / prebuilt.FOLDER, search_paths)
