"""Makes a package to try kernels in, apart from the one that a program may be using."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from opgen import emit
from opgen.errors import OpgenError
from opgen.files import digest, digest_of
from opgen.registry import Registry
from opgen.resources import SOURCES
from opgen.runtime.kernels import TUNING
from opgen.runtime.op import Op
from opgen.runtime.package import package_of
from opgen.spec import model

# No name that a user's modules could import.
_PACKAGE = "opgen_staged"


class Site(NamedTuple):
    """All that another process, or another machine, needs to run one op."""

    package: Path
    name: str
    samples: tuple[model.Sample, ...]
    # A digest of what makes its data and judges its results.
    oracle: str
    # The spec's folder, where the user's modules may look for the rest of their project.
    home: Path

    def moved(self, relocate: Callable[[Path], Path]) -> "Site":
        return self._replace(package=relocate(self.package))

    def load(self) -> Op:
        """Only in a sandbox, since a process can hold but one staged package."""
        for folder in map(str, (self.package.parent, self.home)):
            if folder not in sys.path:
                sys.path.append(folder)
        return package_of(import_module(_PACKAGE)).op(self.name)


def stage(registry: Registry, name: str, folder: Path) -> dict[str, Site]:
    """Gives each op with a kernel. `name` is the real package's, so binaries are shared."""
    package, modules = folder / _PACKAGE, []
    for path, data in emit.render(registry, name).files.items():
        if not path.startswith(f"{TUNING}/"):
            (package / path).parent.mkdir(parents=True, exist_ok=True)
            (package / path).write_bytes(data)
        if path.startswith(f"{SOURCES}/python/"):
            modules.append(digest(data))
    home = registry.spec.files[0].absolute().parent
    return {
        op.name: Site(package, op.name, op.sample, _oracle(op, modules), home)
        for op in map(registry.op, registry)
        if op.has_kernel
    }


def _oracle(op: model.Op, modules: list[str]) -> str:
    """Positions are left out: they depend on how the spec's path was spelled."""
    functions = [op.reference, *(each.generator for each in op.sample)]
    samples = [(s.name, s.low, s.high, s.unique, s.values) for s in op.sample]
    return digest_of([f and (f.module, f.name) for f in functions], samples, modules)


def find_op(registry: Registry, name: str) -> model.Op:
    """An op that can be run, by the name that the user gave."""
    try:
        op = registry.op(name)
    except LookupError as error:
        raise OpgenError(error.args[0]) from None
    if not op.has_kernel:
        raise OpgenError(f"{name!r} is declared only, so it has no kernel to run")
    return op
