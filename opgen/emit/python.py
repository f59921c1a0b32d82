"""The context of the templates under `python/`."""

from typing import NamedTuple

from opgen.emit import layout
from opgen.emit.describe import describe
from opgen.emit.modules import Entry, Module
from opgen.emit.names import Speller, python_name
from opgen.emit.package import Package
from opgen.emit.signature import Annotator, Signature, signature
from opgen.expr.text import string_literal
from opgen.spec.model import Op, Record
from opgen.spec.schema import torch_schema


class Binding(NamedTuple):
    """One op's function. With no `careful` call, the op is declared only."""

    op: Op
    name: str
    # The name that users call, which differs for an overload.
    public: str
    header: str
    docstring: str
    constant: str
    planned: list[str]
    careful: str | None
    # Whether black would leave it as it is. One that is not goes under `fmt: off`.
    settled: bool


class Overloaded(NamedTuple):
    """The function that several overloads share."""

    headers: list[str]
    header: str
    docstring: str
    constant: str
    settled: bool


class ModuleText(NamedTuple):
    name: str
    uses_records: bool
    bindings: list[Binding]
    overloaded: list[Overloaded]
    inferences: list[str]
    constants: list[str]


def block(*lines: str) -> str:
    """A whole definition, fenced off from black if that would change it."""
    fenced = lines if layout.settled(*lines) else ("# fmt: off", *lines, "# fmt: on")
    return "\n".join(fenced)


class ModuleBuilder:
    def __init__(self, package: Package, module: Module) -> None:
        self.package, self.module = package, module
        self.annotate = Annotator(module.functions)
        self.private = Speller(python_name, taken=[*module.functions, "_OPS"])
        self.constants = {
            op.name: self.private.fresh(f"_{op.name.upper()}")
            for entry in module.entries
            for op in entry.forms
        }
        self.text = ModuleText(module.name, self._uses_records(), [], [], [], [])
        # The function of each op.
        self.bindings: dict[str, str] = {}

    def build(self) -> ModuleText:
        choices = []
        for name, ops in self.module.functions.items():
            if len(ops) == 1:
                self._add_binding(ops[0], name, name)
            else:
                choices.append(self._add_overloads(ops, name))
        for entry in self.module.entries:
            self._add_entry(entry)
        every = layout.prefixed("_OPS = ", layout.tuple_of(self.constants.values()))
        self.text.constants.extend(block(layout.lay_out(c)) for c in (*choices, every))
        return self.text

    def _uses_records(self) -> bool:
        ops = [entry.op for entry in self.module.entries]
        types = [each.type for op in ops for each in op.arguments]
        types += [each.type for op in ops for each in op.outputs]
        return any(each.record for each in types)

    def _add_binding(self, op: Op, name: str, public: str) -> Signature:
        self.bindings[op.name] = name
        constant = self.constants[op.name]
        typed = signature(op, self.annotate, [constant])
        header, planned, careful = typed.header(name), [], None
        if op.has_kernel:
            # A spec of declared-only ops need not pay for this import.
            from opgen.emit.binding import careful_call, planned_call

            analysis = self.package.registry.analysis(op.name)
            careful = careful_call(op, typed, constant)
            if analysis.natives:
                planned = planned_call(op, analysis, typed, constant)
        raising = f"    raise {constant}.no_kernel()"
        settled = layout.settled(header, *planned, careful or raising)
        docstring = layout.docstring(describe(op).text())
        binding = Binding(
            op, name, public, header, docstring, constant, planned, careful, settled
        )
        self.text.bindings.append(binding)
        return typed

    def _add_overloads(self, ops: list[Op], name: str) -> layout.Code:
        """Gives the statement that gathers their `Op`s."""
        typed = [
            self._add_binding(op, self.private.fresh(f"_{op.name}"), name) for op in ops
        ]
        headers = [each.header(name, ": ...") for each in typed]
        anything: list[layout.Code] = ["*args: _rt.Any", "**kwargs: _rt.Any"]
        header = Signature([], anything, "_rt.Any", False).header(name)
        summary = describe(next((op for op in ops if op.doc), ops[0])).summary
        forms = (f"{name}({', '.join(each.names)})" for each in typed)
        docstring = layout.docstring("\n".join([f"{summary}\n", *dict.fromkeys(forms)]))
        constant = self.private.fresh(f"_{name.upper()}_OVERLOADS")
        call = f"    return {constant}(*args, **kwargs)"
        settled = layout.settled(*headers, header, call)
        shared = Overloaded(headers, header, docstring, constant, settled)
        self.text.overloaded.append(shared)
        members = (self.constants[op.name] for op in ops)
        return layout.call(f"{constant} = _rt.Overloads", *members)

    def _add_entry(self, entry: Entry) -> None:
        described: dict[str, list[layout.Code]] = {op.name: [] for op in entry.forms}
        if entry.op.has_kernel:
            from opgen.emit.descriptor import kernel_parts
            from opgen.emit.inference import InferFunction

            infer = self.private.fresh(f"_infer_{entry.op.name}")
            analysis = self.package.registry.analysis(entry.op.name)
            function = InferFunction(
                analysis, self.constants[entry.op.name], self.annotate
            )
            self.text.inferences.append(block(*function.lines(infer)))
            for op in entry.forms:
                described[op.name] = kernel_parts(self.package, entry, op, infer)
        for op in entry.forms:
            value = layout.call(
                f"{self.constants[op.name]} = _rt.Op",
                "__name__",
                f'"{op.name}"',
                self.bindings[op.name],
                f'namespace="{op.namespace or self.package.namespace}"',
                f"schema={string_literal(torch_schema(op))}",
                *described[op.name],
            )
            self.text.constants.append(block(layout.lay_out(value)))


def record_class(record: Record) -> str:
    annotate = Annotator([each.name for each in record.fields])
    fields = (annotate.declared(python_name(each.name), each) for each in record.fields)
    body = (layout.lay_out(each, 1) for each in fields)
    return block("@_rt.record", f"class {record.name}:", *body)


class Exports(NamedTuple):
    """The package's public names."""

    # Each with its module, as an item of a dict.
    homes: list[str]
    imports: list[str]
    names: list[str]


def exports(package: Package) -> Exports:
    found = {f"_ops.{each.name}": sorted(each.functions) for each in package.modules}
    if records := package.registry.spec.records:
        found["_records"] = sorted(each.name for each in records)
    by_module = sorted(found.items())
    homes = [
        f'        "{n}": "{module}",' for module, names in by_module for n in names
    ]
    public = [name for names in found.values() for name in names]
    return Exports(
        [each if layout.fits(each) else f"{each}  # fmt: skip" for each in homes],
        [_import(*each) for each in by_module],
        sorted([*public, "infer_meta", "register_torch"]),
    )


def _import(module: str, names: list[str]) -> str:
    line = f"    from .{module} import {', '.join(names)}"
    if layout.fits(line):
        return line
    exploded = layout.exploded(layout.Group(f"from .{module} import (", names), 1)
    return exploded if layout.settled(exploded) else f"{line}  # fmt: skip"
