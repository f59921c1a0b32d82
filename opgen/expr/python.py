"""A resolved expression as Python, for a generated op's inference."""

from collections.abc import Callable

from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Binary, Call, Constant, Name, Node, call
from opgen.expr.scope import TENSOR, Scope
from opgen.expr.text import string_literal, unparse

# Generated code reaches `opgen.runtime.api` by this name, and every function through
# it, since an op or an argument may be called `max`.
RUNTIME = "_rt"
_GUARDED = {"**": "power", "<<": "shift_left"}


def as_python(node: Node, scope: Scope, spell: Callable[[str], str]) -> Node:
    """The tree that `unparse` prints as Python. `spell` gives a name's identifier.

    A record's field is spelled as `.field`, since it clashes with no other name.
    """

    def convert(node: Node) -> Node:
        return nodes.rewrite(node, rule)

    def rule(node: Node) -> Node | None:
        match node:
            case Name(name):
                return Name(spell(name))
            case nodes.Member("dtype", name):
                return Name(f"{RUNTIME}.DTYPES[{string_literal(name)}]")
            case nodes.Member(_, name):
                return Constant(name)
            case Attribute(Name(name), "dtype") if scope.symbols[name].sort != TENSOR:
                return convert(call("list_dtype", Name(name)))
            case Attribute(Name(name), field) if scope.symbols[name].sort.fields:
                return Attribute(Name(spell(name)), spell(f".{field}"))
            case Binary(operator, left, right) if operator in _GUARDED:
                return convert(call(_GUARDED[operator], left, right))
            case Call("shape", (Call("spread", (sizes,)),)) | Call("whole", (sizes,)):
                return convert(sizes)
            case Call("shape", items):
                return nodes.Tuple(tuple(map(convert, items)))
            case Call("spread", (sizes,)):
                return nodes.Starred(unparse(convert(sizes)))
            case Call("between", (sizes, Constant(before), Constant(after))):
                ends = f"[{before or ''}:{f'-{after}' if after else ''}]"
                return Name(unparse(convert(sizes)) + ends.removesuffix("[:]"))
            case Call(function, arguments):
                return call(f"{RUNTIME}.{function}", *map(convert, arguments))
        return None

    return convert(node)
