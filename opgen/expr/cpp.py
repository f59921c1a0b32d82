"""A resolved expression as C++: a size in a stub, or an element in a formula."""

import math
from collections.abc import Callable, Mapping
from functools import reduce

from opgen.dtypes import DTYPES
from opgen.expr import nodes
from opgen.expr.functions import FUNCTIONS
from opgen.expr.nodes import Attribute, Binary, Call, Constant, Name, Node, Unary, call
from opgen.expr.scope import DTYPE, FLOAT, TENSOR, Scope, has_elements

_FUNCTIONS = {"//": "floor_div", "%": "mod", "**": "pow"}
_FUNCTIONS |= {"<<": "shift_left", ">>": "shift_right"}
_CHECKED = _FUNCTIONS | {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_RELATIONS = {"==": "equal", "!=": "unequal", "<": "below", "<=": "at_most"}
_RELATIONS |= {">": "above", ">=": "at_least"}
_INFIX = {"and": "&&", "or": "||"}
# These nest with no parentheses under the operator that they are listed for.
_TIGHTER = {
    "+": ("*", "/"),
    "-": ("*", "/"),
    "&&": ("==", "!=", "<", "<=", ">", ">="),
    "||": ("==", "!=", "<", "<=", ">", ">="),
    **dict.fromkeys(("==", "!=", "<", "<=", ">", ">="), ("+", "-", "*", "/")),
}
_ASSOCIATIVE = ("+", "*", "&&", "||")
_ENUMS = {"round_mode": "opgen::RoundMode", "overflow": "opgen::Overflow"}
_ATOM = ""


def string_literal(text: str) -> str:
    """`text` as a C++ literal. Octal escapes, unlike hexadecimal ones, end in time."""
    plain = {byte: chr(byte) for byte in range(32, 127)}
    plain |= {ord(each): "\\" + each for each in '"\\'}
    body = "".join(plain.get(byte, f"\\{byte:03o}") for byte in text.encode())
    return '"' + body.replace("??", "?\\?") + '"'


def member(family: str, name: str) -> str:
    if family == "dtype":
        return DTYPES[name].cpp
    return f"{_ENUMS[family]}::{'automatic' if name == 'auto' else name}"


def _as_shape(sizes: Node) -> Node:
    """Both sides of `?:` need one type, and sizes have two."""
    is_shape = isinstance(sizes, Call) and sizes.function == "shape"
    return sizes if is_shape else call("shape", call("spread", sizes))


class SizePrinter:
    """Host code, in which an overflow or a division by zero throws."""

    functions = _CHECKED
    library = "checked"
    real = "double"
    # Whether a branch that is chosen at compile time keeps a type of its own.
    keeps_types = False

    def __init__(
        self,
        scope: Scope,
        spell: Callable[[str], str],
        type_of: Callable[[str], str],
        known: Mapping[Node, str] | None = None,
    ) -> None:
        """`type_of` gives the template parameter for a tensor's or a dtype's name.

        `known` has the variables that already hold some nodes' values.
        """
        self.scope, self.spell, self.type_of = scope, spell, type_of
        self.known = {} if known is None else known

    def __call__(self, node: Node) -> str:
        return self.show(node)[0]

    def show(self, node: Node) -> tuple[str, str]:
        """The text, and its outermost operator."""
        if node in self.known:
            return self.known[node], _ATOM
        match node:
            case Constant(value):
                text = self.literal(value)
                return text, "negate" if text.startswith("-") else _ATOM
            case Unary("not", operand):
                return f"!{self.operand(operand)}", _ATOM
            case Unary(_, operand):
                return self.negative(operand), "negate"
            case Binary():
                return self.binary(node)
            case nodes.Conditional(test, then, otherwise):
                if self.scope.is_dtype(node):
                    parts = f"({self(test)}), {self(then)}, {self(otherwise)}"
                    return f"std::conditional_t<{parts}>", _ATOM
                if self.keeps_types and self.scope.is_static(test):
                    sides = f"{self(then)}, {self(otherwise)}"
                    return f"opgen::choose<({self(test)})>({sides})", _ATOM
                if self.scope.is_sizes(node):
                    then, otherwise = map(_as_shape, (then, otherwise))
                first, second, third = map(self.branch, (test, then, otherwise))
                return f"{first} ? {second} : {third}", "?"
            case Call():
                return self.call(node), _ATOM
        return self.reference(node), _ATOM

    def literal(self, value: object) -> str:
        match value:
            case bool():
                return str(value).lower()
            case str():
                return f"opgen::word({string_literal(value)})"
            case float():
                sign = "-" * (value < 0)
                return f"{sign}__builtin_inf()" if math.isinf(value) else repr(value)
        return "nullptr" if value is None else str(value)

    def negative(self, operand: Node) -> str:
        return f"checked::negate({self(operand)})"

    def operand(self, node: Node, bare: tuple[str, ...] = ()) -> str:
        text, operator = self.show(node)
        return text if operator == _ATOM or operator in bare else f"({text})"

    def branch(self, node: Node) -> str:
        text, operator = self.show(node)
        return f"({text})" if operator == "?" else text

    def reference(self, node: Node) -> str:
        match node:
            case nodes.Member(family, name):
                return member(family, name)
            case Name(name) if self.scope.symbols[name].sort == DTYPE:
                return self.type_of(name)
            case Name(name):
                symbol = self.scope.symbols[name]
                boxed = symbol.optional and symbol.sort != TENSOR and not symbol.static
                return self.spell(name) + ".value" * boxed
            case Attribute(Name(name) | nodes.Index(Name(name)), "dtype"):
                return self.type_of(name)
            case Attribute(target, "itemsize") if self.scope.is_dtype(target):
                return f"int64_t(sizeof({self(target)}))"
            case Attribute(target, "is_float") if self.scope.is_dtype(target):
                return f"opgen::format_t<{self(target)}>::is_float"
            case Attribute(Name(name), field) if self.scope.symbols[name].sort.fields:
                return f"{self.reference(Name(name))}.{self.spell(f'.{field}')}"
            case Attribute(tensor, fact):
                return self(tensor) + {"shape": ".sizes()", "ndim": ".rank"}[fact]
            case nodes.Index(Attribute(tensor, "shape"), axis):
                return f"checked::size({self(tensor)}, {self(axis)})"
            case nodes.Index(items, index):
                return f"checked::at({self(items)}, {self(index)})"
        raise TypeError(node)

    def binary(self, node: Binary) -> tuple[str, str]:
        operator, left, right = node.operator, node.left, node.right
        match operator, left, right:
            case "is not" | "not in", _, _:
                return self.show(Unary("not", nodes.negation(node)))
            case "is", Name(name), _:
                symbol = self.scope.symbols[name]
                if symbol.sort in (TENSOR, DTYPE):
                    return f"opgen::is_absent<{self.type_of(name)}>", _ATOM
                return f"opgen::is_none({self.spell(name)})", _ATOM
            case "in", _, nodes.Tuple(items):
                return self.show(nodes.any_of(Binary("==", left, i) for i in items))
            case "in", _, _:
                return self.show(call("contains", right, left))
            case "==" | "!=", _, _ if self.scope.is_dtype(left):
                same = f"std::is_same_v<{self(left)}, {self(right)}>"
                return "!" * (operator == "!=") + same, _ATOM
            case _ if operator in self.functions:
                return self.show(call(self.functions[operator], left, right))
        infix = _INFIX.get(operator, operator)
        bare = _TIGHTER.get(infix, ())
        first = self.operand(left, bare + (infix,) * (infix in _ASSOCIATIVE))
        return f"{first} {infix} {self.operand(right, bare)}", infix

    def call(self, node: Call) -> str:
        match node:
            case Call("min" | "max" as name, (_, _, _, *_) as many):
                return self(reduce(lambda a, b: call(name, a, b), many))
            case Call("largest", (dtype,)):
                return f"opgen::widen<{self.real}>(opgen::largest<{self(dtype)}>)"
            case Call("spread", (sizes,)):
                return self(sizes)
            case Call(name, (value,)) if entry := FUNCTIONS.get(name):
                if entry.result == "float":
                    return f"opgen::fn::{name}({self.as_real(value)})"
        operands = ", ".join(map(self.argument, node.arguments))
        return f"{self.library}::{node.function}({operands})"

    def argument(self, node: Node) -> str:
        """A string that a function is given is a name for its messages."""
        match node:
            case Constant(str(text)):
                return string_literal(text)
        return self(node)

    def as_real(self, node: Node) -> str:
        return f"{self.real}({self(node)})"


class ElementPrinter(SizePrinter):
    """Host and device code that never throws, with floats as `Real`, integers as `Whole`."""

    functions = _FUNCTIONS
    library = "opgen::fn"
    real = "Real"
    keeps_types = True

    def literal(self, value: object) -> str:
        text = super().literal(value)
        if isinstance(value, float):
            return f"Real({text})"
        return f"Whole({text})" if type(value) is int else text

    def negative(self, operand: Node) -> str:
        return f"-{self.operand(operand)}"

    def binary(self, node: Binary) -> tuple[str, str]:
        if node.operator == "/":
            return f"{self.as_real(node.left)} / {self.as_real(node.right)}", "/"
        if node.operator in _RELATIONS and self._may_mix_signs(node.left, node.right):
            return self.show(call(_RELATIONS[node.operator], node.left, node.right))
        return super().binary(node)

    def call(self, node: Call) -> str:
        match node:
            case Call("element", (Name(name),)):
                return f"wide({self.spell(name)})"
            case Call("floor" | "ceil" as way, (Call("log2", (value,)),)):
                return f"opgen::fn::{way}_log2({self.as_real(value)})"
            case Call("aligned", (value, multiple)):
                return f"({self(Binary('%', value, multiple))} == 0)"
            case Call("to", (value, *target)):
                types = ", ".join(map(self, target))
                return f"wide(opgen::round_to<{types}>({self.exact(value)}))"
        return super().call(node)

    def _may_mix_signs(self, *sides: Node) -> bool:
        """C++ would take a negative integer for a huge one, beside a `uint64`."""
        for each in sides:
            match each:
                case Constant(float()) | Binary("/"):
                    return False
                case Constant(int(value)) if value >= 0:
                    return False
        return any(map(has_elements, sides))

    def as_real(self, node: Node) -> str:
        match node:
            case Constant(float()):
                return self(node)
            case Name(name) if self.scope.symbols[name].sort == FLOAT:
                return self(node)
            case Constant(int(value)):
                return f"Real({int(value)})"
        return f"Real({self.exact(node)})"

    def exact(self, node: Node) -> str:
        """For a value that is only converted: narrow lanes are quicker to convert."""
        match node:
            case Call("element", (Name(name),)) if node not in self.known:
                return self.spell(name)
        return self(node)
