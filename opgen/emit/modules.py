"""Which module, function and stub of the package each op gets."""

from collections import defaultdict
from typing import NamedTuple

from opgen.emit.names import Speller, cpp_name, python_name
from opgen.registry import Registry
from opgen.resources import SOURCES
from opgen.spec.model import Op

# The package's own attributes.
_RESERVED = ["infer_meta", "register_torch", SOURCES, "_ops", "_OPS", "_PACKAGE"]
_RESERVED += ["_Package", "_typing", "__all__", "__dir__", "__getattr__", "__name__"]


class Entry(NamedTuple):
    """An entry of the spec, with the op that it makes and any in-place form of that."""

    op: Op
    forms: list[Op]
    # Of its stubs, without a suffix.
    file: str
    launcher: str

    def stub(self, device: str) -> str:
        return f"{device}/{self.file}.{'cu' if device == 'cuda' else 'cc'}"


class Module(NamedTuple):
    """One file under `_ops`: a name's overloads, and their in-place forms."""

    name: str
    entries: list[Entry]
    # The ops behind each of its functions.
    functions: dict[str, list[Op]]


def plan_modules(registry: Registry) -> list[Module]:
    entries = registry.spec.ops
    bases = {_base(each) for each in entries}
    records = [each.name for each in registry.spec.records]
    names = dict.fromkeys(name.partition(".")[0] for name in registry)
    function = Speller(python_name, names, [*_RESERVED, *records])
    # Some file systems take names that differ in case for the same.
    module = Speller(python_name, taken=["__init__"], fold=str.lower)
    file, launcher = Speller(str, fold=str.lower), Speller(cpp_name)

    modules: dict[str, Module] = {}
    for entry in entries:
        base = _base(entry)
        name = module(base[:-1] if base[-1] == "_" and base[:-1] in bases else base)
        if name not in modules:
            modules[name] = Module(name, [], defaultdict(list))
        forms = [registry.op(each) for each in (entry.name, entry.inplace_name) if each]
        stubs = file(entry.name), launcher(f"launch_{entry.name}")
        modules[name].entries.append(Entry(entry, forms, *stubs))
        for form in forms:
            modules[name].functions[function(_base(form))].append(form)
    return [*modules.values()]


def _base(op: Op) -> str:
    return op.name.partition(".")[0]
