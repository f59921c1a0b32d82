"""Makes a package to try kernels in, apart from the one that a program may be using."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from opgen import emit
from opgen.files import digest, digest_of
from opgen.registry import Registry
from opgen.spec.model import Function, Op
from opgen.trial.subject import Site

# No name that a user's modules could import.
_PACKAGE = "opgen_staged"


def stage(registry: Registry, names: Iterable[str], folder: Path) -> dict[str, Site]:
    """Puts in `folder` all that the ops need, so that it can travel to another machine."""
    package = folder / _PACKAGE
    for name, data in emit.render(registry, _PACKAGE).files.items():
        if not name.startswith("tuning/"):
            (package / name).parent.mkdir(parents=True, exist_ok=True)
            (package / name).write_bytes(data)
    sites = {}
    for index, name in enumerate(sorted(names)):
        op, modules = registry.op(name), folder / f"modules{index}"
        sites[name] = Site(package, modules, op, _copy_modules(op, modules))
    return sites


def _copy_modules(op: Op, into: Path) -> str:
    """Copies the Python that lies beside the op's spec, and gives its digest."""
    functions = [op.reference, *(each.generator for each in op.sample)]
    sources = sorted({s for each in functions if each for s in _beside(each)})
    for source, name in sources:
        (into / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, into / name)
    named = [(each.module, each.name) for each in functions if each]
    return digest_of(named, [digest(source.read_bytes()) for source, _ in sources])


def _beside(function: Function) -> list[tuple[Path, Path]]:
    """Its module's package, and every module beside the spec, which it may import."""
    home = Path(function.span.file).parent
    package = home / function.module.partition(".")[0]
    paths = [*home.glob("*.py"), *package.rglob("*.py")]
    return [(path, path.relative_to(home)) for path in paths if path.is_file()]
