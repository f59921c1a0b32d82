"""`compute`: its lines, the kind of kernel that they make, and their final casts."""

from dataclasses import replace

from opgen.expr import nodes
from opgen.expr import scope as sorts
from opgen.expr.nodes import Attribute, Binary, Constant, Name, Node, call, fault
from opgen.expr.resolve import Resolver
from opgen.expr.scope import NUMBER, SIZES, TENSOR, Symbol, Typed
from opgen.semantics import rules
from opgen.semantics.blocks import lower_blocks
from opgen.semantics.constraints import define_macro
from opgen.semantics.context import Context
from opgen.semantics.elements import holder, integer_operands, is_float, tensors_in
from opgen.semantics.matmul import lower_matmul
from opgen.semantics.model import IN_PLACE, Check, Demand, Fused, Matmul, Target
from opgen.semantics.outputs import define_outputs, fresh_outputs, written_shape
from opgen.semantics.rules import Inferred
from opgen.spec.model import Kind
from opgen.spec.source import fault as located


def analyse_compute(context: Context) -> Fused:
    """Also defines the outputs."""
    _check_signature(context)
    targets = _resolve_lines(context)
    context.stop_if_faulty()
    fresh = {each.name for each in fresh_outputs(context.op)}
    stated = {
        t.name: written_shape(context, t.name) for t in targets if t.name in fresh
    }
    whole = nodes.Tuple(tuple(each.value for each in targets))

    compute: Fused
    if any(isinstance(n, Binary) and n.operator == "@" for n in nodes.walk(whole)):
        compute, inferred = lower_matmul(context, targets)
    elif transposes := [n for n in nodes.walk(whole) if _is_transpose(n)]:
        raise fault(transposes[0], "'.T' is only for an operand of '@'")
    elif nodes.calls(whole, "block_max", "block_repeat"):
        compute, inferred = lower_blocks(context, targets)
    else:
        compute, inferred = _lower_plain(context, targets, stated)

    for target in targets:
        shape, dtype = inferred[target.name]
        assert shape
        if not dtype:
            floating = is_float(context.scope, target.value)
            dtype = call("promote", floating, *map(Name, tensors_in(target.value)))
        inferred[target.name] = Inferred(shape, _or_in_place(context, target, dtype))
        if target.name not in fresh:
            _check_shape(
                context, target.name, Attribute(Name(target.name), "shape"), shape
            )
    define_outputs(context, inferred)
    for name, shape in stated.items():
        if shape and shape != inferred[name].shape:
            _check_shape(context, name, Attribute(Name(name), "shape"), shape)
    if isinstance(compute, Matmul):
        unpackable = (Name(each) for each in (targets[0].name, *compute.inputs))
        context.steps.append(Demand(call("refuse_packed", *unpackable)))
    for target in targets:
        _settle_cast(context, target, whole)
    _check_operands(context, whole)
    return compute


def _is_transpose(node: Node) -> bool:
    return isinstance(node, Attribute) and node.name == "T"


def _check_signature(context: Context) -> None:
    op = context.op
    lines = {_written_by(context, each.name) for each in context.kernel.compute}
    for output in op.outputs:
        if output.type.kind is not Kind.TENSOR or output.type.is_list:
            raise located(output.span, "`compute` returns only single tensors")
    for argument in context.tensor_arguments():
        name, span = argument.name, argument.span
        if argument.type.is_list:
            raise located(span, f"`compute` takes no list, as '{name}' is")
        if argument.mutated and name not in lines:
            raise located(span, f"`compute` has no line for '{name}'")
        if argument.mutated and argument.optional:
            raise located(span, f"`compute` writes '{name}', so it cannot be optional")
    for pair in op.view:
        raise located(pair.span, "`compute` cannot return a view")


def _written_by(context: Context, line: str) -> str:
    """The line of an output that returns a mutated argument writes that argument."""
    fresh = {each.name for each in fresh_outputs(context.op)}
    pairs = (pair for pair in context.op.inplace if pair.output not in fresh)
    return next((pair.input for pair in pairs if pair.output == line), line)


def _resolve_lines(context: Context) -> list[Target]:
    """A line may use an earlier one's name, for the value that was stored."""
    outputs = {each.name: Symbol(TENSOR) for each in fresh_outputs(context.op)}
    targets = []
    for written in context.kernel.compute:
        line = replace(written, name=_written_by(context, written.name))
        modes = [f"{line.name} {family}" for family in ("round_mode", "overflow")]
        for name, sort in zip(modes, (sorts.ROUND_MODE, sorts.OVERFLOW), strict=True):
            context.declare(name, Symbol(sort, static=True))
        value: Node = Constant(0)
        with context.faults:
            scope = context.scope.with_symbols(outputs)
            value = Resolver(scope, elementwise=True).number(line.values[0]).node
            for early in (name for name in tensors_in(value) if name in outputs):
                raise fault(value, f"'{early}' is read before its line has computed it")
        stored = call(
            "to", value, Attribute(Name(line.name), "dtype"), *map(Name, modes)
        )
        define_macro(context, line, Typed(stored, NUMBER))
        targets.append(Target(line.name, value, *modes))
    for target in targets:
        del context.scope.macros[target.name]
    context.awaited.update(outputs)
    return targets


