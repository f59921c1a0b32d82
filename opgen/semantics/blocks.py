"""`block_max` and `block_repeat`: the values of elements, and those of blocks."""

from collections.abc import Iterator, Sequence

from opgen.expr import nodes
from opgen.expr.nodes import Call, Constant, Name, Node, call, fault
from opgen.expr.scope import INT, SIZES, Symbol
from opgen.semantics import rules
from opgen.semantics.context import Context
from opgen.semantics.elements import tensors_in
from opgen.semantics.model import Blocked, Demand, Target
from opgen.semantics.rules import Inferred

_BLOCKWISE = ("block_max", "block_repeat")


def outermost_blocks(node: Node) -> Iterator[Call]:
    if isinstance(node, Call) and node.function in _BLOCKWISE:
        yield node
    else:
        for child in nodes.children(node):
            yield from outermost_blocks(child)


def _own_tensors(node: Node) -> tuple[str, ...]:
    """The tensors that `node` reads at its own level."""
    inner: dict[Node, Node] = dict.fromkeys(outermost_blocks(node), Constant(0))
    return tensors_in(nodes.substitute(node, inner))


def lower_blocks(
    context: Context, targets: list[Target]
) -> tuple[Blocked, dict[str, Inferred]]:
    whole = nodes.Tuple(tuple(each.value for each in targets))
    first, *rest = nodes.calls(whole, *_BLOCKWISE)
    for each in rest:
        if each.arguments[1] != first.arguments[1]:
            raise fault(each, "all the blocks of an op have one size")
    maxima = [each.arguments[0] for each in nodes.calls(whole, "block_max")]
    repeated = [each.arguments[0] for each in nodes.calls(whole, "block_repeat")]
    for inner in (each for operand in maxima for each in outermost_blocks(operand)):
        raise fault(inner, "block_max reads elements, and no block's value")

    def per_block(target: Target) -> bool:
        """A line is one a block if it reduces, or if another repeats it."""
        stored = Name(target.round_mode)
        is_repeated = any(stored in nodes.walk(each) for each in repeated)
        own = outermost_blocks(target.value)
        return is_repeated or any(each.function == "block_max" for each in own)

    block_targets = tuple(filter(per_block, targets))
    element_targets = tuple(each for each in targets if each not in block_targets)
    block_lines = [*repeated, *(each.value for each in block_targets)]
    for inner in (each for line in block_lines for each in outermost_blocks(line)):
        if inner.function == "block_repeat":
            hint = "block_max gives one value a block, and block_repeat one an element"
            raise fault(inner, "this mixes a block's value with an element's", hint)
    element_lines = [*maxima, *(each.value for each in element_targets)]
    inputs = tuple(dict.fromkeys(t for n in element_lines for t in _own_tensors(n)))
    scales = tuple(dict.fromkeys(t for n in block_lines for t in _own_tensors(n)))
    if not inputs:
        raise fault(first, "no tensor here gives the length of a row")

    shape = context.let("the shape", rules.broadcast(*map(Name, inputs)), Symbol(SIZES))
    size = first.arguments[1]
    adapts = not (maxima or block_targets)
    block, blocks = block_size(context, "the", shape, size, scales, adapts)
    inferred = {t.name: Inferred(blocks if per_block(t) else shape) for t in targets}
    lowered = Blocked(element_targets, inputs, block_targets, scales, shape, block)
    return lowered, inferred


def block_size(
    context: Context,
    owner: str,
    shape: Node,
    size: Node,
    scales: Sequence[str],
    adapts: bool = True,
) -> tuple[Node, Node]:
    """The size of a block, and the shape `(*rows, blocks)` that `scales` must fit.

    A size of 0 is the whole row or, where it `adapts`, 1 for a scale as long as a row.
    """
    if unknown := context.unknown(size):
        raise fault(size, f"a block's size cannot depend on '{min(unknown)}'")
    operands = (shape, size, *map(Name, scales if adapts else ()))
    block = context.let(f"{owner} block", call("block_size", *operands), Symbol(INT))
    counted = call("blocks_of", shape, block)
    blocks = context.let(f"{owner} blocks", counted, Symbol(SIZES))
    for name in scales:
        fit = call("check_broadcast", Constant(name), Name(name), blocks)
        context.steps.append(Demand(fit))
    return block, blocks
