"""A `compute` line with `@`: its two factors, and the epilogue around them."""

from opgen.expr import nodes
from opgen.expr.nodes import Attribute, Binary, Call, Constant, Name, Node, call, fault
from opgen.expr.scope import DTYPE, SIZES, TENSOR, Symbol, has_elements
from opgen.semantics.blocks import block_size
from opgen.semantics.context import Context
from opgen.semantics.elements import tensors_in
from opgen.semantics.model import ACCUMULATOR, Demand, Factor, Let, Matmul, Target
from opgen.semantics.rules import Inferred
from opgen.spec.source import fault as located

_FORMS = "a tensor, its '.T', or 'w * block_repeat(scale, n)'"


def lower_matmul(
    context: Context, targets: list[Target]
) -> tuple[Matmul, dict[str, Inferred]]:
    if len(targets) > 1:
        raise located(context.kernel.compute[1].span, "a GEMM has one output")
    (target,) = targets
    products = (n for n in nodes.walk(target.value) if isinstance(n, Binary))
    product, *others = dict.fromkeys(n for n in products if n.operator == "@")
    if others:
        raise fault(others[0], "a `compute` line has at most one '@'")
    context.declare(ACCUMULATOR, Symbol(TENSOR))
    accumulator = call("element", Name(ACCUMULATOR))
    epilogue = nodes.substitute(target.value, {product: accumulator})
    for node in nodes.walk(epilogue):
        match node:
            case Attribute(_, "T") | Call("block_max" | "block_repeat"):
                hint = f"each operand is {_FORMS}"
                raise fault(node, "in a GEMM, this is only for an operand of '@'", hint)

    left, right = (_factor(context, each) for each in (product.left, product.right))
    operands: list[Node] = []
    for each in left, right:
        operands += (
            Constant(each.tensor),
            Name(each.tensor),
            Constant(each.transposed),
        )
    scaled = (Constant(bool(each.scale)) for each in (left, right))
    named = (*operands[:2], *operands[3:5])
    dtype = call("product_dtype", *named, *scaled)
    context.steps.append(Let("product dtype", dtype, python_only=True))
    shape = context.let("the shape", call("product_shape", *operands), Symbol(SIZES))
    inputs = tuple(name for name in tensors_in(epilogue) if name != ACCUMULATOR)
    for name in inputs:
        fit = call("check_broadcast", Constant(name), Name(name), shape)
        context.steps.append(Demand(fit))
    default = context.declare("product dtype", Symbol(DTYPE, static=True))
    lowered = Matmul((target._replace(value=epilogue),), inputs, left, right)
    return lowered, {target.name: Inferred(shape, default)}


def keeps_product(epilogue: Node) -> Node:
    """A test of a call's scalars, under which the epilogue changes no integer sum."""
    match epilogue:
        case Call("element", (Name(name),)):
            return Constant(name == ACCUMULATOR)
        case Binary("*", scalar, rest) if not has_elements(scalar):
            return nodes.all_of(
                [Binary("==", scalar, Constant(1)), keeps_product(rest)]
            )
        case Binary("+", left, right):
            return nodes.all_of([keeps_product(left), _is_zero(right)])
    return Constant(False)


def _is_zero(term: Node) -> Node:
    match term:
        case nodes.Conditional(test, Constant(0)) if not has_elements(test):
            return test
    return Constant(False)


def _factor(context: Context, node: Node) -> Factor:
    match node:
        case Attribute(inner, "T"):
            factor = _factor(context, inner)
            return factor._replace(transposed=not factor.transposed)
        case Call("element", (Name(name),)):
            return Factor(_required(context, node, name))
        case Binary("*", Call("block_repeat") as scale, Call("element") as data):
            return _factor(context, Binary("*", data, scale, span=node.span))
        case Binary(
            "*",
            Call("element", (Name(name),)),
            Call("block_repeat", (Call("element", (Name(scale_name),)), size)),
        ):
            tensor = _required(context, node, name)
            scales = _required(context, node, scale_name)
            block, _ = block_size(
                context, tensor, Attribute(Name(tensor), "shape"), size, [scales]
            )
            return Factor(tensor, False, scales, block)
    raise fault(node, f"an operand of '@' is {_FORMS}")


def _required(context: Context, node: Node, name: str) -> str:
    if context.scope.symbols[name].optional:
        raise fault(node, f"'{name}' is an operand of '@', so it cannot be optional")
    return name