def _lower_plain(
    context: Context, targets: list[Target], stated: dict[str, Node | None]
) -> tuple[Fused, dict[str, Inferred]]:
    """The operands broadcast together, and up to a shape that the spec gives."""
    inputs = tensors_in(*(each.value for each in targets))
    given = [
        stated.get(each.name, Attribute(Name(each.name), "shape")) for each in targets
    ]
    shape = next(filter(None, given), None)
    if shape:
        for name in inputs:
            fit = call("check_broadcast", Constant(name), Name(name), shape)
            context.steps.append(Demand(fit))
    elif len(inputs) == 1 and not context.scope.symbols[inputs[0]].optional:
        shape = Attribute(Name(inputs[0]), "shape")
    elif inputs:
        shape = context.let(
            "the shape", rules.broadcast(*map(Name, inputs)), Symbol(SIZES)
        )
    else:
        hint = "give it under infer_meta.shape"
        message = "this line reads no tensor, so nothing gives its shape"
        raise located(context.kernel.compute[0].span, message, hint)
    return Fused(tuple(targets), inputs), {t.name: Inferred(shape) for t in targets}


def _or_in_place(context: Context, target: Target, dtype: Node) -> Node:
    """The in-place form's result has the dtype of what it is written into."""
    for pair in context.op.inplace:
        if pair.output == target.name:
            in_place = context.declare(IN_PLACE, Symbol(sorts.BOOL))
            given = nodes.negation(context.is_absent(pair.input))
            own = Attribute(Name(pair.input), "dtype")
            return nodes.choice(nodes.all_of([in_place, given]), own, dtype)
    return dtype


def _check_shape(context: Context, name: str, actual: Node, needed: Node) -> None:
    if actual != needed:
        needed = context.let(f"{name} shape", needed, Symbol(SIZES))
        message = (f"'{name}' has shape ", actual, ", but needs ", needed)
        context.steps.append(Check(Binary("==", actual, needed), message))


def _settle_cast(context: Context, target: Target, whole: Node) -> None:
    """A mode that is stated for one output alone outranks the op's argument."""
    kernel, name = context.kernel, target.name
    chosen = []
    for family, stated in ("round_mode", kernel.round_mode), (
        "overflow",
        kernel.overflow,
    ):
        sort = sorts.FAMILIES[family]
        mode = context.resolver.of(sort, Constant(stated.get(name, "auto")))
        symbols = context.scope.symbols
        own = [a.name for a in context.op.arguments if symbols[a.name].sort == sort]
        for_all = len(stated) == len(kernel.compute) and len(set(stated.values())) == 1
        if own and (for_all or name not in stated):
            mode = nodes.choice(context.is_absent(own[0]), mode, Name(own[0]))
        chosen.append(mode)
    floating = is_float(context.scope, target.value)
    values = (
        call("rounding", Name(name), chosen[0]),
        call("overflow_rule", Name(name), chosen[1], floating),
    )
    for mode_name, value in zip(target[2:], values, strict=True):
        context.let(mode_name, value, context.scope.symbols[mode_name])
    if Name(target.round_mode) in nodes.walk(whole):
        context.steps.append(Demand(call("refuse_stochastic", Name(target.round_mode))))


def _check_operands(context: Context, whole: Node) -> None:
    for cast in nodes.calls(whole, "to"):
        value, dtype, round_mode, overflow = cast.arguments
        if " " in "".join(nodes.names(round_mode)):
            continue
        if round_mode == nodes.Member("round_mode", "stochastic"):
            raise fault(cast, "only an output's own cast can be stochastic")
        if not isinstance(round_mode, nodes.Member):
            context.steps.append(Demand(call("refuse_stochastic", round_mode)))
        if overflow != nodes.Member("overflow", "auto"):
            floating = is_float(context.scope, value)
            rule = call("overflow_rule", holder(dtype), overflow, floating)
            context.steps.append(Demand(rule))
    floating = is_float(context.scope, *integer_operands(whole))
    if floating != Constant(False):
        message = "its bit operations and whole-number functions need integer operands"
        context.steps.append(Demand(call("refuse_if", floating, Constant(message))))
