"""`compute` as operations on whole arrays, from which a library takes its gradient."""

from collections.abc import Callable

from opgen.emit import layout
from opgen.expr import nodes
from opgen.expr.nodes import Binary, Call, Constant, Name, Node, Unary, call
from opgen.expr.scope import has_elements
from opgen.expr.text import unparse
from opgen.semantics.model import ACCUMULATOR, Analysis, Blocked, Factor, Matmul

_LOGIC = {"and": "both", "or": "either", "**": "power", "@": "product"}
# Their results jump, so that no gradient is the right one.
_STEPS = ("to", "block_max", "gcd", "ceil_div", "round_up", "aligned", "contains")


def formula_of(
    analysis: Analysis, as_text: Callable[[Node], str]
) -> layout.Code | None:
    """A function of a runtime's `Algebra`, unless the lines have no gradient."""
    compute = analysis.compute
    if not compute or analysis.entry.backward:
        return None
    lines = {each.name: each.value for each in compute.all_targets}
    if any(map(has_elements, nodes.calls(nodes.Tuple((*lines.values(),)), *_STEPS))):
        return None

    def convert(node: Node) -> Node:
        if not has_elements(node):
            text = as_text(node)
            bare = isinstance(node, Name | Constant | Call | nodes.Attribute)
            return Name(text if bare and text[0] != "-" else f"({text})")
        match node:
            case Call("element", (Name(name),)):
                return product() if name == ACCUMULATOR else tensor(name)
            case Call("block_repeat", (value, _)):
                assert isinstance(compute, Blocked)
                return repeated(convert(value), compute.block, compute.shape)
            case nodes.Conditional(test, then, otherwise) if not has_elements(test):
                sides = convert(then), convert(otherwise)
                return nodes.Conditional(Name(as_text(test)), *sides)
            case nodes.Conditional():
                return call("_xp.where", *map(convert, nodes.children(node)))
            case Binary("in" | "not in" as relation, value, nodes.Tuple(items)):
                found = nodes.any_of(Binary("==", value, each) for each in items)
                return convert(found if relation == "in" else Unary("not", found))
            case Binary(operator, left, right) if operator in _LOGIC:
                return call(f"_xp.{_LOGIC[operator]}", convert(left), convert(right))
            case Binary(operator, left, right):
                return Binary(operator, convert(left), convert(right))
            case Unary("not", operand):
                return call("_xp.opposite", convert(operand))
            case Unary(operator, operand):
                return Unary(operator, convert(operand))
        assert isinstance(node, Call)
        return call(f"_xp.{node.function}", *map(convert, node.arguments))

    def tensor(name: str, reading: str = "tensor") -> Node:
        return call(f"_xp.{reading}", Constant(name), Name(as_text(Name(name))))

    def repeated(value: Node, block: Node, shape: Node) -> Node:
        return call("_xp.block_repeat", value, convert(block), convert(shape))

    def factor(side: Factor) -> Node:
        value = tensor(side.tensor, "tensor" if side.scale else "factor")
        if side.scale and side.block:
            shape = nodes.Attribute(Name(side.tensor), "shape")
            value = Binary("*", value, repeated(tensor(side.scale), side.block, shape))
        return call("_xp.transposed", value) if side.transposed else value

    def product() -> Node:
        assert isinstance(compute, Matmul)
        sides = factor(compute.left), factor(compute.right)
        linear = _is_linear(compute.targets[0].value)
        return call("_xp.linear_product" if linear else "_xp.product", *sides)

    texts = [(name, unparse(convert(value))) for name, value in lines.items()]
    return layout.prefixed("lambda _xp: ", layout.dict_of(texts))


def _is_linear(node: Node) -> bool:
    """Whether no gradient depends on the product's value, which need then not be made."""
    if ACCUMULATOR not in nodes.names(node) or isinstance(node, Name):
        return True
    match node:
        case Call("element"):
            return True
        case Binary("+" | "-", left, right):
            return _is_linear(left) and _is_linear(right)
        case Binary("*", left, right) if not (
            has_elements(left) and has_elements(right)
        ):
            return _is_linear(left) and _is_linear(right)
    return False
