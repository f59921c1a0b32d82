"""An op's Python signature."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

from opgen.emit import layout
from opgen.emit.layout import Code, Group
from opgen.emit.names import Speller, python_name
from opgen.spec.model import Argument, Default, Kind, Op, Output, Type

_ANNOTATIONS = {
    Kind.TENSOR: "_rt.Array",
    Kind.BOOL: "bool",
    Kind.INT: "int",
    Kind.FLOAT: "float",
    Kind.SCALAR: "float",
    Kind.STR: "str",
    Kind.DTYPE: "_rt.DTypeLike",
    Kind.ROUND_MODE: "_rt.RoundMode",
    Kind.OVERFLOW: "_rt.Overflow",
    Kind.OPAQUE: "_rt.Any",
}
_BUILTINS = frozenset(("bool", "int", "float", "str", "list", "tuple"))


class Signature(NamedTuple):
    # The Python name of each argument, in order.
    names: list[str]
    parameters: list[Code]
    returns: Code
    takes_out: bool

    def header(self, function: str, ending: str = ":") -> str:
        """The line or lines from `def` to the colon."""
        closing = f") -> {layout.flat(self.returns)}"
        whole = Group(f"def {function}(", self.parameters, closing)
        if isinstance(self.returns, str) or layout.fits(closing + ending):
            return layout.lay_out(whole, 0, ending)
        start = Group(whole.head, whole.items, ") -> ")
        first = layout.exploded(start) if start.items else layout.flat(start)
        return first + layout.exploded(self.returns, 0, ending)


class Annotator:
    def __init__(self, hidden: Collection[str] = ()) -> None:
        """`hidden` has the names that a scope defines, of which some may be builtins."""
        self._hidden = _BUILTINS.intersection(hidden)

    def builtin(self, name: str) -> str:
        return f"_rt.builtins.{name}" if name in self._hidden else name

    def item(self, type: Type) -> str:
        if type.record:
            return f"_records.{type.record.name}"
        return self.builtin(_ANNOTATIONS[type.held])

    def argument(self, argument: Argument) -> str:
        type = argument.type
        text = self.item(type)
        if type.is_list:
            item = f"{text} | None" if "?[" in type.name else text
            text = f"_rt.Sequence[{item}]" + f" | {text}" * bool(type.length)
        if argument.support_tensor and type.kind is not Kind.TENSOR:
            text += " | _rt.AnyArray"
        default = argument.default
        may_be_none = argument.optional or (default and default.value is None)
        return f"{text} | None" if may_be_none else text

    def declared(self, name: str, argument: Argument) -> Code:
        """A parameter or a field, with any default."""
        text, record = f"{name}: {self.argument(argument)}", argument.type.record
        if not argument.default:
            return text
        value = argument.default.value
        if record and isinstance(value, tuple):
            head = f"{text} = _records.{record.name}"
            return layout.call(head, *map(layout.literal, value))
        return layout.prefixed(f"{text} = ", layout.literal(value))

    def result(self, output: Output, optional: bool, array: str) -> str:
        type = output.type
        text = array if type.kind is Kind.TENSOR else self.item(type)
        text = f"{self.builtin('list')}[{text}]" if type.is_list else text
        return f"{text} | None" if optional else text


def signature(op: Op, annotate: Annotator, taken: Collection[str] = ()) -> Signature:
    """`taken` are the module's own names, which the function's body must reach."""
    own = [each.name for each in op.arguments]
    names = [*map(Speller(python_name, own, taken), own)]
    outputs = [each for each in op.outputs if not each.intermediate]
    takes_out = (
        len(outputs) == 1
        and outputs[0].type.kind is Kind.TENSOR
        and not outputs[0].type.is_list
        and "out" not in own
    )
    parameters: list[Code] = []
    keyword_only = False
    needed = [i for i, a in enumerate(op.arguments) if not (a.default or a.optional)]
    for index, (name, argument) in enumerate(zip(names, op.arguments, strict=True)):
        if argument.keyword_only and not keyword_only:
            keyword_only = True
            parameters.append("*")
        if not argument.default and index > max(needed[-1:], default=-1):
            argument = replace(argument, default=Default("None", None))
        parameters.append(annotate.declared(name, argument))
    if takes_out:
        parameters += ["*"] * (not keyword_only) + ["out: _rt.Array | None = None"]
    return Signature(names, parameters, _returns(op, outputs, annotate), takes_out)


def _returns(op: Op, outputs: list[Output], annotate: Annotator) -> Code:
    tensors = [each for each in op.arguments if each.type.kind is Kind.TENSOR]
    array = "_rt.Array" if any(not each.optional for each in tensors) else "_rt.Any"
    optional = {each.name for each in tensors if each.optional}
    # `compute` refuses to write into a tensor that is absent.
    computes = op.kernel and op.kernel.compute
    absent = {p.output for p in op.inplace if p.input in optional and not computes}
    types = [annotate.result(o, o.optional or o.name in absent, array) for o in outputs]
    if len(types) > 1:
        return Group(f"{annotate.builtin('tuple')}[", types, "]")
    return types[0] if types else "None"
