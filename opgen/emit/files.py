"""Which files a package has, and the template and context of each."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opgen.diagnostics import Diagnostic, SpecError
from opgen.dtypes import DTYPES
from opgen.emit import declarations, python, reference
from opgen.emit.environment import Templates
from opgen.emit.modules import Entry
from opgen.emit.package import Package
from opgen.registry import Registry

EACH_OP = "__op__"
TUNING = "tuning"


class Rendering(NamedTuple):
    # By their paths in the package.
    files: dict[str, bytes]
    # Every path that they depend on. For a folder, that is the names in it.
    inputs: list[Path]


class _File(NamedTuple):
    path: str
    template: str
    context: dict[str, object]


def render(registry: Registry, name: str) -> Rendering:
    """`name` is that of the output folder."""
    spec, package = registry.spec, Package(registry, name)
    templates = Templates(spec.templates)
    shared = {
        "registry": registry,
        "namespace": package.namespace,
        "cpp_namespace": package.cpp_namespace,
    }
    files = package.sources.files()
    for path, template, context in (*_built_in(package), *_added(registry, templates)):
        if path in files:
            message = f"this template makes {path}, which is already made"
            raise SpecError(Diagnostic(templates.start(template), message))
        files[path] = templates.render(template, path, **shared, **context)

    tuning = spec.files[0].parent / TUNING
    tuned = sorted(tuning.glob("*.json"))
    files |= {f"{TUNING}/{each.name}": each.read_bytes() for each in tuned}
    inputs = [*spec.files, *package.sources.looked_at, tuning, *tuned]
    for folder in spec.templates:
        inputs += [folder, *folder.rglob("*")]
    return Rendering(files, inputs)


def _built_in(package: Package) -> Iterator[_File]:
    modules = [python.ModuleBuilder(package, each).build() for each in package.modules]
    exports = python.exports(package)
    yield _File("__init__.py", "python/package.py", {"exports": exports})
    yield _File("_ops/__init__.py", "python/ops.py", {})
    yield _File("py.typed", "python/py.typed", {})
    for module in modules:
        yield _File(f"_ops/{module.name}.py", "python/op.py", {"module": module})
    sections = [each for module in modules for each in reference.sections(module)]
    yield _File("README.md", "docs/README.md", {"sections": sections})

    if records := package.registry.spec.records:
        classes = [*map(python.record_class, records)]
        yield _File("_records.py", "python/records.py", {"classes": classes})
        structs = [*map(declarations.struct, records)]
        yield _File("common/records.h", "cpp/records.h", {"structs": structs})
    entries = [entry for module in package.modules for entry in module.entries]
    if declared := [declarations.prototype(e) for e in entries if not e.op.has_kernel]:
        yield _File("common/prototypes.h", "cpp/prototypes.h", {"prototypes": declared})
    kernels = [each.op.kernel for each in entries if each.op.kernel]
    if any(each.backends and not each.compute for each in kernels):
        for name in "dtypes.h", "cuda_types.h":
            yield _File(f"common/{name}", f"cpp/{name}", {"dtypes": [*DTYPES.values()]})
    for entry in (each for each in entries if each.op.has_kernel):
        yield from _native(package, entry)


def _native(package: Package, entry: Entry) -> Iterator[_File]:
    # A spec of declared-only ops need not pay for these imports.
    from opgen.emit.cpp import Names
    from opgen.emit.formula import Formula
    from opgen.emit.stub import StubBuilder

    analysis = package.registry.analysis(entry.op.name)
    names, formula = Names(analysis), None
    if analysis.compute:
        formula = Formula(names, f"{entry.launcher.removeprefix('launch_')}_formula")
        path = f"common/formulas/{entry.file}.h"
        yield _File(path, "cpp/formula.h", {"op": entry.op.name, "formula": formula})
    for native in analysis.natives:
        builder = StubBuilder(package, entry, names, native)
        stub = builder.of_formula(formula) if formula else builder.of_kernel()
        path = entry.stub(native.backend.device)
        template = f"{native.backend.device}/stub{Path(path).suffix}"
        yield _File(path, template, {"stub": stub})


def _added(registry: Registry, templates: Templates) -> Iterator[_File]:
    for template in templates.added():
        if EACH_OP not in template:
            yield _File(template, template, {})
            continue
        for name, info in registry.items():
            context = {"name": name, "info": info, "op": registry.op(name)}
            yield _File(template.replace(EACH_OP, name), template, context)
